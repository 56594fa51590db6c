package schedule

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/session"
)

const (
	// Polling the wall clock and the database, and keeping no timers, is what
	// makes a suspend, a clock change and another process's write all the same.
	tickEvery = 500 * time.Millisecond
	// slice is how long a round fires actions before it sees to their runs.
	slice = 200 * time.Millisecond
	// maxCalling is how many firings may wait for MCP servers at once.
	maxCalling = 16
	// offerEvery is how often a run that is not taken up is offered again, in case its job has come to nothing.
	offerEvery = 30 * time.Second
)

// A Daemon is the process in which a scheduler runs.
type Daemon interface {
	// Refresh is called before each round, and is the place for [Scheduler.Reload].
	Refresh(ctx context.Context) error
	// Start is told of a run that can go on, until that has been taken up.
	Start(ctx context.Context, run session.Pending) error
}

// A loop is the state of [Scheduler.Run].
type loop struct {
	*Scheduler
	daemon Daemon

	calls     sync.WaitGroup
	calling   sync.Map // the keys of the actions that fire in the background
	room      chan struct{}
	archiving atomic.Bool

	latest  time.Time      // on the wall clock, at the last round
	started map[string]int // the attempt, by run
	offered time.Time      // when started was last emptied
	waiting []session.Pending
	minded  time.Time
	told    map[string]bool
	trouble string
}

// Run fires actions until ctx ends. It logs errors, and tries again.
func (s *Scheduler) Run(ctx context.Context, d Daemon) {
	l := s.begin(ctx, d)
	defer l.calls.Wait()
	for tick := time.Tick(tickEvery); ; {
		l.report(ctx, l.round(ctx))
		select {
		case <-ctx.Done():
			return
		case <-tick:
		case <-l.wake():
		}
	}
}

func (s *Scheduler) begin(ctx context.Context, d Daemon) *loop {
	s.mu.Lock()
	if s.actions == nil { // the file is broken, and must not be read again for each action that is due
		s.actions = map[string]action.Action{}
	}
	s.mu.Unlock()
	l := &loop{Scheduler: s, daemon: d, room: make(chan struct{}, maxCalling)}
	l.report(ctx, s.makeUp(ctx))
	return l
}

// report logs an error, unless it is that of the round before: a full disk must not fill a log.
func (l *loop) report(ctx context.Context, err error) {
	text := fmt.Sprint(err)
	if err != nil && text != l.trouble && ctx.Err() == nil {
		l.Log.ErrorContext(ctx, "the scheduler will try again", "error", err)
	}
	l.trouble = text
}

// Nudge has [Scheduler.Run] make its next round at once, as for a run that has just been stored.
func (s *Scheduler) Nudge() {
	select {
	case s.wake() <- struct{}{}:
	default:
	}
}

func (s *Scheduler) wake() chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.nudged == nil {
		s.nudged = make(chan struct{}, 1)
	}
	return s.nudged
}

func (l *loop) round(ctx context.Context) error {
	err := errors.Join(l.daemon.Refresh(ctx), l.mindClock(ctx), l.tend(ctx))
	fired, finished, failure := l.fireDue(ctx)
	if err = errors.Join(err, failure); fired {
		err = errors.Join(err, l.tend(ctx))
	}
	if !finished {
		l.Nudge()
	} else if !l.archiving.Load() && l.takeOver() {
		l.archiveMeanwhile(ctx)
	}
	return err
}

// archiveMeanwhile keeps the rewriting of a large file, and the wait for its lock, from holding up the next slot.
func (l *loop) archiveMeanwhile(ctx context.Context) {
	l.archiving.Store(true)
	l.calls.Go(func() {
		defer l.archiving.Store(false)
		if _, err := l.Archive(ctx); err != nil && ctx.Err() == nil {
			l.Log.WarnContext(ctx, "one-time actions that are over stay in the file until its next reload", "error", err)
		}
	})
}

