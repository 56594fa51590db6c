package schedule

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/event"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/trigger"
)

const (
	// maxBatch is how many bytes of events one run gets. The rest go to the next.
	maxBatch = 200 << 10
	// patience is how many quiet periods a burst that never pauses may last.
	patience = 10
	// loopPause is the rest that an action gets when files fire it too often.
	loopPause = 5 * time.Minute
)

// tooOften are the rates at which an action is taken to be firing itself,
// through a tool whose writes cannot be seen.
var tooOften = []struct {
	runs   int
	within time.Duration
}{{6, time.Minute}, {20, 10 * time.Minute}}

// Accept stores an event for the actions with some keys, and returns when it is
// on the disk. A file that an action has written is no event for that action.
func (s *Scheduler) Accept(ctx context.Context, e event.Event, keys []string, guards ...agenda.Step) error {
	if e.Source == trigger.File {
		author, err := s.Host.Author(ctx, e.Metadata["path"])
		if err != nil {
			return err
		}
		keys = slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return key == author })
	}
	return s.Agenda.Accept(ctx, e, keys, guards...)
}

// ripe says whether a burst has paused, or has been waited for long enough.
func ripe(b agenda.Burst, t trigger.Trigger, now time.Time) bool {
	// A last event from the future means that the clock has been set back.
	return now.Sub(b.Last.Time).Abs() >= t.Quiet() || now.Sub(b.First.Time) >= patience*t.Quiet()
}

// fireEvents fires an action with the events that wait for it.
func (s *Scheduler) fireEvents(ctx context.Context, a action.Action) error {
	state, err := s.Agenda.State(ctx, a.Key())
	if err != nil || state.Run != "" {
		return err
	}
	f := newFiring(a, state, agenda.ByEvent, time.Now())
	if f.batch, err = s.Agenda.Batch(ctx, a.Key(), maxBatch); len(f.batch.Events) == 0 || err != nil {
		return err
	}
	f.Events = f.batch.Events
	if a.Trigger.Type != trigger.File {
		return s.fire(ctx, f)
	}
	if !s.tooFast(a.Key()) {
		if err = s.fire(ctx, f); err == nil && f.record.HasRun { // only a run can have written a file
			s.countRun(a.Key())
		}
		return err
	}
	f.state.Hold, f.state.Note = store.Time{Time: time.Now().Add(loopPause)}, "paused, because files fire it too often"
	f.add(s.alert(a, notify.Notification{
		Key: "loop:" + digest(a.Key(), time.Now().Format(time.DateOnly)), Level: notify.Warning, Title: a.Name + " fires too often",
		Message: fmt.Sprintf("It may be changing the files that it watches, so it is paused for %.0f minutes whenever that happens. Its events wait for it.", loopPause.Minutes()),
	}))
	return s.commit(ctx, f)
}

// tooFast says whether another run would be one too many.
func (s *Scheduler) tooFast(key string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	times := s.pace[key]
	for _, limit := range tooOften {
		if len(times) >= limit.runs && time.Since(times[len(times)-limit.runs]) < limit.within {
			return true
		}
	}
	return false
}

func (s *Scheduler) countRun(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	times := s.pace[key]
	if s.pace == nil {
		s.pace = map[string][]time.Time{}
	}
	s.pace[key] = append(times[max(0, len(times)-last(tooOften).runs+1):], time.Now())
}

func last[T any](list []T) T { return list[len(list)-1] }
