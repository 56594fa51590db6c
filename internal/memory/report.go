package memory

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/steward/steward/internal/store"
)

// Stats count what memory holds.
type Stats struct {
	Facts         int            `json:"facts"` // valid and believed now, as are ByType and Links
	ByType        map[string]int `json:"by_type"`
	Links         int            `json:"links"`
	Versions      int            `json:"versions"` // of facts, past ones included
	Turns         int            `json:"turns"`
	Conversations int            `json:"conversations"`
	Indexed       int            `json:"indexed"`
	Embedded      int            `json:"embedded"`
}

// Stats counts what memory holds.
func (m *Memory) Stats(ctx context.Context) (Stats, error) {
	now, err := m.Now(ctx)
	if err != nil {
		return Stats{}, err
	}
	s, err := store.First(ctx, m.DB, func(s *Stats) []any { return []any{&s.Links, &s.Versions, &s.Turns, &s.Conversations} }, `
		SELECT (SELECT count(*) FROM memory_versions WHERE kind = 'link' AND `+current+`),
			(SELECT count(*) FROM memory_versions WHERE kind = 'fact'),
			count(*), count(DISTINCT conversation) FROM memory_turns`, moment(now))
	if err != nil {
		return Stats{}, err
	}
	type tally struct {
		name  string
		facts int
	}
	types, err := store.All(ctx, m.DB, func(t *tally) []any { return []any{&t.name, &t.facts} },
		`SELECT type, count(*) FROM memory_versions WHERE kind = 'fact' AND `+current+` GROUP BY type`, moment(now))
	if err != nil {
		return Stats{}, err
	}
	s.ByType = map[string]int{}
	for _, t := range types {
		s.ByType[t.name] = t.facts
		s.Facts += t.facts
	}
	s.Indexed, s.Embedded, err = m.Index.Coverage(ctx)
	return s, err
}

// A Change is one step in what was believed of an entity.
type Change struct {
	At   time.Time `json:"time"`
	What string    `json:"change"` // new, changed, restored, expired or retracted
	Fact Item      `json:"fact"`   // as it became, or as it was if it was retracted
}

// Changes returns how beliefs have changed since a time, the latest first.
// The type is as in [Filter].
func (m *Memory) Changes(ctx context.Context, entityType string, since time.Time) ([]Change, error) {
	versions, err := m.versions(ctx, `WHERE `+ofType(entityType)+` AND (tx_from >= $2 OR tx_to >= $2) ORDER BY valid_from DESC`,
		entityType, store.Time{Time: since})
	if err != nil {
		return nil, err
	}
	type event struct {
		at     time.Time
		entity string
	}
	opened, closed := map[event][]Item{}, map[event][]Item{}
	for _, v := range versions {
		if e := (event{v.TxFrom, v.Entity()}); !e.at.Before(since) {
			opened[e] = append(opened[e], v)
		}
		if e := (event{v.TxTo, v.Entity()}); !e.at.IsZero() {
			closed[e] = append(closed[e], v)
		}
	}
	changes := []Change{}
	for e := range opened {
		changes = append(changes, classify(e.at, opened[e], closed[e]))
	}
	for e, gone := range closed {
		if opened[e] == nil {
			changes = append(changes, Change{e.at, "retracted", gone[0]})
		}
	}
	slices.SortFunc(changes, func(a, b Change) int {
		return cmp.Or(b.At.Compare(a.At), cmp.Compare(a.Fact.ID, b.Fact.ID))
	})
	return changes, nil
}

// classify names a change by the versions that it opened and closed.
func classify(at time.Time, opened, closed []Item) Change {
	for _, v := range opened {
		remnant := slices.ContainsFunc(closed, func(old Item) bool {
			return old.Time.Equal(v.Time) && old.Text == v.Text && (old.ValidTo.IsZero() || !v.valid().endsAfter(old.ValidTo))
		})
		switch {
		case remnant:
		case slices.ContainsFunc(closed, func(old Item) bool { return old.Time.Equal(v.Time) }), len(closed) > 0 && v.Time.Before(at):
			return Change{at, "restored", v}
		case len(closed) > 0:
			return Change{at, "changed", v}
		default:
			return Change{at, "new", v}
		}
	}
	return Change{at, "expired", opened[0]}
}

// Lag returns how long after it became true a fact was learnt.
func (it Item) Lag() time.Duration { return max(0, it.Time.Sub(it.ValidFrom)) }

// Late returns the believed facts that were learnt since a time, and at least
// delay after they became true, the longest delay first. The type is as in [Filter].
func (m *Memory) Late(ctx context.Context, entityType string, since time.Time, delay time.Duration) ([]Item, error) {
	facts, err := m.collect(ctx, 0, func(it Item) bool { return it.Lag() >= delay },
		`WHERE `+ofType(entityType)+` AND tx_to IS NULL AND learnt_at >= $2 ORDER BY learnt_at DESC`, entityType, store.Time{Time: since})
	slices.SortStableFunc(facts, func(a, b Item) int { return cmp.Compare(b.Lag(), a.Lag()) })
	return facts, err
}

// Usage is how often searches have found a fact.
type Usage struct {
	Fact     Item      `json:"fact"`
	Uses     int       `json:"uses"`
	LastUsed time.Time `json:"last_used,omitzero"`
}

// Health says which current facts earn their keep.
type Health struct {
	Facts  int `json:"facts"`
	Unused int `json:"unused"` // never found
	Stale  int `json:"stale"`  // found once, but not lately

	MostUsed     []Usage `json:"most_used"`
	OldestUnused []Usage `json:"oldest_unused"`
	Stalest      []Usage `json:"stalest"`
}

// Health reports on the use of facts, with at most top in each list.
func (m *Memory) Health(ctx context.Context, top int, staleAfter time.Duration) (Health, error) {
	now, err := m.Now(ctx)
	if err != nil {
		return Health{}, err
	}
	all, err := store.All(ctx, m.DB, func(u *Usage) []any { return append(u.Fact.versionFields(), &u.Uses, (*moment)(&u.LastUsed)) }, `
		SELECT `+versionColumns+`, coalesce(uses, 0), last_used FROM memory_versions LEFT JOIN memory_uses USING (subject)
		WHERE kind = 'fact' AND type <> $2 AND `+current+` ORDER BY learnt_at`, moment(now), ToolResult)
	if err != nil {
		return Health{}, err
	}
	used, unused, stale := []Usage{}, []Usage{}, []Usage{}
	for _, u := range all {
		if u.Uses == 0 {
			unused = append(unused, u)
			continue
		}
		if used = append(used, u); now.Sub(u.LastUsed) > staleAfter {
			stale = append(stale, u)
		}
	}
	slices.SortStableFunc(used, func(a, b Usage) int { return cmp.Compare(b.Uses, a.Uses) })
	slices.SortStableFunc(stale, func(a, b Usage) int { return a.LastUsed.Compare(b.LastUsed) })
	return Health{len(all), len(unused), len(stale), first(used, top), first(unused, top), first(stale, top)}, nil
}

func first[T any](all []T, n int) []T { return all[:min(n, len(all))] }
