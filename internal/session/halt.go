package session

import (
	"context"
	"database/sql"

	"github.com/steward/steward/internal/store"
)

// Halt interrupts every unfinished run, so that it goes on only when the user
// resumes it, and returns those that are nobody's child. It is for a copy of the
// database, in which no lease has a holder.
func (s *Store) Halt(ctx context.Context, why string) (halted []Run, err error) {
	const unfinished = `status NOT IN ('done', 'failed', 'cancelled')`
	err = s.DB.Write(ctx, func(tx *sql.Tx) error {
		halted, err = store.All(ctx, tx, (*Run).fields, selectRuns+`WHERE parent_id = '' AND NOT cancelling AND `+unfinished+` ORDER BY created_at`)
		if err != nil {
			return err
		}
		_, err = tx.ExecContext(ctx, `
			UPDATE runs SET holder = NULL, expires_at = NULL, daemon = FALSE, machine = '', wake_at = $2,
				status = CASE WHEN cancelling THEN 'cancelled' ELSE 'interrupted' END,
				error  = CASE WHEN cancelling THEN error ELSE $1 END
			WHERE `+unfinished, why, store.Time{})
		return err
	})
	return halted, err
}
