package session

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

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
		if dead, err := s.dead(h); err != nil {
			return err
		} else if !dead {
			continue
		}
		if _, err := s.DB.Exec(ctx, `
			UPDATE runs SET holder = NULL, expires_at = NULL,
				status = CASE WHEN cancelling THEN 'cancelled' ELSE 'interrupted' END,
				error  = CASE WHEN cancelling THEN error ELSE 'its process ended unexpectedly' END
			WHERE id = $1 AND holder = $2 AND expires_at = $3`, h.run, h.holder, h.expires); err != nil {
			return err
		}
		s.Log.InfoContext(ctx, "freed the lease of a dead process", "run", h.run)
		if err := removeLock(filepath.Join(s.Locks, h.holder)); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) dead(h holding) (bool, error) {
	probe := flock.New(filepath.Join(s.Locks, h.holder), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	if os.IsNotExist(err) {
		return time.Now().After(h.expires.Time), nil
	}
	return free, err
}
