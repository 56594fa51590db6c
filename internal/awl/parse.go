package awl

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/steward/steward/internal/base/spell"
)

// Parse reads a script, which messages call file. Its error is [Problems], with
// every syntax error up to [MaxProblems].
func Parse(file, source string) (*Script, error) {
	if len(source) > MaxSize {
		return nil, Problems{{
			File: file, Line: 1, Column: 1, Severity: Error,
			Message: fmt.Sprintf("the script is larger than %d MB", MaxSize>>20), Fix: "pass data in variables, or split the script",
		}}
	}
	p := parser{reporter: newReporter(file, splitLines(source)), tasks: map[string]int{}}
	if !p.isText() {
		return nil, p.problems
	}
	script := p.script()
	if p.counts[Error] > 0 {
		// Check will not see this script, and these mistakes need no more than their own line.
		for stmt := range Walk(script.Body) {
			if t, ok := stmt.(*Task); ok {
				p.levels(t)
			}
		}
		return nil, Findings{Problems: p.sorted()}.Err()
	}
	script.lines, script.notes = p.lines, p.sorted()
	return script, nil
}

// A parser reads a line at a time. After a mistake it goes on as if the line
// had said what it probably meant, so that one mistake makes one problem.
type parser struct {
	*reporter
	next   int            // the index of the line to read
	depth  int            // of blocks
	tasks  map[string]int // the line of each
	faulty int            // the last line with an error
	lost   bool           // a mistake may have opened or closed a block, so the count of @end proves nothing
}

var directives = []string{
	"@start", "@end", "@task", "@if", "@else", "@loop", "@while", "@goal",
	"@set", "@return", "@wait", "@notify", "@fail", "@continue", "@break",
}

func (p *parser) fail(at spot, message, fix string) {
	if at.line != p.faulty {
		p.faulty = at.line
		p.report(Error, at, message, fix)
	}
}

func (p *parser) isText() bool {
	for i, line := range p.lines {
		for offset, r := range line {
			if r == 0 || r == utf8.RuneError && !strings.HasPrefix(line[offset:], "\uFFFD") {
				what := "a byte that is not UTF-8"
				if r == 0 {
					what = "a NUL byte"
				}
				p.fail(spot{i + 1, offset}, "the script has "+what, "save it as plain text in UTF-8")
				return false
			}
		}
	}
	return true
}

// peek returns the next line that is neither blank nor a comment. Only in a
// field can a line such as "#12 is open" be text.
func (p *parser) peek(inField bool) (cursor, bool) {
	for ; p.next < len(p.lines) && !p.full(Error); p.next++ {
		c := cursor{strings.TrimRightFunc(p.lines[p.next], unicode.IsSpace), spot{line: p.next + 1}}
		if c.skipSpace(); c.rest != "" && (c.rest[0] != '#' || inField && isReference(c.rest)) {
			return c, true
		}
	}
	return cursor{spot: spot{line: len(p.lines) + 1}}, false
}

// A head is a line that starts with a directive.
type head struct {
	directive string // the one that was meant, or "" if there is no telling
	written   string
	at        spot
	cursor    // the rest, without its comment
}

func readHead(c cursor) head {
	h := head{at: c.spot}
	h.written = c.while(func(r rune) bool { return !unicode.IsSpace(r) && r != '(' })
	h.directive = meantDirective(h.written)
	takesExpr := slices.Contains([]string{"@if", "@while", "@return"}, h.directive)
	if !takesExpr {
		h.written += c.word()
	}
	line := []cursor{c}
	cutComments(line, !takesExpr)
	h.cursor = line[0]
	h.skipSpace()
	return h
}

func meantDirective(word string) string {
	switch {
	case slices.Contains(directives, word):
		return word
	case !strings.HasPrefix(word, "@"):
		if slices.Contains(directives, "@"+word) {
			return "@" + word
		}
		return ""
	case strings.HasPrefix(word, "@end"):
		return "@end"
	case word == "@for" || word == "@foreach":
		return "@loop"
	case word == "@elif" || word == "@elseif" || word == "@elsif":
		return ""
	}
	return spell.Nearest(word, directives)
}

