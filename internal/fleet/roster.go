package fleet

import (
	"context"
	"embed"
	"errors"
	"log/slog"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/steward/steward/internal/store"
)

//go:embed migrations
var migrations embed.FS

// Schema is this package's tables.
var Schema = store.Schema{Scope: "fleet", Files: migrations}

// A Roster lists the workers of one database.
type Roster struct {
	DB   *store.DB
	Here Machine
	Log  *slog.Logger
}

// A Worker is one daemon of a fleet.
type Worker struct {
	ID      string     `json:"id"`
	Machine string     `json:"machine"`
	PID     int        `json:"pid"`
	URL     string     `json:"url"` // on its machine
	Started store.Time `json:"started"`

	expires store.Time
}

func (w *Worker) fields() []any {
	return []any{&w.ID, &w.Machine, &w.PID, &w.URL, &w.Started, &w.expires}
}

// Workers returns the living, oldest first. It strikes off the dead, which frees their duties.
func (r Roster) Workers(ctx context.Context) ([]Worker, error) {
	listed, err := store.All(ctx, r.DB, (*Worker).fields, `SELECT id, machine, pid, url, started_at, expires_at FROM fleet_workers ORDER BY started_at`)
	if err != nil {
		return nil, err
	}
	living := []Worker{}
	for _, w := range listed {
		if gone, err := r.strikeOff(ctx, w); err != nil {
			return nil, err
		} else if !gone {
			living = append(living, w)
		}
	}
	return living, nil
}

func (r Roster) strikeOff(ctx context.Context, w Worker) (gone bool, err error) {
	if dead, err := r.Here.Dead(w.ID, w.expires); err != nil || !dead {
		return false, err
	}
	n, err := r.DB.Exec(ctx, `DELETE FROM fleet_workers WHERE id = $1 AND expires_at = $2`, w.ID, w.expires)
	if err != nil || n == 0 { // it has renewed its lease just in time, or another has seen to it
		return false, err
	}
	r.Log.InfoContext(ctx, "a worker has stopped answering", "machine", w.Machine, "pid", w.PID)
	return true, r.Here.Forget(w.ID)
}

// Dismiss empties the roster of a database that is a copy, and so has no workers.
func (r Roster) Dismiss(ctx context.Context) error {
	_, err := r.DB.Exec(ctx, `DELETE FROM fleet_workers`)
	return err
}

// A Member is this process as a worker.
type Member struct {
	Worker
	roster Roster
	sign   *flock.Flock
}

// Join puts this process on the roster. It stays there while [Member.Stay] runs.
func (r Roster) Join(ctx context.Context, url string) (_ *Member, err error) {
	m := &Member{roster: r, Worker: Worker{ID: store.NewID(), Machine: r.Here.Name, PID: os.Getpid(), URL: url, Started: store.Now()}}
	if m.sign, err = r.Here.Show(m.ID); err != nil {
		return nil, err
	}
	if err := m.renew(ctx); err != nil {
		return nil, errors.Join(err, r.Here.Forget(m.ID), m.sign.Close())
	}
	return m, nil
}

// renew also brings back a member that was struck off during a pause, without its duties.
func (m *Member) renew(ctx context.Context) error {
	_, err := m.roster.DB.Exec(ctx, `
		INSERT INTO fleet_workers (id, machine, pid, url, started_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6)
		ON CONFLICT (id) DO UPDATE SET expires_at = excluded.expires_at`, m.ID, m.Machine, m.PID, m.URL, m.Started, Expiry())
	return err
}

// Stay renews the member's lease until ctx ends.
func (m *Member) Stay(ctx context.Context) {
	for pause := RenewEvery; wait(ctx, pause); {
		pause = RenewEvery
		if err := m.renew(ctx); err != nil && ctx.Err() == nil {
			m.roster.Log.WarnContext(ctx, "this worker's lease was not renewed", "error", err)
			pause = time.Second
		}
	}
}

// Leave takes the member off the roster.
func (m *Member) Leave(ctx context.Context) error {
	defer m.sign.Close()
	if _, err := m.roster.DB.Exec(ctx, `DELETE FROM fleet_workers WHERE id = $1`, m.ID); err != nil {
		return err // the unlocked file stays, and tells this machine that we are gone
	}
	return m.roster.Here.Forget(m.ID)
}

// wait says whether the time has passed before ctx ended.
func wait(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
