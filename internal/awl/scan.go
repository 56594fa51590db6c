package awl

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A cursor is what remains to be read of a line.
type cursor struct {
	rest string
	spot
}

func (c *cursor) advance(n int) string {
	taken := c.rest[:n]
	c.rest, c.offset = c.rest[n:], c.offset+n
	return taken
}

func (c *cursor) while(accept func(rune) bool) string {
	return c.advance(len(c.rest) - len(strings.TrimLeftFunc(c.rest, accept)))
}

func (c *cursor) skipSpace() { c.while(unicode.IsSpace) }

func (c *cursor) take(prefix string) bool {
	ok := strings.HasPrefix(c.rest, prefix)
	if ok {
		c.advance(len(prefix))
	}
	return ok
}

// token takes a sign that may have spaces around it.
func (c *cursor) token(sign string) bool {
	c.skipSpace()
	ok := c.take(sign)
	c.skipSpace()
	return ok
}

// keyword takes a name if it is the given one.
func (c *cursor) keyword(word string) bool {
	c.skipSpace()
	ahead := *c
	if ahead.name() != word {
		return false
	}
	ahead.skipSpace()
	*c = ahead
	return true
}

func (c *cursor) name() string { return c.while(isNameRune) }

func (c *cursor) word() string { return c.while(func(r rune) bool { return !unicode.IsSpace(r) }) }

// atBreak reports whether a word ends here.
func (c *cursor) atBreak() bool {
	r, _ := utf8.DecodeRuneInString(c.rest)
	return c.rest == "" || unicode.IsSpace(r)
}

// found names what comes next, for a message.
func (c *cursor) found() string {
	ahead := *c
	if ahead.skipSpace(); ahead.rest == "" {
		return "the end of the line"
	}
	return quote(ahead.word())
}

// Marks belong to names because many scripts cannot spell a word without them.
func isNameRune(r rune) bool {
	return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r)
}

func isName(s string) bool { return s != "" && strings.TrimLeftFunc(s, isNameRune) == "" }

// straight returns the straight quote that r counts as, or 0.
func straight(r rune) rune {
	switch r {
	case '\'', '‘', '’':
		return '\''
	case '"', '“', '”':
		return '"'
	}
	return 0
}

func splitLines(source string) []string {
	source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(source, "\uFEFF"))
	if source == "" {
		return nil
	}
	return strings.Split(strings.TrimSuffix(source, "\n"), "\n")
}

// isReference reports whether s starts like "#12" or "#${n}", which is no comment.
func isReference(s string) bool {
	return len(s) > 1 && s[0] == '#' && (s[1] == '$' || isDigits(s[1:2]))
}

// cutComments removes the trailing comment from each line of one text. A span
// in backticks may go on over several of them.
func cutComments(lines []cursor, prose bool) {
	lastTick := -1
	for i, line := range lines {
		if strings.Contains(line.rest, "`") {
			lastTick = i
		}
	}
	inSpan := false
	for i := range lines {
		var end int
		end, inSpan = commentAt(lines[i].rest, prose, inSpan, i < lastTick)
		lines[i].rest = strings.TrimRightFunc(lines[i].rest[:end], unicode.IsSpace)
	}
}

// commentAt returns where the comment of s starts, or its length, and whether a span is still open there.
func commentAt(s string, prose, inSpan, ticksFollow bool) (int, bool) {
	var previous rune
	quotedUntil := 0
	unclosed := map[rune]bool{} // searching again for each lone quote would take quadratic time
	for i, r := range s {
		switch q := straight(r); {
		case r == '`' && (prose || i >= quotedUntil):
			inSpan = !inSpan && (ticksFollow || strings.Contains(s[i+1:], "`"))
		case inSpan || i < quotedUntil:
		case r == '#' && unicode.IsSpace(previous) && !isReference(s[i:]):
			return i, false
		case q != 0 && !unclosed[q] && (!prose || !isNameRune(previous)):
			quotedUntil = closingQuote(s, i+utf8.RuneLen(r), q, prose)
			unclosed[q] = quotedUntil == 0
		}
		previous = r
	}
	return len(s), inSpan
}

// closingQuote returns the offset after the next q, or 0. In prose, one that a letter follows is an apostrophe.
func closingQuote(s string, from int, q rune, prose bool) int {
	for i, r := range s[from:] {
		if straight(r) != q {
			continue
		}
		end := from + i + utf8.RuneLen(r)
		if next, _ := utf8.DecodeRuneInString(s[end:]); !prose || !isNameRune(next) {
			return end
		}
	}
	return 0
}
