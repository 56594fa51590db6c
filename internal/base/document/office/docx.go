package office

import (
	"cmp"
	"fmt"
	"strings"
)

const (
	maxLevel = 8  // of a list, from 0
	maxSpan  = 63 // Word's limit for the columns of a table
)

// A word converts a Word document.
type word struct {
	*conversion
	links  links
	styles map[string]style
	lists  map[string]*list
}

// A style is what a paragraph's properties say of its place in the outline.
type style struct {
	heading     int
	list, level string
	basedOn     string
}

// A list counts its items at each level.
type list struct {
	levels *[maxLevel + 1]level
	counts [maxLevel + 1]int
}

type level struct {
	numbered bool
	start    int
}

func (c *conversion) document(part string) {
	w := word{conversion: c, links: c.links(part), styles: map[string]style{}, lists: map[string]*list{}}
	w.loadStyles()
	w.loadLists()
	w.blocks(c.tree(part))
	for _, kind := range []string{"footnote", "endnote"} {
		notes := w.links.ofKind(kind + "s")
		inNotes := w
		if notes != "" {
			inNotes.links = c.links(notes)
		}
		for note := range c.tree(notes).all(kind) {
			// A note with a type is the rule above the others.
			if text := inNotes.flat(note); text != "" && cmp.Or(note.attr("type"), "normal") == "normal" {
				c.gap()
				c.write(noteMark(kind, note), ": ", text, "\n")
			}
		}
	}
}

func noteMark(kind string, n *node) string {
	if strings.HasPrefix(kind, "endnote") {
		return "[^e" + n.attr("id") + "]"
	}
	return "[^" + n.attr("id") + "]"
}

func styleOf(properties *node) style {
	s := style{list: properties.val("numPr", "numId"), level: properties.val("numPr", "ilvl"), basedOn: properties.val("pStyle")}
	if outline := properties.val("outlineLvl"); outline != "" && number(outline) <= maxLevel {
		s.heading = number(outline) + 1
	}
	return s
}

func (w word) loadStyles() {
	for n := range w.tree(w.links.ofKind("styles")).all("style") {
		s := styleOf(n.find("pPr"))
		s.basedOn = n.val("basedOn")
		// Unlike its id, a built-in style's name is the same in every language.
		name := strings.ToLower(n.val("name"))
		if rank, ok := strings.CutPrefix(name, "heading "); ok {
			s.heading = number(rank)
		} else if name == "title" {
			s.heading = 1
		}
		w.styles[n.attr("styleId")] = s
	}
}

func (w word) loadLists() {
	numbering := w.tree(w.links.ofKind("numbering"))
	kinds := map[string]*[maxLevel + 1]level{}
	for n := range numbering.all("abstractNum") {
		levels := new([maxLevel + 1]level)
		for l := range n.all("lvl") {
			format := l.val("numFmt")
			levels[levelOf(l.attr("ilvl"))] = level{format != "bullet" && format != "none", number(cmp.Or(l.val("start"), "1"))}
		}
		kinds[n.attr("abstractNumId")] = levels
	}
	for n := range numbering.all("num") {
		if levels := kinds[n.val("abstractNumId")]; levels != nil {
			w.lists[n.attr("numId")] = &list{levels: levels}
		}
	}
}

func levelOf(text string) int { return min(max(number(text), 0), maxLevel) }

// next returns the marker of a new item.
func (l *list) next(depth int) string {
	clear(l.counts[depth+1:])
	l.counts[depth]++
	indent := strings.Repeat("    ", depth)
	if !l.levels[depth].numbered {
		return indent + "- "
	}
	return fmt.Sprintf("%s%d. ", indent, l.levels[depth].start+l.counts[depth]-1)
}

// gap starts a new block.
func (c *conversion) gap() {
	if !strings.HasSuffix(c.out.String(), "\n\n") {
		c.write("\n")
	}
}

// hidden reports whether n is no part of the text: it was deleted or moved away
// with changes tracked, or it repeats its sibling for older programs.
func hidden(n *node) bool {
	return n.name == "del" || n.name == "moveFrom" || n.name == "Fallback" || n.name == "tr" && n.find("trPr", "del").name != ""
}

func (w word) blocks(parent *node) {
	for _, n := range parent.children {
		switch {
		case hidden(n) || w.err != nil:
		case n.name == "p":
			w.paragraph(n)
		case n.name == "tbl":
			w.table(n)
		default:
			w.blocks(n)
		}
	}
}

func (w word) paragraph(p *node) {
	text := w.flat(p)
	if text == "" {
		return
	}
	s := styleOf(p.find("pPr"))
	if rank, ok := strings.CutPrefix(s.basedOn, "Heading"); ok {
		s.heading = cmp.Or(s.heading, number(rank)) // Word knows these without a definition
	}
	for range 10 { // styles can be based on each other in a circle
		base := w.styles[s.basedOn]
		s = style{cmp.Or(s.heading, base.heading), cmp.Or(s.list, base.list), cmp.Or(s.level, base.level), base.basedOn}
	}
	switch list := w.lists[s.list]; {
	case s.heading > 0:
		w.gap()
		w.write(strings.Repeat("#", min(s.heading, 6)), " ", text, "\n\n")
	case list != nil:
		w.write(list.next(levelOf(s.level)), text, "\n")
	default:
		w.gap()
		w.write(text, "\n\n")
	}
}

func (w word) table(t *node) {
	w.gap()
	first := true
	for row := range t.all("tr") {
		if hidden(row) || w.err != nil {
			continue
		}
		blanks := func(n int) []string { return make([]string, min(max(n, 0), maxSpan)) }
		cells := blanks(number(row.val("trPr", "gridBefore")))
		size := 0
		for cell := range row.all("tc") {
			text := w.flat(cell)
			if size += len(text); size > maxText {
				w.fail(errTooLarge)
			}
			cells = append(cells, text)
			if len(cells) < maxSpan {
				cells = append(cells, blanks(number(cell.val("tcPr", "gridSpan"))-1)...)
			}
		}
		w.row(cells, first)
		first = false
	}
	w.gap()
}

// flat returns the text in n, with a line for each paragraph.
func (w word) flat(n *node) string {
	var text strings.Builder
	w.inline(&text, n)
	return strings.TrimSpace(text.String())
}

func (w word) inline(text *strings.Builder, parent *node) {
	for _, n := range parent.children {
		if text.Len() > maxText {
			w.fail(errTooLarge)
		}
		if hidden(n) || w.err != nil {
			continue
		}
		switch n.name {
		case "pPr": // its tabs are settings
		case "t":
			text.Write(n.text)
		case "tab":
			text.WriteByte('\t')
		case "br", "cr":
			text.WriteByte('\n')
		case "noBreakHyphen":
			text.WriteByte('-')
		case "footnoteReference", "endnoteReference":
			text.WriteString(noteMark(n.name, n))
		case "hyperlink":
			if target := w.links[n.attr("id")].target; target != "" {
				text.WriteByte('[')
				w.inline(text, n)
				text.WriteString("](" + target + ")")
			} else {
				w.inline(text, n)
			}
		case "p":
			if text.Len() > 0 && !strings.HasSuffix(text.String(), "\n") {
				text.WriteByte('\n')
			}
			w.inline(text, n)
			text.WriteByte('\n')
		default:
			w.inline(text, n)
		}
	}
}
