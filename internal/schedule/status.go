package schedule

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/trigger"
)

// Status says where an action stands, with its latest firings. It leaves out what they cost.
func (s *Scheduler) Status(ctx context.Context, a action.Action, history int) (action.Status, error) {
	state, err := s.Agenda.State(ctx, a.Key())
	if err != nil {
		return action.Status{}, err
	}
	state = s.adopt(state, a, time.Now()) // as a daemon is about to, if it has not
	status := action.Status{Running: state.Run, Failures: state.Failures, Note: state.Note}
	if state.Active && state.Due != nil {
		if status.Next = new(state.Due.Local()); state.Hold.After(state.Due.Time) {
			status.Next = new(state.Hold.Local())
		}
	}
	firings, err := s.Agenda.Firings(ctx, a.Key(), max(history, 1))
	for _, f := range firings {
		shown, err := s.show(ctx, f)
		if err != nil {
			return status, err
		}
		if status.Last == nil {
			status.Last = &shown
		}
		if history > 0 {
			status.History = append(status.History, shown)
		}
	}
	return status, err
}

// Approved returns the hash of the one script whose backticks are grants for an action.
func (s *Scheduler) Approved(ctx context.Context, a action.Action) (string, error) {
	state, err := s.Agenda.State(ctx, a.Key())
	return approved(a, s.adopt(state, a, time.Now())), err
}

func approved(a action.Action, state agenda.State) string {
	return cmp.Or(a.ScriptHash, state.ScriptHash)
}

func (s *Scheduler) show(ctx context.Context, f agenda.Firing) (action.Firing, error) {
	shown := action.Firing{Time: f.Slot.Local(), Cause: string(f.Cause), Status: f.Status, Result: f.Result, Outside: f.Outside}
	if f.HasRun {
		shown.Run = f.ID
	}
	if f.Status != "" {
		return shown, nil
	}
	run, err := s.Sessions.Run(ctx, f.ID)
	if shown.Status = string(run.Status); errors.Is(err, session.ErrNotFound) {
		shown.Status, err = string(session.Cancelled), nil
	}
	return shown, err
}

// Archive moves the one-time actions that are over to the archive, and returns how many those were.
func (s *Scheduler) Archive(ctx context.Context) (int, error) {
	file, err := s.Book.Load()
	if err != nil {
		return 0, err
	}
	states, err := s.Agenda.States(ctx)
	if err != nil {
		return 0, err
	}
	now := time.Now()
	var over []action.Archived
	for _, a := range file.Actions {
		if reason := ending(a, states[a.Key()], now); reason != "" {
			over = append(over, action.Archived{Key: a.Key(), Reason: reason})
		}
	}
	if len(over) == 0 {
		return 0, nil
	}
	return s.Book.Archive(ctx, now, over)
}

// ending returns why an action belongs in the archive, or "".
func ending(a action.Action, state agenda.State, now time.Time) string {
	if a.Trigger.Type != trigger.Once || state.Run != "" {
		return ""
	}
	switch at, _ := a.Trigger.First(now); {
	case a.Finished():
		return a.Status
	case state.Over == "" && !state.Active && a.Trigger.Overdue(at, now).Skip: // an active one is skipped first, with a notification
		return "expired"
	}
	return state.Over
}
