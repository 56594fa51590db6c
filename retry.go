package steward

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math/rand/v2"
	"time"
)

const (
	firstBackoff = time.Second
	maxBackoff   = 30 * time.Second
	// maxRetryAfter is the longest wait that a server may ask for. Past that,
	// failing with the reason is more useful than seeming to hang.
	maxRetryAfter = time.Minute
)

var errNoReply = &APIError{Message: "the stream ended before the reply was complete", Temporary: true}

// Retry returns a model that repeats a request after a temporary [APIError],
// up to retries times. It waits for as long as the server asks, if that is a
// minute at most, and otherwise for about 1, 3, 9 and then 30 seconds.
//
// Retries do not multiply: when one Retry gives up, so does any round it,
// including the one that every [Agent] adds.
func Retry(model Model, retries int) Model {
	return ModelFunc(func(ctx context.Context, req Request) iter.Seq2[Event, error] {
		return func(yield func(Event, error) bool) {
			backoff := firstBackoff
			for attempt := 1; ; attempt++ {
				err := relay(model.Stream(ctx, req), yield)
				if err == nil {
					return
				}
				wait, giveUp := nextAttempt(err, attempt, retries, backoff)
				if giveUp != nil {
					yield(Event{}, giveUp)
					return
				}
				if !yield(Event{Kind: EventRetry, Text: fmt.Sprintf("%v; trying again in %v", err, wait)}, nil) {
					return
				}
				select {
				case <-time.After(wait):
				case <-ctx.Done():
					yield(Event{}, context.Cause(ctx))
					return
				}
				backoff = min(3*backoff, maxBackoff)
			}
		}
	})
}

// relay passes on one attempt's events and holds back its error. It returns
// nil when there is nothing more to yield.
func relay(events iter.Seq2[Event, error], yield func(Event, error) bool) error {
	for event, err := range events {
		if err != nil {
			return err
		}
		if !yield(event, nil) || event.Kind == EventReply {
			return nil
		}
	}
	return errNoReply
}

func nextAttempt(err error, attempts, retries int, backoff time.Duration) (wait time.Duration, giveUp error) {
	failure, ok := errors.AsType[*APIError](err)
	switch {
	case !ok || !failure.Temporary || errors.As(err, new(spentError)):
		return 0, err
	case failure.RetryAfter > maxRetryAfter:
		return 0, spentError{fmt.Errorf("%w; the server asks for a wait of %v", err, failure.RetryAfter.Round(time.Second))}
	case attempts > retries:
		return 0, spentError{fmt.Errorf("%w (attempts: %d)", err, attempts)}
	case failure.RetryAfter > 0:
		return failure.RetryAfter, nil
	}
	// Jitter keeps clients that failed together from coming back together.
	return (backoff - rand.N(backoff/4)).Round(100 * time.Millisecond), nil //nolint:gosec // not a secret
}

// A spentError is a temporary failure that a [Retry] has given up on.
type spentError struct{ error }

func (e spentError) Unwrap() error { return e.error }
