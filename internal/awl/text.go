package awl

import (
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// A Text may hold ${placeholders}. Its zero value is the empty text.
type Text struct {
	source string
	starts []lineStart
	parts  []part
	reads  []read
	// botched is what is wrong with each path that was meant as a placeholder, such as ${x[-1]}.
	botched []mistake
}

// A lineStart says where a piece of a text's source stands in the script.
type lineStart struct {
	index int
	at    spot
}

// A part is a placeholder or, without an operand, the text between two.
type part struct {
	written string
	operand node
}

// String returns the text as it was written, with its lines joined.
func (t Text) String() string { return t.source }

// Reads lists the variables that it mentions, each once, in order.
func (t Text) Reads() []string { return namesOf(t.reads) }

// newText joins lines that have lost their comments.
func newText(lines ...cursor) Text {
	var t Text
	var pieces []string
	index := 0
	for _, line := range lines {
		if line.skipSpace(); line.rest != "" {
			pieces, t.starts = append(pieces, line.rest), append(t.starts, lineStart{index, line.spot})
			index += len(line.rest) + 1
		}
	}
	t.source = strings.Join(pieces, " ")
	t.split()
	return t
}

// unquotedText is a text that loses one pair of quotes around it when it is filled in.
func unquotedText(c cursor) Text {
	written := c.rest
	first, opening := utf8.DecodeRuneInString(written)
	last, closing := utf8.DecodeLastRuneInString(written[opening:])
	if straight(first) != 0 && straight(first) == straight(last) {
		c.advance(opening)
		c.rest = c.rest[:len(c.rest)-closing]
	}
	t := Text{source: c.rest, starts: []lineStart{{0, c.spot}}}
	t.split()
	t.source, t.starts[0].index = written, strings.Index(written, c.rest)
	return t
}

// split finds the placeholders. Braces that hold no operand, such as a shell's ${x:-y}, are text.
func (t *Text) split() {
	done := 0
	for i := 0; ; {
		n := strings.Index(t.source[i:], "${")
		if n < 0 {
			break
		}
		start := i + n
		i = start + len("${")
		p := exprParser{cursor: cursor{t.source[i:], t.spotOf(i)}}
		p.skipSpace()
		operand := p.plainOperand()
		if p.err != nil && len(p.reads) > 0 {
			t.botched = append(t.botched, *p.err)
		}
		if p.skipSpace(); p.err != nil || !p.take("}") {
			continue
		}
		i = len(t.source) - len(p.rest)
		t.parts = append(t.parts, part{written: t.source[done:start]}, part{t.source[start:i], operand})
		t.reads = append(t.reads, p.reads...)
		done = i
	}
	t.parts = slices.DeleteFunc(append(t.parts, part{written: t.source[done:]}), func(p part) bool { return p.written == "" })
}

func (t Text) spotOf(index int) spot {
	start := t.starts[max(0, sort.Search(len(t.starts), func(i int) bool { return t.starts[i].index > index })-1)]
	return spot{start.at.line, start.at.offset + index - start.index}
}

// fill replaces the placeholders in one pass, and lists the undefined variables
// among them. It gives up beyond [MaxText].
func (t Text) fill(vars *scope) (text string, undefined []string, ok bool) {
	pieces := make([]string, len(t.parts))
	size := 0
	for i, p := range t.parts {
		pieces[i] = p.written
		if p.operand != nil {
			if v := p.operand.eval(vars); !v.IsNull() {
				pieces[i] = v.String()
			} else if path, isPath := p.operand.(*path); isPath && !vars.has(path.name) {
				undefined = append(undefined, path.name)
			}
		}
		if size += len(pieces[i]); size > MaxText {
			return "", nil, false
		}
	}
	return strings.Join(pieces, ""), distinct(undefined), true
}
