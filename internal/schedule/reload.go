package schedule

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/trigger"
)

// Reload takes up a version of the actions' file, and returns the actions that
// can now fire. One that has become invalid keeps its last good version. After
// an error nothing has changed.
func (s *Scheduler) Reload(ctx context.Context, file action.File) ([]action.Action, error) {
	for { // other workers read the same edit at the same time
		if active, err := s.reload(ctx, file); !errors.Is(err, agenda.ErrOvertaken) {
			return active, err
		}
	}
}

func (s *Scheduler) reload(ctx context.Context, file action.File) (active []action.Action, err error) {
	broken := func(key string) bool {
		return slices.ContainsFunc(file.Problems, func(p action.Problem) bool { return key == p.Name || strings.HasPrefix(key, p.Name+"@") })
	}
	actions := map[string]action.Action{}
	s.mu.Lock()
	before := s.actions
	s.mu.Unlock()
	for key, a := range before {
		if broken(key) {
			actions[key] = a
		}
	}
	for _, a := range file.Actions {
		actions[a.Key()] = a
	}

	states, err := s.Agenda.States(ctx)
	if err != nil {
		return nil, err
	}
	var steps []agenda.Step
	now, over := time.Now(), false
	for key, a := range actions {
		was := states[key]
		is := s.adopt(was, a, now)
		if !reflect.DeepEqual(is, was) {
			steps = append(steps, is.Save)
		}
		over = over || ending(a, is, now) != ""
		if isActive(a) {
			active = append(active, a)
		}
	}
	for key, state := range states {
		// A broken one stays as it is, so that mending it makes up its slot.
		// In a fleet, one that this worker has never had may be in another's file.
		_, had := before[key]
		if _, known := actions[key]; !known && state.Active && !broken(key) && (had || s.Agenda.Machine == "") {
			state.Active = false
			steps = append(steps, state.Save)
		}
	}
	for _, p := range file.Problems {
		steps = append(steps, s.alert(action.Action{}, notify.Notification{
			Key: "invalid:" + digest(p.Name, p.Cause, now.Format(time.DateOnly)), Level: notify.Warning, Title: "An action is not valid", Message: p.String(),
		}))
	}
	if err := s.Agenda.CommitAll(ctx, steps); err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.actions, s.over = actions, s.over || over
	maps.DeleteFunc(s.pace, func(key string, _ []time.Time) bool { return !actions[key].Enabled })
	return active, nil
}

func isActive(a action.Action) bool { return a.Enabled && !a.Finished() }

// adopt brings a state in line with its action as that is now written.
func (s *Scheduler) adopt(state agenda.State, a action.Action, now time.Time) agenda.State {
	t, wasActive := a.Trigger, state.Active
	state.Action, state.Active = a.Key(), isActive(a)
	if definition := digest(a); definition != state.Definition {
		// The edit may be the cure, so it is tried at once.
		state.Definition, state.Hold, state.Note = definition, store.Time{}, ""
	}
	if a.Kind() == action.Workflow && a.Prompt != state.Script {
		// A script that is not there yet has not been seen by whoever wrote the action, so it gets no hash.
		state.Script = a.Prompt
		state.ScriptHash, _ = s.Host.HashScript(a)
	}
	if !state.Active {
		return state
	}
	changed := t.Fingerprint() != state.Trigger
	state.Trigger = t.Fingerprint()
	switch {
	case counted(t) && state.Run != "":
		state.Due = nil
	case counted(t) && (changed || state.Due == nil) && !state.Ended.IsZero():
		state.SetDue(t.Next(state.Ended))
	case changed, counted(t) && state.Due == nil, !wasActive && t.Fixed() && t.Type != trigger.Once:
		state.SetDue(t.First(now))
	}
	return state
}

// rewind is for a clock that has been set back. A slot on the clock is not
// repeated, but an interval or a pause must not grow by as much.
func (s *Scheduler) rewind(ctx context.Context) error {
	states, err := s.Agenda.States(ctx)
	if err != nil {
		return err
	}
	var steps []agenda.Step
	now := time.Now().Round(0)
	for key, state := range states {
		a, known := s.Action(key)
		if !known || !state.Ended.After(now) {
			continue
		}
		state.Ended, state.Hold = now, store.Time{}
		if counted(a.Trigger) {
			state.SetDue(a.Trigger.Next(now))
		}
		steps = append(steps, state.Save)
	}
	return s.Agenda.CommitAll(ctx, steps)
}

// counted says whether a trigger's next slot is counted from the end of a run.
func counted(t trigger.Trigger) bool { return t.Timed() && !t.Fixed() }

func digest(values ...any) string {
	text, _ := json.Marshal(values) // they were all read from JSON
	return fmt.Sprintf("%x", sha256.Sum256(text))[:16]
}
