package session

import (
	"context"
	"database/sql"

	"github.com/steward/steward/internal/store"
)

// pruneBatch is how many sessions one transaction looks at, so that no other writer waits for long.
const pruneBatch = 200

// Prune deletes the sessions whose only run ended before a time, and is one that
// expendable picks, unless someone has gone on with the session of one of its
// descendants. It tells gone of them, a few at a time, as they go.
func (s *Store) Prune(ctx context.Context, before store.Time, expendable func(Run) bool, gone func(sessions []string) error) error {
	var last Run
	for {
		var runs []Run
		var deleted []string
		err := s.DB.Write(ctx, func(tx *sql.Tx) (err error) {
			deleted = nil
			runs, err = store.All(ctx, tx, (*Run).fields, selectRuns+`
				WHERE parent_id = '' AND (created_at, id) > ($1, $2) AND created_at < $3
				AND NOT EXISTS (SELECT 1 FROM runs other WHERE other.session_id = runs.session_id AND other.id <> runs.id)
				ORDER BY created_at, id LIMIT $4`, last.Created, last.ID, before, pruneBatch)
			for _, run := range runs {
				if !run.Status.Ended() || run.held || !run.Updated.Before(before.Time) || !expendable(run) {
					continue
				}
				if others, err := continued(ctx, tx, run.Session); err != nil {
					return err
				} else if len(others) > 0 {
					continue
				}
				if err := remove(ctx, tx, run.Session); err != nil {
					return err
				}
				deleted = append(deleted, run.Session)
			}
			return err
		})
		if err != nil || len(runs) == 0 {
			return err
		}
		if err := gone(deleted); err != nil {
			return err
		}
		last = runs[len(runs)-1]
	}
}
