package chart

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/steward/steward/internal/awl"
)

func parse(t *testing.T, body string) *awl.Script {
	t.Helper()
	s, err := awl.Parse("test.awl", "@start\n"+body+"\n@end\n")
	if err != nil {
		t.Fatalf("%v\n%s", err, body)
	}
	return s
}

// randomBody often makes empty bodies, stray jumps and dead code.
func randomBody(r *rand.Rand, depth int) string {
	words := func() string {
		return strings.Repeat([]string{"ok ", "${a} ", "${b}", "日本語の文章", "WWWW", "<&> "}[r.IntN(6)], 1+r.IntN(4)*r.IntN(9))
	}
	body := func() string { return randomBody(r, depth-1) }
	var b strings.Builder
	for range r.IntN(4) {
		n := r.IntN(16)
		if depth == 0 {
			n = r.IntN(8)
		}
		switch n {
		case 0, 1:
			fmt.Fprintf(&b, "@task t%d model=low effort=max @no-kg\nGoal: %s\nExpose: a, b\n@end\n", r.Uint64(), words())
		case 2:
			b.WriteString("@set a = " + words() + "\n")
		case 3:
			b.WriteString("@wait 5m\n")
		case 4:
			b.WriteString("@return a\n")
		case 5, 6, 7:
			b.WriteString([]string{"@fail ", "@break ", "@continue "}[n-5] + words() + "\n")
		case 8, 9:
			b.WriteString("@if a == '" + words() + "'\n" + body() + "@end\n")
		case 10, 11, 12:
			b.WriteString("@if b\n" + body() + "@else\n" + body() + "@end\n")
		case 13:
			b.WriteString("@loop a as b limit=2 collect=a\n" + body() + "@end\n")
		case 14:
			b.WriteString("@while a\n" + body() + "@end\n")
		default: // within an @if, as a script has only one goal at its top
			fmt.Fprintf(&b, "@if a\n@goal g%d\nSuccess: %s\n%s@end\n@end\n", r.Uint64(), words(), body())
		}
	}
	return b.String()
}

func (r rect) overlaps(o rect) bool {
	return r.x < o.x+o.w && o.x < r.x+r.w && r.y < o.y+o.h && o.y < r.y+r.h
}

func (r rect) holds(o rect) bool {
	return r.x <= o.x && o.x+o.w <= r.x+r.w && r.y <= o.y && o.y+o.h <= r.y+r.h
}

func TestNothingOverlapsOrLeavesTheView(t *testing.T) {
	for seed := range uint64(1000) {
		source := randomBody(rand.New(rand.NewPCG(seed, 1)), 4)
		if err := checkLayout(newGraph(parse(t, source))); err != nil {
			t.Fatalf("seed %d: %v\n%s", seed, err, source)
		}
	}
}

func checkLayout(g *graph) error {
	b := layOut(g)
	var boxes []rect
	steps := 0
	for _, c := range b.cards {
		boxes = append(boxes, c.rect)
		if c.step != nil {
			steps++
		}
		for _, s := range append(c.spans, c.badges...) {
			if !(rect{w: c.w, h: c.h}).holds(s.rect) {
				return fmt.Errorf("%q sticks out of its card", s.text)
			}
		}
	}
	if steps != len(g.steps) {
		return fmt.Errorf("drew %d of %d steps", steps, len(g.steps))
	}
	for _, l := range b.labels {
		boxes = append(boxes, l.rect)
	}
	for i, box := range boxes {
		if !b.viewBox().holds(box) {
			return fmt.Errorf("%v is out of view", box)
		}
		for _, other := range boxes[:i] {
			if box.overlaps(other) {
				return fmt.Errorf("%v overlaps %v", box, other)
			}
		}
	}
	for _, w := range b.wires {
		for i, q := range w.points[1:] {
			p := w.points[i]
			piece := rect{point{min(p.x, q.x), min(p.y, q.y)}, max(p.x-q.x, q.x-p.x), max(p.y-q.y, q.y-p.y)}
			if piece.w*piece.h != 0 || !b.viewBox().holds(piece) {
				return fmt.Errorf("wire %v is slanted or out of view", w)
			}
			for _, box := range boxes {
				if piece.overlaps(box) {
					return fmt.Errorf("wire %v crosses %v", w, box)
				}
			}
		}
	}
	return nil
}
