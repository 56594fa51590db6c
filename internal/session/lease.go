package session

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/fleet"
	"github.com/steward/steward/internal/store"
)

const watchEvery = 200 * time.Millisecond

// Why a lease's holder must stop.
var (
	ErrLeaseLost = errors.New("another process has taken over the run")
	ErrCancelled = errors.New("the run was cancelled")
)

// A Lease is the right to drive one run and write to its session. It is the
// run's [steward.History], and every append checks that it is still held.
//
// [fleet.Machine.Dead] says when a lease is taken away. That of a child run is
// part of its parent's: they are lost together.
type Lease struct {
	Run Run

	store      *Store
	holder     string
	alive      *flock.Flock
	asking     sync.Mutex // one question at a time
	progressed atomic.Bool
}

// keptKey is where the context of [Lease.Keep] has its lease.
type keptKey struct{}

// lease makes a new holder, and lets take give it a run.
func (s *Store) lease(ctx context.Context, take func(tx *sql.Tx, holder string) (Run, error)) (_ *Lease, err error) {
	l := &Lease{store: s, holder: store.NewID()}
	if l.alive, err = s.Here.Show(l.holder); err != nil {
		return nil, err
	}
	err = s.DB.Write(ctx, func(tx *sql.Tx) (err error) {
		// A parent that wakes from a pause must not start a child behind its successor's back.
		if parent, ok := ctx.Value(keptKey{}).(*Lease); ok {
			if err := parent.check(ctx, tx); err != nil && !errors.Is(err, ErrCancelled) {
				return err
			}
		}
		l.Run, err = take(tx, l.holder)
		return err
	})
	if err != nil {
		return nil, errors.Join(err, s.Here.Forget(l.holder), l.alive.Close())
	}
	return l, nil
}

// Release gives up the lease, and leaves the run with a status, the text of
// its error, and the time in l.Run.Wake. Call it in every case, and only once.
func (l *Lease) Release(ctx context.Context, status Status, failure string) error {
	defer l.alive.Close()
	// A cancellation that came too late to stop a finished run is void.
	n, err := l.store.DB.Exec(context.WithoutCancel(ctx), `
		UPDATE runs SET holder = NULL, expires_at = NULL, updated_at = $5, wake_at = $6,
			status = CASE WHEN cancelling AND $3 <> 'done' THEN 'cancelled' ELSE $3 END,
			error  = CASE WHEN cancelling AND $3 <> 'done' THEN error ELSE $4 END
		WHERE id = $1 AND holder = $2`, l.Run.ID, l.holder, status, failure, store.Now(), l.Run.Wake)
	if err != nil {
		return err // the unlocked file stays, and tells Recover that we are gone
	}
	if n == 0 {
		err = ErrLeaseLost
	}
	return errors.Join(err, l.store.Here.Forget(l.holder))
}

// Displaced says whether a run has stopped through no fault of its own, having
// lost its lease or its database, so that it is to go on elsewhere or later.
func Displaced(err error) bool { return errors.Is(err, ErrLeaseLost) || store.Unavailable(err) }

// Keep renews the lease until stop is called. The context that it returns ends
// with [ErrCancelled] or [ErrLeaseLost] when the holder must give up.
func (l *Lease) Keep(ctx context.Context) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(context.WithValue(ctx, keptKey{}, l))
	done := make(chan struct{})
	go func() {
		defer close(done)
		renewed, tick := time.Now(), time.Tick(watchEvery)
		for {
			select {
			case <-ctx.Done():
				return
			case <-tick:
			}
			err := l.check(ctx, l.store.DB)
			if err == nil && time.Since(renewed) >= fleet.RenewEvery {
				_, err = l.store.DB.Exec(ctx, `UPDATE runs SET expires_at = $3 WHERE id = $1 AND holder = $2`, l.Run.ID, l.holder, fleet.Expiry())
				if err == nil {
					renewed = time.Now()
				}
			}
			if err != nil && !store.Unavailable(err) { // a server that restarts may be back before the run needs it
				cancel(err)
			}
		}
	}()
	return ctx, func() { cancel(nil); <-done }
}

func (l *Lease) check(ctx context.Context, q store.Querier) error {
	cancelling, err := store.First(ctx, q, store.Column[bool], `SELECT cancelling FROM runs WHERE id = $1 AND holder = $2`, l.Run.ID, l.holder)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return ErrLeaseLost
	case cancelling:
		return ErrCancelled
	}
	return err
}

// Load implements [steward.History].
func (l *Lease) Load(ctx context.Context, _ string) ([]steward.Message, error) {
	return l.LoadBack(ctx, func(int, steward.Message) bool { return false })
}

// LoadBack is [Lease.Load] for the end of a session. It reads from the newest
// message back, until first says that one, with its item's seq, is the first to return.
func (l *Lease) LoadBack(ctx context.Context, first func(seq int, m steward.Message) bool) ([]steward.Message, error) {
	var messages []steward.Message
	// A body is decoded before the next is read, so they can share a buffer.
	for item, err := range store.Each(ctx, l.store.DB, func(i *Item) []any { return []any{&i.Seq, &i.Kind, (*sql.RawBytes)(&i.Body)} },
		`SELECT seq, kind, body FROM session_items WHERE session_id = $1 AND kind = 'message' ORDER BY seq DESC`, l.Run.Session) {
		if err != nil {
			return nil, err
		}
		m, ok := item.Message()
		if !ok {
			l.store.Log.WarnContext(ctx, "a damaged message was left out", "session", l.Run.Session, "seq", item.Seq)
			continue
		}
		if messages = append(messages, m); first(item.Seq, m) {
			break
		}
	}
	slices.Reverse(messages)
	return messages, nil
}

// Append implements [steward.History].
func (l *Lease) Append(ctx context.Context, _ string, m steward.Message) error {
	var answer *string
	if m.Role == steward.RoleAssistant {
		answer = new(m.Text())
	}
	return l.store.DB.Write(ctx, func(tx *sql.Tx) error { return l.append(ctx, tx, KindMessage, m, answer) })
}

// Note logs an item that the model does not see.
func (l *Lease) Note(ctx context.Context, kind string, body any) error {
	return l.store.DB.Write(ctx, func(tx *sql.Tx) error { return l.append(ctx, tx, kind, body, nil) })
}

// Notes returns the session's items of a kind that [Lease.Note] has logged.
func (l *Lease) Notes(ctx context.Context, kind string) ([]Item, error) {
	return notes(ctx, l.store.DB, l.Run.Session, kind)
}

// LastNote returns the last of [Lease.Notes], or the zero value.
func (l *Lease) LastNote(ctx context.Context, kind string) (Item, error) {
	return lastNote(ctx, l.store.DB, l.Run.Session, kind)
}

func (l *Lease) append(ctx context.Context, tx *sql.Tx, kind string, body any, answer *string) error {
	n, err := store.Exec(ctx, tx, `
		UPDATE runs SET updated_at = $3, answer = coalesce($4, answer), expires_at = $5 WHERE id = $1 AND holder = $2 AND status = 'running'`,
		l.Run.ID, l.holder, store.Now(), answer, fleet.Expiry())
	if err != nil {
		return err
	}
	if n == 0 {
		return ErrLeaseLost
	}
	if err := l.countProgress(ctx, tx, kind); err != nil {
		return err
	}
	return insertItem(ctx, tx, l.Run.Session, l.Run.ID, kind, body)
}
