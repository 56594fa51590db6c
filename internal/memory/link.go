package memory

import (
	"cmp"
	"context"
	"fmt"
	"math"

	"github.com/steward/steward/internal/store"
)

// Link records, from now on, that one entity has a relation to another. Each
// is named by "type:key", or by its key if no other has it. A link that is
// already there stays as it is.
func (m *Memory) Link(ctx context.Context, from, relation, to string, s Source) error {
	return m.write(ctx, func(w *writer) error {
		link, err := m.newLink(ctx, w, from, relation, to, s)
		if err == nil {
			_, err = w.learnUndoably(ctx, link)
		}
		return err
	})
}

// Unlink records that a link no longer holds.
func (m *Memory) Unlink(ctx context.Context, from, relation, to string, s Source) error {
	return m.write(ctx, func(w *writer) error {
		link, err := m.newLink(ctx, w, from, relation, to, s)
		if err != nil {
			return err
		}
		timeline, err := w.timeline(ctx, link.subject())
		if err != nil {
			return err
		}
		if found, err := w.vacate(ctx, timeline, period{from: w.now}); err != nil || !found {
			return cmp.Or(err, fmt.Errorf("the link %q is %w", link.Text, ErrUnknown))
		}
		return w.journal(ctx, link.subject(), s)
	})
}

func (m *Memory) newLink(ctx context.Context, w *writer, from, relation, to string, s Source) (link Item, err error) {
	if from, err = resolve(ctx, w, from); err != nil {
		return Item{}, err
	}
	if to, err = resolve(ctx, w, to); err != nil {
		return Item{}, err
	}
	if from == to {
		return Item{}, InvalidError("an entity cannot be linked to itself")
	}
	return m.vet(Item{Kind: KindLink, From: from, Relation: relation, To: to, Source: s})
}

// Linked returns the current facts that are linked to an entity, in either
// direction. Each has the From, Relation and To of its link, and counts as
// outside content if that does.
func (m *Memory) Linked(ctx context.Context, entityID string) ([]Item, error) {
	return m.linked(ctx, entityID, math.MaxInt)
}

func (m *Memory) linked(ctx context.Context, entityID string, limit int) ([]Item, error) {
	entity, err := resolve(ctx, m.DB, entityID)
	if err != nil {
		return nil, err
	}
	now, err := m.Now(ctx)
	if err != nil {
		return nil, err
	}
	links, err := m.versions(ctx, `WHERE (kind = 'link' AND link_from = $2 OR kind = 'link' AND link_to = $2) AND `+current+` ORDER BY tx_from`,
		moment(now), entity)
	if err != nil {
		return nil, err
	}
	neighbours := []Item{}
	for _, link := range links {
		if len(neighbours) == limit {
			break
		}
		other := link.To
		if other == entity {
			other = link.From
		}
		facts, err := m.versions(ctx, `WHERE subject = $2 AND `+current, moment(now), other)
		if err != nil {
			return nil, err
		}
		for _, fact := range facts {
			fact.From, fact.Relation, fact.To = link.From, link.Relation, link.To
			fact.Source.Outside = fact.Source.Outside || link.Source.Outside
			neighbours = append(neighbours, fact)
		}
	}
	return neighbours, nil
}

// An Entity is a fact with its neighbours.
type Entity struct {
	Fact    Item   `json:"fact"`
	Current bool   `json:"current"` // if not, Fact is the version that came last
	Linked  []Item `json:"linked"`
}

// Entity returns what is known of one entity.
func (m *Memory) Entity(ctx context.Context, name string) (Entity, error) {
	return m.EntityWithin(ctx, name, math.MaxInt)
}

// EntityWithin is [Memory.Entity] with at most so many neighbours.
func (m *Memory) EntityWithin(ctx context.Context, name string, neighbours int) (Entity, error) {
	id, err := resolve(ctx, m.DB, name)
	if err != nil {
		return Entity{}, err
	}
	now, err := m.Now(ctx)
	if err != nil {
		return Entity{}, err
	}
	fact, err := store.First(ctx, m.DB, (*Item).versionFields,
		selectVersions+`WHERE subject = $2 ORDER BY (`+current+`) DESC, tx_from DESC, valid_from DESC`, moment(now), id)
	if err != nil {
		return Entity{}, err
	}
	linked, err := m.linked(ctx, id, neighbours)
	return Entity{fact, fact.TxTo.IsZero() && fact.valid().holds(now), linked}, err
}
