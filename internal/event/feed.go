package event

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// errUnwanted is the [context.Cause] with which a source is stopped when it has
// lost its last subscription, as opposed to being restarted or shut down.
var errUnwanted = errors.New("no trigger needs the source")

const (
	firstPause, longestPause = 100 * time.Millisecond, 30 * time.Second

	// A source that breaks maxFlaps times, never working for steadyAfter in
	// between, is in one long outage and not in many short ones.
	maxFlaps    = 3
	steadyAfter = 2 * time.Minute
)

// A feed is the hub as one [listener] sees it.
type feed struct {
	name   string
	config Config

	// These belong to whoever holds the hub's lock for changes.
	source  listener
	cancel  context.CancelCauseFunc
	running sync.WaitGroup

	mu        sync.Mutex
	wanted    *wish
	taken     *wish     // what Wanted last returned
	liveSince time.Time // zero while the source is down
	standby   bool
	flaps     int
	err       error

	telling sync.Mutex // keeps the calls of Trouble in order
	outage  bool
	steady  *time.Timer
}

// A wish is the subscriptions of one call of Set.
type wish struct {
	subscriptions []Subscription
	replaced      chan struct{}
	answer        func() // tells Set that it need wait no longer
}

// Wanted returns the subscriptions, and a channel that is closed when they
// should be asked for again. They may then turn out to be the same.
func (f *feed) Wanted() ([]Subscription, <-chan struct{}) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.taken = f.wanted
	return f.taken.subscriptions, f.taken.replaced
}

// Ready says that the source serves what Wanted last returned, except for the
// part that trouble describes.
func (f *feed) Ready(trouble error) {
	f.mu.Lock()
	if f.liveSince.IsZero() {
		f.liveSince = time.Now()
	}
	f.err = trouble
	taken, probation := f.taken, time.Duration(0)
	if f.flaps >= maxFlaps {
		probation = steadyAfter - time.Since(f.liveSince)
	}
	f.mu.Unlock()
	f.tell(trouble, probation)
	taken.answer()
}

// Emit stores e for those of the subscriptions whose filters it passes. The
// filters see the whole payload, however long. Emit fails only when ctx ends.
func (f *feed) Emit(ctx context.Context, e Event, subscriptions []Subscription) error {
	var names []string
	for _, sub := range subscriptions {
		if sub.Trigger.Matches(e.Payload) && !slices.Contains(names, sub.Name) {
			names = append(names, sub.Name)
		}
	}
	if len(names) == 0 {
		return nil
	}
	e.Payload = Payload(e.Payload)
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		err := f.config.Store(ctx, e, names)
		if err == nil {
			return nil
		}
		if ctx.Err() == nil {
			f.config.Log.Warn("could not store an event; trying again", "source", f.name, "error", err)
		}
		sleep(ctx, pause, nil)
	}
	return ctx.Err()
}

// set gives the feed its source and subscriptions, and returns a channel that
// is closed when the source has served them or failed.
func (f *feed) set(source listener, subscriptions []Subscription) <-chan struct{} {
	if source != f.source {
		f.stop(nil)
	}
	answered := make(chan struct{})
	f.mu.Lock()
	if f.wanted != nil {
		close(f.wanted.replaced)
	}
	f.wanted = &wish{subscriptions, make(chan struct{}), sync.OnceFunc(func() { close(answered) })}
	if f.standby {
		f.wanted.answer()
	}
	f.mu.Unlock()

	if f.source == nil {
		ctx, cancel := context.WithCancelCause(context.Background())
		f.source, f.cancel = source, cancel
		f.running.Go(func() { f.run(ctx, source) })
	}
	return answered
}

func (f *feed) stop(cause error) {
	if f.source == nil {
		return
	}
	f.cancel(cause)
	f.running.Wait()
	f.source = nil

	f.telling.Lock()
	f.endProbation()
	f.telling.Unlock()

	f.mu.Lock()
	defer f.mu.Unlock()
	f.liveSince, f.flaps, f.standby = time.Time{}, 0, false
}

// run keeps a source listening until ctx ends.
func (f *feed) run(ctx context.Context, source listener) {
	for pause := firstPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		f.Wanted() // so that there is a wish to answer if the source fails before it asks
		err := f.config.Turn(ctx, f.name, func() { f.standBy(true) }, func(ctx context.Context) error {
			f.standBy(false)
			return source.Listen(ctx, f)
		})
		if ctx.Err() != nil {
			return
		} else if err == nil {
			continue
		}
		taken, worked := f.broke(err)
		if worked {
			pause = firstPause
		}
		f.tell(err, 0)
		taken.answer()
		sleep(ctx, pause, taken.replaced) // a reload may bring the missing password
	}
}

// standBy says whether another hub has the source, and so its troubles too.
func (f *feed) standBy(standby bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.standby = standby; standby {
		f.liveSince, f.err = time.Time{}, nil
		f.wanted.answer()
	}
}

// broke records a failure, and reports whether the source had been working
// properly until then.
func (f *feed) broke(err error) (taken *wish, worked bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.liveSince.IsZero() {
		if time.Since(f.liveSince) >= steadyAfter {
			f.flaps = 0
		}
		f.flaps++
		worked = f.flaps < maxFlaps
	}
	f.liveSince, f.err = time.Time{}, err
	return f.taken, worked
}

// tell reports the start of an outage at once, and its end after the probation.
func (f *feed) tell(err error, probation time.Duration) {
	f.telling.Lock()
	defer f.telling.Unlock()
	f.endProbation()
	switch {
	case f.outage == (err != nil):
	case err != nil || probation <= 0:
		f.announce(err)
	default:
		var timer *time.Timer
		timer = time.AfterFunc(probation, func() {
			f.telling.Lock()
			defer f.telling.Unlock()
			if f.steady == timer {
				f.announce(nil)
			}
		})
		f.steady = timer
	}
}

func (f *feed) endProbation() {
	if f.steady != nil {
		f.steady.Stop()
		f.steady = nil
	}
}

func (f *feed) announce(err error) {
	if f.outage = err != nil; f.outage {
		f.config.Log.Warn("an event source is in trouble", "source", f.name, "error", err)
	} else {
		f.config.Log.Info("an event source works again", "source", f.name)
	}
	f.config.Trouble(f.name, err)
}

func (f *feed) status() Status {
	f.mu.Lock()
	defer f.mu.Unlock()
	s := Status{Source: f.name, Subscriptions: len(f.wanted.subscriptions), Live: !f.liveSince.IsZero(), Standby: f.standby}
	if f.err != nil {
		s.Error = f.err.Error()
	}
	return s
}

func sleep(ctx context.Context, d time.Duration, wake <-chan struct{}) {
	select {
	case <-time.After(d):
	case <-wake:
	case <-ctx.Done():
	}
}
