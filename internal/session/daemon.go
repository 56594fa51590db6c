package session

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/store"
)

// ErrStale refuses an attempt that is no longer the run's next one.
var ErrStale = errors.New("the run has been taken up since")

// A SleepError suspends a daemon's run until a time.
type SleepError struct{ Until time.Time }

func (e *SleepError) Error() string { return "sleeping until " + e.Until.Format(time.RFC3339) }
func (e *SleepError) Unwrap() error { return steward.ErrSuspended }

// The condition of the index runs_of_daemon.
const daemonsUnfinished = `daemon AND status IN ('queued', 'running', 'waiting', 'sleeping', 'interrupted')`

// A Draft is a run that is ready to be stored.
type Draft struct {
	Run     Run
	Message steward.Message
	Notes   []Note
}

// Enqueue is [Store.Submit] for a run that a daemon is to drive, not before its
// Wake. It joins a transaction, so that the run is stored together with its cause.
func Enqueue(ctx context.Context, tx *sql.Tx, d Draft) error {
	run := d.Run
	run.Session, run.Created, run.Daemon = cmp.Or(run.Session, store.NewID()), store.Now(), true
	return insertRun(ctx, tx, run, append([]Note{{KindMessage, d.Message}}, d.Notes...))
}

// HandOver gives a run that has stopped short of its end to the daemon.
func HandOver(ctx context.Context, tx *sql.Tx, id string) error {
	run, err := runIn(ctx, tx, id)
	if err != nil {
		return err
	}
	if _, err := claimable(ctx, tx, run); err != nil {
		return fmt.Errorf("run %s cannot go on: %w", id, err)
	}
	_, err = tx.ExecContext(ctx, `UPDATE runs SET daemon = TRUE, status = 'queued', error = '', wake_at = $2, attempt = attempt + 1 WHERE id = $1`, id, store.Time{})
	return err
}

// Entrust makes a run the daemon's, so that it goes on whenever its present holder leaves it unfinished.
func (s *Store) Entrust(ctx context.Context, id string) error {
	_, err := s.DB.Exec(ctx, `UPDATE runs SET daemon = TRUE WHERE id = $1`, id)
	return err
}

// A Pending is a daemon's run that has not ended.
type Pending struct {
	ID      string
	Kind    string
	Status  Status
	Attempt int // changes whenever the run is taken up
	Wake    store.Time
	Machine string
	held    bool
	behind  bool // an earlier run of its session, which it would otherwise cancel
}

// Ready says whether the run needs nothing but a worker.
func (p Pending) Ready(now time.Time) bool {
	return !p.held && !p.behind && p.Status != Waiting && !p.Wake.After(now)
}

// Pending lists the daemon's runs that have not ended, oldest first.
func (s *Store) Pending(ctx context.Context) ([]Pending, error) {
	if err := s.Recover(ctx); err != nil {
		return nil, err
	}
	return store.All(ctx, s.DB, func(p *Pending) []any {
		return []any{&p.ID, &p.Kind, &p.Status, &p.Attempt, &p.Wake, &p.Machine, &p.held, &p.behind}
	}, `
		SELECT id, kind, status, attempt, wake_at, machine, holder IS NOT NULL, input IS NOT NULL AND EXISTS (
			SELECT 1 FROM runs e WHERE e.session_id = runs.session_id AND (e.created_at, e.id) < (runs.created_at, runs.id)
			AND (e.holder IS NOT NULL OR e.daemon AND e.status IN ('queued', 'interrupted'))
		) FROM runs WHERE `+daemonsUnfinished+` ORDER BY created_at`)
}

// Postpone spends an attempt that could not be made, and has the next one wait.
func (s *Store) Postpone(ctx context.Context, id string, attempt int, until time.Time) error {
	_, err := s.DB.Exec(ctx, `UPDATE runs SET attempt = attempt + 1, wake_at = $3 WHERE id = $1 AND attempt = $2`, id, attempt, store.Time{Time: until})
	return err
}

// ClaimAttempt is [Store.Claim] for a [Pending] run, or else [ErrStale].
func (s *Store) ClaimAttempt(ctx context.Context, id string, attempt int) (*Lease, error) {
	return s.claim(ctx, id, func(tx *sql.Tx) error {
		n, err := store.First(ctx, tx, store.Column[int],
			`SELECT count(*) FROM runs WHERE id = $1 AND attempt = $2 AND holder IS NULL AND `+daemonsUnfinished, id, attempt)
		if err == nil && n == 0 {
			return ErrStale
		}
		return err
	})
}

// Detached returns a lease on no stored run. Its log reads as empty, and cannot be
// written; a mark of outside content is kept in its Run.
func (s *Store) Detached(run Run) *Lease { return &Lease{Run: run, store: s} }

func (l *Lease) detached() bool { return l.holder == "" }

// Counts returns how many runs that are nobody's child have each of the unfinished statuses.
func (s *Store) Counts(ctx context.Context) (map[Status]int, error) {
	if err := s.Recover(ctx); err != nil {
		return nil, err
	}
	type count struct {
		status Status
		n      int
	}
	rows, err := store.All(ctx, s.DB, func(c *count) []any { return []any{&c.status, &c.n} }, `
		SELECT status, count(*) FROM runs
		WHERE parent_id = '' AND status IN ('queued', 'running', 'waiting', 'sleeping', 'interrupted') GROUP BY status`)
	counts := map[Status]int{}
	for _, row := range rows {
		counts[row.status] = row.n
	}
	return counts, err
}
