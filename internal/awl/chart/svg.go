package chart

import (
	"cmp"
	"fmt"
	"html"
	"slices"
	"strings"

	"github.com/steward/steward/internal/awl"
)

const corner = 7 // the radius of a wire's bends

// The marks repeat what the colours say, for those who cannot tell them apart.
var states = map[State]struct{ class, mark string }{
	Running: {"running", "M-2 -3.5L3.5 0L-2 3.5Z"},
	Waiting: {"waiting", "M-2 -3V3M2 -3V3"},
	Done:    {"done", "M-3.5 0L-1 2.5L3.5 -2.5"},
	Failed:  {"failed", "M-3 -3L3 3M3 -3L-3 3"},
}

// SVG draws s as an svg element for [CSS] to style. Progress, which may be nil,
// marks statements by their line number.
//
// The element holds no style, script, link or id, so a page with a strict
// content security policy can embed any number of them.
func SVG(s *awl.Script, progress map[int]State) string { return draw(s.File, newGraph(s), progress) }

func draw(file string, g *graph, progress map[int]State) string {
	b := layOut(g)
	view := b.viewBox()
	var c canvas
	c.printf(`<svg xmlns="http://www.w3.org/2000/svg" class="awl" role="group" aria-label="Flowchart of %s" width="%d" height="%d" viewBox="%d %d %[2]d %[3]d">`,
		escape(file), view.w, view.h, view.x, view.y)
	for _, f := range slices.Backward(b.frames) { // the outer ones first
		c.rect("frame "+string(f.class), f.rect, 14)
	}
	for _, w := range b.wires {
		c.wire(w)
	}
	for _, l := range b.labels {
		c.text(l, l.x, "start")
	}
	for _, card := range b.cards {
		c.card(card, progress)
	}
	c.printf("</svg>")
	return c.String()
}

func (b *block) viewBox() rect {
	return rect{point{-b.left - margin, -margin}, b.left + b.right + 2*margin, b.height + 2*margin}
}

type canvas struct{ strings.Builder }

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(c, format+"\n", args...) }

func escape(s string) string { return html.EscapeString(printable(s)) }

func (c *canvas) rect(class string, r rect, radius int) {
	c.printf(`<rect class="%s" x="%d" y="%d" width="%d" height="%d" rx="%d"/>`, class, r.x, r.y, r.w, r.h, radius)
}

func (c *canvas) text(s span, x int, anchor string) {
	baseline := s.y + s.h/2 + 4
	c.printf(`<text class="%s" x="%d" y="%d" text-anchor="%s">%s</text>`, s.font.class, x, baseline, anchor, escape(s.text))
}

func (c *canvas) card(k card, progress map[int]State) {
	if k.step == nil {
		c.printf(`<g class="carried" transform="translate(%d %d)"><title>%s</title>`, k.x, k.y, escape(k.tooltip))
		c.rect("shape", rect{w: k.w, h: k.h}, 9)
		for _, s := range k.spans {
			c.text(s, k.w/2, "middle")
		}
		c.printf("</g>")
		return
	}
	class, tooltip, line := "step "+string(k.step.kind), k.tooltip, ""
	if !k.step.reached {
		class += " unreached"
	}
	var mark string
	if n := k.step.line; n > 0 {
		line, tooltip = fmt.Sprintf(` data-line="%d"`, n), fmt.Sprintf("Line %d: %s", n, tooltip)
		if state, ok := states[progress[n]]; ok {
			class, mark, tooltip = class+" "+state.class, state.mark, tooltip+"\nState: "+state.class
		}
	}
	c.printf(`<g class="%s"%s transform="translate(%d %d)"><title>%s</title>`, class, line, k.x, k.y, escape(tooltip))
	right := c.shape(k)
	for _, s := range k.spans {
		c.text(s, s.x, "start")
	}
	for _, s := range k.badges {
		c.rect("badge", s.rect, s.h/2)
		c.text(s, s.x+s.w/2, "middle")
	}
	if mark != "" {
		c.printf(`<g class="mark" transform="translate(%d 1)"><circle r="8"/><path d="%s" fill="none"/></g>`, right-2, mark)
	}
	c.printf("</g>")
}

// shape draws the outline of a step, and returns where its top edge ends.
func (c *canvas) shape(k card) int {
	if k.step.branches() {
		c.printf(`<path class="shape" d="M0 %dL%d 0H%d L%d %[1]dL%[3]d %[5]dH%[2]dZ"/>`, k.h/2, tip, k.w-tip, k.w, k.h)
		return k.w - tip
	}
	radius := 7
	if k.step.jumps() || k.step.kind == kindStart || k.step.kind == kindEnd || k.step.kind == kindAbort {
		radius = 17
	}
	c.rect("shape", rect{w: k.w, h: k.h}, radius)
	return k.w
}

// wire draws its own arrowhead, because a marker needs an id and cannot take the wire's colour.
func (c *canvas) wire(w wire) {
	p, last := w.points, len(w.points)-1
	d := fmt.Appendf(nil, "M%d %d", p[0].x, p[0].y)
	for i := 1; i < last; i++ {
		in, out := p[i].towards(p[i-1], corner), p[i].towards(p[i+1], corner)
		d = fmt.Appendf(d, "L%d %dQ%d %d %d %d", in.x, in.y, p[i].x, p[i].y, out.x, out.y)
	}
	end, head := p[last], ""
	if w.arrow {
		end = p[last].towards(p[last-1], 7)
		dx, dy := 4*cmp.Compare(end.y, p[last].y), 4*cmp.Compare(end.x, p[last].x)
		head = fmt.Sprintf(`<path class="head" d="M%d %dL%d %dL%d %dZ"/>`, p[last].x, p[last].y, end.x+dx, end.y+dy, end.x-dx, end.y-dy)
	}
	c.printf(`<g class="%s"><path class="line" fill="none" d="%sL%d %d"/>%s</g>`, strings.TrimSpace("wire "+string(w.class)), d, end.x, end.y, head)
}

// towards moves p by n in the direction of q, which is level with it or plumb.
func (p point) towards(q point, n int) point {
	return point{p.x + n*cmp.Compare(q.x, p.x), p.y + n*cmp.Compare(q.y, p.y)}
}
