package session

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/steward/steward/internal/store"
)

type holding struct {
	run, holder string
	expires     store.Time
}

// Recover frees the leases of dead holders, whose runs become interrupted.
// Whatever reads or changes a status calls it first, so nobody has to sweep.
func (s *Store) Recover(ctx context.Context) error {
	held, err := store.All(ctx, s.DB, func(h *holding) []any { return []any{&h.run, &h.holder, &h.expires} },
		`SELECT id, holder, expires_at FROM runs WHERE holder IS NOT NULL`)
	if err != nil {
		return err
	}
	for _, h := range held {
		if dead, err := s.Here.Dead(h.holder, h.expires); err != nil {
			return err
		} else if dead {
			if err := s.free(ctx, h); err != nil {
				return err
			}
		}
	}
	return nil
}

// free takes the leases of a run's whole family, unless its own has been renewed
// or freed meanwhile. One process drives a family, and its leases expire at
// different times: a parent that went on elsewhere would find its child still held.
func (s *Store) free(ctx context.Context, h holding) error {
	var holders []string
	err := s.DB.Write(ctx, func(tx *sql.Tx) (err error) {
		holders, err = store.All(ctx, tx, store.Column[string], `
			WITH RECURSIVE ancestors (id, parent_id) AS (
				SELECT id, parent_id FROM runs WHERE id = $1 AND holder = $2 AND expires_at = $3
				UNION SELECT runs.id, runs.parent_id FROM runs JOIN ancestors ON runs.id = ancestors.parent_id WHERE runs.holder IS NOT NULL
			), family (id) AS (
				SELECT id FROM ancestors
				UNION SELECT runs.id FROM runs JOIN family ON runs.parent_id = family.id WHERE runs.holder IS NOT NULL
			) SELECT holder FROM runs WHERE id IN (SELECT id FROM family)`, h.run, h.holder, h.expires)
		if err != nil {
			return err
		}
		for _, holder := range holders {
			if err := countDeath(ctx, tx, holder); err != nil {
				return err
			}
			if _, err := tx.ExecContext(ctx, `
				UPDATE runs SET holder = NULL, expires_at = NULL,
					status = CASE WHEN cancelling THEN 'cancelled' ELSE 'interrupted' END,
					error  = CASE WHEN cancelling THEN error ELSE 'its process ended unexpectedly' END
				WHERE holder = $1`, holder); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil || len(holders) == 0 {
		return err
	}
	s.Log.InfoContext(ctx, "freed the lease of a dead process", "run", h.run)
	for _, holder := range holders {
		err = errors.Join(err, s.Here.Forget(holder))
	}
	return err
}

// A run that ends its process every time would take down one worker after
// another. So after this many deaths with no progress, each costs twice the wait.
const (
	freeDeaths  = 10
	longestRest = time.Hour
)

func countDeath(ctx context.Context, tx *sql.Tx, holder string) error {
	deaths, err := store.First(ctx, tx, store.Column[int], `UPDATE runs SET deaths = deaths + 1 WHERE holder = $1 RETURNING deaths`, holder)
	if err != nil || deaths <= freeDeaths {
		return err
	}
	rest := min(time.Second<<min(deaths-freeDeaths, 20), longestRest)
	_, err = tx.ExecContext(ctx, `UPDATE runs SET wake_at = $2 WHERE holder = $1 AND daemon`, holder, store.Time{Time: time.Now().Add(rest)})
	return err
}

// countProgress clears the deaths of a run's root. A mark is no progress, since a read gets one each time that it is tried.
func (l *Lease) countProgress(ctx context.Context, tx *sql.Tx, kind string) error {
	if kind == KindStarted || l.progressed.Swap(true) {
		return nil
	}
	_, err := tx.ExecContext(ctx, `UPDATE runs SET deaths = 0 WHERE id = $1 AND deaths > 0`, l.Run.RootID())
	return err
}
