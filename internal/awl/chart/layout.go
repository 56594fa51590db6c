package chart

const (
	gapY     = 20 // between steps
	gapX     = 28 // between branches
	laneGap  = 20 // between wires that run side by side
	framePad = 14
	margin   = 12
)

// layOut draws the whole graph.
func layOut(g *graph) *block {
	b := stepBlock(g.start)
	b.then(bodyBlock(g.body), gapY)
	returns, fails := b.take(kindReturn), b.take(kindFail)
	// A script's last statement is often @return, which needs no detour.
	if n := len(g.body); n > 0 && g.body[n-1].kind == kindReturn {
		returns, b.closed = returns[:len(returns)-1], false
	}
	end := stepCard(g.end)
	b.then(cardBlock(end), gapY)
	top := b.height - end.h
	if len(returns) > 0 {
		x, y := b.right+laneGap, top+end.h/2
		b.gather(kindReturn, returns, x, point{x, y}, point{end.w / 2, y})
	}
	if len(fails) > 0 {
		abort := stepCard(g.abort)
		x := b.right + laneGap + abort.w/2
		b.gather(kindFail, fails, x, point{x, top})
		b.place(cardBlock(abort), point{x, top})
	}
	return b
}

func bodyBlock(body []*step) *block {
	if len(body) == 0 {
		return &block{}
	}
	b := stepBlock(body[0])
	for _, s := range body[1:] {
		b.then(stepBlock(s), gapY)
	}
	return b
}

func stepBlock(s *step) *block {
	switch s.kind {
	case kindIf:
		return ifBlock(s)
	case kindLoop, kindWhile:
		return loopBlock(s)
	case kindGoal:
		return goalBlock(s)
	}
	b := cardBlock(stepCard(s))
	if !s.jumps() {
		b.carry(s.out[0])
		return b
	}
	target := s.kind
	if s.out[0].to.kind == kindAbort {
		target = kindFail
	}
	b.closed, b.exits = true, []exit{{point{b.right, b.height / 2}, target}}
	return b
}

// ifBlock keeps one branch on the spine, and puts the other to its right.
func ifBlock(s *step) *block {
	head := stepCard(s)
	down, side := bodyBlock(s.body), bodyBlock(s.other)
	downLabel, sideLabel := labelYes, labelNo
	// The side suits a branch that is optional, or whose jumps need a way to the right.
	if side.empty() || !down.empty() && len(down.exits) > 0 && len(side.exits) == 0 {
		down, side, downLabel, sideLabel = side, down, sideLabel, downLabel
	}

	b := cardBlock(head)
	b.label(downLabel, point{6, head.h + 1})
	b.label(sideLabel, point{head.w/2 + 6, head.h/2 - small.leading})
	// The wider gap from the spine keeps its label from seeming to belong to the side.
	at := point{max(down.right+gapX+side.left, b.right+laneGap, 2*gapX+side.left), head.h + gapY/2}
	gap := gapY + 6
	if !down.empty() {
		at.y = head.h + gap
	}
	fork := []point{{head.w / 2, head.h / 2}, {at.x, head.h / 2}, {at.x, at.y + side.entry}}
	b.wires = append(b.wires, wire{points: fork, arrow: !side.empty()})

	// Jumps leave to the right, so those on the spine have to pass under the side branch.
	sideEnd := at.y + side.height
	for _, e := range down.exits {
		gap = max(gap, sideEnd+framePad-head.h-e.y)
	}
	b.then(down, gap)
	downEnd := b.height
	b.place(side, at)

	y := b.height
	if !side.closed {
		y += framePad
	}
	switch {
	case !b.closed:
		b.line("", point{0, downEnd}, point{0, y})
		if !side.closed {
			b.arrow("", point{at.x, sideEnd}, point{at.x, y}, point{0, y})
		}
	case !side.closed:
		b.line("", point{at.x, sideEnd}, point{at.x, y}, point{0, y}, point{0, y + corner})
		y, b.closed = y+corner, false
	}
	b.height = y
	return b
}

// framed starts a block whose first card lies within a frame.
func framed(head card) *block {
	b := &block{entry: framePad}
	b.place(cardBlock(head), point{0, framePad})
	return b
}

// loopBlock leads the next pass up the left of the body, and the way out down its right.
func loopBlock(s *step) *block {
	head := stepCard(s)
	enter, done := s.out[0], s.out[1]
	mid := framePad + head.h/2
	b := framed(head)
	b.label(enter.label, point{6, b.height + 1})
	b.label(done.label, point{head.w/2 + 6, mid - small.leading})
	b.extend(b.height + 10)
	b.carry(enter)
	b.then(bodyBlock(s.body), gapY)

	turn, left := b.height+gapY, b.left+laneGap
	back := []point{{0, turn}, {-left, turn}, {-left, mid}, {-head.w / 2, mid}}
	continues := b.take(kindContinue)
	if !b.closed {
		back = append([]point{{0, b.height}}, back...)
	}
	if !b.closed || len(continues) > 0 {
		b.arrow(kindLoop, back...)
		b.left = left
	}
	if len(continues) > 0 {
		x := b.right + laneGap
		b.gather(kindContinue, continues, x, point{x, turn}, point{0, turn})
	}

	b.right += laneGap
	out := turn + laneGap
	b.height, b.closed = out+framePad, false
	b.line("", point{head.w / 2, mid}, point{b.right, mid}, point{b.right, out}, point{0, out}, point{0, b.height})
	b.feed(kindBreak, b.take(kindBreak), b.right)
	b.enclose(kindLoop)
	b.carry(done)
	return b
}

func goalBlock(s *step) *block {
	b := framed(stepCard(s))
	b.then(bodyBlock(s.body), gapY)
	b.then(cardBlock(stepCard(s.verdict)), gapY)
	b.extend(b.height + framePad)
	b.enclose(kindGoal)
	b.carry(s.verdict.out[0])
	return b
}
