package assistant

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/session"
)

const (
	maxBackground = 10 // tasks that have not ended
	tendEvery     = 250 * time.Millisecond
)

type (
	backgroundArgs struct {
		Prompt      string `json:"prompt" jsonschema:"all that the task needs to know"`
		Description string `json:"description" jsonschema:"a few words, for the user"`
		Report      string `json:"save_to_report,omitempty" jsonschema:"the name of a report to save the result as"`
		MaxTurns    uint16 `json:"max_turns,omitempty" jsonschema:"50 by default"`
		MaxSeconds  uint32 `json:"max_time_seconds,omitempty" jsonschema:"300 by default"`
	}
	taskArgs struct {
		ID string `json:"task_id"`
	}
	tasksArgs struct {
		Status string `json:"status,omitempty" jsonschema:"pending, running, waiting, completed, failed or cancelled"`
	}
)

func (d *driver) backgroundTools() []access.Tool {
	start := steward.Func("run_background", "Start a long task in the background, with your tools and a clean context, and go on "+
		"with the conversation meanwhile. The user is notified of its result.", d.startBackground)
	list := steward.Func("list_background_tasks", "List the background tasks, and how they are doing.", d.listBackground)
	get := steward.Func("get_background_task", "Get the state and the result of a background task.", d.showBackground)
	cancel := steward.Func("cancel_background_task", "Stop a background task.", func(ctx context.Context, in taskArgs) (string, error) {
		task, err := d.BackgroundTask(ctx, in.ID)
		if err == nil && task.ID == d.Run.RootID() {
			err = errors.New("that is this task; end it by replying")
		}
		if err != nil {
			return "", err
		}
		return "It is cancelled.", d.Cancel(ctx, task.ID)
	})
	list.Repeatable, get.Repeatable = true, true
	return []access.Tool{
		{Tool: start, Need: access.Harmless, Rejoins: true}, // what the task does is gated
		{Tool: list.ReadOnly()}, {Tool: get.ReadOnly()}, {Tool: cancel, Need: access.Harmless},
	}
}

func (d *driver) startBackground(ctx context.Context, in backgroundArgs) (string, error) {
	if d.Run.Kind != KindAsk {
		return "", errors.New("only a conversation with the user can start a background task; do the work yourself, or delegate it")
	}
	if strings.TrimSpace(in.Prompt) == "" {
		return "", errors.New("the prompt is empty")
	}
	id := d.childID(steward.CallID(ctx)) // so that after a crash it is not started again
	if _, err := d.Sessions.Run(ctx, id); errors.Is(err, session.ErrNotFound) {
		if err := d.enqueueBackground(ctx, id, in); err != nil {
			return "", err
		}
	} else if err != nil {
		return "", err
	}
	if !d.tended() {
		return "Task " + id + " is queued. Tell the user that it starts with the next chat, with steward serve, or with steward runs resume " + id + ".", nil
	}
	return "Task " + id + " has started. Do not wait for it: the user is notified of its result.", nil
}

func (d *driver) enqueueBackground(ctx context.Context, id string, in backgroundArgs) error {
	tasks, err := d.PendingTasks(ctx)
	if err != nil {
		return err
	} else if len(tasks) >= maxBackground {
		return fmt.Errorf("%d background tasks have not ended yet; wait for one, or cancel it", len(tasks))
	}
	// Grants end with the run that has them, so the task gets none.
	options := session.Options{
		Workspace: d.Run.Workspace, Model: d.model.String(), Autonomy: d.autonomy, Context: d.context, Report: in.Report,
		Workings: session.Workings{Role: d.Run.Role},
		MaxTurns: int(cmp.Or(in.MaxTurns, 50)), Seconds: int(cmp.Or(in.MaxSeconds, 300)),
	}
	if options.Outside, err = d.Outside(ctx); err != nil {
		return err
	}
	draft := session.Draft{
		Run: session.Run{ID: id, Kind: KindBackground, Prompt: oneLine(cmp.Or(in.Description, in.Prompt), 100), Options: options},
		Message: userMessage(
			d.contextPart(options.Workspace, "You are a background task, and the user is not watching. Your last reply is its result, so make it complete."),
			steward.TextPart(in.Prompt)),
	}
	return d.DB.Write(ctx, func(tx *sql.Tx) error { return session.Enqueue(ctx, tx, draft) })
}

