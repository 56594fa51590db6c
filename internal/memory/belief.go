package memory

import (
	"slices"
	"time"
)

// A Belief is all that was believed of an entity, from one change to the next.
type Belief struct {
	Since    time.Time
	Timeline []Item // in order of valid time; empty if everything was retracted
}

// Beliefs tells an entity's [Memory.History] as at most limit steps, the latest first.
func Beliefs(history []Item, limit int) []Belief {
	var changes []time.Time
	for _, v := range history {
		if changes = append(changes, v.TxFrom); !v.TxTo.IsZero() {
			changes = append(changes, v.TxTo)
		}
	}
	slices.SortFunc(changes, func(a, b time.Time) int { return b.Compare(a) })
	var beliefs []Belief
	for _, at := range first(slices.CompactFunc(changes, time.Time.Equal), limit) {
		b := Belief{Since: at}
		for _, v := range history {
			if v.known().holds(at) {
				b.Timeline = append(b.Timeline, v)
			}
		}
		slices.SortFunc(b.Timeline, func(a, b Item) int { return a.ValidFrom.Compare(b.ValidFrom) })
		beliefs = append(beliefs, b)
	}
	return beliefs
}

// At returns the version that was taken to be true at a time, if there is one.
func (b Belief) At(t time.Time) (Item, bool) {
	if i := slices.IndexFunc(b.Timeline, validAt(t)); i >= 0 {
		return b.Timeline[i], true
	}
	return Item{}, false
}
