package fleet

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/steward/steward/internal/store"
)

const dutyPoll = time.Second

// ErrRelieved says that a duty has passed to another worker, or may have.
var ErrRelieved = errors.New("this worker no longer has the duty")

// Perform waits until the member has a duty, and calls standBy once if it must
// wait. It then calls do, whose context ends with [ErrRelieved] if the duty is
// lost. When do returns, the duty is free again.
//
// A process that wakes from a pause learns of a loss only after a while, so do
// must call [Member.Holds] in each transaction that depends on the duty.
func (m *Member) Perform(ctx context.Context, duty string, standBy func(), do func(context.Context) error) error {
	for told := false; ; told = true {
		if taken, err := m.take(ctx, duty); err != nil {
			return err
		} else if taken {
			break
		}
		if !told {
			standBy()
		}
		if !wait(ctx, dutyPoll) {
			return context.Cause(ctx)
		}
	}

	held, cancel := context.WithCancelCause(ctx)
	watched := make(chan struct{})
	go func() {
		defer close(watched)
		for wait(held, dutyPoll) {
			if errors.Is(m.Holds(held, m.roster.DB, duty), ErrRelieved) {
				cancel(ErrRelieved)
			}
		}
	}()
	err := do(held)
	if errors.Is(context.Cause(held), ErrRelieved) {
		err = ErrRelieved
	}
	cancel(nil)
	<-watched
	_, failure := m.roster.DB.Exec(context.WithoutCancel(ctx), `DELETE FROM fleet_duties WHERE name = $1 AND worker_id = $2`, duty, m.ID)
	return errors.Join(err, failure)
}

func (m *Member) take(ctx context.Context, duty string) (bool, error) {
	if _, err := m.roster.Workers(ctx); err != nil { // which frees the duties of the dead
		return false, err
	}
	holder, err := holderOf(ctx, m.roster.DB, duty)
	if err != nil || holder != "" {
		return holder == m.ID, err
	}
	n, err := m.roster.DB.Exec(ctx, `
		INSERT INTO fleet_duties (name, worker_id) SELECT $1, id FROM fleet_workers WHERE id = $2 ON CONFLICT DO NOTHING`, duty, m.ID)
	return n == 1, err
}

// Holds returns [ErrRelieved] unless the member has a duty.
func (m *Member) Holds(ctx context.Context, q store.Querier, duty string) error {
	holder, err := holderOf(ctx, q, duty)
	if err == nil && holder != m.ID {
		return ErrRelieved
	}
	return err
}

func holderOf(ctx context.Context, q store.Querier, duty string) (string, error) {
	holder, err := store.First(ctx, q, store.Column[string], `SELECT worker_id FROM fleet_duties WHERE name = $1`, duty)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return holder, err
}
