package chart

import (
	"math"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
)

// A font is a text style of chart.css, which must agree with it on the size.
type font struct {
	class   string
	size    float64
	leading int
	mono    bool
}

var (
	keyword = font{class: "keyword", size: 12, leading: 18, mono: true}
	code    = font{class: "name", size: 12, leading: 18, mono: true}
	prose   = font{class: "prose", size: 12, leading: 16}
	small   = font{class: "small", size: 10.5, leading: 16}
	vars    = font{class: "variables", size: 11, leading: 15, mono: true}
)

// width estimates how wide s is drawn. The reader's fonts are unknown, so it errs on the wide side.
func (f font) width(s string) int {
	ems := 0.0
	for _, r := range s {
		ems += f.advance(r)
	}
	return int(math.Ceil(ems * f.size))
}

func (f font) advance(r rune) float64 {
	switch {
	case r > unicode.MaxASCII:
		cells := ansi.StringWidth(string(r))
		if unicode.Is(unicode.So, r) || r == '…' || r == '—' { // symbols and emoji come from wider fonts
			return 0.35*float64(cells) + 0.65
		}
		return min(0.72*float64(cells), 1.05)
	case f.mono:
		return 0.61
	case strings.ContainsRune(" .,:;'|!ijlI", r):
		return 0.29
	case strings.ContainsRune(`ftr-()[]{}/\"`+"`", r):
		return 0.38
	case strings.ContainsRune("mwMW@%", r):
		return 0.95
	case unicode.IsUpper(r):
		return 0.74
	default:
		return 0.58
	}
}

// wrap breaks s into at most limit lines, and ends with an ellipsis if it had to cut.
func wrap(s string, f font, width, limit int) []string {
	rest := []rune(strings.Join(strings.Fields(printable(s)), " "))
	var lines []string
	for len(rest) > 0 {
		n := f.fit(rest, width)
		if n < len(rest) && len(lines) == limit-1 {
			n = f.fit(rest, width-f.width("…"))
			return append(lines, strings.TrimSpace(string(rest[:n]))+"…")
		}
		if n < len(rest) {
			n = lastBreak(rest, n)
		}
		lines = append(lines, strings.TrimSpace(string(rest[:n])))
		if rest = rest[n:]; len(rest) > 0 && rest[0] == ' ' {
			rest = rest[1:]
		}
	}
	return lines
}

// fit counts the characters that fit in width: at least one, so that wrapping ends.
func (f font) fit(text []rune, width int) int {
	ems := 0.0
	for i, r := range text {
		if ems += f.advance(r); ems*f.size > float64(width) {
			return max(i, 1)
		}
	}
	return len(text)
}

// lastBreak finds where to end a line of at most n characters: at a space, after
// an ideograph, or failing those in the middle of the word.
func lastBreak(text []rune, n int) int {
	for i := n; i > n/3; i-- {
		if text[i] == ' ' || unicode.In(text[i-1], unicode.Han, unicode.Hiragana, unicode.Katakana) && !unicode.IsPunct(text[i]) {
			return i
		}
	}
	return n
}

// printable replaces what XML forbids, and what would make text read in another order than it runs.
func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) || r == 0xFFFE || r == 0xFFFF {
			return unicode.ReplacementChar
		}
		return r
	}, s)
}
