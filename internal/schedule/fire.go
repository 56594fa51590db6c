package schedule

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/trigger"
)

const (
	// busyPause is how long an action waits while its script runs for someone else.
	busyPause = 5 * time.Second
	// headStart keeps the daemon away from a run that is about to be driven in the foreground.
	headStart = 5 * time.Second
	// reservation is how long other workers leave an action to the one that is calling its server.
	reservation = 30 * time.Second
)

// A firing is a commit in the making. None of it is stored before [Scheduler.commit].
type firing struct {
	Occasion
	state  agenda.State
	record agenda.Firing
	batch  agenda.Batch
	steps  []agenda.Step

	foreground bool // whoever fires it is about to drive its run
}

func newFiring(a action.Action, state agenda.State, cause agenda.Cause, slot time.Time) *firing {
	return &firing{
		Occasion: Occasion{Action: a, Cause: cause, Slot: slot, Last: state.Last, Before: state.Seen, Approved: approved(a, state)},
		state:    state,
		record:   agenda.Firing{ID: store.NewID(), Action: state.Action, Cause: cause, Slot: store.Time{Time: slot}},
	}
}

func (f *firing) add(steps ...agenda.Step) { f.steps = append(f.steps, steps...) }

// skip records slots that get no run.
func (f *firing) skip(slot time.Time, why string) {
	f.add(agenda.Firing{
		ID: store.NewID(), Action: f.state.Action, Cause: f.Cause, Slot: store.Time{Time: slot}, Status: agenda.Skipped, Result: why,
	}.Save)
}

func (s *Scheduler) commit(ctx context.Context, f *firing) error {
	if err := s.Agenda.Commit(ctx, f.state, f.steps...); err != nil {
		return err
	}
	s.Outbox.Nudge()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.over = s.over || ending(f.Action, f.state, time.Now()) != ""
	return nil
}

// fireSlot fires an action whose due time has come.
func (s *Scheduler) fireSlot(ctx context.Context, a action.Action, state agenda.State) error {
	now, due := time.Now(), state.Due.Time
	late := a.Trigger.Overdue(due, now)
	f := newFiring(a, state, agenda.BySlot, late.Slot)
	// Another worker may have read an edit first. This makes our own reload count the slots again.
	f.state.Trigger = a.Trigger.Fingerprint()
	// A one-time action is not asked for its next slot: the stored one may lack its nanoseconds, and so seem earlier.
	if f.state.Due = nil; a.Trigger.Fixed() && a.Trigger.Type != trigger.Once {
		f.state.SetDue(a.Trigger.Next(late.Slot))
		if late.Missed > 0 {
			f.skip(due, fmt.Sprintf("%d slots from this one on came while the action could not run, and are merged into that of %s", late.Missed, clock(late.Slot)))
		}
	}
	if !late.Skip {
		return s.fire(ctx, f)
	}

	if !a.Trigger.Fixed() {
		f.skip(late.Slot, "its window had closed before the action could run")
		f.state.SetDue(a.Trigger.Next(now))
		return s.commit(ctx, f)
	}
	f.skip(late.Slot, "it was over 24 hours late before the action could run")
	f.add(s.alert(a, notify.Notification{
		Level: notify.Warning, Title: a.Name + " was skipped",
		Message: fmt.Sprintf("It was due on %s, and could not run within 24 hours of that.", clock(late.Slot)),
	}))
	if a.Trigger.Type == trigger.Once {
		f.state.Over = "expired"
	}
	return s.commit(ctx, f)
}

func clock(t time.Time) string { return t.Local().Format("Mon 2 Jan 2006 15:04") }

// FireNow fires an action by hand, enabled or not, and returns the record of
// that. The caller should drive its run, if it has one, and then call [Scheduler.Settle].
func (s *Scheduler) FireNow(ctx context.Context, a action.Action) (agenda.Firing, error) {
	return s.fireByHand(ctx, a, true)
}

// FireLater is [Scheduler.FireNow] for a caller that leaves the run to the daemon.
func (s *Scheduler) FireLater(ctx context.Context, a action.Action) (agenda.Firing, error) {
	defer s.Nudge()
	return s.fireByHand(ctx, a, false)
}

func (s *Scheduler) fireByHand(ctx context.Context, a action.Action, foreground bool) (agenda.Firing, error) {
	for { // a daemon may be taking up the action at this moment
		if record, err := s.tryByHand(ctx, a, foreground); !errors.Is(err, agenda.ErrOvertaken) {
			return record, err
		}
	}
}

func (s *Scheduler) tryByHand(ctx context.Context, a action.Action, foreground bool) (agenda.Firing, error) {
	state, err := s.Agenda.State(ctx, a.Key())
	if err == nil && state.Run != "" {
		if err = s.Settle(ctx, a.Key(), state.Run); err == nil {
			state, err = s.Agenda.State(ctx, a.Key())
		}
	}
	if err != nil {
		return agenda.Firing{}, err
	}
	if state.Run != "" {
		return agenda.Firing{}, fmt.Errorf("%s has not finished run %s; let that end, or stop it with steward runs cancel %[2]s", a.Name, state.Run)
	}
	f := newFiring(a, s.adopt(state, a, time.Now()), agenda.ByHand, time.Now())
	f.foreground = foreground
	err = s.fire(ctx, f)
	return f.record, err
}

