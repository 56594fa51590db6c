// Package notify tells the user what happened while they were not looking.
//
// [Outbox.Post] only stores a notification, so it cannot be lost to a crash or
// a dead network. [Outbox.Serve] delivers what any process has posted, and
// [Outbox.Flush] lets a foreground command deliver its own.
//
// The file channel gets each notification exactly once. The others may get one
// twice, if the sender dies or the receiver's reply is lost. Serve keeps each
// action's notifications in order, so that "it works again" never overtakes
// "it has failed".
package notify

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/x509"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
)

//go:embed migrations
var migrations embed.FS

// Schema is this package's tables.
var Schema = store.Schema{Scope: "notify", Files: migrations}

// A Level says how much a notification matters.
type Level string

// The levels.
const (
	Info    Level = "info"
	Success Level = "success"
	Warning Level = "warning"
	Error   Level = "error"
)

// What is stored of a notification, in bytes.
const (
	maxTitle   = 150
	maxMessage = 16 << 10
	maxLink    = 2000
)

// A Notification is one thing to tell the user.
type Notification struct {
	Seq      int64     `json:"seq"`           // set by the outbox; grows, and is never reused
	Key      string    `json:"key,omitempty"` // if set, only the first with this key is kept
	Time     time.Time `json:"time"`          // now, by default
	Level    Level     `json:"level"`         // Info by default
	Title    string    `json:"title"`
	Message  string    `json:"message"`
	Action   string    `json:"action,omitempty"`
	Run      string    `json:"run,omitempty"`
	Link     string    `json:"link,omitempty"`    // an http or https URL
	Outside  bool      `json:"outside,omitempty"` // strangers may have written the text
	Channels []string  `json:"channels"`          // Console by default
}

// An Outbox holds notifications until they are delivered. It is safe for concurrent use.
type Outbox struct {
	Home *home.Home
	DB   *store.DB
	Log  *slog.Logger

	posted chan struct{} // see [Outbox.Nudge]
	making sync.Once

	transport http.RoundTripper // nil for the default
	roots     *x509.CertPool    // trusted for mail; nil for the system's
}

// Post stores n for delivery, with its secrets masked. It does nothing if a
// notification with n's key has been posted, and not yet pruned.
func (o *Outbox) Post(ctx context.Context, n Notification) error {
	return o.DB.Write(ctx, func(tx *sql.Tx) error { return o.PostIn(ctx, tx, n) })
}

// PostIn is [Outbox.Post] in the caller's transaction.
func (o *Outbox) PostIn(ctx context.Context, tx *sql.Tx, n Notification) error {
	n, err := o.normalize(n)
	if err != nil {
		return err
	}
	// Taking the counter's row first makes posts commit in the order of their numbers.
	seq, err := store.First(ctx, tx, store.Column[int64], `UPDATE notification_counter SET latest = latest + 1 RETURNING latest`)
	if err != nil {
		return err
	}
	added, err := store.Exec(ctx, tx, `
		INSERT INTO notifications (seq, id, once_key, posted_at, level, title, message, action, run_id, link, outside, channels)
		VALUES ($1, $2, NULLIF($3, ''), $4, $5, $6, $7, $8, $9, $10, $11, $12) ON CONFLICT (once_key) DO NOTHING`,
		seq, rand.Text(), n.Key, store.Time{Time: n.Time}, n.Level, n.Title, n.Message, n.Action, n.Run, n.Link, n.Outside, store.JSON(&n.Channels))
	if err != nil || added == 0 {
		return err
	}
	for _, channel := range n.Channels {
		if _, err := tx.ExecContext(ctx, `
			INSERT INTO notification_deliveries (seq, channel, state, attempts, due_at, throttled, last_error)
			VALUES ($1, $2, 'pending', 0, $3, FALSE, '')`, seq, channel, atOnce); err != nil {
			return err
		}
	}
	return nil
}

