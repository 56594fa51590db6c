package notify

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/steward/steward/internal/store"
)

// pollEvery is how soon a post is noticed. An idle poll reads one empty index.
const pollEvery = 500 * time.Millisecond

// Serve delivers notifications until ctx ends. Each channel has a goroutine of
// its own, so a slow one holds up no other, and console is called for one
// notification at a time.
func (o *Outbox) Serve(ctx context.Context, console func(Notification)) {
	var workers sync.WaitGroup
	defer workers.Wait()
	bells := map[string]chan struct{}{}
	for _, c := range channels(console) {
		bell := make(chan struct{}, 1)
		bells[c.name] = bell
		workers.Go(func() {
			for range bell {
				o.survive(ctx, o.drain(ctx, c))
			}
		})
		defer close(bell)
	}
	for ctx.Err() == nil {
		due, err := store.All(ctx, o.DB, store.Column[string],
			`SELECT DISTINCT channel FROM notification_deliveries WHERE state = 'pending' AND due_at <= $1`, store.Now())
		o.survive(ctx, err)
		for _, name := range due {
			select {
			case bells[name] <- struct{}{}:
			default:
			}
		}
		select {
		case <-ctx.Done():
		case <-time.After(pollEvery):
		case <-o.nudges():
		}
	}
}

// Nudge has [Outbox.Serve] look at once, as after a transaction that may have posted something.
func (o *Outbox) Nudge() {
	select {
	case o.nudges() <- struct{}{}:
	default:
	}
}

func (o *Outbox) nudges() chan struct{} {
	o.making.Do(func() { o.posted = make(chan struct{}, 1) })
	return o.posted
}

// survive logs a failure of the database, and waits so that a lasting one does not fill the log.
func (o *Outbox) survive(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil {
		o.Log.ErrorContext(ctx, "notifications cannot be delivered", "error", err)
		sleep(ctx, 30*time.Second)
	}
}

func sleep(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(d):
	}
}

// drain makes attempts on a channel, oldest first, until none is due.
func (o *Outbox) drain(ctx context.Context, c channel) error {
	for {
		due, err := o.due(ctx, c, firstOfItsAction)
		if err != nil || len(due) == 0 {
			return err
		}
		if err := o.attempt(ctx, c, due[0]); err != nil {
			return err
		}
	}
}

// Flush makes one attempt at what a run has posted, on every channel but the
// console. What fails is logged and left to [Outbox.Serve]; only a failure of
// the database is returned.
func (o *Outbox) Flush(ctx context.Context, run string) error {
	var workers sync.WaitGroup
	all := channels(nil)
	errs := make([]error, len(all))
	for i, c := range all {
		if c.name != Console {
			workers.Go(func() { errs[i] = o.flush(ctx, c, run) })
		}
	}
	workers.Wait()
	return errors.Join(errs...)
}

func (o *Outbox) flush(ctx context.Context, c channel, run string) error {
	// Someone is waiting, so a dead receiver gets one timeout and not one for each notification.
	for start := time.Now(); time.Since(start) < sendTimeout; {
		due, err := o.due(ctx, c, `d.attempts = 0 AND n.run_id = $3`, run)
		if err != nil || len(due) == 0 {
			return err
		}
		if err := o.attempt(ctx, c, due[0]); err != nil {
			return err
		}
	}
	return nil
}

// attempt claims a delivery, sends it and records the outcome. It does nothing
// if another process was quicker.
func (o *Outbox) attempt(ctx context.Context, c channel, d Delivery) error {
	if d.giveUp != nil && time.Now().After(d.giveUp.Time) {
		d.State = Failed
		o.logFailure(ctx, d)
		return o.record(ctx, d)
	}
	l, claimed, err := o.claim(ctx, c, &d)
	if err != nil || !claimed {
		return err
	}
	switch err := o.send(ctx, c, l); {
	case err == nil:
		d.State, d.Error = Sent, ""
	case ctx.Err() != nil:
		d.due = atOnce // for the next process, without waiting for the claim to lapse
	default:
		d.fail(err, c.patience)
		d.Error = o.describe(err)
		o.logFailure(ctx, d)
		if d.State == Pending {
			ctx = context.WithoutCancel(ctx)
			return errors.Join(o.record(ctx, d), o.holdBehind(ctx, c, d, l.Action))
		}
	}
	return o.record(context.WithoutCancel(ctx), d)
}

func (o *Outbox) send(ctx context.Context, c channel, l letter) error {
	if err := o.ready(c); err != nil {
		return permanentError{err}
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return c.send(o, ctx, l)
}

// describe makes an error fit to be stored and shown. It may quote a stranger's reply.
func (o *Outbox) describe(err error) string {
	return cut(o.masked(err.Error(), oneLine), 400)
}

// logFailure warns of the first failure and the last. Many machines have no
// desktop, so that channel never warns.
func (o *Outbox) logFailure(ctx context.Context, d Delivery) {
	level, outcome := slog.LevelInfo, "a notification is not delivered yet"
	if d.Channel != Desktop && (d.State == Failed || d.Attempts == 1) {
		level = slog.LevelWarn
	}
	if d.State == Failed {
		outcome = "a notification could not be delivered"
	}
	o.Log.Log(ctx, level, outcome, "channel", d.Channel, "notification", d.seq, "error", d.Error)
}

// Test sends a sample to the named channels at once, and says how each went.
// It stores nothing, and so retries nothing.
func (o *Outbox) Test(ctx context.Context, names []string, console func(Notification)) ([]Delivery, error) {
	n, err := o.normalize(Notification{Title: "Steward test", Message: "Notifications reach you here.", Channels: names})
	if err != nil {
		return nil, err
	}
	var workers sync.WaitGroup
	results := make([]Delivery, len(n.Channels))
	for _, c := range channels(console) {
		if i := slices.Index(n.Channels, c.name); i >= 0 {
			workers.Go(func() {
				results[i] = Delivery{Channel: c.name, State: Sent, Attempts: 1}
				if err := o.send(ctx, c, letter{n, rand.Text()}); err != nil {
					results[i].State, results[i].Error = Failed, o.describe(err)
				}
			})
		}
	}
	workers.Wait()
	return results, ctx.Err()
}
