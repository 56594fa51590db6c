package recall

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"

	"github.com/steward/steward/internal/store"
)

// A row is a document and its id.
type row struct {
	id int
	Doc
}

const selectRows = `SELECT id, ref, text, rest FROM recall_docs `

func (r *row) fields() []any { return []any{&r.id, &r.Ref, &r.Text, store.JSON(&r.Doc)} }

// load returns the documents with the given ids, if they still exist.
func load(ctx context.Context, q store.Querier, ids []int) (map[int]Doc, error) {
	docs := map[int]Doc{}
	// The databases have no way in common to pass a list.
	for r, err := range store.Each(ctx, q, (*row).fields, selectRows+`WHERE id IN (`+commas(ids)+`)`) {
		if err != nil {
			return nil, err
		}
		docs[r.id] = r.Doc
	}
	return docs, nil
}

func commas(ids []int) string {
	return strings.ReplaceAll(strings.Trim(fmt.Sprint(ids), "[]"), " ", ",")
}

// Put adds documents, or replaces those with the same Ref. A document whose
// text is unchanged keeps its vector.
func (x *Index) Put(ctx context.Context, tx *sql.Tx, docs ...Doc) error {
	cards, staleVectors := map[int][]byte{}, map[int][]byte{}
	for _, doc := range docs {
		old, err := store.First(ctx, tx, (*row).fields, selectRows+`WHERE ref = $1`, doc.Ref)
		isNew := errors.Is(err, sql.ErrNoRows)
		if isNew {
			old.id, err = store.First(ctx, tx, store.Column[int], `SELECT coalesce(max(id) + 1, 0) FROM recall_docs`)
		}
		if err != nil {
			return fmt.Errorf("indexing %s: %w", doc.Ref, err)
		}
		text := words(doc.Text)
		if err := x.save(ctx, tx, row{old.id, doc}, text, isNew || !sameTerms(old.Doc, doc)); err != nil {
			return fmt.Errorf("indexing %s: %w", doc.Ref, err)
		}
		card := newCard(doc, text)
		cards[old.id] = card.encode()
		if !isNew && (doc.OnRequest || doc.Text != old.Text) {
			staleVectors[old.id] = nil
		}
	}
	if err := cardShelf.write(ctx, tx, "", cards); err != nil {
		return err
	}
	return x.vectors.write(ctx, tx, "", staleVectors)
}

func (x *Index) save(ctx context.Context, tx *sql.Tx, r row, text []string, reindex bool) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO recall_docs (id, ref, text, rest) VALUES ($1, $2, $3, $4)
		ON CONFLICT (id) DO UPDATE SET text = excluded.text, rest = excluded.rest`,
		r.id, r.Ref, r.Text, store.JSON(&r.Doc))
	if err != nil || !reindex {
		return err
	}
	return x.words.index(ctx, tx, r.id, docTerms(r.Doc, text))
}

// Delete removes documents with their words and vectors, and ignores refs that
// it does not know. It rewrites the whole word index, so pass all refs at once.
func (x *Index) Delete(ctx context.Context, tx *sql.Tx, refs ...string) error {
	var ids []int
	erased := map[int][]byte{}
	for _, ref := range refs {
		id, err := store.First(ctx, tx, store.Column[int], `DELETE FROM recall_docs WHERE ref = $1 RETURNING id`, ref)
		if errors.Is(err, sql.ErrNoRows) {
			continue
		} else if err != nil {
			return err
		}
		ids, erased[id] = append(ids, id), nil
	}
	if len(ids) == 0 {
		return nil
	}
	if err := cardShelf.write(ctx, tx, "", erased); err != nil {
		return err
	}
	if err := x.vectors.write(ctx, tx, "", erased); err != nil {
		return err
	}
	return x.words.erase(ctx, tx, ids)
}

// derive fills the tables that differ between the databases, from those that do not.
func derive(ctx context.Context, db *store.DB, tx *sql.Tx) error {
	x := newIndex(db)
	if err := x.words.clear(ctx, tx); err != nil {
		return err
	}
	// A page at a time, since a transaction cannot write while it reads.
	for after := -1; ; {
		rows, err := store.All(ctx, tx, (*row).fields, selectRows+`WHERE id > $1 ORDER BY id LIMIT 1000`, after)
		if err != nil {
			return err
		} else if len(rows) == 0 {
			return x.vectors.derive(ctx, tx)
		}
		for _, r := range rows {
			if err := x.words.index(ctx, tx, r.id, docTerms(r.Doc, words(r.Text))); err != nil {
				return err
			}
			after = r.id
		}
	}
}
