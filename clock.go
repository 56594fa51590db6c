package steward

import (
	"context"
	"sync"
	"time"
)

// Waiting stops the clocks until done is called. A tool calls it, with the
// context that it was given, while it waits for a person:
//
//	defer steward.Waiting(ctx)()
//
// That time counts neither against the tool's timeout nor against the time
// limit of its run, or of any run that its run is part of.
func Waiting(ctx context.Context) (done func()) {
	innermost, _ := ctx.Value(clockKey{}).(*clock)
	for c := innermost; c != nil; c = c.outer {
		c.pause()
	}
	return sync.OnceFunc(func() {
		for c := innermost; c != nil; c = c.outer {
			c.resume()
		}
	})
}

type clockKey struct{}

// A clock is a timeout that can be paused.
type clock struct {
	outer  *clock
	limit  time.Duration
	cancel context.CancelCauseFunc
	cause  error

	mu     sync.Mutex
	pauses int
	spent  time.Duration // until since
	since  time.Time
	timer  *time.Timer
}

// startClock returns a context that ends with cause once the clock has run
// for limit, or never if limit is not positive.
func startClock(ctx context.Context, limit time.Duration, cause error) (context.Context, *clock) {
	c := &clock{limit: limit, cause: cause, pauses: 1}
	c.outer, _ = ctx.Value(clockKey{}).(*clock)
	ctx, c.cancel = context.WithCancelCause(context.WithValue(ctx, clockKey{}, c))
	c.resume()
	return ctx, c
}

func (c *clock) pause() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses++; c.pauses > 1 {
		return
	}
	c.spent += time.Since(c.since)
	if c.timer != nil {
		c.timer.Stop()
	}
}

func (c *clock) resume() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses--; c.pauses > 0 {
		return
	}
	c.since = time.Now()
	if c.limit > 0 {
		c.timer = time.AfterFunc(c.limit-c.spent, func() { c.cancel(c.cause) })
	}
}

func (c *clock) elapsed() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.pauses > 0 {
		return c.spent
	}
	return c.spent + time.Since(c.since)
}

// stop pauses the clock for good, and ends its context.
func (c *clock) stop() {
	c.pause()
	c.cancel(nil)
}
