package assistant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/goal"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/workflow"
)

// Progress is news of one step of a workflow.
type Progress struct {
	workflow.Entry
	Workflow string   `json:"workflow"` // the run that the step is part of
	State    string   `json:"state"`
	Cost     *float64 `json:"cost_usd,omitempty"` // of a task that has ended
}

// The states of a [Progress].
const (
	StepBegun   = "begun"
	StepEnded   = "ended"
	StepStopped = "stopped" // short of its end, as when it waits for the user
)

// doze is the longest wait that is not worth giving up a daemon's worker for.
const doze = 250 * time.Millisecond

// A host does a script's steps, each of them once in the life of its run.
type host struct {
	d       *driver
	file    string
	journal *workflow.Journal
	retry   awl.Step
	said    map[remark]bool // before this attempt
	record  func(remark) error
}

// A remark is a line that a script has printed. It is logged, since the steps
// do not tell how far each iteration of a parallel loop had come.
type remark struct {
	Step awl.Step `json:"step"`
	Text string   `json:"text"`
}

func (d *driver) host(ctx context.Context, file string) (*host, error) {
	steps, err := d.Steps(ctx, d.Run)
	if err != nil {
		return nil, err
	}
	remarks, err := session.NotesOf[remark](ctx, d.Sessions, d.Run, kindRemark)
	if err != nil {
		return nil, err
	}
	ends, err := session.NotesOf[scriptEnd](ctx, d.Sessions, d.Run, kindEnded)
	h := &host{d: d, file: filepath.Base(file), retry: last(ends).Retry, said: map[remark]bool{}}
	for _, r := range remarks {
		h.said[r] = true
	}
	h.record = func(r remark) error { return d.Note(context.WithoutCancel(ctx), kindRemark, r) }
	h.journal = workflow.NewJournal(steps, func(ctx context.Context, entry workflow.Entry) error {
		if entry.Kind == workflow.KindNotify {
			return d.Note(ctx, kindNotified, entry)
		}
		return d.Note(ctx, kindStep, entry)
	})
	h.journal.Forget(h.retry) // if it has succeeded since, rejoining it costs nothing
	return h, err
}

// step does a step unless the log has it, and keeps the face informed.
func (h *host) step(ctx context.Context, step awl.Step, entry workflow.Entry, do func(*workflow.Entry) error) (workflow.Entry, error) {
	entry.Step = step
	done, fresh, err := h.journal.Once(ctx, step, func() (workflow.Entry, error) {
		h.show(entry, StepBegun, nil)
		begun := time.Now()
		err := do(&entry)
		entry.Seconds = time.Since(begun).Round(time.Millisecond).Seconds()
		return entry, err
	})
	if err != nil {
		h.show(entry, StepStopped, nil)
	}
	if !fresh {
		return done, err
	}
	var cost *float64
	if done.Run != "" {
		total, err := h.d.total(ctx, done.Run)
		if err != nil {
			return done, err
		}
		cost = total.Cost
	}
	h.show(done, StepEnded, cost)
	return done, nil
}

func (h *host) show(entry workflow.Entry, state string, cost *float64) {
	h.d.face.Step(Progress{Entry: entry, Workflow: h.d.Run.ID, State: state, Cost: cost})
}

func (h *host) Task(ctx context.Context, step awl.Step, task awl.Assignment) (awl.Report, error) {
	entry := workflow.Entry{Kind: workflow.KindTask, Name: task.Name, Run: h.d.childID(string(step))}
	entry, err := h.step(ctx, step, entry, func(e *workflow.Entry) (err error) {
		e.Report, err = h.d.runTask(ctx, step, task, step == h.retry)
		return err
	})
	return entry.Report, err
}

func (h *host) Judge(ctx context.Context, step awl.Step, c awl.Criterion) (awl.Verdict, error) {
	entry, err := h.step(ctx, step, workflow.Entry{Kind: workflow.KindGoal, Name: c.Goal}, func(e *workflow.Entry) (err error) {
		e.Verdict, err = h.d.judge(ctx, c)
		return err
	})
	return entry.Verdict, err
}

func (d *driver) judge(ctx context.Context, c awl.Criterion) (awl.Verdict, error) {
	outside, err := goal.OpenJudge(d.Home)
	if err = errors.Join(err, d.noModel); err != nil {
		return awl.Verdict{}, err
	}
	if outside != nil {
		verdict, err := outside.Judge(ctx, c)
		if err == nil || ctx.Err() != nil {
			return verdict, err
		}
		d.Log.WarnContext(ctx, "the judge failed, so the model decides", "error", err)
	}
	model, err := d.metered("verdict")
	if err != nil {
		return awl.Verdict{}, err
	}
	return goal.AskModel(ctx, model, d.Home.Secrets, c)
}

func (h *host) Notify(ctx context.Context, step awl.Step, text string) error {
	entry := workflow.Entry{Kind: workflow.KindNotify, Text: h.d.Home.Secrets.Mask(text)}
	_, err := h.step(ctx, step, entry, func(*workflow.Entry) error { return h.announce(ctx, step, entry.Text) })
	return err
}

// announce posts a notification, whose key keeps a replay from posting it again.
func (h *host) announce(ctx context.Context, step awl.Step, text string) (err error) {
	run := h.d.Run
	n := notify.Notification{
		Key: run.ID + ":" + string(step), Title: cmp.Or(run.Action, h.file), Message: text, Action: run.Action, Run: run.ID,
		Channels: append([]string{notify.Desktop}, run.Channels...),
	}
	if n.Outside, err = h.d.Outside(ctx); err != nil {
		return err
	}
	if err := h.d.Outbox.Post(ctx, n); err != nil || h.d.daemon {
		return err
	}
	return h.d.Outbox.Flush(ctx, run.ID)
}

// Wait logs its deadline first, so that a restart does not put it off.
func (h *host) Wait(ctx context.Context, step awl.Step, d time.Duration) error {
	entry, _, err := h.journal.Once(ctx, step, func() (workflow.Entry, error) {
		return workflow.Entry{Kind: workflow.KindWait, Until: time.Now().Add(d), Seconds: d.Seconds()}, nil
	})
	if err != nil || !time.Now().Before(entry.Until) {
		return err
	}
	if h.d.daemon && time.Until(entry.Until) > doze {
		return &session.SleepError{Until: entry.Until}
	}
	h.show(entry, StepBegun, nil)
	if err := workflow.SleepUntil(ctx, entry.Until); err != nil {
		h.show(entry, StepStopped, nil)
		return err
	}
	h.show(entry, StepEnded, nil)
	return nil
}

func (h *host) Log(step awl.Step, severity awl.Severity, text string) {
	r := remark{step, h.d.Home.Secrets.Mask(text)}
	if h.said[r] {
		return
	}
	if err := h.record(r); err != nil {
		h.d.Log.Info("a script's line will be printed again if it is resumed", "run", h.d.Run.ID, "error", err)
	}
	h.d.Log.Info("script", "run", h.d.Run.ID, "step", step, "severity", severity, "text", text)
	if severity != awl.Info {
		text = string(severity) + ": " + text
	}
	h.d.face.Note(fmt.Sprintf("%s:%d: %s", h.file, step.Line(), text))
}