// fire gives an occasion its run, or whatever else it comes to.
func (s *Scheduler) fire(ctx context.Context, f *firing) error {
	if s.Agenda.Machine != "" && f.Cause != agenda.ByHand && callsServer(f.Action) {
		if err := s.Agenda.Reserve(ctx, &f.state, time.Now().Add(reservation)); err != nil {
			return err
		}
	}
	err := s.prepare(ctx, f)
	switch {
	case ctx.Err() != nil:
		return context.Cause(ctx) // the slot or the events stay open
	case err != nil && (f.Cause == agenda.ByHand || store.Unavailable(err)):
		return err
	case err != nil:
		s.Log.WarnContext(ctx, f.Action.Name+" could not start", "error", err)
		f.record.Outside = callsServer(f.Action) // it may quote a server
		s.conclude(f, session.Failed, s.Book.Home.Secrets.Mask(err.Error()), time.Now())
	default:
		f.add(f.batch.TakenBy(f.record.ID))
	}
	err = s.commit(ctx, f)
	if busy, ok := errors.AsType[*session.BusyError](err); ok && f.Cause != agenda.ByHand {
		f.record.HasRun = false
		return s.postpone(ctx, f.state.Action, "waiting for run "+busy.With.ID)
	}
	return err
}

// callsServer says whether preparing a firing takes an MCP server.
func callsServer(a action.Action) bool { return a.Watch != nil || a.Kind() == action.MCPPrompt }

func (s *Scheduler) postpone(ctx context.Context, key, why string) error {
	state, err := s.Agenda.State(ctx, key)
	if err != nil {
		return err
	}
	state.Hold, state.Note = store.Time{Time: time.Now().Add(busyPause)}, why
	return s.Agenda.Commit(ctx, state)
}

// prepare decides what a firing comes to. After an error it has added no step.
func (s *Scheduler) prepare(ctx context.Context, f *firing) error {
	a := f.Action
	f.state.Note = ""
	if a.Watch != nil {
		sight, err := s.Host.Look(ctx, a)
		if err != nil {
			return fmt.Errorf("watching %s: %w", a.Watch.Tool, err)
		}
		blind := f.state.Blind
		if !blind && f.Before != nil && *f.Before == sight.Text && f.Cause != agenda.ByHand {
			s.conclude(f, agenda.Skipped, "what it watches has not changed", time.Now())
			return nil
		}
		f.Sight, f.state.Blind = &sight, false
		if blind && f.Cause != agenda.ByHand {
			f.see()
			s.conclude(f, agenda.Skipped, "it has taken its first look since a restore", time.Now())
			return nil
		}
	}
	if a.Kind() != action.Reminder {
		return s.start(ctx, f)
	}
	f.see()
	f.add(s.post(a, notify.Notification{Title: a.ReminderTitle(), Message: a.Prompt, Outside: a.Outside}))
	f.record.Outside = a.Outside
	s.conclude(f, session.Done, a.Prompt, time.Now())
	return nil
}

func (f *firing) see() {
	if f.Sight != nil {
		f.state.Seeing = &f.Sight.Text
	}
}

// start adds the firing's run.
func (s *Scheduler) start(ctx context.Context, f *firing) error {
	draft, err := s.Host.Draft(ctx, f.Occasion)
	if err != nil {
		return err
	}
	if f.foreground {
		draft.Run.Wake = store.Time{Time: time.Now().Add(headStart)}
	}
	if f.Cause == agenda.ByEvent && f.Action.Trigger.Type.Local() {
		draft.Run.Machine = s.Agenda.Machine
	}
	f.see()
	f.record.ID, f.record.HasRun, f.state.Run = draft.Run.ID, true, draft.Run.ID
	f.add(f.record.Save, func(ctx context.Context, tx *sql.Tx) error { return session.Enqueue(ctx, tx, draft) })
	return nil
}

// Reopen makes a failed run its action's current one again, so that how it ends
// this time is dealt with too. The caller must hold its lease.
func (s *Scheduler) Reopen(ctx context.Context, run string) error {
	record, err := s.Agenda.Firing(ctx, run)
	if errors.Is(err, sql.ErrNoRows) {
		return nil // it has been pruned
	} else if err != nil {
		return err
	}
	record.Status, record.Result = "", ""
	for {
		state, err := s.Agenda.State(ctx, record.Action)
		if err != nil || state.Run != "" && state.Run != run {
			return err
		}
		state.Run = run
		if err := s.Agenda.Commit(ctx, state, record.Save); !errors.Is(err, agenda.ErrOvertaken) {
			return err
		}
	}
}

// makeUp gives the slots on the clock that have failed within the last day their second and last chance.
func (s *Scheduler) makeUp(ctx context.Context) error {
	states, err := s.Agenda.States(ctx)
	for key, state := range states {
		a, ok := s.Action(key)
		if ok && state.Active && state.Failures > 0 && state.Run == "" && a.Trigger.Fixed() && state.Due != nil && state.Due.After(time.Now()) {
			if failure := s.retry(ctx, state); !errors.Is(failure, agenda.ErrOvertaken) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}

func (s *Scheduler) retry(ctx context.Context, state agenda.State) error {
	firings, err := s.Agenda.Firings(ctx, state.Action, 1)
	if len(firings) == 0 {
		return err
	}
	last := firings[0]
	if last.Cause != agenda.BySlot || last.Status != string(session.Failed) || time.Since(last.Slot.Time) > 24*time.Hour || last.Slot.Equal(state.MadeUp) {
		return nil
	}
	state.MadeUp, state.Hold = last.Slot.Time, store.Time{}
	if !last.HasRun {
		state.Due = &last.Slot
		return s.Agenda.Commit(ctx, state)
	}
	// The run goes on from its log, so what it has done is not done again.
	state.Run, last.Status, last.Result = last.ID, "", ""
	return s.Agenda.Commit(ctx, state, last.Save, func(ctx context.Context, tx *sql.Tx) error { return session.HandOver(ctx, tx, last.ID) })
}
