package mcp

import (
	"context"
	"fmt"
	"time"
)

const (
	minBackoff = 250 * time.Millisecond
	maxBackoff = 30 * time.Second

	// maxQuietWait is the longest pause that a request sits out. Beyond it, an
	// immediate error is of more use than a slow one.
	maxQuietWait = 2 * time.Second
)

// A backoff spaces out the restarts of a server that does no work in between.
// The zero value allows a restart at once.
type backoff struct {
	delay   time.Duration
	next    time.Time
	failure error // of the last restart; nil if the server died only later
}

func (b *backoff) record(failure error) {
	b.delay = min(max(2*b.delay, minBackoff), maxBackoff)
	b.next, b.failure = time.Now().Add(b.delay), failure
}

func (b *backoff) reset() { *b = backoff{} }

func (b *backoff) remaining() time.Duration { return time.Until(b.next) }

func (b *backoff) excuse() error {
	err := fmt.Errorf("it keeps failing; try again in %s", b.remaining().Round(time.Second))
	if b.failure != nil {
		return fmt.Errorf("%w. Last time, %w", err, b.failure)
	}
	return err
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// await waits until done is closed, but no longer than limit.
func await(done <-chan struct{}, limit time.Duration) {
	select {
	case <-done:
	case <-time.After(limit):
	}
}
