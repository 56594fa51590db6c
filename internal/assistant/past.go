package assistant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/undo"
)

// tracesKept is how long the audit trail, the copies for undo, notifications, firings and events are kept.
const tracesKept = 100 * 24 * time.Hour

// Prune forgets old traces, at most once a day. A failure is logged, and can wait for the next call.
func (a *Assistant) Prune(ctx context.Context) {
	const key = "pruned"
	today, before := time.Now().Format(time.DateOnly), store.Time{Time: time.Now().Add(-tracesKept)}
	last, err := a.DB.Metadata(ctx, key)
	if err == nil && last != today {
		a.pruneScratch(ctx, before.Time)
		err = errors.Join(a.Policy.Prune(ctx, before), a.Changes.Prune(ctx, before), a.Outbox.Prune(ctx, before.Time), a.Schedule.Agenda.Prune(ctx, before))
		if err == nil {
			err = a.DB.SetMetadata(ctx, key, today)
		}
	}
	if err != nil && ctx.Err() == nil {
		a.Log.WarnContext(ctx, "old traces were not pruned", "error", err)
	}
}

// PruneSessions deletes the sessions of actions' runs that ended before a time,
// except those that someone has gone on with, and returns how many it deleted.
func (a *Assistant) PruneSessions(ctx context.Context, before time.Time) (deleted int, _ error) {
	if now := time.Now(); before.After(now) {
		before = now // or else a run that ends meanwhile would pass for settled
	}
	states, err := a.Schedule.Agenda.States(ctx)
	if err != nil {
		return 0, err
	}
	unsettled := map[string]bool{} // their results have yet to be recorded and notified
	for _, state := range states {
		unsettled[state.Run] = true
	}
	err = a.Sessions.Prune(ctx, store.Time{Time: before},
		func(run session.Run) bool { return run.Action != "" && !unsettled[run.ID] },
		func(sessions []string) error {
			deleted += len(sessions)
			for _, id := range sessions {
				if err := a.Memory.ForgetConversation(context.WithoutCancel(ctx), id); err != nil {
					return err
				}
			}
			return nil
		})
	return deleted, err
}

// An Undoing is what was taken back of a run.
type Undoing struct {
	Run   string      `json:"run"`
	Files []undo.Step `json:"files"`
	Facts []string    `json:"facts"` // the entities that are as they were again
}

// Undo takes back a run's changes, or those of the last run that has any if id is "".
func (a *Assistant) Undo(ctx context.Context, id string, force bool) (u Undoing, err error) {
	if u.Run = id; id == "" {
		if u.Run, err = a.lastChanger(ctx); err != nil {
			return u, err
		}
	}
	// The changes outlive a session that is deleted.
	run, unknown := a.Sessions.Run(ctx, u.Run)
	if unknown != nil && !errors.Is(unknown, session.ErrNotFound) {
		return u, unknown
	}
	if run.Parent != "" {
		return u, fmt.Errorf("run %s is part of another; its changes are undone with run %s", u.Run, run.RootID())
	}
	if run.Status == session.Running {
		return u, fmt.Errorf("run %s is still running; wait for it, or use steward runs cancel %[1]s", u.Run)
	}
	if u.Files, err = a.Changes.Undo(ctx, u.Run, force); err != nil {
		return u, err
	}
	facts, err := a.Memory.Undo(ctx, u.Run)
	if u.Facts = append([]string{}, facts...); err == nil && len(u.Files)+len(u.Facts) == 0 {
		err = cmp.Or(unknown, fmt.Errorf("run %s has nothing to undo", u.Run))
	}
	return u, err
}

// LastChangerIn returns the latest run of a session that has changes to undo, or "".
func (a *Assistant) LastChangerIn(ctx context.Context, id string) (string, error) {
	runs, err := a.Sessions.Runs(ctx, session.Filter{Session: id})
	for _, run := range runs {
		paths, err := a.Changes.Paths(ctx, run.ID)
		facts, counting := a.Memory.Changed(ctx, run.ID)
		if err := errors.Join(err, counting); err != nil || len(paths)+facts > 0 {
			return run.ID, err
		}
	}
	return "", err
}

func (a *Assistant) lastChanger(ctx context.Context) (string, error) {
	run, at, err := a.Changes.Latest(ctx)
	other, otherAt, otherErr := a.Memory.LastChange(ctx)
	if other != "" && otherAt.After(at) {
		run = other
	}
	if err := errors.Join(err, otherErr); err != nil || run != "" {
		return run, err
	}
	return "", errors.New("there is nothing to undo")
}
