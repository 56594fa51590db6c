package tui

import (
	"strings"
	"unicode"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"

	"github.com/steward/steward/internal/terminal"
)

// An editor is text of any number of lines, with the keys of a shell.
type editor struct {
	text   string
	cursor int    // in bytes, between two graphemes
	killed string // for Ctrl-Y
}

func (e *editor) set(text string) { e.text, e.cursor = text, len(text) }

func (e *editor) before() string { return e.text[:e.cursor] }
func (e *editor) after() string  { return e.text[e.cursor:] }

func (e *editor) insert(text string) {
	e.text, e.cursor = e.before()+text+e.after(), e.cursor+len(text)
}

// paste inserts text in which a terminal has sent each line end as a return.
func (e *editor) paste(text string) {
	e.insert(terminal.Safe(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)))
}

// cut removes what is between the cursor and an offset, and returns it.
func (e *editor) cut(to int) string {
	from, to := min(e.cursor, to), max(e.cursor, to)
	removed := e.text[from:to]
	e.text, e.cursor = e.text[:from]+e.text[to:], from
	return removed
}

func (e *editor) kill(to int) {
	if to != e.cursor {
		e.killed = e.cut(to)
	}
}

func (e *editor) press(key tea.KeyPressMsg) {
	switch key.String() {
	case "left", "ctrl+b":
		e.cursor = e.previous()
	case "right", "ctrl+f":
		e.cursor = e.next()
	case "alt+left", "ctrl+left", "alt+b":
		e.cursor = e.wordStart(inWord)
	case "alt+right", "ctrl+right", "alt+f":
		e.cursor = e.wordEnd()
	case "home", "ctrl+a":
		e.cursor = e.lineStart()
	case "end", "ctrl+e":
		e.cursor = e.lineEnd()
	case "backspace", "shift+backspace", "ctrl+h":
		e.cut(e.previous())
	case "delete", "ctrl+d":
		e.cut(e.next())
	case "ctrl+w":
		e.kill(e.wordStart(func(r rune) bool { return !unicode.IsSpace(r) }))
	case "alt+backspace", "ctrl+backspace":
		e.kill(e.wordStart(inWord))
	case "alt+d":
		e.kill(e.wordEnd())
	case "ctrl+u":
		e.kill(min(e.lineStart(), e.previous()))
	case "ctrl+k":
		e.kill(max(e.lineEnd(), e.next()))
	case "ctrl+y":
		e.insert(e.killed)
	case "shift+enter", "alt+enter", "ctrl+j":
		e.insert("\n")
	default:
		e.insert(terminal.Safe(key.Text))
	}
}

// grapheme returns the first character of text as a person would count, and its width.
func grapheme(text string) (string, int) {
	if strings.HasPrefix(text, "\t") {
		return "\t", len(terminal.Untab("\t"))
	}
	return ansi.FirstGraphemeCluster(text, ansi.GraphemeWidth)
}

func (e *editor) next() int {
	g, _ := grapheme(e.after())
	return e.cursor + len(g)
}

func (e *editor) previous() int {
	start := max(0, e.cursor-1)
	for at := e.lineStart(); at < e.cursor; {
		g, _ := grapheme(e.text[at:])
		start, at = at, at+len(g)
	}
	return start
}

func (e *editor) lineStart() int { return strings.LastIndexByte(e.before(), '\n') + 1 }

func (e *editor) lineEnd() int {
	line, _, _ := strings.Cut(e.after(), "\n")
	return e.cursor + len(line)
}

func inWord(r rune) bool { return unicode.In(r, unicode.Letter, unicode.Digit, unicode.Mark) }

func (e *editor) wordStart(in func(rune) bool) int {
	return len(strings.TrimRightFunc(strings.TrimRightFunc(e.before(), func(r rune) bool { return !in(r) }), in))
}

func (e *editor) wordEnd() int {
	return len(e.text) - len(strings.TrimLeftFunc(strings.TrimLeftFunc(e.after(), func(r rune) bool { return !inWord(r) }), inWord))
}

// A row is the part of the text that one row of the screen shows.
type row struct{ start, end int }

// layout wraps the text at spaces where it can, and finds the cursor.
func (e *editor) layout(width int) (rows []row, x, y int) {
	var start, used, gap, usedAtGap int // gap is the offset after the row's last space
	for at := 0; at < len(e.text); {
		g, w := grapheme(e.text[at:])
		switch {
		case g == "\n":
			rows, start, used = append(rows, row{start, at}), at+1, 0
		case used+w > width && gap > start:
			rows, start, used = append(rows, row{start, gap}), gap, used-usedAtGap
			continue
		case used+w > width && at > start:
			rows, start, used = append(rows, row{start, at}), at, 0
			continue
		case g == " ":
			gap, usedAtGap = at+1, used+w
			fallthrough
		default:
			used += w
		}
		at += len(g)
	}
	rows = append(rows, row{start, len(e.text)})
	for y+1 < len(rows) && rows[y+1].start <= e.cursor {
		y++
	}
	return rows, ansi.StringWidth(terminal.Untab(e.text[rows[y].start:e.cursor])), y
}

// climb moves the cursor by rows, and says whether there was one to go to.
func (e *editor) climb(by, width int) bool {
	rows, x, y := e.layout(width)
	if y += by; y < 0 || y >= len(rows) {
		return false
	}
	for e.cursor = rows[y].start; e.cursor < rows[y].end; e.cursor = e.next() {
		_, w := grapheme(e.after())
		if x -= w; x < 0 || y+1 < len(rows) && e.next() == rows[y+1].start {
			break
		}
	}
	return true
}

// view returns at most height rows, with the cursor among them.
func (e *editor) view(width, height int) (lines []string, x, y int) {
	rows, x, y := e.layout(width)
	top := window(y, len(rows), height)
	for _, r := range rows[top:min(len(rows), top+height)] {
		lines = append(lines, terminal.Untab(e.text[r.start:r.end]))
	}
	return lines, x, y - top
}

// window returns the first of size things to show, out of total, with one of them near the middle.
func window(one, total, size int) int { return max(0, min(one-size/2, total-size)) }
