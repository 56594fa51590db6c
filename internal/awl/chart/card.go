package chart

import "strings"

const (
	textWidth = 236 // of the longest line in a card
	maxLines  = 3
	padX      = 12
	padY      = 8
	tip       = 12 // how far the point of a hexagon sticks out
	badgePad  = 6
	badgeGap  = 4
)

type point struct{ x, y int }

func (p point) plus(q point) point { return point{p.x + q.x, p.y + q.y} }

type rect struct {
	point
	w, h int
}

// A span is a line of text, placed within its card.
type span struct {
	rect
	font font
	text string
}

// A card is a box of text: a step, or the variables on an edge if step is nil.
type card struct {
	rect
	step          *step
	spans, badges []span
	tooltip       string
}

func (s *step) branches() bool { return s.kind == kindIf || s.kind == kindLoop || s.kind == kindWhile }

// stepCard sets the text of s, in a card that hangs from the origin.
func stepCard(s *step) card {
	c := card{step: s, rect: rect{h: padY}, tooltip: strings.TrimSpace(s.heading()+"\n"+s.text) + s.detail}
	inset := padX
	if s.branches() {
		inset += tip
	}
	c.write(inset, keyword, s.keyword())
	indent := keyword.width(s.keyword() + " ")
	if names := wrap(s.name, code, textWidth-indent, maxLines); len(names) > 0 {
		c.h -= keyword.leading
		c.write(inset+indent, code, names...)
	}
	c.write(inset, prose, wrap(s.text, prose, textWidth, maxLines)...)
	if !s.reached {
		c.writeBadges(inset, append([]string{"never reached"}, s.badges...))
	} else {
		c.writeBadges(inset, s.badges)
	}
	c.w, c.h = c.w+inset, c.h+padY
	if s.kind == kindTask { // equal widths make a column of them calm
		c.w = textWidth + 2*padX
	}
	return c.centred()
}

func variablesCard(names []string) card {
	c := card{rect: rect{h: 2}, tooltip: strings.Join(names, ", ")}
	c.write(padY, vars, wrap(c.tooltip, vars, textWidth, maxLines)...)
	c.w, c.h = c.w+padY, c.h+2
	return c.centred()
}

func (c card) centred() card {
	c.w += c.w % 2
	c.x = -c.w / 2
	return c
}

func (c *card) write(x int, f font, lines ...string) {
	for _, line := range lines {
		w := f.width(line)
		c.spans = append(c.spans, span{rect{point{x, c.h}, w, f.leading}, f, line})
		c.w, c.h = max(c.w, x+w), c.h+f.leading
	}
}

func (c *card) writeBadges(inset int, badges []string) {
	x := 0
	for i, badge := range badges {
		text := wrap(badge, small, textWidth-2*badgePad, 1)[0]
		w := small.width(text) + 2*badgePad
		if i == 0 || x+w > textWidth {
			x, c.h = 0, c.h+badgeGap+small.leading
		}
		c.badges = append(c.badges, span{rect{point{inset + x, c.h - small.leading}, w, small.leading}, small, text})
		c.w = max(c.w, inset+x+w)
		x += w + badgeGap
	}
}
