package notify

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/steward/steward/internal/store"
)

// A State says how far a delivery has come.
type State string

// The states.
const (
	Pending State = "pending"
	Sent    State = "sent"
	Failed  State = "failed"
)

// The wait after a failure doubles from firstWait to longestWait.
const (
	firstWait   = 5 * time.Second
	longestWait = 15 * time.Minute
)

// atOnce is a due time that setting the clock back cannot put in the future.
var atOnce store.Time

// A Delivery is one notification's progress on one channel.
type Delivery struct {
	Channel  string `json:"channel"`
	State    State  `json:"state"`
	Attempts int    `json:"attempts"`
	Error    string `json:"error,omitempty"` // of the last attempt

	seq       int64
	due       store.Time
	throttled bool
	giveUp    *store.Time
}

const deliveryColumns = `d.channel, d.state, d.attempts, d.last_error, d.seq, d.due_at, d.give_up_at`

func deliveryFields(d *Delivery) []any {
	return []any{&d.Channel, &d.State, &d.Attempts, &d.Error, &d.seq, &d.due, &d.giveUp}
}

// Deliveries returns the progress of a notification, by channel name.
func (o *Outbox) Deliveries(ctx context.Context, seq int64) ([]Delivery, error) {
	return store.All(ctx, o.DB, deliveryFields,
		`SELECT `+deliveryColumns+` FROM notification_deliveries d WHERE seq = $1 ORDER BY channel`, seq)
}

// Abandon gives up the deliveries that are pending, and returns how many there were.
func (o *Outbox) Abandon(ctx context.Context, why string) (int64, error) {
	return o.DB.Exec(ctx, `UPDATE notification_deliveries SET state = 'failed', last_error = $1 WHERE state = 'pending'`, why)
}

// due returns the oldest delivery that is due on a channel and meets a
// condition, or none. The condition's arguments are numbered from 3.
func (o *Outbox) due(ctx context.Context, c channel, condition string, args ...any) ([]Delivery, error) {
	return store.All(ctx, o.DB, deliveryFields, `
		SELECT `+deliveryColumns+` FROM notification_deliveries d JOIN notifications n ON n.seq = d.seq
		WHERE d.state = 'pending' AND d.channel = $1 AND d.due_at <= $2 AND `+condition+` AND NOT EXISTS (
			SELECT 1 FROM notification_deliveries WHERE state = 'pending' AND channel = $1 AND due_at > $2 AND throttled)
		ORDER BY d.seq LIMIT 1`, append([]any{c.name, store.Now()}, args...)...)
}

// firstOfItsAction is a condition for [Outbox.due].
const firstOfItsAction = `NOT EXISTS (
	SELECT 1 FROM notification_deliveries earlier JOIN notifications its ON its.seq = earlier.seq
	WHERE earlier.state = 'pending' AND earlier.channel = $1 AND earlier.seq < d.seq AND its.action = n.action)`

// holdBehind lets the deliveries that wait behind a failed one share its failure.
// Their patience runs from now on, or the line for a dead receiver would only grow.
func (o *Outbox) holdBehind(ctx context.Context, c channel, d Delivery, action string) error {
	_, err := o.DB.Exec(ctx, `
		UPDATE notification_deliveries SET due_at = $1, give_up_at = COALESCE(give_up_at, $2), last_error = $3
		WHERE state = 'pending' AND channel = $4 AND seq > $5 AND attempts = 0
			AND (SELECT action FROM notifications n WHERE n.seq = notification_deliveries.seq) = $6`,
		d.due, store.Time{Time: time.Now().Add(c.patience)}, d.Error, d.Channel, d.seq, action)
	return err
}

// claim counts an attempt, unless the delivery has changed since it was read.
// It is durable, so that a power cut cannot make a second attempt look like the first.
func (o *Outbox) claim(ctx context.Context, c channel, d *Delivery) (l letter, claimed bool, err error) {
	err = o.DB.WriteDurably(ctx, func(tx *sql.Tx) error {
		changed, err := store.Exec(ctx, tx, `
			UPDATE notification_deliveries SET attempts = attempts + 1, due_at = $1, throttled = FALSE
			WHERE seq = $2 AND channel = $3 AND attempts = $4 AND due_at = $5 AND state = 'pending'`,
			store.Time{Time: time.Now().Add(c.lease)}, d.seq, d.Channel, d.Attempts, d.due)
		if claimed = changed == 1; err != nil || !claimed {
			return err
		}
		d.Attempts++
		l, err = store.First(ctx, tx, func(l *letter) []any { return append(fields(&l.Notification), &l.id) },
			`SELECT `+columns+`, id FROM notifications WHERE seq = $1`, d.seq)
		return err
	})
	return l, claimed, err
}

// record stores the outcome of an attempt, unless a later one has begun.
func (o *Outbox) record(ctx context.Context, d Delivery) error {
	_, err := o.DB.Exec(ctx, `
		UPDATE notification_deliveries SET state = $1, due_at = $2, throttled = $3, give_up_at = $4, last_error = $5
		WHERE seq = $6 AND channel = $7 AND attempts = $8 AND state = 'pending'`,
		d.State, d.due, d.throttled, d.giveUp, d.Error, d.seq, d.Channel, d.Attempts)
	return err
}

// fail plans the next attempt, or gives up.
func (d *Delivery) fail(err error, patience time.Duration) {
	now := time.Now()
	if d.giveUp == nil {
		d.giveUp = &store.Time{Time: now.Add(patience)}
	}
	wait := min(firstWait<<min(d.Attempts-1, 16), longestWait)
	if throttled, ok := errors.AsType[throttledError](err); ok {
		wait, d.throttled = max(wait, throttled.wait), true
	}
	d.due = store.Time{Time: now.Add(wait)}
	if errors.As(err, new(permanentError)) || d.due.After(d.giveUp.Time) {
		d.State = Failed
	}
}

// A Record is a notification, with how its deliveries stand.
type Record struct {
	Notification
	Deliveries []Delivery `json:"deliveries"`
}

// Records returns the latest notifications, newest first. No list in it is nil.
func (o *Outbox) Records(ctx context.Context, limit int) ([]Record, error) {
	recent, err := o.Recent(ctx, time.Time{}, limit)
	if err != nil {
		return nil, err
	}
	records := []Record{}
	for _, n := range slices.Backward(recent) {
		deliveries, err := o.Deliveries(ctx, n.Seq)
		if err != nil {
			return nil, err
		}
		records = append(records, Record{n, append([]Delivery{}, deliveries...)})
	}
	return records, nil
}