// Adopt stores a notification that another program has delivered. Its seq is
// below zero and follows its time, so that no reader takes it for news.
func (o *Outbox) Adopt(ctx context.Context, tx *sql.Tx, n Notification) error {
	n, err := o.normalize(n)
	if err != nil {
		return err
	}
	const origin = 1 << 52 // microseconds: the year 2112, and exact in any JSON
	if n.Time.UnixMicro() >= origin {
		return errors.New("its time is far in the future")
	}
	for seq := n.Time.UnixMicro() - origin; ; seq++ {
		added, err := store.Exec(ctx, tx, `
			INSERT INTO notifications (seq, id, posted_at, level, title, message, action, run_id, link, outside, channels)
			VALUES ($1, $2, $3, $4, $5, $6, $7, '', '', $8, $9) ON CONFLICT (seq) DO NOTHING`,
			seq, rand.Text(), store.Time{Time: n.Time}, n.Level, n.Title, n.Message, n.Action, n.Outside, store.JSON(&n.Channels))
		if err != nil || added > 0 {
			return err
		}
	}
}

func (o *Outbox) normalize(n Notification) (Notification, error) {
	n.Level = cmp.Or(Level(strings.ToLower(string(n.Level))), Info)
	if _, ok := styles[n.Level]; !ok {
		return n, fmt.Errorf("unknown notification level %q; use info, success, warning or error", n.Level)
	}
	if n.Link != "" {
		link, ok := home.URL.Parse(n.Link)
		if ok {
			n.Link = o.masked(link.String(), escapeLink)
		}
		if !ok || len(n.Link) > maxLink {
			return n, fmt.Errorf("a notification's link must be %s of at most %d bytes", home.URL.Want, maxLink)
		}
	}
	if err := CheckChannels(n.Channels); err != nil {
		return n, err
	}
	var names []string
	for _, name := range n.Channels {
		if name = strings.ToLower(name); !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	if n.Channels = names; names == nil {
		n.Channels = []string{Console}
	}
	if n.Time.IsZero() {
		n.Time = time.Now()
	}
	n.Title = cmp.Or(cut(o.masked(n.Title, oneLine), maxTitle), "Steward")
	n.Message = cut(o.masked(n.Message, printable), maxMessage)
	n.Action = printable(n.Action)
	return n, nil
}

const columns = `seq, COALESCE(once_key, ''), posted_at, level, title, message, action, run_id, link, outside, channels`

func fields(n *Notification) []any {
	return []any{&n.Seq, &n.Key, timeColumn{&n.Time}, &n.Level, &n.Title, &n.Message, &n.Action, &n.Run, &n.Link, &n.Outside, store.JSON(&n.Channels)}
}

// A timeColumn loads a [store.Time] into a plain time.
type timeColumn struct{ into *time.Time }

func (c timeColumn) Scan(value any) error {
	var t store.Time
	err := t.Scan(value)
	*c.into = t.Time
	return err
}

// Recent returns the newest limit notifications from since on, oldest first.
func (o *Outbox) Recent(ctx context.Context, since time.Time, limit int) ([]Notification, error) {
	found, err := store.All(ctx, o.DB, fields,
		`SELECT `+columns+` FROM notifications WHERE posted_at >= $1 ORDER BY seq DESC LIMIT $2`, store.Time{Time: since}, limit)
	slices.Reverse(found)
	return found, err
}

// After returns the first limit notifications that follow seq, oldest first.
func (o *Outbox) After(ctx context.Context, seq int64, limit int) ([]Notification, error) {
	return store.All(ctx, o.DB, fields, `SELECT `+columns+` FROM notifications WHERE seq > $1 ORDER BY seq LIMIT $2`, seq, limit)
}

// Latest returns the seq of the newest notification, or 0.
func (o *Outbox) Latest(ctx context.Context) (int64, error) {
	seq, err := store.First(ctx, o.DB, store.Column[int64], `SELECT seq FROM notifications ORDER BY seq DESC LIMIT 1`)
	if errors.Is(err, sql.ErrNoRows) {
		return 0, nil
	}
	return seq, err
}

// Prune forgets the notifications from before a time, and their keys. It keeps
// those that are still to be delivered.
func (o *Outbox) Prune(ctx context.Context, before time.Time) error {
	_, err := o.DB.Exec(ctx, `
		DELETE FROM notifications
		WHERE posted_at < $1 AND seq NOT IN (SELECT seq FROM notification_deliveries WHERE state = 'pending')`, store.Time{Time: before})
	return err
}
