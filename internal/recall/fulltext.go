package recall

import (
	"context"
	"database/sql"
	"strconv"
	"strings"

	"github.com/steward/steward/internal/store"
)

// A wordIndex is the database's full-text search, used only as an inverted index.
// Its own ranking cannot see a turn's neighbours, and costs a lookup per match.
type wordIndex interface {
	index(ctx context.Context, tx *sql.Tx, id int, terms []string) error
	erase(ctx context.Context, tx *sql.Tx, ids []int) error
	clear(ctx context.Context, tx *sql.Tx) error
	// postings returns the documents that have a term and pass a filter, in order.
	postings(ctx context.Context, db *store.DB, term string, pass []bool) ([]posting, error)
}

// fts5 is the [wordIndex] for SQLite.
type fts5 struct{}

func (fts5) clear(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `INSERT INTO recall_words (recall_words) VALUES ('delete-all')`)
	return err
}

func (fts5) index(ctx context.Context, tx *sql.Tx, id int, terms []string) error {
	_, err := tx.ExecContext(ctx, `INSERT OR REPLACE INTO recall_words (rowid, terms) VALUES ($1, $2)`,
		id, strings.Join(terms, " "))
	return err
}

func (fts5) erase(ctx context.Context, tx *sql.Tx, ids []int) error {
	for _, id := range ids {
		if _, err := tx.ExecContext(ctx, `DELETE FROM recall_words WHERE rowid = $1`, id); err != nil {
			return err
		}
	}
	// Deleting only hides a document's terms. Merging the index drops them.
	_, err := tx.ExecContext(ctx, `INSERT INTO recall_words (recall_words) VALUES ('optimize')`)
	return err
}

// A posting says how often a term occurs in a document.
type posting struct{ id, count int32 }

func (fts5) postings(ctx context.Context, db *store.DB, term string, pass []bool) ([]posting, error) {
	// One long value crosses database/sql much faster than many rows.
	ids, err := store.First(ctx, db, store.Column[string],
		`SELECT coalesce(group_concat(doc, ' '), '') FROM recall_occurrences WHERE term = $1`, term)
	if err != nil {
		return nil, err
	}
	var found []posting
	for field := range strings.FieldsSeq(ids) {
		id, err := strconv.Atoi(field)
		switch last := len(found) - 1; {
		case err != nil:
			return nil, err
		case id >= len(pass) || !pass[id]:
		case last >= 0 && found[last].id == int32(id):
			found[last].count++
		default:
			found = append(found, posting{int32(id), 1})
		}
	}
	return found, nil
}
