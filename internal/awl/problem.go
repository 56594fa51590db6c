package awl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"
)

// A Severity says how much a problem, or a line of the log, matters.
type Severity string

// The severities.
const (
	Error   Severity = "error"   // the script must not run
	Warning Severity = "warning" // probably a mistake
	Info    Severity = "info"    // worth knowing
)

// A Problem is something wrong at one place in a script.
type Problem struct { //nolint:errname // most problems are shown, not returned
	File     string   `json:"file"`
	Line     int      `json:"line"`
	Column   int      `json:"column"` // in characters, from 1
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Fix      string   `json:"fix,omitempty"`
	Source   string   `json:"source,omitempty"` // the line as it was written
}

// Error returns "FILE:LINE: what is wrong" and, below it, the line, a caret and the likely fix.
func (p Problem) Error() string {
	label := ""
	if p.Severity == Warning || p.Severity == Info {
		label = string(p.Severity) + ": "
	}
	text := harmless(fmt.Sprintf("%s:%d: %s%s", p.File, p.Line, label, p.Message))
	if p.Source != "" {
		line, caret := excerpt(p.Source, p.Column)
		text += "\n    " + line + "\n    " + caret
	}
	if p.Fix != "" {
		text += "\n    " + harmless(p.Fix)
	}
	return text
}

// Problems are in the order of their lines.
type Problems []Problem //nolint:errname // a list, like go/scanner.ErrorList

func (ps Problems) Error() string {
	texts := make([]string, len(ps))
	for i, p := range ps {
		texts[i] = p.Error()
	}
	return strings.Join(texts, "\n")
}

// orNil keeps an empty list from becoming an error that is not nil.
func (ps Problems) orNil() error {
	if len(ps) == 0 {
		return nil
	}
	return ps
}

// excerpt returns the part of source around a column, and a line that points at it.
func excerpt(source string, column int) (line, caret string) {
	const reach = 60
	runes := []rune(source)
	at := min(max(column-1, 0), len(runes))
	from := max(0, min(at-reach, len(runes)-2*reach))
	to := min(len(runes), from+2*reach)
	before, after := harmless(string(runes[from:at])), harmless(string(runes[at:to]))
	if from > 0 {
		before = "..." + before
	}
	if to < len(runes) {
		after += "..."
	}
	cells := 0
	for _, r := range before {
		switch k := width.LookupRune(r).Kind(); {
		case unicode.In(r, unicode.Mn, unicode.Me):
		case k == width.EastAsianWide || k == width.EastAsianFullwidth:
			cells += 2
		default:
			cells++
		}
	}
	return before + after, strings.Repeat(" ", cells) + "^"
}

// harmless shows what a terminal would obey or hide.
func harmless(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return utf8.RuneError
	}, strings.ReplaceAll(s, "\t", "    "))
}

// clip shortens s to n characters.
func clip(s string, n int) string {
	for i := range s {
		if n--; n < 0 {
			return s[:i] + "..."
		}
	}
	return s
}

// quote is for a piece of the script, of any length, in a message.
func quote(s string) string { return fmt.Sprintf("%q", clip(s, 40)) }

// A spot is a place in the source. It counts bytes, since only a problem is worth counting characters for.
type spot struct{ line, offset int }

// A reporter gathers the problems of one script.
type reporter struct {
	file     string
	lines    []string
	problems Problems
	counts   map[Severity]int
}

func newReporter(file string, lines []string) *reporter {
	return &reporter{file: file, lines: lines, counts: map[Severity]int{}}
}

func (r *reporter) full(severity Severity) bool { return r.counts[severity] >= MaxProblems }

func (r *reporter) report(severity Severity, at spot, message, fix string) {
	if r.full(severity) {
		return
	}
	r.counts[severity]++
	p := Problem{File: r.file, Line: at.line, Column: 1, Severity: severity, Message: message, Fix: fix}
	if 0 < at.line && at.line <= len(r.lines) {
		p.Source = r.lines[at.line-1]
		p.Column += utf8.RuneCountInString(p.Source[:min(at.offset, len(p.Source))])
	}
	r.problems = append(r.problems, p)
}

func (r *reporter) sorted() Problems {
	slices.SortStableFunc(r.problems, func(a, b Problem) int { return cmp.Compare(a.Line, b.Line) })
	return r.problems
}
