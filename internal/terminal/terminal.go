// Package terminal shows text from models and tools to people, safely.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Safe removes what a terminal would obey instead of showing: control
// characters other than line feed and tab, and overrides of the text direction.
// Each leaves a visible mark, so nothing can be hidden either.
func Safe(text string) string {
	return strings.Map(func(r rune) rune {
		if unsafe(r) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ReplaceAll(text, "\r\n", "\n"))
}

func unsafe(r rune) bool {
	return unicode.IsControl(r) && r != '\n' && r != '\t' || '\u202A' <= r && r <= '\u202E' || '\u2066' <= r && r <= '\u2069'
}

// SafeJSON escapes the characters of [Safe] that encoding/json leaves as they are.
func SafeJSON(encoded string) string {
	var out strings.Builder
	for _, r := range encoded {
		if unsafe(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// Line is [Safe] text as one line of at most width columns.
func Line(text string, width int) string {
	return ansi.Truncate(Safe(strings.Join(strings.Fields(text), " ")), width, "…")
}

// Untab replaces tabs, whose width depends on where they stand, with spaces.
func Untab(text string) string { return strings.ReplaceAll(text, "\t", "    ") }

// Is says whether a stream is a terminal.
func Is(stream any) bool {
	f, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// Styled says whether w is a terminal that understands escape sequences.
func Styled(w io.Writer) bool { return Is(w) && os.Getenv("TERM") != "dumb" }

// Size returns a terminal's columns and rows, or 80 and 24 if it does not say.
func Size(w io.Writer) (width, height int) {
	if f, ok := w.(*os.File); ok {
		if width, height, err := term.GetSize(int(f.Fd())); err == nil && width > 0 && height > 0 {
			return width, height
		}
	}
	return 80, 24
}

// Columns aligns rows of equal length by the room that their cells take up on
// a terminal, which text/tabwriter gets wrong for Chinese, emoji and colour.
func Columns(rows [][]string) string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], ansi.StringWidth(cell))
		}
	}
	var lines []string
	for _, row := range rows {
		var line strings.Builder
		for i, cell := range row {
			line.WriteString(cell + strings.Repeat(" ", widths[i]-ansi.StringWidth(cell)+2))
		}
		lines = append(lines, strings.TrimRight(line.String(), " "))
	}
	return strings.Join(lines, "\n")
}
