package schedule

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/trigger"
	"github.com/steward/steward/internal/usage"
)

const (
	maxNotified = 500  // characters of a result in a notification
	maxRecorded = 2000 // in an action's history
	maxLast     = 8000 // that the next run is given

	firstBackOff = 15 * time.Second
	maxBackOff   = 6 * time.Hour
)

// Settle deals with the end of an action's run, unless it has not ended or that has been done.
func (s *Scheduler) Settle(ctx context.Context, key, id string) error {
	state, err := s.Agenda.State(ctx, key)
	if err != nil || state.Run != id {
		return err
	}
	run, err := s.Sessions.Run(ctx, id)
	if errors.Is(err, session.ErrNotFound) {
		run = session.Run{ID: id, Status: session.Cancelled, Error: "its session was deleted", Updated: store.Now()}
	} else if err != nil || !run.Status.Ended() {
		return err
	}
	a, known := s.Action(key)
	if !known && state.Active {
		return nil // it is broken or another worker's, not gone, and says what is to follow
	} else if !known {
		a = action.Action{Name: cmp.Or(run.Action, key), Channels: run.Channels}
	}
	f := &firing{Occasion: Occasion{Action: a}, state: state}
	if f.record, err = s.Agenda.Firing(ctx, id); err != nil {
		return err
	}
	if f.record.Outside, err = s.Sessions.Outside(ctx, run.Session); err != nil {
		return err
	}
	f.Cause, f.state.Run = f.record.Cause, ""
	if run.Status != session.Done {
		s.conclude(f, run.Status, run.Error, run.Updated.Time)
	} else if s.conclude(f, run.Status, s.Book.Home.Secrets.Mask(run.Answer), run.Updated.Time); f.Cause != agenda.ByCondition {
		s.followUp(ctx, f, run)
	}
	if err := s.commit(ctx, f); !errors.Is(err, agenda.ErrOvertaken) {
		return err
	}
	return nil // by another process that has settled it, or else it is tried again
}

// conclude adds all that follows from the end of a firing, which need not have had a run.
func (s *Scheduler) conclude(f *firing, status session.Status, result string, ended time.Time) {
	a, state := f.Action, &f.state
	f.record.Status, f.record.Result = string(status), head(result, maxRecorded)
	// A poll that finds nothing is no slot on the clock, and would drown the history.
	if status == agenda.Skipped && f.Cause == agenda.BySlot && counted(a.Trigger) {
		state.Note = result
	} else {
		f.add(f.record.Save)
	}
	if state.Ended = ended; counted(a.Trigger) {
		state.SetDue(a.Trigger.Next(ended))
	}
	if a.Trigger.Type == trigger.Once && f.Cause == agenda.BySlot {
		if state.Over = "completed"; status == session.Failed || status == session.Cancelled {
			state.Over = "failed"
		}
	}

	seeing := state.Seeing
	if state.Seeing = nil; status == session.Failed {
		s.failed(f, result, ended) // the change that it was to look into is still one next time
		return
	}
	state.Seen = cmp.Or(seeing, state.Seen)
	if status != session.Cancelled {
		s.recovered(f)
	}
	if status != session.Done || f.Cause == agenda.ByCondition {
		return
	}
	state.Last = agenda.Result{Text: head(result, maxLast), Time: ended, Outside: f.record.Outside}
	if a.Notify && a.Kind() != action.Reminder {
		f.add(s.post(a, f.news(notify.Success, a.Name, cmp.Or(head(result, maxNotified), "It has finished."))))
	}
}

// news returns a notification about a firing.
func (f *firing) news(level notify.Level, title, message string) notify.Notification {
	n := notify.Notification{Level: level, Title: title, Message: message, Outside: f.record.Outside}
	if f.record.HasRun {
		n.Run = f.record.ID
	}
	return n
}

func (s *Scheduler) failed(f *firing, why string, ended time.Time) {
	a, state := f.Action, &f.state
	if state.Failures++; state.Failures == 1 {
		state.Failing = ended
	} else {
		state.Hold = store.Time{Time: ended.Add(min(firstBackOff<<min(state.Failures-2, 20), maxBackOff))}
		state.Note = fmt.Sprintf("backing off after %d failures in a row", state.Failures)
	}

	// The keys make each of these one notification, however often it recurs.
	n := f.news(notify.Error, a.Name+" failed", head(why, maxNotified))
	n.Key = "failed:" + digest(state.Action, state.Failing.UnixNano())
	switch spent := strings.Contains(why, usage.ErrBudget.Error()); {
	case spent && strings.Contains(why, usage.DayBudgetName):
		n.Key, n.Title = "budget:"+digest(ended.Local().Format(time.DateOnly), a.Channels), "Today's budget is spent"
	case spent:
		n.Key, n.Title, state.Alerted = "budget-"+n.Key, a.Name+" has spent its budget", true
	default:
		state.Alerted = true
	}
	f.add(s.alert(a, n))
}

func (s *Scheduler) recovered(f *firing) {
	state := &f.state
	if state.Alerted {
		f.add(s.alert(f.Action, f.news(notify.Success, f.Action.Name+" works again", "It had been failing since "+clock(state.Failing)+".")))
	}
	state.Failures, state.Failing, state.Alerted, state.Hold = 0, time.Time{}, false, store.Time{}
}

// head returns the first n characters of a text.
func head(text string, n int) string {
	for i := range text {
		if n--; n < 0 {
			return text[:i] + "…"
		}
	}
	return text
}
