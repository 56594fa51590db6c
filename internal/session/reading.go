package session

import (
	"context"
	"database/sql"
	"strings"

	"github.com/steward/steward/internal/store"
)

// Unread returns the users' runs that [Store.MarkRead] has not been told of,
// oldest first: those of one session, or of all if session is "".
func (s *Store) Unread(ctx context.Context, session string) ([]Run, error) {
	return store.All(ctx, s.DB, (*Run).fields, selectRuns+`WHERE NOT learnt AND NOT erased AND parent_id = '' AND kind = 'ask' AND $1 IN ('', session_id) ORDER BY created_at`, session)
}

// MarkRead records that the runs' prompts have been read for facts.
func (s *Store) MarkRead(ctx context.Context, runs []Run) error {
	return s.DB.Write(ctx, func(tx *sql.Tx) error {
		for _, run := range runs {
			if _, err := tx.ExecContext(ctx, `UPDATE runs SET learnt = TRUE WHERE id = $1`, run.ID); err != nil {
				return err
			}
		}
		return nil
	})
}

// MarkErased keeps runs from being remembered, learnt from or recalled again.
func (s *Store) MarkErased(ctx context.Context, ids []string) error {
	return s.DB.Write(ctx, func(tx *sql.Tx) error {
		for _, id := range ids {
			if _, err := tx.ExecContext(ctx, `UPDATE runs SET erased = TRUE WHERE id = $1`, id); err != nil {
				return err
			}
		}
		return nil
	})
}

// ContextsSince joins the [Context] parts of a session's messages after its last item of some kind.
func (s *Store) ContextsSince(ctx context.Context, session, kind string) (string, error) {
	var text strings.Builder
	for item, err := range store.Each(ctx, s.DB, (*Item).fields, selectItems+`
		WHERE session_id = $1 AND kind = 'message' AND body LIKE '{"role":"user"%' AND seq > (
			SELECT coalesce(max(seq), 0) FROM session_items WHERE session_id = $1 AND kind NOT IN ('message', 'started') AND kind = $2
		)`, session, kind) {
		if err != nil {
			return "", err
		}
		if m, _ := item.Message(); len(m.Parts) > 1 && strings.HasPrefix(m.Parts[0].Text, contextTag) {
			text.WriteString(m.Parts[0].Text)
		}
	}
	return text.String(), nil
}
