package memory

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/store"
)

// current is the condition for a version that is believed, and valid at $1.
const current = `tx_to IS NULL AND valid_from <= $1 AND (valid_to IS NULL OR valid_to > $1)`

// Search returns the facts and turns that best match a query, best first.
func (m *Memory) Search(ctx context.Context, q recall.Query) ([]Item, error) {
	items, err := m.Browse(ctx, q)
	m.countUses(ctx, items)
	return items, err
}

// Browse is [Memory.Search] for someone who only looks around: what it finds does not count as used.
func (m *Memory) Browse(ctx context.Context, q recall.Query) ([]Item, error) {
	now, err := m.Now(ctx)
	if err != nil {
		return nil, err
	}
	q.ValidAt, q.KnownAt = cmp.Or(q.ValidAt, now), cmp.Or(q.KnownAt, now)
	hits, err := m.Index.Search(ctx, q)
	if err != nil {
		return nil, err
	}
	items := make([]Item, 0, len(hits))
	for _, hit := range hits {
		fields, query := (*Item).versionFields, selectVersions+`WHERE id = $1`
		if hit.Kind == KindTurn {
			fields, query = (*Item).turnFields, selectTurns+`WHERE ref = $1`
		}
		item, err := store.First(ctx, m.DB, fields, query, hit.Ref)
		if errors.Is(err, sql.ErrNoRows) {
			continue // erased a moment ago
		} else if err != nil {
			return nil, err
		}
		item.Similarity = hit.Similarity
		items = append(items, item)
	}
	return items, nil
}

// Types lists the types that facts have ever had. It hops along an index, since DISTINCT would read all of it.
func (m *Memory) Types(ctx context.Context) ([]string, error) {
	return store.All(ctx, m.DB, store.Column[string], `
		WITH RECURSIVE types (name) AS (
			SELECT min(type) FROM memory_versions WHERE type > ''
			UNION ALL SELECT (SELECT min(type) FROM memory_versions WHERE type > name) FROM types WHERE name IS NOT NULL
		) SELECT name FROM types WHERE name IS NOT NULL`)
}

// Current returns the facts that are valid and believed now, newest first. The
// type "" is every type but [ToolResult], and a limit of 0 is none.
func (m *Memory) Current(ctx context.Context, entityType string, limit int) ([]Item, error) {
	return m.List(ctx, Filter{Type: entityType, Limit: limit})
}

// A Filter chooses facts without ranking them.
type Filter struct {
	Type             string    // "" is every type but ToolResult
	ValidAt, KnownAt time.Time // zero is now
	IncludeFuture    bool      // also what becomes valid after ValidAt
	Since            time.Time // the earliest time of learning
	Match            func(Item) bool
	Limit            int // zero is none
}

// List returns the facts that pass a filter, the last learnt first.
func (m *Memory) List(ctx context.Context, f Filter) ([]Item, error) {
	now, err := m.Now(ctx)
	if err != nil {
		return nil, err
	}
	return m.collect(ctx, f.Limit, f.Match, `
		WHERE `+ofType(f.Type)+` AND (valid_from <= $2 OR $3) AND (valid_to IS NULL OR valid_to > $2)
			AND tx_from <= $4 AND (tx_to IS NULL OR tx_to > $4) AND learnt_at >= $5
		ORDER BY learnt_at DESC, valid_from DESC`,
		f.Type, moment(cmp.Or(f.ValidAt, now)), f.IncludeFuture, moment(cmp.Or(f.KnownAt, now)), store.Time{Time: f.Since})
}

// ofType returns the condition for a fact of the type $1, which is entityType.
func ofType(entityType string) string {
	if entityType == "" {
		return `type NOT IN ($1, '` + ToolResult + `')` // links have the type ""
	}
	return `type = $1`
}

// collect returns the first versions that match accepts, or that there are if it is nil.
func (m *Memory) collect(ctx context.Context, limit int, match func(Item) bool, where string, args ...any) ([]Item, error) {
	items := []Item{}
	for item, err := range store.Each(ctx, m.DB, (*Item).versionFields, selectVersions+where, args...) {
		if err != nil {
			return nil, err
		}
		if match != nil && !match(item) {
			continue
		}
		if items = append(items, item); len(items) == limit {
			break
		}
	}
	return items, nil
}

// countUses notes that facts were found, for the health report. A search is
// worth more than its count, so it neither fails for it nor waits for long
// behind another writer.
func (m *Memory) countUses(ctx context.Context, items []Item) {
	const patience = 20 * time.Millisecond
	var entities []string
	for _, item := range items {
		if item.Kind == KindFact {
			entities = append(entities, item.Entity())
		}
	}
	if len(entities) == 0 {
		return
	}
	m.DB.Aside(ctx, patience, func(ctx context.Context) {
		_ = m.DB.Write(ctx, func(tx *sql.Tx) error {
			for _, entity := range entities {
				// The select keeps an entity that has just been erased from leaving its key here.
				if _, err := tx.ExecContext(ctx, `
					INSERT INTO memory_uses (subject, uses, last_used) SELECT subject, 1, $2 FROM memory_versions WHERE subject = $1 LIMIT 1
					ON CONFLICT (subject) DO UPDATE SET uses = memory_uses.uses + 1, last_used = excluded.last_used`, entity, store.Now()); err != nil {
					return err
				}
			}
			return nil
		})
	})
}
