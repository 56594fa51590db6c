package pdf

import (
	"math"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// Distances, as parts of the font's size.
const (
	wordGap      = 0.14 // wider than kerning, narrower than a squeezed space
	columnGap    = 2.0
	lineGap      = 0.55 // more than a superscript is raised
	paragraphGap = 1.7
)

// maxMove limits how many lines a line may overtake, which keeps ordering linear.
const maxMove = 500

// A box is where a character or a line stands.
type box struct {
	direction                     int
	left, right, baseline, height float64
	loose                         bool // drawn after the page, so only its position counts
}

func (b box) level(other box) bool {
	return b.direction == other.direction && math.Abs(b.baseline-other.baseline) < lineGap*max(b.height, other.height)
}

// precedes reports whether b is read before a line that was drawn earlier.
// The order of drawing is mostly that of reading, and is the best guide to
// columns and cells, so a line that is higher but further right stays behind.
func (b box) precedes(earlier box) bool {
	if b.level(earlier) {
		return b.right <= earlier.left
	}
	return b.direction == earlier.direction && b.baseline > earlier.baseline && (b.loose || b.left < earlier.right)
}

// separator returns what stands between b and the next text on its level.
func (b box) separator(next box) string {
	switch gap := (next.left - b.right) / max(b.height, next.height); {
	case gap > columnGap || gap < -columnGap:
		return "\t"
	case gap > wordGap:
		return " "
	}
	return ""
}

type line struct {
	box
	text []byte
}

// A layout makes words and lines of characters. A PDF need not hold any spaces
// or line ends, only positions.
type layout struct {
	lines  []*line
	size   int
	spaced bool // a space was drawn after the last character
}

func (l *layout) add(text string, at box) {
	l.size += len(text) + 1
	if text != "" && strings.TrimSpace(text) == "" {
		l.spaced = true
		return
	}
	n := len(l.lines)
	if n == 0 || !l.lines[n-1].level(at) || at.left < l.lines[n-1].right-at.height {
		l.lines = append(l.lines, &line{at, []byte(text)})
	} else {
		last := l.lines[n-1]
		separator := last.separator(at)
		// Ghostscript kerns with spaces that take up no room.
		if separator == "" && l.spaced && at.left-last.right > wordGap/2*at.height {
			separator = " "
		}
		last.text = append(append(last.text, separator...), text...)
		last.right = max(last.right, at.right)
		if at.height > last.height {
			last.baseline, last.height = at.baseline, at.height
		}
	}
	l.spaced = false
}

func (l *layout) text() string {
	for i := range l.lines {
		for j := i; j > max(0, i-maxMove) && l.lines[j].precedes(l.lines[j-1].box); j-- {
			l.lines[j], l.lines[j-1] = l.lines[j-1], l.lines[j]
		}
	}
	var text strings.Builder
	for i, next := range l.lines {
		if i > 0 {
			switch last := l.lines[i-1]; {
			case last.level(next.box) && next.left > last.right-wordGap*last.height:
				text.WriteString(last.separator(next.box))
			case math.Abs(last.baseline-next.baseline) > paragraphGap*max(last.height, next.height):
				text.WriteString("\n\n")
			default:
				text.WriteByte('\n')
			}
		}
		for _, r := range string(next.text) {
			switch {
			case 'ﬀ' <= r && r <= 'ﬆ':
				text.WriteString(norm.NFKC.String(string(r)))
			case r == '\t' || !unicode.IsControl(r):
				text.WriteRune(r)
			}
		}
	}
	return text.String()
}