func (d *driver) listBackground(ctx context.Context, in tasksArgs) (string, error) {
	status := cmp.Or(map[string]session.Status{"pending": session.Queued, "completed": session.Done}[in.Status], session.Status(in.Status))
	tasks, err := d.Sessions.Runs(ctx, session.Filter{Kind: KindBackground, Status: status, Limit: 20})
	var lines []string
	for _, task := range tasks {
		if task.Outside {
			err = errors.Join(err, access.Halt(d.MarkOutside(ctx, "run "+task.ID)))
		}
		lines = append(lines, fmt.Sprintf("%s, %s, started %s: %s", task.ID, task.Status, task.Created.Local().Format(time.DateTime), fenceIf(task.Outside, task.Prompt)))
	}
	return cmp.Or(strings.Join(lines, "\n"), "There are none."), err
}

func (d *driver) showBackground(ctx context.Context, in taskArgs) (_ string, err error) {
	var end ending
	if end.Run, err = d.BackgroundTask(ctx, in.ID); err != nil || !end.Status.Ended() {
		return string(end.Status), err
	}
	if end.outside, err = d.Sessions.Outside(ctx, end.Session); end.outside {
		err = d.MarkOutside(ctx, "run "+end.ID)
	}
	return end.told(), access.Halt(err)
}

// BackgroundTask returns the background task with an id.
func (a *Assistant) BackgroundTask(ctx context.Context, id string) (session.Run, error) {
	run, err := a.Sessions.Run(ctx, id)
	if errors.Is(err, session.ErrNotFound) || err == nil && run.Kind != KindBackground {
		return session.Run{}, fmt.Errorf("there is no background task %q; list them to see their ids", id)
	}
	return run, err
}

// PendingTasks returns the background tasks that have not ended.
func (a *Assistant) PendingTasks(ctx context.Context) ([]session.Pending, error) {
	pending, err := a.Sessions.Pending(ctx)
	return slices.DeleteFunc(pending, func(p session.Pending) bool { return p.Kind != KindBackground }), err
}

// doBackground is the work of a background task's run.
func (d *driver) doBackground(ctx context.Context) error {
	if err := d.converse(ctx); err != nil || d.Run.Report == "" {
		return err
	}
	run, err := d.Sessions.Run(ctx, d.Run.ID)
	if err != nil {
		return err
	}
	tools, err := d.toolset(ctx)
	if err != nil {
		return err
	}
	// This is no call of the model's, so nobody could be asked about it. It can be undone like any other.
	write, _ := tools.builtIn("write_report")
	args, _ := json.Marshal(map[string]string{"name": d.Run.Report, "content": run.Answer})
	if _, err := write.Run(ctx, args); err != nil {
		return fmt.Errorf("saving its result as the report %q: %w", d.Run.Report, err)
	}
	return nil
}

// announceEnd notifies of a background task's end, before that is stored: a crash in between repeats it under the same key.
func (a *Assistant) announceEnd(ctx context.Context, id string, failure error) {
	if errors.Is(failure, session.ErrCancelled) {
		return
	}
	run, err := a.Sessions.Run(ctx, id)
	n := notify.Notification{
		Key: "done:" + id, Level: notify.Success, Title: "Finished: " + run.Prompt, Message: run.Answer, Run: id, Channels: []string{notify.Console, notify.Desktop},
	}
	if failure != nil {
		n.Key, n.Level, n.Title, n.Message = "failed:"+id, notify.Error, "Failed: "+run.Prompt, failure.Error()
	}
	if err == nil {
		n.Outside, err = a.Sessions.Outside(ctx, run.Session)
	}
	if err == nil {
		err = a.Outbox.Post(ctx, n)
	}
	if err == nil && !a.Serving() {
		err = a.Outbox.Flush(ctx, id)
	}
	if err != nil {
		a.Log.WarnContext(ctx, "the end of background task "+id+" was not announced", "error", err)
	}
}

// tended says whether background tasks are being driven, by this process or by a daemon.
func (a *Assistant) tended() bool { return a.tending.Load() || a.Serving() }

// Tend drives the background tasks while there is no daemon to do so. When ctx
// ends they are interrupted, and go on with the next chat or daemon.
func (a *Assistant) Tend(ctx context.Context) {
	a.tending.Store(true)
	defer a.tending.Store(false)
	var driving sync.WaitGroup
	defer driving.Wait()
	warn := func(err error) {
		if err != nil && ctx.Err() == nil {
			a.Log.WarnContext(ctx, "a background task was not started", "error", err)
		}
	}
	for tick := time.Tick(tendEvery); ; {
		tasks, err := a.PendingTasks(ctx)
		warn(err)
		for _, task := range tasks {
			if task.Ready(time.Now()) && !a.Serving() {
				driving.Go(func() { warn(a.Take(ctx, task.ID, task.Attempt)) }) // of two that try, one gets the attempt
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
