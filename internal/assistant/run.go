package assistant

import (
	"context"
	_ "embed" // the system prompt
	"errors"
	"fmt"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/compact"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
)

//go:embed system.md
var systemPrompt string

// A Face is where a person follows a run.
type Face interface {
	// Begin is called first, as soon as the run is stored.
	Begin(run session.Run)
	// Show is given each step of the run.
	Show(event steward.Event)
	// Step is given news of a workflow's steps, from any goroutine.
	Step(progress Progress)
	// Note says what the run is waiting for, or why it ended as it did.
	Note(text string)
	// Prompter returns the way to ask the person, or nil to use the inbox.
	Prompter() session.Prompter
}

// The kinds of run.
const (
	KindAsk        = "ask"
	KindSubagent   = "subagent"
	KindWorkflow   = "workflow"
	KindTask       = "task"   // of a workflow
	KindAction     = "action" // with a prompt; one with a script is a workflow
	KindBackground = "background"
	KindSynthesis  = "synthesis"
	kindWatch      = "watch" // never stored
)

// An Outcome is how driving a run ended.
type Outcome struct {
	Run string // "" if there was a fault before a run was stored or found
	Err error  // nil if it is done; it wraps session.ErrWaiting if it waits
	// HandedBack says that an answer has left the run to whoever drove it before, so no face has seen it.
	HandedBack bool
}

// A driver is one process's turn at a run.
type driver struct {
	*Assistant
	*session.Lease
	plan
	face      Face
	compactor *compact.Compactor
}

// Ask implements [policy.Run], as do Attended and the lease's methods.
func (d *driver) Ask(ctx context.Context, q access.Question) (access.Answer, error) {
	if d.Run.Kind == kindWatch {
		return access.Answer{}, unattended(q)
	}
	if d.task != nil { // several may be asking at once
		q.Text = "Task " + oneLine(d.Run.Prompt, 100) + "\n\n" + q.Text
	}
	if d.Run.Guest != "" && q.Kind == access.KindApproval {
		q.Text += " The request comes from the MCP client " + d.Run.Guest + "."
	}
	return d.Lease.Ask(ctx, q, d.face.Prompter())
}

func (d *driver) Attended() bool { return d.face.Prompter() != nil }

// drive takes a run as far as it goes, and releases its lease.
func (a *Assistant) drive(ctx context.Context, lease *session.Lease, plan plan, face Face) Outcome {
	run := lease.Run
	face.Begin(run)
	traced, endSpan := a.trace(ctx, run)
	held, stop := lease.Keep(traced)
	err := (&driver{Assistant: a, Lease: lease, plan: plan, face: face}).work(held)
	if err != nil && held.Err() != nil {
		err = context.Cause(held) // whatever broke, broke because of that
	}
	stop()

	status, failure := session.Failed, ""
	switch halted := errors.As(err, new(*access.HaltError)); {
	case err == nil:
		status = session.Done
	case errors.Is(err, session.ErrWaiting) && !halted:
		status = session.Waiting
	case errors.As(err, new(*session.SleepError)) && !halted:
		status, lease.Run.Wake = session.Sleeping, store.Time{Time: firstWake(err)}
	case ctx.Err() != nil || session.Displaced(err):
		status = session.Interrupted
		fallthrough
	default:
		failure = a.Home.Secrets.Mask(err.Error())
	}
	endSpan(status, err)
	a.Log.InfoContext(ctx, "run stopped", "run", run.ID, "session", run.Session, "status", status, "error", err)
	if run.Kind == KindBackground && status.Ended() {
		a.announceEnd(context.WithoutCancel(ctx), run.ID, err)
	}
	err = errors.Join(err, lease.Release(ctx, status, failure))
	if status == session.Done && run.Parent == "" {
		a.Prune(ctx)
	}
	return Outcome{Run: run.ID, Err: err}
}

// firstWake returns the earliest time among the sleeps in err, since the iterations of a loop may each have one.
func firstWake(err error) (first time.Time) {
	var inner []error
	switch err := err.(type) { //nolint:errorlint // this is the unwrapping
	case *session.SleepError:
		return err.Until
	case interface{ Unwrap() []error }:
		inner = err.Unwrap()
	case interface{ Unwrap() error }:
		inner = []error{err.Unwrap()}
	}
	for _, err := range inner {
		if wake := firstWake(err); first.IsZero() || !wake.IsZero() && wake.Before(first) {
			first = wake
		}
	}
	return first
}

