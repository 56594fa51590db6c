package recall

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/steward/steward/internal/store"
)

// A catalog is this process's copy of all cards, by document id.
type catalog struct {
	revision int64
	cards    []card

	// The rest follows from the cards.
	places     []place
	threads    int
	speakers   map[uint64]bool
	docs       int
	meanLength float32
}

// A place is where a document stands in its thread: its conversation, or just
// itself if it has none.
type place struct{ thread, previous, next int32 }

const nobody = -1

// refresh catches up with the database.
func (c *catalog) refresh(ctx context.Context, db *store.DB) error {
	if c.cards == nil { // growing them block by block would take longer than reading them
		size, err := cardShelf.size(ctx, db)
		if err != nil {
			return err
		}
		c.cards = make([]card, 0, size)
	}
	before := c.revision
	err := cardShelf.read(ctx, db, &c.revision, func(b block) {
		first := b.number * blockSize
		c.cards = extend(c.cards, first+blockSize)
		for id := first; id < first+blockSize; id++ {
			c.cards[id] = decodeCard(b.record(id))
		}
	})
	if c.revision != before {
		c.link()
	}
	return err
}

// extend pads s with zeros to at least n elements.
func extend[T any](s []T, n int) []T { return append(s, make([]T, max(0, n-len(s)))...) }

func (c *catalog) link() {
	c.places = extend(c.places, len(c.cards))
	c.threads, c.speakers, c.docs = 0, map[uint64]bool{}, 0
	latest := map[uint64]int32{} // each conversation's last turn so far
	length := 0
	for id := range c.cards {
		card := &c.cards[id]
		if !card.has(present) {
			continue
		}
		p := place{int32(c.threads), nobody, nobody}
		if card.has(isTurn) && card.conversation != 0 {
			if previous, ok := latest[card.conversation]; ok {
				p.thread, p.previous = c.places[previous].thread, previous
				c.places[previous].next = int32(id)
			}
			latest[card.conversation] = int32(id)
		}
		if p.previous == nobody {
			c.threads++
		}
		c.places[id] = p
		c.speakers[card.speaker] = true
		c.docs++
		length += int(card.length)
	}
	c.meanLength = max(1, float32(length)/float32(max(1, c.docs)))
}

// filter reports which documents pass the query's filters, other than its tags.
func (c *catalog) filter(q Query) []bool {
	now := time.Now()
	validAt, knownAt := cmp.Or(q.ValidAt, now).UnixMicro(), cmp.Or(q.KnownAt, now).UnixMicro()
	since := between(q.Since, time.Time{})
	docType, notConversation := hash(q.Type), hash(q.NotConversation)

	pass := make([]bool, len(c.cards))
	for id := range c.cards {
		card := &c.cards[id]
		switch {
		case !card.has(present), !since.contains(card.time):
		case !q.AllTimes && !card.known.contains(knownAt):
		case !q.AllTimes && (card.valid.to <= max(validAt, card.valid.from) || card.valid.from > validAt && !q.IncludeFuture):
		case q.Kind != "" && q.Kind != card.kind():
		case q.Type != "" && card.docType != docType, q.Type == "" && card.has(onRequest):
		case q.NotConversation != "" && card.conversation == notConversation:
		case q.NoOutside && card.has(outside):
		default:
			pass[id] = true
		}
	}
	return pass
}

// newest returns the ids of the k latest documents that pass a filter.
func (c *catalog) newest(pass []bool, k int) []int {
	var ids []int
	for id, ok := range pass {
		if ok {
			ids = append(ids, id)
		}
	}
	slices.SortFunc(ids, func(a, b int) int { return cmp.Or(cmp.Compare(c.cards[b].time, c.cards[a].time), b-a) })
	return ids[:min(k, len(ids))]
}
