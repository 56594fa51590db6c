package memory

import (
	"context"
	"slices"
	"time"

	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/store"
)

// The bounds of a [Graph], which is for a person to read.
const (
	MaxEntities = 28
	maxMatches  = 10
	maxVersions = 40              // of one entity
	MaxLinks    = 2 * MaxEntities // counting each version
)

// A Focus chooses a part of memory. The zero one chooses what was learnt last.
type Focus struct {
	Entity string // this one, with what it is linked to
	Query  string // or else those that have ever matched this, with what they are linked to
}

// A Graph is some entities and the links between them, at all times.
type Graph struct {
	Nodes   []Node // those of the focus first
	Links   []Item // every version
	Now     time.Time
	Partial bool // neighbours, links or old versions were left out
}

// A Node is an entity in a [Graph].
type Node struct {
	Entity   string
	Versions []Item // the last believed first
	Focused  bool
}

// Graph returns the part of memory around a focus.
func (m *Memory) Graph(ctx context.Context, focus Focus) (g Graph, err error) {
	if g.Now, err = m.Now(ctx); err != nil {
		return g, err
	}
	queue, err := m.seeds(ctx, focus)
	if err != nil {
		return g, err
	}
	seeds := len(queue)
	var links []Item
	for i := 0; i < len(queue) && len(g.Nodes) < MaxEntities; i++ {
		versions, err := g.latest(ctx, m, maxVersions, `kind = 'fact' AND subject = $1 ORDER BY tx_from DESC, valid_from DESC`, queue[i])
		if err != nil {
			return g, err
		} else if len(versions) == 0 {
			continue // an imported link may lead nowhere
		}
		g.Nodes = append(g.Nodes, Node{queue[i], versions, i < seeds && focus != Focus{}})
		for _, end := range []string{"link_from", "link_to"} {
			found, err := g.latest(ctx, m, MaxLinks, `kind = 'link' AND `+end+` = $1 ORDER BY learnt_at DESC`, queue[i])
			if err != nil {
				return g, err
			}
			for _, link := range found {
				queue = appendNew(queue, link.From, link.To)
			}
			links = append(links, found...)
		}
		g.Partial = g.Partial || len(g.Nodes) == MaxEntities && i+1 < len(queue)
	}
	g.addLinks(links)
	return g, nil
}

// latest reads up to limit versions, and notes if there are more.
func (g *Graph) latest(ctx context.Context, m *Memory, limit int, where, entity string) ([]Item, error) {
	versions, err := m.versions(ctx, `WHERE `+where+` LIMIT $2`, entity, limit+1)
	g.Partial = g.Partial || len(versions) > limit
	return first(versions, limit), err
}

// addLinks takes, once each, the links that have both ends in the graph.
func (g *Graph) addLinks(links []Item) {
	shown, seen := map[string]bool{}, map[string]bool{}
	for _, node := range g.Nodes {
		shown[node.Entity] = true
	}
	for _, link := range links {
		switch {
		case !shown[link.From] || !shown[link.To] || seen[link.ID]:
		case len(g.Links) == MaxLinks:
			g.Partial = true
		default:
			g.Links, seen[link.ID] = append(g.Links, link), true
		}
	}
}

// seeds returns the entities that a graph grows from.
func (m *Memory) seeds(ctx context.Context, focus Focus) (ids []string, err error) {
	if focus.Entity != "" {
		return entities(ctx, m.DB, focus.Entity)
	}
	limit := maxMatches
	if focus.Query == "" {
		// Most facts have no link, so the newest alone would seldom make a graph.
		limit = MaxEntities * 3 / 4
		ends, err := store.All(ctx, m.DB, func(e *[2]string) []any { return []any{&e[0], &e[1]} },
			`SELECT link_from, link_to FROM memory_versions WHERE type = '' ORDER BY learnt_at DESC LIMIT $1`, limit/3)
		if err != nil {
			return nil, err
		}
		for _, pair := range ends {
			ids = appendNew(ids, pair[:]...)
		}
	}
	facts, err := m.Browse(ctx, recall.Query{Text: focus.Query, Kind: KindFact, AllTimes: true, K: 4 * limit}) // an entity has several versions
	for _, fact := range facts {
		ids = appendNew(ids, fact.Entity())
	}
	if focus.Query == "" && len(ids) <= MaxEntities {
		return ids, err // a small memory is shown whole
	}
	return first(ids, limit), err
}

func appendNew(ids []string, more ...string) []string {
	for _, id := range more {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	return ids
}
