package recall

import (
	"math"
	"slices"
	"time"
)

// docs/recall.md says how these were chosen.
const (
	saturation = 1.0 // BM25's k1
	lengthNorm = 0.5 // BM25's b

	// How much of a turn's match is lent to those around it.
	toAnswer   = 0.5 // the next, after a question
	toNext     = 0.1
	toPrevious = 0.25 // a reply names what it replies to
	toSecond   = 0.25 // two away, so usually the same speaker

	meaningWeight = 1.5 // against 1 for words
	threadWeight  = 0.5 // for being in the conversation that matches best
	periodWeight  = 0.2 // for being from the time asked about, with no other match
	lengthWeight  = 0.5 // at most, for having more to say than "Me too!"

	// Factors of a document's score.
	inPeriod     = 3.0
	otherSpeaker = 0.5
	datedForWhen = 1.5 // it says when, and the query asks when
	dated        = 1.2 // it says when, so it tells of an event
	opening      = 1.4 // it starts a conversation or is a fact, so it stands alone
	asking       = 0.8 // a question seldom holds the answer
)

// hindsight is how long after an event people still tell of it.
const hindsight = 3 * 24 * time.Hour

// A ranking is the evidence for one query. Its slices are by document id,
// except where they say otherwise.
type ranking struct {
	*catalog
	question
	pass    []bool
	matches [][]posting // by term
	vectors vectorIndex
	cosines []float32 // nil without a model
}

// scores returns each document's score, which is 0 unless it passes the filters.
func (r *ranking) scores() []float32 {
	scores, threads := r.byWords()
	meaning := r.byMeaning()
	for id, pass := range r.pass {
		score := scores[id]
		if !pass {
			scores[id] = 0
			continue
		}
		if r.compared(id) {
			score += meaningWeight * meaning[id]
		} else if meaning != nil {
			score += meaningWeight * score // waiting for a vector is no demerit
		}
		if r.covers(r.cards[id].time) {
			score = (score + periodWeight) * inPeriod
		}
		if score > 0 {
			score *= (1 + threadWeight*threads[r.places[id].thread]) * r.prior(id)
		}
		scores[id] = score
	}
	return scores
}

// compared reports whether a document has a cosine to the query.
func (r *ranking) compared(id int) bool { return r.cosines != nil && r.vectors.has(id) }

// byWords returns the BM25 of each document and each thread, the best being 1.
// A term that is lent to a neighbour saturates there with the neighbour's own,
// so a passage with all the query's terms beats one that repeats a few.
func (r *ranking) byWords() (docs, threads []float32) {
	docs, threads = make([]float32, len(r.cards)), make([]float32, r.threads)
	inDoc, inThread := make([]float32, len(docs)), make([]float32, len(threads))
	for _, found := range r.matches {
		threadsWith := 0
		for _, p := range found {
			count := float32(p.count) / (1 - lengthNorm + lengthNorm*float32(r.cards[p.id].length)/r.meanLength)
			r.lend(inDoc, p.id, count)
			thread := r.places[p.id].thread
			if inThread[thread] == 0 {
				threadsWith++
			}
			inThread[thread] += count
		}
		addTerm(docs, inDoc, rarity(len(found), r.docs))
		addTerm(threads, inThread, rarity(threadsWith, r.threads))
	}
	return scaleDown(docs, 0), scaleDown(threads, 0)
}

// addTerm adds one term's counts to the scores, and clears them for the next.
func addTerm(scores, counts []float32, weight float32) {
	for i, count := range counts {
		if count > 0 {
			scores[i] += weight * count / (count + saturation)
		}
	}
	clear(counts)
}

// rarity is BM25's inverse document frequency.
func rarity(with, of int) float32 {
	return float32(math.Log(float64(of+1) / (float64(with) + 0.5)))
}

// byMeaning returns how close each document and its neighbours are to the
// query, or nil without a model. The best is 1, unless even it is far.
func (r *ranking) byMeaning() []float32 {
	if r.cosines == nil {
		return nil
	}
	scores := make([]float32, len(r.cosines))
	for id, cosine := range r.cosines {
		if cosine >= distantCosine && r.pass[id] {
			r.lend(scores, int32(id), cosine*cosine) // squared, or many vague likenesses outweigh a close one
		}
	}
	return scaleDown(scores, closeCosine*closeCosine)
}

// scaleDown divides scores by the highest, or by least if that is higher.
func scaleDown(scores []float32, least float32) []float32 {
	for _, score := range scores {
		if score > least {
			least = score
		}
	}
	if least > 0 {
		for i := range scores {
			scores[i] /= least
		}
	}
	return scores
}

// lend adds a match in a document to its own total and, in part, to its neighbours'.
func (r *ranking) lend(totals []float32, id int32, match float32) {
	card, p := &r.cards[id], r.places[id]
	totals[id] += match
	if !card.has(isTurn) {
		totals[id] += match // a fact is its own context
		return
	}
	toward := func(first, second int32, share float32) {
		totals[first] += share * match
		if second != nobody {
			totals[second] += toSecond * match
		}
	}
	if p.previous != nobody {
		toward(p.previous, r.places[p.previous].previous, toPrevious)
	}
	if p.next != nobody && card.has(asks) {
		toward(p.next, r.places[p.next].next, toAnswer)
	} else if p.next != nobody {
		toward(p.next, r.places[p.next].next, toNext)
	}
}

// covers reports whether something said at a time may tell of a period that the query names.
func (q *question) covers(said int64) bool {
	return slices.ContainsFunc(q.periods, func(p period) bool {
		return p.from <= said && said < p.to+hindsight.Microseconds()
	})
}

// prior weighs a document by what it is, whatever its subject.
func (r *ranking) prior(id int) float32 {
	card := &r.cards[id]
	prior := 1 + lengthWeight*float32(card.length)/(float32(card.length)+r.meanLength)
	if card.has(isTurn) && r.about != 0 && card.speaker != r.about {
		prior *= otherSpeaker
	}
	switch {
	case card.has(tellsWhen) && r.asksWhen:
		prior *= datedForWhen
	case card.has(tellsWhen):
		prior *= dated
	}
	if r.places[id].previous == nobody {
		prior *= opening
	}
	if card.has(asks) {
		prior *= asking
	}
	return prior
}
