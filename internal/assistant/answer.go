package assistant

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/session"
)

// Resume goes on with a run that has stopped. One that is done stays so.
func (a *Assistant) Resume(ctx context.Context, id string, face Face) Outcome {
	return a.resume(ctx, id, face, func(*session.Lease) error { return nil })
}

func (a *Assistant) resume(ctx context.Context, id string, face Face, first func(*session.Lease) error) Outcome {
	run, err := a.Sessions.Run(ctx, id)
	if err == nil && run.Parent != "" {
		id = run.RootID() // a child is driven only by its parent
		run, err = a.Sessions.Run(ctx, id)
	}
	if err != nil || run.Status == session.Done {
		return Outcome{Run: run.ID, Err: err}
	}
	plan, err := a.planFor(ctx, run)
	if err != nil {
		return Outcome{Run: id, Err: err}
	}
	if run.Action != "" && run.Status == session.Failed { // so nobody is answering it
		first = func(*session.Lease) error { return a.Schedule.Reopen(ctx, id) }
	}
	lease, err := a.claim(ctx, run, first)
	if err != nil {
		return Outcome{Run: id, Err: err}
	}
	outcome := a.drive(ctx, lease, plan, face)
	if run.Action != "" {
		outcome.Err = errors.Join(outcome.Err, a.settle(context.WithoutCancel(ctx), id))
	}
	return outcome
}

// claim takes a run's lease and does something with it. If that fails, the run is left as it was.
func (a *Assistant) claim(ctx context.Context, run session.Run, first func(*session.Lease) error) (*session.Lease, error) {
	lease, err := a.Sessions.Claim(ctx, run.ID)
	if err != nil {
		return nil, err
	}
	if err := first(lease); err != nil {
		return nil, errors.Join(err, lease.Release(ctx, run.Status, run.Error))
	}
	return lease, nil
}

// Answer settles an item of the inbox, and goes on with its run, or gives a
// daemon's run back to the daemon. The item must be of the given kind, unless that is "".
func (a *Assistant) Answer(ctx context.Context, id, kind string, answer access.Answer, face Face) Outcome {
	item, err := a.waitingItem(ctx, id, kind)
	if err != nil {
		return Outcome{Err: err}
	}
	answer.Text = Chosen(item.Choices, answer.Text)
	run, err := a.Sessions.Run(ctx, item.Run)
	if err != nil {
		return Outcome{Err: err}
	}
	if a.goesBack(run) {
		err := a.handBack(ctx, run, item, answer)
		return Outcome{Run: run.ID, Err: err, HandedBack: err == nil}
	}
	return a.resume(ctx, run.ID, face, func(root *session.Lease) error { return a.logAnswer(ctx, root, item, answer) })
}

// A NotWaitingError reports an id that is not in the inbox.
type NotWaitingError struct{ ID string }

func (e *NotWaitingError) Error() string {
	return fmt.Sprintf("nothing with the id %q is waiting: it may have been answered or withdrawn; see steward inbox", e.ID)
}

func (a *Assistant) waitingItem(ctx context.Context, id, kind string) (item session.Exchange, _ error) {
	inbox, err := a.Sessions.Inbox(ctx)
	if err != nil {
		return item, err
	}
	i := slices.IndexFunc(inbox, func(item session.Exchange) bool { return item.ID == id })
	if i < 0 {
		return item, &NotWaitingError{id}
	}
	switch item = inbox[i]; {
	case kind == access.KindApproval && item.Kind != kind:
		return item, fmt.Errorf("%s is a question; use steward answer %[1]s TEXT", id)
	case kind == access.KindQuestion && item.Kind != kind:
		return item, fmt.Errorf("%s needs an approval; use steward approve %[1]s, or steward deny %[1]s", id)
	}
	return item, nil
}

// goesBack says whether an answered run is left to whoever drove it before.
// A background task, or an action that was fired by hand, may have nobody.
func (a *Assistant) goesBack(run session.Run) bool {
	switch {
	case run.Kind == KindBackground:
		return a.tended()
	case run.Cause == string(agenda.ByHand):
		return a.Serving()
	}
	return run.Daemon
}

func (a *Assistant) handBack(ctx context.Context, run session.Run, item session.Exchange, answer access.Answer) error {
	return a.handOver(ctx, run, func(root *session.Lease) error { return a.logAnswer(ctx, root, item, answer) })
}

func (a *Assistant) logAnswer(ctx context.Context, root *session.Lease, item session.Exchange, answer access.Answer) error {
	if item.Asker == item.Run {
		return root.Answer(ctx, item.ID, answer)
	}
	child, err := a.Sessions.Claim(ctx, item.Asker)
	if err != nil {
		return err
	}
	return errors.Join(child.Answer(ctx, item.ID, answer), child.Release(ctx, session.Waiting, ""))
}

// Chosen returns the choice that text is the number of, or else text itself.
func Chosen(choices []string, text string) string {
	n, err := strconv.Atoi(strings.TrimSpace(text))
	if err != nil || n < 1 || n > len(choices) || slices.Contains(choices, strings.TrimSpace(text)) {
		return text
	}
	return choices[n-1]
}
