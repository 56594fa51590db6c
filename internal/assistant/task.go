package assistant

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/clip"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/usage"
	"github.com/steward/steward/internal/workflow"
)

// The items of a task's log. Each is an awl.Report.
const (
	kindAssigned  = "assigned"  // the step of the workflow that it is
	kindReported  = "reported"  // by finish_task
	kindCompleted = "completed" // with the values that were found otherwise
)

// gaveUp starts the error of a task whose failure is the model's doing, and would only be repeated.
const gaveUp = "the task failed: "

// brokeOff says whether a task failed for a reason that may pass, such as an outage.
func brokeOff(task session.Run) bool {
	return task.Status == session.Failed && !strings.HasPrefix(task.Error, gaveUp)
}

// taskPlan adapts a workflow's plan to one of its tasks.
func (a *Assistant) taskPlan(p plan, task awl.Assignment) (_ plan, err error) {
	if p.noModel != nil {
		return p, p.noModel
	}
	p.task, p.maxTurns, p.timeLimit = &task, cmp.Or(task.MaxTurns, p.maxTurns), task.MaxTime
	if p.model, err = a.Models.Level(task.Model, task.Effort, p.model); err != nil {
		return p, err
	}
	return p, a.usable(p.model)
}

// runTask runs a task as a child, or takes it up where it was.
func (d *driver) runTask(ctx context.Context, step awl.Step, task awl.Assignment, retry bool) (awl.Report, error) {
	plan, err := d.taskPlan(d.plan, task)
	if err != nil {
		return awl.Report{}, err
	}
	end, err := d.join(ctx, child{key: string(step), plan: plan, retry: retry, submit: func(run session.Run) (*session.Lease, error) {
		pool, err := d.Servers()
		if err != nil {
			return nil, err
		}
		m := Message{Options: run.Options}
		if m.NoHistory = task.NoHistory; task.NoKG {
			m.Context = contextNone
		}
		recalled := d.recall(ctx, &m, task.Goal)
		run.Kind, run.Prompt, run.Options = KindTask, task.Name+": "+clip.To(task.Goal, 1000), m.Options
		return d.Sessions.Submit(ctx, run, userMessage(d.contextPart(run.Workspace, recalled), steward.TextPart(workflow.Prompt(task, pool.Has))),
			session.Note{Kind: kindAssigned, Body: step})
	}})
	if err != nil || end.Status != session.Done {
		return awl.Report{Failed: true, Reason: strings.TrimPrefix(end.Error, gaveUp)}, err
	}
	reports, err := session.NotesOf[awl.Report](ctx, d.Sessions, end.Run, kindCompleted)
	return last(reports), err
}

func (d *driver) finishTool() access.Tool {
	return workflow.FinishTool(func(ctx context.Context, report awl.Report) error { return d.Note(ctx, kindReported, report) })
}

// doTask is the work of a task's own run.
func (d *driver) doTask(ctx context.Context) error {
	if completed, err := d.Notes(ctx, kindCompleted); err != nil || len(completed) > 0 {
		return err
	}
	err := d.converse(ctx)
	if incomplete, ok := errors.AsType[*steward.IncompleteError](err); ok {
		return errors.New(gaveUp + incomplete.Error())
	} else if err != nil {
		return err
	}
	reports, err := session.NotesOf[awl.Report](ctx, d.Sessions, d.Run, kindReported)
	if err != nil {
		return err
	}
	report := last(reports) // a reply without one counts as success
	if report.Failed {
		return errors.New(gaveUp + report.Reason)
	}
	messages, err := d.Load(ctx, d.Run.Session)
	if err != nil {
		return err
	}
	model, err := d.metered("follow-up")
	if err != nil {
		return err
	}
	report.Values, err = workflow.Complete(ctx, model, d.task.Expose, report.Values, workflow.Reply(messages))
	if errors.Is(err, usage.ErrBudget) || ctx.Err() != nil && err != nil {
		return err
	} else if err != nil {
		d.Log.WarnContext(ctx, "the reply of task "+d.task.Name+" was not searched for its missing values", "error", err)
	}
	return d.Note(context.WithoutCancel(ctx), kindCompleted, report)
}
