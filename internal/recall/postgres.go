package recall

import (
	"context"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/steward/steward/internal/store"
)

// What a tsvector can hold.
const (
	mostLexemes   = 10_000
	mostPositions = 255
)

// tsvector is the [wordIndex] for PostgreSQL.
type tsvector struct{}

// lexeme needs no escapes, since a term has neither quotes nor backslashes.
func lexeme(term string) string { return "'" + term + "'" }

func (tsvector) index(ctx context.Context, tx *sql.Tx, id int, terms []string) error {
	counts := map[string]int{}
	var text strings.Builder
	for _, term := range slices.Backward(terms) { // the tags come last, and must not be cut
		if n := counts[term]; n < mostPositions && (n > 0 || len(counts) < mostLexemes) {
			counts[term]++
			fmt.Fprintf(&text, "%s:%d ", lexeme(term), n+1)
		}
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO recall_words (id, terms) VALUES ($1, $2::text::tsvector) ON CONFLICT (id) DO UPDATE SET terms = excluded.terms`,
		id, text.String())
	return err
}

func (tsvector) erase(ctx context.Context, tx *sql.Tx, ids []int) error {
	return deleteRows(ctx, tx, "recall_words", ids)
}

func deleteRows(ctx context.Context, tx *sql.Tx, table string, ids []int) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM `+table+` WHERE id = ANY ($1::text::int[])`, "{"+commas(ids)+"}")
	return err
}

func (tsvector) clear(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `DELETE FROM recall_words`)
	return err
}

func (tsvector) postings(ctx context.Context, db *store.DB, term string, pass []bool) (found []posting, err error) {
	err = pairs(ctx, db, func(id int, count uint32) {
		if id < len(pass) && pass[id] {
			found = append(found, posting{int32(id), int32(count)})
		}
	}, `SELECT string_agg(int4send(id) || int4send((SELECT cardinality(positions) FROM unnest(terms) WHERE lexeme = $2)), '' ORDER BY id)
		FROM recall_words WHERE terms @@ $1::text::tsquery`, lexeme(term), term)
	return found, err
}

// pairs visits the ids and the four bytes after each in a query's one value, which is read much faster than many rows.
func pairs(ctx context.Context, db *store.DB, visit func(id int, value uint32), query string, args ...any) error {
	packed, err := store.First(ctx, db, store.Column[[]byte], query, args...)
	for pair := range slices.Chunk(packed, 8) {
		visit(int(binary.BigEndian.Uint32(pair)), binary.BigEndian.Uint32(pair[4:]))
	}
	return err
}

// pgvector is the [vectorIndex] for PostgreSQL, where fetching the shelf would
// cost each new process more than a search. It compares every vector, as the
// ranking needs, and so has no use for an approximate index.
type pgvector struct {
	model    string
	revision int64 // of the shelf, when present was read
	present  []bool
}

func (p *pgvector) write(ctx context.Context, tx *sql.Tx, model string, records map[int][]byte) error {
	if len(records) == 0 {
		return nil
	}
	if err := vectorShelf.write(ctx, tx, model, records); err != nil {
		return err
	}
	if err := deleteRows(ctx, tx, "recall_vectors", slices.Collect(maps.Keys(records))); err != nil {
		return err
	}
	return p.insert(ctx, tx, model, records)
}

func (*pgvector) insert(ctx context.Context, tx *sql.Tx, model string, records map[int][]byte) error {
	var ids []int
	var literals []string
	for id, record := range records {
		if record == nil || binary.LittleEndian.Uint32(record) == 0 {
			continue
		}
		scale := math.Float32frombits(binary.LittleEndian.Uint32(record))
		v := make([]float32, len(record)-scaleWidth)
		for i, value := range signed(record[scaleWidth:]) {
			v[i] = scale * float32(value)
		}
		ids, literals = append(ids, id), append(literals, `"`+literal(v)+`"`)
	}
	_, err := tx.ExecContext(ctx, `INSERT INTO recall_vectors (id, model, embedding) SELECT unnest($1::text::int[]), $2, unnest($3::text::vector[])`,
		"{"+commas(ids)+"}", model, "{"+strings.Join(literals, ",")+"}")
	return err
}

func literal(v []float32) string {
	text := []byte{'['}
	for _, x := range v {
		text = append(strconv.AppendFloat(text, float64(x), 'g', -1, 32), ',')
	}
	return string(text[:len(text)-1]) + "]"
}

func (p *pgvector) derive(ctx context.Context, tx *sql.Tx) error {
	if _, err := tx.ExecContext(ctx, `DELETE FROM recall_vectors`); err != nil {
		return err
	}
	for b := (block{number: -1}); ; {
		err := tx.QueryRowContext(ctx, `SELECT block, format, records FROM recall_shelves WHERE shelf = $1 AND block > $2 ORDER BY block LIMIT 1`,
			vectorShelf, b.number).Scan(&b.number, &b.format, &b.records)
		if errors.Is(err, sql.ErrNoRows) {
			return nil
		} else if err != nil {
			return err
		}
		records := map[int][]byte{}
		for i := range blockSize {
			records[b.number*blockSize+i] = b.record(i)
		}
		if err := p.insert(ctx, tx, b.format, records); err != nil {
			return err
		}
	}
}

func (p *pgvector) refresh(ctx context.Context, db *store.DB, model string) error {
	revision, err := store.First(ctx, db, store.Column[int64], `SELECT coalesce(max(revision), 0) FROM recall_shelves WHERE shelf = $1`, vectorShelf)
	if err != nil || revision == p.revision && model == p.model {
		return err
	}
	fresh := pgvector{model: model, revision: revision}
	if err := pairs(ctx, db, func(id int, _ uint32) {
		fresh.present = extend(fresh.present, id+1)
		fresh.present[id] = true
	}, `SELECT string_agg(int4send(id) || int4send(0), '') FROM recall_vectors WHERE model = $1`, model); err != nil {
		return err
	}
	*p = fresh
	return nil
}

func (p *pgvector) empty() bool     { return len(p.present) == 0 }
func (p *pgvector) has(id int) bool { return id < len(p.present) && p.present[id] }

func (p *pgvector) similarities(ctx context.Context, db *store.DB, v []float32, n int) ([]float32, error) {
	cosines := make([]float32, n)
	if err := pairs(ctx, db, func(id int, bits uint32) { cosines[id] = math.Float32frombits(bits) }, `
		SELECT string_agg(int4send(id) || float4send(inner_product(embedding, (SELECT $1::text::vector))::real), '')
		FROM recall_vectors WHERE model = $2 AND id < $3`, literal(v), p.model, n); err != nil {
		return nil, err
	}
	return cosines, nil
}
