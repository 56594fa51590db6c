package terminal

import (
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/steward/steward/internal/terminal/syntax"
)

// previewed is how many bytes of an unfinished block are rendered, at least,
// and half of how many at most. This bound keeps streaming linear.
const previewed = 2048

// A Flow renders Markdown while it arrives. A finished block, or line of code,
// is handed out once, and only what follows it is ever rendered again.
// The zero value is ready.
type Flow struct {
	pending strings.Builder // the unfinished block
	scanned int             // the length of its whole lines
	spaced  bool            // something has been handed out, so the next block needs a blank line

	fence              string        // of the code that we are in
	lexer              *syntax.Lexer // set if that code is not nested in another block
	afterBlank, inList bool
}

// Add takes the next piece of text, and returns the lines that it finishes.
func (f *Flow) Add(piece string, width int) (finished []string) {
	for part := range strings.Lines(piece) {
		if f.pending.WriteString(part); strings.HasSuffix(part, "\n") {
			finished = append(finished, f.endLine(width)...)
		}
	}
	return finished
}

// Flush ends the text, returns its remaining lines, and starts afresh.
func (f *Flow) Flush(width int) (finished []string) {
	if f.pending.Len() > f.scanned {
		finished = f.Add("\n", width)
	}
	if f.lexer != nil {
		finished = append(finished, codeEnd())
	}
	finished = append(finished, f.take(f.pending.Len(), width)...)
	f.Drop()
	return finished
}

// Drop forgets what is unfinished.
func (f *Flow) Drop() { *f = Flow{spaced: f.spaced} }

// Tail previews the last rows of what is unfinished. None is wider than width.
func (f *Flow) Tail(width, rows int) []string {
	text := f.pending.String()
	// The start moves in steps, so that the words do not jump from row to row.
	start := max(0, len(text)/previewed-1) * previewed
	if start > 0 {
		start += strings.IndexByte(text[start:start+previewed/2], '\n') + 1
	}
	text = strings.ToValidUTF8(text[start:], "")
	if strings.TrimSpace(text) == "" {
		return nil
	}
	if f.lexer != nil {
		trial := *f.lexer
		text = paint(trial.Line(Safe(text)))
	} else if text = Markdown(text, width); f.spaced {
		text = "\n" + text
	}
	lines := strings.Split(ansi.Hardwrap(Untab(text), max(1, width), true), "\n")
	return lines[max(0, len(lines)-rows):]
}

// endLine looks at a line that has just become whole. A block has certainly
// ended before an unindented line that opens code, or that follows a blank one
// and does not carry on a list.
func (f *Flow) endLine(width int) (finished []string) {
	start := f.scanned
	line := strings.TrimRight(f.pending.String()[start:], "\r\n")
	f.scanned = f.pending.Len()
	mark, info := fenceOf(line)
	closes := f.fence != "" && strings.HasPrefix(mark, f.fence) && info == ""
	indented := strings.HasPrefix(line, " ") || strings.HasPrefix(line, "\t")
	blank := strings.TrimSpace(line) == ""

	switch {
	case f.lexer != nil && closes && !strings.HasPrefix(Untab(line), "    "):
		f.Drop()
		return []string{codeEnd()}
	case f.lexer != nil:
		f.keep("")
		return []string{paint(f.lexer.Line(Safe(line)))}
	case closes:
		f.fence = ""
	case f.fence != "":
	case mark != "" && !indented:
		if finished = f.take(start, width); f.spaced {
			finished = append(finished, "")
		}
		language, _, _ := strings.Cut(info, " ")
		*f = Flow{spaced: true, fence: mark, lexer: new(syntax.NewLexer(language))}
		return append(finished, codeStart(Safe(info)))
	case mark != "":
		f.fence = mark
	case !blank && !indented:
		item := isItem(line)
		if f.afterBlank && (!f.inList || !item) {
			finished, f.inList = f.take(start, width), false
		}
		f.inList = f.inList || item
	}
	f.afterBlank = blank
	return finished
}

// take renders the first n bytes of what is pending, and keeps the rest.
func (f *Flow) take(n, width int) []string {
	text := f.pending.String()
	f.keep(text[n:])
	if strings.TrimSpace(text[:n]) == "" {
		return nil
	}
	rendered := Markdown(text[:n], width)
	if f.spaced {
		rendered = "\n" + rendered
	}
	f.spaced = true
	return strings.Split(rendered, "\n")
}

func (f *Flow) keep(lines string) {
	f.pending.Reset()
	f.pending.WriteString(lines)
	f.scanned = len(lines)
}

// fenceOf splits a line that could open or close code.
func fenceOf(line string) (mark, info string) {
	line = strings.TrimSpace(line)
	if !strings.HasPrefix(line, "```") && !strings.HasPrefix(line, "~~~") {
		return "", ""
	}
	info = strings.TrimLeft(line, line[:1])
	if line[0] == '`' && strings.Contains(info, "`") {
		return "", ""
	}
	return line[:len(line)-len(info)], strings.TrimSpace(info)
}

func isItem(line string) bool {
	rest, marks := strings.TrimLeft(line, "0123456789"), ".)"
	if rest == line {
		marks = "-*+"
	}
	return len(rest) > 1 && strings.Contains(marks, rest[:1]) && (rest[1] == ' ' || rest[1] == '\t')
}