// accept consumes the line of h, and reports it unless it starts with a directive.
func (p *parser) accept(h head) {
	p.next++
	switch {
	case h.written == h.directive:
		return
	case h.directive != "":
		p.fail(h.at, "unknown directive "+quote(h.written), didYouMean(h.directive))
	case slices.Contains(hints, h.written):
		p.fail(h.at, h.written+" cannot stand on a line of its own", "put it on the @task line, after the name")
	case strings.HasPrefix(h.written, "@el"):
		p.fail(h.at, "unknown directive "+quote(h.written), elseIfFix)
	case strings.HasPrefix(h.written, "@"):
		p.fail(h.at, "unknown directive "+quote(h.written), suggest(h.written, directives))
	default:
		p.fail(h.at, "expected a directive, found "+quote(h.written), `put text in a field of a @task, or start the line with "#" to make it a comment`)
	}
	p.lost = true
	for c, ok := p.peek(false); ok && h.directive == "" && !slices.Contains(hints, h.written) && c.rest[0] != '@'; c, ok = p.peek(false) {
		p.next++ // the text that follows is the same mistake
	}
}

const elseIfFix = "there is no else-if; put an @if inside the @else"

func (p *parser) script() *Script {
	s := &Script{File: p.file, MaxSteps: defaultMaxSteps}
	c, ok := p.peek(false)
	h := readHead(c)
	if h.directive != "@start" {
		p.fail(c.spot, "a script must begin with @start", "add a line with @start before the first statement, and one with @end after the last")
		p.lost = true
		for ; ok && c.rest[0] != '@'; c, ok = p.peek(false) {
			p.next++
		}
		h = readHead(c)
	}
	if h.directive == "@start" {
		p.accept(h)
		p.options(&h, option{"max_steps=", p.integer(&s.MaxSteps)})
	}
	h.directive = "@start"
	s.Body, _ = p.body(h, false)
	for c, ok := p.peek(false); ok; c, ok = p.peek(false) {
		if !p.lost {
			p.fail(c.spot, "the script has already ended", "remove this line, or an @end too many above it")
		}
		p.lost = true
		p.body(h, false)
	}
	return s
}

// body reads statements through the @end of the block that opener began or, if one may come, its @else.
func (p *parser) body(opener head, mayElse bool) (body []Stmt, atElse bool) {
	if p.depth > MaxBlockDepth {
		p.fail(opener.at, fmt.Sprintf("blocks are nested more than %d deep", MaxBlockDepth), "flatten them, or add the @end lines that are missing")
		p.next, p.lost = len(p.lines), true
	}
	p.depth++
	defer func() { p.depth-- }()
	for {
		c, ok := p.peek(false)
		if !ok {
			p.unclosed(opener, c.spot)
			return body, false
		}
		h := readHead(c)
		p.accept(h)
		switch h.directive {
		case "@end":
			p.endOfLine(&h, "@end stands alone on its line")
			return body, false
		case "@else":
			if mayElse {
				p.endOfLine(&h, elseIfFix)
				return body, true
			}
			p.fail(h.at, "this @else belongs to no @if", "an @if has one @else, before its @end; close any block inside it first")
			p.lost = true
		case "@start":
			p.fail(h.at, "a script has only one @start", "remove this line")
			p.lost = true
		case "":
		default:
			body = append(body, p.statement(h))
		}
	}
}

func (p *parser) unclosed(opener head, at spot) {
	if !p.lost {
		p.fail(at, fmt.Sprintf("the file ends before the @end of the %s on line %d", opener.directive, opener.at.line), "add @end; every block needs its own, and so does @start")
	}
	p.lost = true
}

func (p *parser) endOfLine(h *head, fix string) {
	if h.skipSpace(); h.rest != "" {
		p.fail(h.spot, "unexpected "+h.found(), fix)
	}
}

func (p *parser) position(h head) Position {
	return Position{h.at.line, 1 + utf8.RuneCountInString(p.lines[h.at.line-1][:h.at.offset])}
}
