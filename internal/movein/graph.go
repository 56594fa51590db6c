package movein

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/store"
)

const graphFile = "knowledge_graph.db"

// A record is a row of entities or of relationships.
type record struct {
	ID, Type, From, To, Data         string
	ValidFrom, ValidTo, TxFrom, TxTo string
}

func (r *record) fields() []any {
	return []any{&r.ID, &r.Type, &r.From, &r.To, &r.Data, &r.ValidFrom, &r.ValidTo, &r.TxFrom, &r.TxTo}
}

// An access is one time that an entity was recalled.
type access struct{ entity, at string }

func (a *access) fields() []any { return []any{&a.entity, &a.at} }

// asText keeps the driver from taking a local time for UTC.
func asText(columns ...string) (list string) {
	for _, column := range columns {
		list += ", coalesce(CAST(" + column + " AS TEXT), '')"
	}
	return list
}

// scan reads a table. If a page is damaged, it also reads from the other end up to the damage.
func scan[T any](ctx context.Context, m *move, db *sql.DB, table, columns string, fields func(*T) []any) []T {
	var id int64
	found := map[int64]T{}
	read := func(order string) error {
		withID := func(row *T) []any { return append([]any{&id}, fields(row)...) }
		for row, err := range store.Each(ctx, db, withID, `SELECT rowid`+columns+` FROM `+table+` ORDER BY rowid `+order) {
			if err != nil {
				return err
			}
			found[id] = row
		}
		return nil
	}
	if read("ASC") != nil {
		if err := read("DESC"); err != nil {
			m.leave(table+" in "+graphFile, fmt.Errorf("%d rows could be read, and the rest not: %w", len(found), cmp.Or(errors.Unwrap(err), err)))
		}
	}
	var rows []T
	for _, id := range slices.Sorted(maps.Keys(found)) {
		rows = append(rows, found[id])
	}
	return rows
}

// A graph is all that is read from the file. Its search indexes are not.
type graph struct {
	entities, links []record
	accesses        []access
}

func (m *move) readGraph(ctx context.Context) (g graph, err error) {
	dir, err := os.MkdirTemp("", "steward-import-")
	if err != nil {
		return g, err
	}
	defer os.RemoveAll(dir)
	path := filepath.Join(dir, graphFile)
	if err := store.Peek(ctx, m.old.Path(graphFile), path); err != nil || !exists(path) {
		return g, err
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path}).String())
	if err != nil {
		return g, err
	}
	defer db.Close()
	tables, err := store.All(ctx, db, store.Column[string], `SELECT name FROM sqlite_schema WHERE type = 'table'`)
	if err != nil {
		return g, cmp.Or(errors.Unwrap(err), err) // the remedy is one for our own database
	}
	times := asText("valid_from", "valid_to", "tx_from", "tx_to")
	if slices.Contains(tables, "entities") {
		g.entities = scan(ctx, m, db, "entities", asText("id", "entity_type", "NULL", "NULL", "data")+times, (*record).fields)
	}
	if slices.Contains(tables, "relationships") {
		g.links = scan(ctx, m, db, "relationships", asText("id", "rel_type", "source_id", "target_id", "properties")+times, (*record).fields)
	}
	if slices.Contains(tables, "knowledge_access") {
		g.accesses = scan(ctx, m, db, "knowledge_access", asText("entity_id", "accessed_at"), (*access).fields)
	}
	return g, nil
}

func (m *move) graph(ctx context.Context) (err error) {
	g, err := m.readGraph(ctx)
	if err != nil {
		m.leave(graphFile, err)
		return context.Cause(ctx)
	}
	t := translation{
		move: m, memory: &memory.Memory{Home: m.home, DB: m.db, Index: recall.New(m.home, m.db, m.log)},
		names: map[string]string{}, linked: map[string]bool{},
	}
	defer func() { err = errors.Join(err, t.memory.Index.Close()) }()
	for _, r := range g.entities {
		t.names[r.ID] = r.fact().Entity()
	}
	for _, r := range g.links {
		t.linked[r.From], t.linked[r.To] = true, true
	}
	// Turns are neighbours in the order of their arrival.
	for _, records := range [][]record{g.entities, g.links} {
		slices.SortStableFunc(records, func(a, b record) int { return cmp.Compare(a.TxFrom, b.TxFrom) })
	}
	if err := m.carryRows(ctx, t.entities(ctx, g.entities)); err != nil {
		return err
	}
	m.begin("memory links")
	if err := m.carryRows(ctx, t.links(ctx, g.links)); err != nil {
		return err
	}
	m.begin("memory uses")
	return m.carryRows(ctx, t.uses(ctx, g.accesses))
}

// uses sums up the log of accesses, of which memory keeps a count and the latest.
func (t translation) uses(ctx context.Context, accesses []access) (rows []row) {
	counts, latest := map[string]int{}, map[string]time.Time{}
	for _, a := range accesses {
		if at, err := memory.ParseTime(a.at); err == nil && !at.IsZero() && t.names[a.entity] != "" {
			counts[a.entity], latest[a.entity] = counts[a.entity]+1, later(latest[a.entity], at)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(counts)) {
		rows = append(rows, row{mark: t.markOf(id, nil), item: id, put: func(tx *sql.Tx) error {
			return memory.AdoptUses(ctx, tx, t.names[id], counts[id], latest[id])
		}})
	}
	return rows
}
