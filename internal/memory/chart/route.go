package chart

import (
	"fmt"
	"math"
	"slices"
)

// A curve is a quadratic Bézier curve.
type curve struct{ from, control, to point }

func midpoint(a, b point) point { return point{(a.X + b.X) / 2, (a.Y + b.Y) / 2} }

// blossom gives the point at t/n if s is t, and else the control point of the part from s/n to t/n.
func (c curve) blossom(s, t, n int) point {
	mix := func(a, b, c int) int { return (a*(n-s)*(n-t) + b*(s*(n-t)+t*(n-s)) + c*s*t) / (n * n) }
	return point{mix(c.from.X, c.control.X, c.to.X), mix(c.from.Y, c.control.Y, c.to.Y)}
}

// trace returns n+1 points along the curve.
func (c curve) trace(n int) []point {
	points := make([]point, n+1)
	for t := range points {
		points[t] = c.blossom(t, t, n)
	}
	return points
}

// trimmed returns the part of a curve between two cards that lies outside them.
func (c curve) trimmed() curve {
	const n = 400
	s, t := 0, n
	for s < n/2 && c.blossom(s, s, n).within(c.from, 1) {
		s++
	}
	for t > n/2 && c.blossom(t, t, n).within(c.to, 2) {
		t--
	}
	return curve{c.blossom(s, s, n), c.blossom(s, t, n), c.blossom(t, t, n)}
}

// String returns the curve as an SVG path.
func (c curve) String() string {
	return fmt.Sprintf("M%d %dQ%d %d %d %d", c.from.X, c.from.Y, c.control.X, c.control.Y, c.to.X, c.to.Y)
}

// A label is the room that a relation's name takes.
type label struct {
	point
	width int
}

const labelHeight = 14

func (l label) overlaps(c point, width, height int) bool {
	return 2*max(l.X-c.X, c.X-l.X) < l.width+width && 2*max(l.Y-c.Y, c.Y-l.Y) < labelHeight+height
}

// A router finds the way for one link after another.
type router struct {
	cards  []point
	size   point
	curves []curve
	labels []label
}

// route bends a link only as far as it must to keep clear of cards and of other links' names.
func (r *router) route(from, to point, labelWidth int) (curve, point) {
	var best curve
	var spot label
	lowest, length, middle := math.MaxInt, from.distance(to), midpoint(from, to)
	for i, bend := range []int{0, 50, -50, 100, -100, 160, -160, 230, -230, 310, -310} {
		if lowest <= i {
			break // bending further costs more than that
		}
		c := curve{from, point{middle.X + bend*(from.Y-to.Y)/length, middle.Y + bend*(to.X-from.X)/length}, to}.trimmed()
		points, fine := c.trace(20), i
		for _, at := range points[1:20] {
			if at.X < 4 || at.Y < 4 || at.X > r.size.X-4 || at.Y > r.size.Y-4 {
				fine += 100
			} else if slices.ContainsFunc(r.cards, func(card point) bool { return card != from && card != to && at.within(card, 4) }) {
				fine += 12
			}
		}
		if slices.ContainsFunc(r.curves, func(other curve) bool { return other.blossom(1, 1, 2).distance(points[10]) < 8 }) {
			fine += 30
		}
		for j, t := range []int{10, 8, 12, 6, 14, 4, 16} {
			l := label{point{points[t].X, points[t].Y}, labelWidth}
			if max(c.to.Y-c.from.Y, c.from.Y-c.to.Y) < labelHeight && bend == 0 {
				l.Y -= labelHeight * 2 / 3 // a short level link would vanish behind its name
			}
			if total := fine + j + r.crowding(l); total < lowest {
				lowest, best, spot = total, c, l
			}
		}
	}
	r.curves, r.labels = append(r.curves, best), append(r.labels, spot)
	return best, spot.point
}

func (r *router) crowding(l label) (fine int) {
	if l.X < l.width/2 || l.X > r.size.X-l.width/2 ||
		slices.ContainsFunc(r.cards, func(card point) bool { return l.overlaps(card, cardWidth, cardHeight) }) {
		fine += 60
	}
	if slices.ContainsFunc(r.labels, func(other label) bool { return l.overlaps(other.point, other.width, labelHeight) }) {
		fine += 60
	}
	return fine
}
