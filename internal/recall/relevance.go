package recall

import (
	"math"
	"strings"
)

// Scores only order the documents: the best of a bad lot scores as high as a
// perfect match. Whether one is worth recalling unasked takes absolute measures.
const (
	closeCosine     = 0.45 // relevant whatever its words
	closeFactCosine = 0.35 // facts are few, so fewer come this close by chance
	distantCosine   = 0.15 // below it, a likeness or one shared word is a coincidence
	// imaginedDocs pads a small memory, in which every word would look common.
	imaginedDocs = 100
)

// dropWeak zeroes the scores of all but the strong matches and the turns next to them.
func (r *ranking) dropWeak(scores []float32) {
	strong := r.strong()
	isStrong := func(id int32) bool { return id != nobody && strong[id] }
	for id, p := range r.places {
		if scores[id] > 0 && !strong[id] && !isStrong(p.previous) && !isStrong(p.next) {
			scores[id] = 0
		}
	}
}

// strong reports which documents are about what the query is about.
func (r *ranking) strong() []bool {
	weight := func(docs int) float32 {
		return float32(math.Log(float64(r.docs+imaginedDocs) / float64(max(docs, 1))))
	}
	type overlap struct {
		weight     float32
		terms      int
		identifier bool
	}
	shared := make([]overlap, len(r.cards))
	var total float32
	for i, found := range r.matches {
		w, identifier := weight(len(found)), isIdentifier(r.terms[i])
		total += w
		for _, p := range found {
			s := &shared[p.id]
			*s = overlap{s.weight + w, s.terms + 1, s.identifier || identifier}
		}
	}
	// Of a long message, no document has a large share: three rare words will do.
	enough := min(total/3, 3*weight(1))

	strong := make([]bool, len(shared))
	for id, s := range shared {
		compared := r.compared(id)
		switch {
		case !r.pass[id]:
		case s.identifier, compared && r.cosines[id] >= closeCosine:
			strong[id] = true
		case compared && r.cosines[id] >= closeFactCosine && !r.cards[id].has(isTurn):
			strong[id] = true
		case s.terms == 1:
			strong[id] = s.weight >= 0.4*total && (!compared || r.cosines[id] >= distantCosine)
		case s.terms > 1:
			// Words are common in a memory that knows much about their subject, so most of the query will do too.
			strong[id] = s.weight >= enough || 2*s.terms > len(r.matches)
		}
	}
	return strong
}

// isIdentifier reports whether a term is a code such as ERR-4012, which no two
// texts share by chance.
func isIdentifier(term string) bool {
	return len(term) >= 6 && strings.ContainsAny(term, "0123456789") && strings.ContainsAny(term, "abcdefghijklmnopqrstuvwxyz")
}
