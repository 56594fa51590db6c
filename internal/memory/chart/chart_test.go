package chart

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/memory"
)

func year(n int) time.Time { return time.Date(n, 1, 1, 0, 0, 0, 0, time.UTC) }

var plain = Options{Clean: strings.TrimSpace}

// tangle returns a graph of facts and links that all start at random, some in the future.
func tangle(random *rand.Rand, nodes, links int) memory.Graph {
	g := memory.Graph{Now: year(2025).Add(time.Hour)}
	timed := func(it memory.Item) memory.Item {
		it.ValidFrom, it.TxFrom = year(2020+random.IntN(10)), year(2020+random.IntN(5))
		if random.IntN(2) == 0 {
			it.ValidTo, it.TxTo = it.ValidFrom.AddDate(2, 0, 0), it.TxFrom.Add(time.Microsecond)
		}
		return it
	}
	for i := range nodes {
		fact := timed(memory.Item{Type: "t", Key: fmt.Sprint(i), Text: "Text"})
		g.Nodes = append(g.Nodes, memory.Node{Entity: fact.Entity(), Versions: []memory.Item{fact}})
	}
	for range links {
		g.Links = append(g.Links, timed(memory.Item{From: g.Nodes[random.IntN(nodes)].Entity, Relation: "part_of", To: g.Nodes[random.IntN(nodes)].Entity}))
	}
	return g
}

func TestCardsStayApartAndPutWhileTheRightOnesHold(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	for nodes := 1; nodes <= memory.MaxEntities; nodes += 3 {
		g, then := tangle(random, nodes, random.IntN(2*nodes)), plain
		then.TrueAt, then.KnownAt = year(2019+random.IntN(12)), year(2019+random.IntN(7))
		present, past := newFigure(g, plain), newFigure(g, then)
		for i, c := range past.Cards {
			if c.point != present.Cards[i].point || slices.ContainsFunc(past.Cards[:i], func(other card) bool {
				return max(c.X-other.X, other.X-c.X) < cardWidth && max(c.Y-other.Y, other.Y-c.Y) < cardHeight
			}) {
				t.Errorf("card %d of %d has moved, or covers another", i, nodes)
			}
			holds := func(at, from, to time.Time) bool { return !at.Before(from) && (to.IsZero() || at.Before(to)) }
			v := g.Nodes[i].Versions[0]
			testkit.Equal(t, c.Versions[0].Holds, holds(then.TrueAt, v.ValidFrom, v.ValidTo) && holds(then.KnownAt, v.TxFrom, v.TxTo))
			testkit.Equal(t, present.Cards[i].Versions[0].Holds, holds(g.Now, v.ValidFrom, v.ValidTo) && v.TxTo.IsZero())
		}
	}
}

func TestAChainIsLaidFromNeighbourToNeighbour(t *testing.T) {
	order := rand.New(rand.NewPCG(1, 1)).Perm(12)
	var pairs []pair
	for i := range order[1:] {
		pairs = append(pairs, pair{order[i], order[i+1]})
	}
	centres := arrange(len(order), pairs)
	for _, p := range pairs {
		if length := centres[p.from].distance(centres[p.to]); length > pitchX {
			t.Errorf("the link %v is %d long", p, length)
		}
	}
}

// A live page is sent again whenever its text differs.
func TestThePassingOfTimeAloneChangesNothing(t *testing.T) {
	g := tangle(rand.New(rand.NewPCG(1, 1)), 10, 10)
	before := testkit.Must(Figure(g, plain))
	g.Now = g.Now.Add(time.Minute)
	testkit.Equal(t, testkit.Must(Figure(g, plain)), before)
}

func BenchmarkFigure(b *testing.B) {
	for _, links := range []int{memory.MaxLinks / 2, memory.MaxLinks} {
		g := tangle(rand.New(rand.NewPCG(1, 1)), memory.MaxEntities, links)
		b.Run(fmt.Sprint(links), func(b *testing.B) {
			for b.Loop() {
				testkit.Must(Figure(g, plain))
			}
		})
	}
}
