package persona

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
)

// A Voice keeps the soul's guidance and the playbook, in the table metadata.
type Voice struct {
	Home *home.Home
	DB   *store.DB
}

// A record is a row of that table. The zero value stands for none.
type record struct {
	value, hash string
	updated     store.Time
}

func (v Voice) load(ctx context.Context, key string) (record, error) {
	r, err := store.First(ctx, v.DB, func(r *record) []any { return []any{&r.value, &r.hash, &r.updated} },
		`SELECT value, hash, updated_at FROM metadata WHERE key = $1`, key)
	if errors.Is(err, sql.ErrNoRows) {
		return record{}, nil
	}
	return r, err
}

func (v Voice) save(ctx context.Context, key, value, hash string) error {
	_, err := v.DB.Exec(ctx, `
		INSERT INTO metadata (key, value, hash, updated_at) VALUES ($1, $2, $3, $4)
		ON CONFLICT (key) DO UPDATE SET value = excluded.value, hash = excluded.hash, updated_at = excluded.updated_at`,
		key, value, hash, store.Now())
	return err
}

func (v Voice) remove(ctx context.Context, key string) error {
	_, err := v.DB.Exec(ctx, `DELETE FROM metadata WHERE key = $1`, key)
	return err
}

// lock makes the writers of a key take turns, also across processes. A
// transaction could not, since it would hold the database while a model writes.
func (v Voice) lock(ctx context.Context, key string) (*flock.Flock, error) {
	lock := flock.New(v.Home.Path("." + key + ".lock"))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking %s: %w", key, err)
	}
	return lock, nil
}

// rewrite asks a model for one text.
func (v Voice) rewrite(ctx context.Context, model steward.Model, system, input string) (string, error) {
	answer, err := (&steward.Agent{Model: model, System: system}).Ask(ctx, v.Home.Secrets.Mask(input))
	text := strings.TrimSpace(answer.Text)
	if err == nil && text == "" {
		err = errors.New("the model's answer was empty")
	}
	return text, err
}
