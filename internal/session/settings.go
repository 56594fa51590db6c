package session

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/steward/steward/internal/store"
)

// Settings are what the user has chosen for a session's next messages. A field that is zero leaves the usual.
type Settings struct {
	Model    string `json:"model,omitempty"`
	Autonomy string `json:"autonomy,omitempty"`
	Planning bool   `json:"planning,omitempty"` // a plan awaits the user's verdict

	Context string    `json:"current_context_level,omitempty"`
	SetAt   time.Time `json:"set_at,omitzero"` // of Context
	SetBy   string    `json:"set_by,omitempty"`
}

// Settings returns a session's, which are blank if it does not exist.
func (s *Store) Settings(ctx context.Context, session string) (Settings, error) {
	return settingsIn(ctx, s.DB, session)
}

func settingsIn(ctx context.Context, q store.Querier, session string) (Settings, error) {
	settings, err := store.First(ctx, q, func(s *Settings) []any { return []any{store.JSON(s)} }, `SELECT settings FROM sessions WHERE id = $1`, session)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return settings, err
}

// Configure changes a session's settings. If that changes anything, a new session is made.
func (s *Store) Configure(ctx context.Context, session string, change func(*Settings)) error {
	return s.DB.Write(ctx, func(tx *sql.Tx) error {
		before, err := settingsIn(ctx, tx, session)
		after := before
		if change(&after); err != nil || after == before {
			return err
		}
		if _, err := create(ctx, tx, session, ""); err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `UPDATE sessions SET settings = $2 WHERE id = $1`, session, store.JSON(after))
		return err
	})
}
