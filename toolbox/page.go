package toolbox

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// noticeRoom is the part of MaxOutputBytes that is kept free for notices. They
// hold numbers but no paths, so their size is bounded.
const noticeRoom = 256

// A page collects the lines of a result until one of two limits is reached.
type page struct {
	maxLines, maxBytes int

	text  strings.Builder
	lines int
	full  bool // a line was turned away
}

func (b *box) newPage(maxLines int) *page {
	return &page{maxLines: maxLines, maxBytes: b.MaxOutputBytes - noticeRoom}
}

// add appends line, which includes its line end, and reports whether it fitted.
func (p *page) add(line string) bool {
	line = validText(line)
	if p.full || p.lines == p.maxLines || p.text.Len()+len(line) > p.maxBytes {
		p.full = true
		return false
	}
	p.text.WriteString(line)
	p.lines++
	return true
}

// with returns the text, followed by those notices that are not empty.
func (p *page) with(notices ...string) string {
	text := p.text.String()
	for _, notice := range notices {
		if notice == "" {
			continue
		}
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		text += "[" + notice + "]"
	}
	return text
}

func validText(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// clip shortens valid UTF-8 to at most limit bytes, between characters.
func clip(s string, limit int) string {
	if len(s) <= limit {
		return s
	}
	for limit > 0 && !utf8.RuneStart(s[limit]) {
		limit--
	}
	return s[:limit]
}

// printable quotes a file name that would not survive as a line of text.
func printable(name string) string {
	if !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) {
		return strconv.Quote(name)
	}
	return name
}
