package agenda

import (
	"context"
	"database/sql"

	"github.com/steward/steward/internal/store"
)

// Awaited returns the actions for which events wait.
func (a Agenda) Awaited(ctx context.Context) ([]string, error) {
	return store.All(ctx, a.DB, store.Column[string], `SELECT DISTINCT action FROM action_events WHERE firing_id = ''`)
}

// TakeEvents is the [Step] that gives f all the events that wait for its action.
func (f Firing) TakeEvents(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `UPDATE action_events SET firing_id = $2 WHERE action = $1 AND firing_id = ''`, f.Action, f.ID)
	return err
}
