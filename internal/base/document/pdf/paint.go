package pdf

import (
	"bytes"
	"math"
)

// A matrix is an affine transformation, in the format's order.
type matrix [6]float64

var identity = matrix{1, 0, 0, 1, 0, 0}

func shift(x, y float64) matrix { return matrix{1, 0, 0, 1, x, y} }

func (m matrix) then(n matrix) matrix {
	return matrix{
		m[0]*n[0] + m[1]*n[2], m[0]*n[1] + m[1]*n[3],
		m[2]*n[0] + m[3]*n[2], m[2]*n[1] + m[3]*n[3],
		m[4]*n[0] + m[5]*n[2] + n[4], m[4]*n[1] + m[5]*n[3] + n[5],
	}
}

func (f *File) matrix(numbers array) matrix {
	m := identity
	for i := range min(len(numbers), len(m)) {
		m[i] = f.number(numbers[i])
	}
	return m
}

// state is what the operators q and Q save and restore.
type state struct {
	ctm                                          matrix
	font                                         *font
	size, charSpace, wordSpace, stretch, leading float64
}

// A painter follows a page's drawing, to learn where each character lands.
type painter struct {
	f *File
	state
	pen, lineStart matrix
	layout         layout
	annotating     bool
}

func (p *painter) run(content []byte, resources dict, depth int) {
	if depth > maxDepth {
		p.f.fail(damaged("a drawing contains itself"))
	}
	var saved []state
	fonts := map[name]*font{}
	source := parser{p.f, content}
	for op, in := range source.operations {
		switch op {
		case "q":
			if saved = append(saved, p.state); len(saved) > 1<<16 {
				p.f.fail(errTooLarge)
			}
		case "Q":
			if last := len(saved) - 1; last >= 0 {
				p.state, saved = saved[last], saved[:last]
			}
		case "cm":
			p.ctm = p.f.matrix(in).then(p.ctm)
		case "Tf":
			id := p.f.name(in.at(0))
			if fonts[id] == nil {
				fonts[id] = p.f.font(p.f.dict(resources["Font"])[id])
			}
			p.font, p.size = fonts[id], p.f.number(in.at(1))
		case "Do":
			p.form(p.f.dict(resources["XObject"])[p.f.name(in.at(0))], identity, resources, depth)
		case "ID":
			source.skipPicture()
		default:
			p.textOperation(op, in)
		}
	}
}

func (p *painter) textOperation(op keyword, in array) {
	x, y := p.f.number(in.at(0)), p.f.number(in.at(1))
	switch op {
	case "BT", "Tm":
		p.lineStart = p.f.matrix(in)
		p.newLine(0, 0)
	case "Td":
		p.newLine(x, y)
	case "TD":
		p.leading = -y
		p.newLine(x, y)
	case "T*":
		p.newLine(0, -p.leading)
	case "TL":
		p.leading = x
	case "Tc":
		p.charSpace = x
	case "Tw":
		p.wordSpace = x
	case "Tz":
		p.stretch = x / 100
	case "Tj", "TJ":
		p.show(in.at(0))
	case "'":
		p.newLine(0, -p.leading)
		p.show(in.at(0))
	case `"`:
		p.wordSpace, p.charSpace = x, y
		p.newLine(0, -p.leading)
		p.show(in.at(2))
	}
}

func (p *painter) newLine(x, y float64) {
	p.lineStart = shift(x, y).then(p.lineStart)
	p.pen = p.lineStart
}

func (p *painter) advance(distance float64) { p.pen = shift(distance*p.stretch, 0).then(p.pen) }

// show draws a string, or an array of strings and the kerning between them.
func (p *painter) show(text any) {
	if p.font == nil {
		return
	}
	for _, item := range p.f.list(text) {
		p.advance(-p.f.number(item) / 1000 * p.size)
		for g := range p.font.glyphs(as[string](p.f, item)) {
			p.place(g)
			if p.layout.size > maxText || len(p.layout.lines) > maxLines {
				p.f.fail(errTooLarge)
				return
			}
			p.advance(g.width*p.size + p.charSpace)
			if g.isSpace {
				p.advance(p.wordSpace)
			}
		}
	}
}

// place measures along the direction of writing, so that turned text and
// turned pages need nothing more.
func (p *painter) place(g glyph) {
	m := matrix{p.size * p.stretch, 0, 0, p.size, 0, 0}.then(p.pen).then(p.ctm)
	scale := math.Hypot(m[0], m[1])
	if scale == 0 {
		return
	}
	cos, sin := m[0]/scale, m[1]/scale
	left := m[4]*cos + m[5]*sin
	p.layout.add(g.text, box{
		direction: int(math.Round(math.Atan2(sin, cos) * 10)),
		loose:     p.annotating,
		left:      left, right: left + g.width*scale,
		baseline: m[5]*cos - m[4]*sin,
		height:   max(math.Hypot(m[2], m[3]), g.width*scale), // Type 3 fonts have sizes of their own
	})
}

// form draws a reusable drawing. It ignores pictures.
func (p *painter) form(v any, at matrix, resources dict, depth int) {
	d := p.f.dict(v)
	if d == nil || p.f.name(d["Subtype"]) == "Image" {
		return
	}
	if own := p.f.dict(d["Resources"]); own != nil {
		resources = own
	}
	outer := p.state
	p.ctm = p.f.matrix(p.f.list(d["Matrix"])).then(at).then(p.ctm)
	p.run(p.f.unpack(v), resources, depth+1)
	p.state = outer
}

// annotations draws what was filled into a form or typed onto the page.
func (p *painter) annotations(on page) {
	p.state, p.annotating = state{ctm: identity, stretch: 1}, true
	for _, item := range p.f.list(on.dict["Annots"]) {
		if !p.f.spend(0) {
			return
		}
		d := p.f.dict(item)
		if kind := p.f.name(d["Subtype"]); kind == "Widget" || kind == "FreeText" {
			area := p.f.list(d["Rect"])
			p.form(p.f.dict(d["AP"])["N"], shift(p.f.number(area.at(0)), p.f.number(area.at(1))), on.resources, 0)
		}
	}
}

// skipPicture passes the bytes of an inline picture, which has no length. Its
// end is an EI that is followed by text.
func (p *parser) skipPicture() {
	for {
		before, after, found := bytes.Cut(p.rest, []byte("EI"))
		p.rest = after
		if !found || len(after) == 0 {
			return
		}
		binary := bytes.ContainsFunc(after[:min(len(after), 8)], func(r rune) bool { return r > '~' || r < '\t' })
		if len(before) > 0 && isSpace(after[0]) && !binary {
			return
		}
	}
}
