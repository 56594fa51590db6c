package chart

import "slices"

// A block is the drawing of some statements. Control enters at the origin, runs
// down the spine at x = 0, and leaves at the bottom unless the block is closed.
type block struct {
	left, right, height int
	entry               int // how far below the origin the first card is
	closed              bool

	cards  []card
	wires  []wire
	frames []frame
	labels []span

	// Jumps that a block around this one must take to their targets. Nothing
	// in the block lies to the right of any of them.
	exits []exit
}

// A wire is a line of horizontal and vertical pieces.
type wire struct {
	points []point
	class  kind // of the loop or jump that it belongs to; "" for plain flow
	arrow  bool
}

// A frame is the background of a loop or a goal.
type frame struct {
	rect
	class kind
}

// An exit is where the wire of a jump starts.
type exit struct {
	point
	kind kind
}

func cardBlock(c card) *block {
	return &block{left: c.w / 2, right: c.w / 2, height: c.h, cards: []card{c}}
}

func (b *block) empty() bool { return len(b.cards) == 0 }

// place copies inner into b, with its origin at p.
func (b *block) place(inner *block, p point) {
	for _, c := range inner.cards {
		c.point = c.plus(p)
		b.cards = append(b.cards, c)
	}
	for _, w := range inner.wires {
		moved := make([]point, len(w.points))
		for i, q := range w.points {
			moved[i] = q.plus(p)
		}
		b.wires = append(b.wires, wire{moved, w.class, w.arrow})
	}
	for _, f := range inner.frames {
		b.frames = append(b.frames, frame{rect{f.plus(p), f.w, f.h}, f.class})
	}
	for _, l := range inner.labels {
		l.point = l.plus(p)
		b.labels = append(b.labels, l)
	}
	for _, e := range inner.exits {
		b.exits = append(b.exits, exit{e.plus(p), e.kind})
	}
	b.left, b.right = max(b.left, inner.left-p.x), max(b.right, inner.right+p.x)
	b.height = max(b.height, inner.height+p.y)
}

// then puts next under b, after a gap that an arrow spans if control gets that far.
func (b *block) then(next *block, gap int) {
	if next.empty() {
		return
	}
	if !b.closed {
		b.arrow("", point{0, b.height}, point{0, b.height + gap + next.entry})
	}
	b.place(next, point{0, b.height + gap})
	b.closed = next.closed
}

// extend draws the spine down to y.
func (b *block) extend(y int) {
	b.line("", point{0, b.height}, point{0, y})
	b.height = y
}

// carry puts the variables of e on the spine.
func (b *block) carry(e *edge) {
	if len(e.vars) > 0 {
		b.extend(b.height + 9)
		b.place(cardBlock(variablesCard(e.vars)), point{0, b.height})
	}
}

func (b *block) line(class kind, points ...point) {
	b.wires = append(b.wires, wire{points, class, false})
}

func (b *block) arrow(class kind, points ...point) {
	b.wires = append(b.wires, wire{points, class, true})
}

func (b *block) label(text string, p point) {
	w := small.width(text)
	b.labels = append(b.labels, span{rect{p, w, small.leading}, small, text})
	b.right = max(b.right, p.x+w)
}

// enclose puts a frame around all of b.
func (b *block) enclose(class kind) {
	b.left, b.right = b.left+framePad, b.right+framePad
	b.frames = append(b.frames, frame{rect{point{-b.left, 0}, b.left + b.right, b.height}, class})
}

// take removes the exits of one kind, and returns them from the top down.
func (b *block) take(k kind) []point {
	var taken []point
	b.exits = slices.DeleteFunc(b.exits, func(e exit) bool {
		if e.kind == k {
			taken = append(taken, e.point)
		}
		return e.kind == k
	})
	slices.SortFunc(taken, func(p, q point) int { return p.y - q.y })
	return taken
}

// feed leads each exit into a wire that runs down at x.
func (b *block) feed(class kind, exits []point, x int) {
	for _, p := range exits {
		b.arrow(class, p, point{x, p.y})
	}
}

// gather leads the exits into a new lane on the right, which then runs on through the given points.
func (b *block) gather(class kind, exits []point, x int, through ...point) {
	b.arrow(class, append([]point{exits[0], {x, exits[0].y}}, through...)...)
	b.feed(class, exits[1:], x)
	b.right = max(b.right, x)
}
