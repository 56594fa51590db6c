package recall

import (
	"encoding/binary"
	"hash/fnv"
	"math"
	"strings"
	"time"
)

// A card is what filtering and ranking need to know of a document. It holds
// names as hashes and times as Unix microseconds, to have a fixed width.
type card struct {
	conversation, speaker, docType uint64
	time                           int64
	valid, known                   period
	length                         uint32 // in words, without stop words
	traits                         traits
}

// Traits are stored: add new ones at the end.
type traits uint32

const (
	present traits = 1 << iota
	isTurn
	outside
	onRequest
	asks      // it contains a question
	tellsWhen // it mentions a time, such as "last week"
)

func (c *card) has(t traits) bool { return c.traits&t != 0 }

func (c *card) kind() string {
	if c.has(isTurn) {
		return Turn
	}
	return Fact
}

// embeddable reports whether the document should have a vector.
func (c *card) embeddable() bool { return c.has(present) && !c.has(onRequest) }

// A period includes from and not to.
type period struct{ from, to int64 }

func between(from, to time.Time) period {
	p := period{math.MinInt64, math.MaxInt64}
	if !from.IsZero() {
		p.from = from.UnixMicro()
	}
	if !to.IsZero() {
		p.to = to.UnixMicro()
	}
	return p
}

func (p period) contains(t int64) bool { return p.from <= t && t < p.to }

// hash keeps zero for the empty name.
func hash(name string) uint64 {
	if name == "" {
		return 0
	}
	h := fnv.New64a()
	h.Write([]byte(name))
	return h.Sum64()
}

// newCard describes a document, whose text has the given words.
func newCard(d Doc, text []string) card {
	c := card{
		conversation: hash(d.Conversation),
		docType:      hash(d.Type),
		time:         d.Time.UnixMicro(),
		valid:        between(d.ValidFrom, d.ValidTo),
		known:        between(d.TxFrom, d.TxTo),
		traits:       present,
	}
	if name := words(d.Speaker); len(name) > 0 {
		c.speaker = hash(name[0]) // people are asked about by their first names
	}
	mark := func(t traits, applies bool) {
		if applies {
			c.traits |= t
		}
	}
	mark(isTurn, d.Kind == Turn)
	mark(outside, d.Outside)
	mark(onRequest, d.OnRequest)
	mark(asks, strings.ContainsAny(d.Text, "?？"))
	for _, word := range text {
		mark(tellsWhen, timeWords[word])
		if !stopWords[word] {
			c.length++
		}
	}
	return c
}

const cardWidth = 9 * 8

func (c *card) encode() []byte {
	record := make([]byte, 0, cardWidth)
	for _, field := range []uint64{
		c.conversation, c.speaker, c.docType, uint64(c.time),
		uint64(c.valid.from), uint64(c.valid.to), uint64(c.known.from), uint64(c.known.to),
		uint64(c.length)<<32 | uint64(c.traits),
	} {
		record = binary.LittleEndian.AppendUint64(record, field)
	}
	return record
}

func decodeCard(record []byte) card {
	field := func(i int) uint64 { return binary.LittleEndian.Uint64(record[8*i:]) }
	return card{
		conversation: field(0), speaker: field(1), docType: field(2), time: int64(field(3)),
		valid:  period{int64(field(4)), int64(field(5))},
		known:  period{int64(field(6)), int64(field(7))},
		length: uint32(field(8) >> 32), traits: traits(field(8)),
	}
}
