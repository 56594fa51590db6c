package pdf

import (
	"bytes"
	"encoding/hex"
	"strconv"
	"strings"
)

// A value is nil, a float64, a string, or one of these.
type (
	name    string
	keyword string // an operator, a closing bracket, true, false or null
	ref     int    // an object's number
	array   []any
	dict    map[name]any
	stream  struct {
		dict           dict
		raw            []byte
		id, generation int
	}
)

// A parser reads values from a file, a content stream or a character map.
type parser struct {
	f    *File
	rest []byte
}

func isSpace(c byte) bool { return c == ' ' || c == 0 || '\t' <= c && c <= '\r' }
func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isRegular(c byte) bool {
	switch c {
	case '(', ')', '<', '>', '[', ']', '{', '}', '/', '%':
		return false
	}
	return !isSpace(c)
}

// take consumes the bytes that match.
func (p *parser) take(match func(byte) bool) []byte {
	n := 0
	for n < len(p.rest) && match(p.rest[n]) {
		n++
	}
	taken := p.rest[:n]
	p.rest = p.rest[n:]
	return taken
}

// skip consumes prefix if it comes next.
func (p *parser) skip(prefix string) (found bool) {
	p.rest, found = bytes.CutPrefix(p.rest, []byte(prefix))
	return found
}

// more moves to the next value, and reports whether there is one to read.
func (p *parser) more() bool {
	for p.take(isSpace); p.skip("%"); p.take(isSpace) {
		p.take(func(c byte) bool { return c != '\n' && c != '\r' })
	}
	return len(p.rest) > 0 && p.f.err == nil
}

func (p *parser) value(depth int) any {
	if depth > maxDepth {
		p.f.fail(damaged("its values are nested too deeply"))
	}
	if !p.more() || !p.f.spend(valueSize) {
		return nil
	}
	switch {
	case isRegular(p.rest[0]):
		return p.word()
	case p.skip("/"):
		return p.name()
	case p.skip("("):
		return p.literal()
	case p.skip("["):
		return p.until("]", depth)
	case p.skip("<<"):
		p.f.spend(4 * valueSize)
		d, items := dict{}, p.until(">>", depth)
		for ; len(items) >= 2; items = items[2:] {
			key, _ := items[0].(name)
			d[key] = items[1]
		}
		return d
	case p.skip("<"):
		digits := p.take(func(c byte) bool { return c != '>' })
		p.skip(">")
		return string(unhex(digits))
	}
	stray := keyword(p.rest[:1])
	p.rest = p.rest[1:]
	return stray
}

// until reads the items of an array or a dictionary.
func (p *parser) until(closing string, depth int) (items array) {
	for p.more() && !p.skip(closing) {
		item := p.value(depth + 1)
		if n := len(items); item == keyword("R") && n >= 2 {
			id, _ := items[n-2].(float64)
			items, item = items[:n-2], ref(id)
		}
		items = append(items, item)
	}
	return items
}

func (p *parser) word() any {
	word := string(p.take(isRegular))
	if c := word[0]; isDigit(c) || c == '-' || c == '+' || c == '.' {
		if number, err := strconv.ParseFloat(word, 64); err == nil {
			return number
		}
	}
	return keyword(word)
}

func (p *parser) name() name {
	var text []byte
	for word := p.take(isRegular); len(word) > 0; {
		if word[0] == '#' && len(word) >= 3 {
			text, word = append(text, unhex(word[1:3])...), word[3:]
		} else {
			text, word = append(text, word[0]), word[1:]
		}
	}
	return name(text)
}

func (p *parser) literal() string {
	var text []byte
	for open := 1; len(p.rest) > 0; {
		c := p.rest[0]
		p.rest = p.rest[1:]
		switch c {
		case '\\':
			text = p.escape(text)
			continue
		case '(':
			open++
		case ')':
			if open--; open == 0 {
				return string(text)
			}
		}
		text = append(text, c)
	}
	return string(text)
}

// escape appends to text what follows a backslash.
func (p *parser) escape(text []byte) []byte {
	if len(p.rest) == 0 || p.skip("\r\n") || p.skip("\n") || p.skip("\r") {
		return text
	}
	var c byte
	n := 0
	for ; n < min(3, len(p.rest)) && '0' <= p.rest[n] && p.rest[n] <= '7'; n++ {
		c = c<<3 | (p.rest[n] - '0')
	}
	if n == 0 {
		c, n = p.rest[0], 1
		if i := strings.IndexByte("nrtbf", c); i >= 0 {
			c = "\n\r\t\b\f"[i]
		}
	}
	p.rest = p.rest[n:]
	return append(text, c)
}

// unhex decodes up to the first byte that is neither a digit nor a space.
func unhex(text []byte) []byte {
	digits := make([]byte, 0, len(text)+1)
	for _, c := range text {
		if isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'f' {
			digits = append(digits, c)
		} else if !isSpace(c) {
			break
		}
	}
	data, _ := hex.AppendDecode(nil, append(digits, '0')[:(len(digits)+1)&^1]) // all are digits
	return data
}

// operations yields each operator with its operands, which are valid until the
// next one.
func (p *parser) operations(yield func(keyword, array) bool) {
	var operands array
	for cost := 0; p.more(); {
		before := p.f.spent
		v := p.value(0)
		cost += p.f.spent - before
		op, isOperator := v.(keyword)
		if !isOperator {
			operands = append(operands, v)
			continue
		}
		if !yield(op, operands) {
			return
		}
		p.f.spent -= cost // they are garbage now, and a long book has many
		operands, cost = operands[:0], 0
	}
}
