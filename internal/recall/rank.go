package recall

import (
	"iter"
	"math"
	"slices"
	"time"
)

var (
	saturation       float32 = 1.2
	lengthNorm       float32 = 0.3
	nameWeight       float32 = 0.1
	toAnswer         float32 = 0.7
	toNext           float32 = 0.3
	toPrevious       float32 = 0.2
	toSecondNext     float32 = 0.3
	toSecondPrevious float32 = 0.15
	threadWeight     float32 = 0.3
	meaningWeight    float32 = 1
	meaningSpread    float32 = 0.5
	meaningFloor     float32 = 0.15
	threadMeaning    float32 = 0.1
	otherSpeaker     float32 = 0.5
	inPeriod         float32 = 2
	periodBase       float32 = 0.1
	toldWhen         float32 = 1.5
	toldWhenAny      float32 = 1
	asking           float32 = 0.9
	ending           float32 = 1
	firstHand        float32 = 1.1
	opening          float32 = 1.1
	lengthPrior      float32 = 0.1
	feedback         float32 = 0.3
	feedbackN        float32 = 3
	lateDays         float32 = 7
	idfPower         float32 = 1
	meanPower        float32 = 1
)

type ranking struct {
	*catalog
	question
	pass    []bool
	matches [][]posting
	vectors *vectorSet
	vector  []float32
	cosines []float32
}

func (r *ranking) scores() []float32 {
	words, threads := r.byWords()
	priors := r.priors()
	combine := func(cosines []float32) []float32 {
		scores := slices.Clone(words)
		tm := make([]float32, len(threads))
		if cosines != nil {
			m := r.byMeaning(cosines)
			for id, v := range m {
				scores[id] += meaningWeight * v
				t := r.places[id].thread
				tm[t] = max(tm[t], v)
			}
		}
		for id := range scores {
			t := r.places[id].thread
			scores[id] += threadWeight*threads[t] + threadMeaning*tm[t]
			if r.inPeriod(&r.cards[id]) {
				scores[id] += periodBase
			}
			scores[id] *= priors[id]
		}
		return scores
	}
	scores := combine(r.cosines)
	if r.cosines != nil && feedback > 0 {
		v := slices.Clone(r.vector)
		for _, id := range best(scores, max(1, int(feedbackN))) {
			r.vectors.add(v, id, feedback/feedbackN)
		}
		scores = combine(r.vectors.similarities(v, len(scores)))
	}
	return scores
}

func (r *ranking) around(id int32) iter.Seq2[int32, float32] {
	return func(yield func(int32, float32) bool) {
		p := r.places[id]
		if p.next != nobody {
			share := toNext
			if r.cards[id].has(asks) {
				share = toAnswer
			}
			if !yield(p.next, share) {
				return
			}
			if n := r.places[p.next].next; n != nobody && !yield(n, toSecondNext) {
				return
			}
		}
		if p.previous != nobody && yield(p.previous, toPrevious) {
			if n := r.places[p.previous].previous; n != nobody {
				yield(n, toSecondPrevious)
			}
		}
	}
}

func rarity(with, of int) float32 {
	return float32(math.Pow(math.Log(1+(float64(of-with)+0.5)/(float64(with)+0.5)), float64(idfPower)))
}

func (r *ranking) byWords() (docs, threads []float32) {
	docs, threads = make([]float32, len(r.cards)), make([]float32, len(r.threads))
	near, within := make([]float32, len(docs)), make([]float32, len(threads))
	for i, found := range r.matches {
		isName := r.names[r.terms[i]]
		n := 0
		for _, p := range found {
			c := &r.cards[p.id]
			count := float32(p.count) / (1 - lengthNorm + lengthNorm*float32(c.length)/r.meanLength)
			if isName && c.has(isTurn) {
				count *= nameWeight
			}
			near[p.id] += count
			for id, share := range r.around(p.id) {
				near[id] += share * count
			}
			t := r.places[p.id].thread
			if within[t] == 0 {
				n++
			}
			within[t] += count
		}
		w := rarity(len(found), r.docs)
		for id, c := range near {
			if c > 0 {
				docs[id] += w * c / (c + saturation)
				near[id] = 0
			}
		}
		w = rarity(n, len(threads))
		for id, c := range within {
			if c > 0 {
				threads[id] += w * c / (c + saturation)
				within[id] = 0
			}
		}
	}
	return normalise(docs), normalise(threads)
}

func (r *ranking) byMeaning(cosines []float32) []float32 {
	scores := make([]float32, len(cosines))
	var top float32
	for id, c := range cosines {
		if r.pass[id] {
			top = max(top, c)
		}
	}
	for id, c := range cosines {
		if c -= meaningFloor * top; c > 0 && r.pass[id] {
			c = float32(math.Pow(float64(c), float64(meanPower)))
			scores[id] += c
			for n, share := range r.around(int32(id)) {
				scores[n] += meaningSpread * share * c
			}
		}
	}
	return normalise(scores)
}

func normalise(scores []float32) []float32 {
	if top := slices.Max(scores); top > 0 {
		for i := range scores {
			scores[i] /= top
		}
	}
	return scores
}

func (r *ranking) inPeriod(c *card) bool {
	for _, p := range r.periods {
		if p.from <= c.time && c.time < p.to+int64(lateDays*float32(24*time.Hour/time.Microsecond)) {
			return true
		}
	}
	return false
}

func (r *ranking) priors() []float32 {
	priors := make([]float32, len(r.cards))
	for id, ok := range r.pass {
		if !ok {
			continue
		}
		c := &r.cards[id]
		prior := float32(math.Pow(float64(1+c.length), float64(lengthPrior)))
		times := func(f float32, applies bool) {
			if applies {
				prior *= f
			}
		}
		times(otherSpeaker, c.has(isTurn) && len(r.about) > 0 && !slices.Contains(r.about, c.speaker))
		times(inPeriod, r.inPeriod(c))
		times(toldWhen, r.asksWhen && c.has(tellsWhen))
		times(toldWhenAny, c.has(tellsWhen))
		times(asking, c.has(asks))
		times(ending, c.has(endsAsked))
		times(firstHand, c.has(personal))
		times(opening, r.places[id].previous == nobody)
		priors[id] = prior
	}
	return priors
}
