package recall

import (
	"context"
	"database/sql"
	"errors"

	"github.com/steward/steward/internal/store"
)

// A shelf holds a record of fixed width for each document, many to a row: a
// search looks at every document, and cannot afford to read a row for each.
// A record of zeros is absent.
type shelf string

const (
	cardShelf   shelf = "cards"
	vectorShelf shelf = "vectors"
)

// blockSize weighs the rows that a fresh process reads against the bytes that
// one change rewrites. It is part of the stored format.
const blockSize = 128

// A block is the records of blockSize consecutive ids.
type block struct {
	number  int
	format  string
	records []byte
}

func (b block) record(id int) []byte {
	width := len(b.records) / blockSize
	return b.records[id%blockSize*width:][:width]
}

// write stores records, by id. A nil record erases one of any format; any
// other discards what its block holds in a different format.
func (s shelf) write(ctx context.Context, tx *sql.Tx, format string, records map[int][]byte) error {
	byBlock := map[int][]int{}
	for id := range records {
		byBlock[id/blockSize] = append(byBlock[id/blockSize], id)
	}
	for number, ids := range byBlock {
		b, err := store.First(ctx, tx, func(b *block) []any { return []any{&b.format, &b.records} },
			`SELECT format, records FROM recall_shelves WHERE shelf = $1 AND block = $2`, s, number)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		for _, id := range ids {
			record := records[id]
			if size := blockSize * len(record); size > 0 && (b.format != format || len(b.records) != size) {
				b = block{format: format, records: make([]byte, size)}
			}
			clear(b.record(id))
			copy(b.record(id), record)
		}
		if b.records == nil {
			continue
		}
		if _, err := tx.ExecContext(ctx, `
			INSERT INTO recall_shelves (shelf, block, revision, format, records)
			VALUES ($1, $2, coalesce((SELECT max(revision) FROM recall_shelves WHERE shelf = $1), 0) + 1, $3, $4)
			ON CONFLICT (shelf, block) DO UPDATE
			SET revision = excluded.revision, format = excluded.format, records = excluded.records`,
			s, number, b.format, b.records); err != nil {
			return err
		}
	}
	return nil
}

// size returns how many records the shelf has room for.
func (s shelf) size(ctx context.Context, db *store.DB) (int, error) {
	blocks, err := store.First(ctx, db, store.Column[int],
		`SELECT coalesce(max(block) + 1, 0) FROM recall_shelves WHERE shelf = $1`, s)
	return blocks * blockSize, err
}

// read visits the blocks that any process has changed since a revision, which
// it advances. A block's records last only until visit returns.
func (s shelf) read(ctx context.Context, db *store.DB, revision *int64, visit func(block)) error {
	rows, err := db.QueryContext(ctx, `
		SELECT block, revision, format, records FROM recall_shelves
		WHERE shelf = $1 AND revision > $2 ORDER BY revision`, s, *revision)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var b block
		if err := rows.Scan(&b.number, revision, &b.format, (*sql.RawBytes)(&b.records)); err != nil {
			return err
		}
		visit(b)
	}
	return rows.Err()
}
