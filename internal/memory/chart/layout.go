package chart

import (
	"math"
	"math/bits"
	"math/rand/v2"
)

// Cards lie like bricks in a wall, in rows of four and three. So none can
// overlap, and each has a clear line to six neighbours.
const (
	cardWidth, cardHeight = 196, 70
	pitchX, pitchY        = 280, 124
	margin                = 16
	columns               = 4
	maxPlaces             = 64 // so that a set of them is a uint64
)

type point struct{ X, Y int }

func (p point) distance(q point) int { return int(math.Hypot(float64(p.X-q.X), float64(p.Y-q.Y))) }

// within says whether p lies in the card whose centre is c, or within pad of it.
func (p point) within(c point, pad int) bool {
	return max(p.X-c.X, c.X-p.X) <= cardWidth/2+pad && max(p.Y-c.Y, c.Y-p.Y) <= cardHeight/2+pad
}

// wall returns the centres of the first n places, row by row.
func wall(n int) (places []point) {
	for row := 0; len(places) < n; row++ {
		for column := range columns - row%2 {
			places = append(places, point{margin + cardWidth/2 + column*pitchX + row%2*pitchX/2, margin + cardHeight/2 + row*pitchY})
		}
	}
	return places[:n]
}

// A pair is two nodes that are linked at some time.
type pair struct{ from, to int }

// arrange returns the centres of n cards. The linked ones come first, as near
// to each other as it can get them; the rest follow in their order.
func arrange(n int, pairs []pair) []point {
	linked := make([]bool, n)
	for _, p := range pairs {
		linked[p.from], linked[p.to] = true, true
	}
	var movable []int
	for node := range n {
		if linked[node] {
			movable = append(movable, node)
		}
	}
	room := min(len(movable)*3/2+columns, maxPlaces)
	places := wall(room + n)
	place := newPuzzle(places[:room], pairs).solve(n, movable)

	next := 0
	for _, node := range movable {
		next = max(next, place[node]+1)
	}
	centres := make([]point, n)
	for node := range n {
		if !linked[node] {
			place[node], next = next, next+1
		}
		centres[node] = places[place[node]]
	}
	return centres
}

// A puzzle is the choice of a place for each linked node.
type puzzle struct {
	places  []point
	pairs   []pair
	length  [maxPlaces][maxPlaces]int
	crosses [maxPlaces][maxPlaces]uint64 // the places that the line between two others runs through
}

func newPuzzle(places []point, pairs []pair) *puzzle {
	p := &puzzle{places: places, pairs: pairs}
	for i, a := range places {
		for j, b := range places[:i] {
			var crossed uint64
			for _, at := range (curve{a, midpoint(a, b), b}).trace(16) {
				for k, c := range places {
					if k != i && k != j && at.within(c, 4) {
						crossed |= 1 << k
					}
				}
			}
			p.length[i][j], p.length[j][i] = a.distance(b), a.distance(b)
			p.crosses[i][j], p.crosses[j][i] = crossed, crossed
		}
	}
	return p
}

// cost is the length of the links, with fines for running behind a card and for a tall picture.
func (p *puzzle) cost(place, movable []int) (cost int) {
	var taken uint64
	for _, node := range movable {
		taken |= 1 << place[node]
		cost += p.places[place[node]].Y/8 + p.places[place[node]].X/64
	}
	for _, link := range p.pairs {
		a, b := place[link.from], place[link.to]
		cost += p.length[a][b] + 400*bits.OnesCount64(p.crosses[a][b]&taken)
	}
	return cost
}

// solve swaps places at random, and keeps each swap that does less harm than a
// falling threshold. The seed is fixed, so a graph always gets the same picture.
func (p *puzzle) solve(n int, movable []int) (place []int) {
	const vacant, firstThreshold = -1, 300
	place, tenant := make([]int, n), make([]int, len(p.places))
	for i := range tenant {
		if tenant[i] = vacant; i < len(movable) {
			tenant[i], place[movable[i]] = movable[i], i
		}
	}
	swap := func(a, b int) {
		tenant[a], tenant[b] = tenant[b], tenant[a]
		for _, at := range [...]int{a, b} {
			if tenant[at] != vacant {
				place[tenant[at]] = at
			}
		}
	}
	random, steps, cost := rand.New(rand.NewPCG(1, 1)), 1200*len(movable), p.cost(place, movable)
	for step := range steps {
		a, b := place[movable[random.IntN(len(movable))]], random.IntN(len(tenant))
		swap(a, b)
		threshold := max(0, firstThreshold*(steps*9/10-step)/steps)
		if changed := p.cost(place, movable); changed <= cost+threshold {
			cost = changed
		} else {
			swap(a, b)
		}
	}
	return place
}