func (d *driver) work(ctx context.Context) error {
	if err := d.Begin(ctx, func(ahead string) { d.face.Note("waiting for run " + ahead + " of this session") }); err != nil {
		return err
	}
	if d.Run.Outside {
		if err := d.MarkOutside(ctx, "its message"); err != nil {
			return err
		}
	}
	switch d.Run.Kind {
	case KindWorkflow:
		return d.replay(ctx)
	case KindTask:
		return d.doTask(ctx)
	case KindBackground:
		return d.doBackground(ctx)
	case KindCall:
		return d.makeCall(ctx)
	case KindSynthesis:
		return d.tidyMemory(ctx)
	}
	return d.converse(ctx)
}

// converse lets the model answer the run's message.
func (d *driver) converse(ctx context.Context) error {
	if err := d.rememberTurn(ctx, steward.RoleUser, d.Run.Prompt); err != nil {
		return err
	}
	agent, err := d.agent(ctx)
	if err != nil {
		return err
	}
	if d.Run.Parent == "" {
		defer d.embedMeanwhile(ctx)()
	}
	return d.loop(ctx, agent)
}

// loop resumes an agent from the run's log.
func (d *driver) loop(ctx context.Context, agent *steward.Agent) error {
	defer d.board.clear(d.Run.ID)
	for event, err := range agent.Conversation(d.Run.Session).Resume(ctx) {
		if err != nil {
			return withRemedy(err)
		}
		d.face.Show(event)
		if err := d.observe(context.WithoutCancel(ctx), event); err != nil {
			return err
		}
	}
	return nil
}

func (d *driver) observe(ctx context.Context, event steward.Event) error {
	if err := d.post(ctx, event); err != nil {
		return err
	}
	switch event.Kind {
	case steward.EventRetry:
		d.Log.InfoContext(ctx, "request failed", "run", d.Run.ID, "error", event.Text)
	case steward.EventToolResult:
		return errors.Join(d.Policy.Finished(ctx, d.Run.ID, *event.Call, *event.Result), d.keepToolResult(ctx, *event.Call, *event.Result))
	case steward.EventDone:
		if event.Answer.Hurried && d.task == nil {
			d.face.Note("the model was told to wrap up, so work may be left undone; the limits are " + maxTurns.Name + " and " + queryTimeout.Name)
		}
		return d.rememberTurn(ctx, steward.RoleAssistant, event.Answer.Text)
	}
	return nil
}

// metered returns the run's model, with its requests charged to the run.
func (d *driver) metered(purpose string) (steward.Model, error) {
	if d.noModel != nil {
		return nil, d.noModel
	}
	return d.Models.Open(d.model, func(m steward.Model) steward.Model { return d.Usage.Meter(m, d.account(purpose), d.budget) })
}

func (d *driver) agent(ctx context.Context) (*steward.Agent, error) {
	model, err := d.metered(d.Run.Kind)
	if err != nil {
		return nil, err
	}
	var history tail
	if d.compactor, history, err = d.newCompactor(ctx); err != nil {
		return nil, err
	}
	tools, err := d.toolset(ctx)
	if err != nil {
		return nil, err
	}
	system, declared, err := tools.preamble(ctx)
	if err != nil {
		return nil, err
	}
	if r, ok := d.face.(*rehearsal); ok {
		return nil, r.stop(ctx, tools, system, declared)
	}
	return &steward.Agent{
		Model:     d.compactor.Wrap(model),
		System:    system,
		Tools:     declared,
		Resolve:   tools.resolve,
		History:   history,
		MaxTurns:  d.maxTurns,
		TimeLimit: d.timeLimit,
	}, nil
}

func withRemedy(err error) error {
	incomplete, ok := errors.AsType[*steward.IncompleteError](err)
	if !ok {
		return err
	}
	remedy, ok := map[error]string{
		steward.ErrTurnLimit:     "raise " + maxTurns.Name + ", or ask it to go on in the same session",
		steward.ErrTimeLimit:     "raise " + queryTimeout.Name + ", or ask it to go on in the same session",
		steward.ErrOutputLimit:   "raise max_tokens in models.yaml, or ask it to go on in the same session",
		steward.ErrLoop:          "try a more capable model or, if that tool is meant to be polled, add it to " + repeatableTools.Name,
		steward.ErrContextWindow: "start a new session",
	}[incomplete.Reason]
	if !ok {
		remedy = "reword the request, or try another model"
	}
	return fmt.Errorf("%w; %s", err, remedy)
}