// mindClock notices when the clock has been set back, also while no daemon ran.
func (l *loop) mindClock(ctx context.Context) error {
	now := time.Now().Round(0)
	if l.latest.IsZero() || now.Before(l.latest) {
		if err := l.rewind(ctx); err != nil {
			return err
		}
	}
	l.latest = now
	return nil
}

func (s *Scheduler) takeOver() (over bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	over, s.over = s.over, false
	return over
}

// tend sees to the daemon's runs: those that have ended, can go on, or wait.
func (l *loop) tend(ctx context.Context) error {
	busy, err := l.Agenda.Busy(ctx)
	if err != nil {
		return err
	}
	pending, err := l.Sessions.Pending(ctx)
	if err != nil {
		return err
	}
	now, started := time.Now(), map[string]int{}
	if now.Sub(l.offered) >= offerEvery {
		l.started, l.offered = nil, now
	}
	var waiting []session.Pending
	for _, run := range pending {
		delete(busy, run.ID)
		switch attempt, known := l.started[run.ID]; {
		case run.Status == session.Waiting:
			waiting = append(waiting, run)
		case !run.Ready(now):
		case known && attempt == run.Attempt:
			started[run.ID] = attempt
		default:
			if failure := l.daemon.Start(ctx, run); failure != nil {
				err = errors.Join(err, failure)
			} else {
				started[run.ID] = run.Attempt
			}
		}
	}
	l.started = started
	for run, key := range busy {
		err = errors.Join(err, l.Settle(ctx, key, run))
	}
	if len(waiting) > 0 && (!slices.Equal(waiting, l.waiting) || now.Round(0).Sub(l.minded).Abs() >= time.Minute) {
		var failure error
		l.told, failure = l.mindInbox(ctx, l.told)
		l.minded, err = now, errors.Join(err, failure)
	}
	l.waiting = waiting
	return err
}

// fireDue fires what is due, and says whether it has got through all of that.
func (l *loop) fireDue(ctx context.Context) (fired, finished bool, err error) {
	now := time.Now()
	due, err := l.Agenda.Due(ctx, now)
	bursts, failure := l.Agenda.Bursts(ctx, now)
	if err := errors.Join(err, failure); err != nil {
		return false, true, err
	}
	for _, state := range due {
		if a, ok := l.Action(state.Action); ok && time.Since(now) < slice {
			fired, err = true, errors.Join(err, l.launch(ctx, a, func() error { return l.fireSlot(ctx, a, state) }))
		}
	}
	// Slots get no more than their slice, so that they cannot starve events.
	finished, begun := time.Since(now) < slice, time.Now()
	for _, burst := range bursts {
		if a, ok := l.Action(burst.Action); ok && ripe(burst, a.Trigger, now) && time.Since(begun) < slice {
			fired, err = true, errors.Join(err, l.launch(ctx, a, func() error { return l.fireEvents(ctx, a) }))
		}
	}
	return fired, err != nil || finished && time.Since(begun) < slice, err
}

// launch fires an action: in the background if a server could hold that up.
func (l *loop) launch(ctx context.Context, a action.Action, fire func() error) error {
	try := func() error {
		if err := fire(); err != nil && !errors.Is(err, agenda.ErrOvertaken) {
			return fmt.Errorf("firing %s: %w", a.Name, err)
		}
		return nil
	}
	if !callsServer(a) {
		return try()
	}
	if _, already := l.calling.LoadOrStore(a.Key(), true); already {
		return nil
	}
	l.calls.Go(func() {
		defer l.calling.Delete(a.Key())
		select {
		case l.room <- struct{}{}:
			defer func() { <-l.room }()
		case <-ctx.Done():
			return
		}
		if err := try(); err == nil {
			l.Nudge() // to start its run
		} else if ctx.Err() == nil {
			l.Log.ErrorContext(ctx, "the scheduler will try again", "error", err)
			select { // its slot is still open, and the server must not be called in every round
			case <-time.After(firstBackOff):
			case <-ctx.Done():
			}
		}
	})
	return nil
}
