package recall

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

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
	for r, err := range store.Each(ctx, q, (*row).fields,
		selectRows+`WHERE id IN (SELECT value FROM json_each($1))`, store.JSON(&ids)) {
		if err != nil {
			return nil, err
		}
		docs[r.id] = r.Doc
	}
	return docs, nil
}

// Put adds documents, or replaces those with the same Ref. A document whose
// text is unchanged keeps its vector.
func Put(ctx context.Context, tx *sql.Tx, docs ...Doc) error {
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
		if err := save(ctx, tx, row{old.id, doc}, text, isNew || !sameTerms(old.Doc, doc)); err != nil {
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
	return vectorShelf.write(ctx, tx, "", staleVectors)
}

func save(ctx context.Context, tx *sql.Tx, r row, text []string, reindex bool) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO recall_docs (id, ref, text, rest) VALUES ($1, $2, $3, $4)
		ON CONFLICT (id) DO UPDATE SET text = excluded.text, rest = excluded.rest`,
		r.id, r.Ref, r.Text, store.JSON(&r.Doc))
	if err != nil || !reindex {
		return err
	}
	return indexTerms(ctx, tx, r.id, docTerms(r.Doc, text))
}

// Delete removes documents with their words and vectors, and ignores refs that
// it does not know. It rewrites the whole word index, so pass all refs at once.
func Delete(ctx context.Context, tx *sql.Tx, refs ...string) error {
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
	for _, s := range []shelf{cardShelf, vectorShelf} {
		if err := s.write(ctx, tx, "", erased); err != nil {
			return err
		}
	}
	return eraseTerms(ctx, tx, ids)
}
