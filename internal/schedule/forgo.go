package schedule

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/trigger"
)

// Forgo gives up all that the actions have to make up: slots that have come,
// events that wait, runs that are open, and changes in what they watch. It is
// for an older copy of an agenda, whose original may have seen to those. It
// returns the keys of the actions that have lost a slot or events.
func (s *Scheduler) Forgo(ctx context.Context, actions []action.Action, why string) (skipped []string, err error) {
	states, err := s.Agenda.States(ctx)
	awaited, failure := s.Agenda.Awaited(ctx)
	if err := errors.Join(err, failure); err != nil {
		return nil, err
	}
	now, once := time.Now(), map[string]bool{}
	for _, a := range actions {
		state := states[a.Key()]
		state.Action, state.Blind = a.Key(), a.Watch != nil
		if at, past := pastOnce(a, now); past && state.Over == "" {
			once[a.Key()] = true
			if state.Run == "" { // no daemon need have seen it
				state.Active, state.Trigger = true, a.Trigger.Fingerprint()
				state.SetDue(at, true)
			}
		}
		states[a.Key()] = state
	}

	var steps []agenda.Step
	skip := func(key string, cause agenda.Cause, slot time.Time) agenda.Firing {
		skipped = append(skipped, key)
		return agenda.Firing{ID: store.NewID(), Action: key, Cause: cause, Slot: store.Time{Time: slot}, Status: agenda.Skipped, Result: why}
	}
	for _, key := range slices.Sorted(maps.Keys(states)) {
		state := states[key]
		closing, err := s.closeFirings(ctx, &state, why)
		if err != nil {
			return nil, err
		}
		steps = append(steps, closing...)
		late := state.Active && state.Due != nil && !state.Due.After(now)
		if late {
			steps = append(steps, skip(key, agenda.BySlot, state.Due.Time).Save)
		}
		if once[key] {
			state.Over = "expired"
		}
		if late || state.Run != "" && state.Due == nil {
			// One that becomes active counts from then on. This also suits an action that is broken now.
			state.Active, state.Due, state.Ended = false, nil, now
		}
		state.Run, state.Seeing = "", nil
		steps = append(steps, state.Save)
	}
	for _, key := range awaited {
		f := skip(key, agenda.ByEvent, now)
		steps = append(steps, f.Save, f.TakeEvents)
	}
	slices.Sort(skipped)
	return slices.Compact(skipped), s.Agenda.CommitAll(ctx, steps)
}

// pastOnce returns the time of a one-time action, if that has come.
func pastOnce(a action.Action, now time.Time) (at time.Time, ok bool) {
	if a.Trigger.Type != trigger.Once || !isActive(a) {
		return at, false
	}
	at, _ = a.Trigger.First(now)
	return at, !at.After(now)
}

// closeFirings ends the record of an action's open run, and spends the second chance of a slot that has failed.
func (s *Scheduler) closeFirings(ctx context.Context, state *agenda.State, why string) ([]agenda.Step, error) {
	if state.Run == "" {
		last, err := s.Agenda.Firings(ctx, state.Action, 1)
		if len(last) > 0 && last[0].Status == string(session.Failed) {
			state.MadeUp = last[0].Slot.Time
		}
		return nil, err
	}
	f, err := s.Agenda.Firing(ctx, state.Run)
	f.Status, f.Result = string(session.Cancelled), why
	return []agenda.Step{f.Save}, err
}
