package awl

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
)

func (p *parser) statement(h head) Stmt {
	at := p.position(h)
	switch h.directive {
	case "@task":
		return p.task(h)
	case "@if":
		s := &If{Position: at, Cond: p.expr(&h)}
		var atElse bool
		if s.Then, atElse = p.body(h, true); atElse {
			s.Else, _ = p.body(h, false)
		}
		return s
	case "@loop":
		return p.loop(h)
	case "@while":
		s := &While{Position: at, Cond: p.expr(&h), MaxIterations: defaultMaxIterations}
		p.options(&h, option{"max_iterations=", p.integer(&s.MaxIterations)})
		s.Body, _ = p.body(h, false)
		return s
	case "@goal":
		return p.goal(h)
	case "@set":
		return p.set(h)
	case "@return":
		return &Return{at, p.expr(&h)}
	case "@wait":
		return &Wait{at, p.duration(h)}
	case "@notify":
		return &Notify{at, p.message(h)}
	case "@fail":
		return &Fail{at, p.message(h)}
	case "@continue":
		return &Continue{at, p.message(h)}
	}
	return &Break{at, p.message(h)}
}

// expr reads the rest of the line, except for the option of a @while.
func (p *parser) expr(h *head) Expr {
	e, err := parseExpr(&h.cursor)
	if err != nil {
		p.fail(err.at, err.message, err.fix)
		return e
	}
	ahead := h.cursor
	if h.directive != "@while" || ahead.name() == "" || !ahead.token("=") {
		p.endOfLine(h, operatorFix(h.rest, `put text in quotes, and join conditions with "and" or "or"`))
	}
	return e
}

func (p *parser) message(h head) Text {
	if h.rest == "" {
		fix := "write " + h.directive + " TEXT"
		if p.atTag(h) {
			fix = tagFix
		}
		p.fail(h.spot, h.directive+" needs a message", fix)
	}
	return newText(h.cursor)
}

const tagFix = `a space and "#" start a comment; put the text in quotes`

// atTag reports whether all that is left of the line is a comment that looks like text, such as "#general".
func (p *parser) atTag(h head) bool {
	comment := cursor{rest: strings.TrimSpace(p.lines[h.line-1][h.offset:])}
	return comment.take("#") && comment.name() != ""
}

const nameFix = "a name has only letters, digits and _"

// name reads a name that a space must follow.
func (p *parser) name(h *head, usage string) string {
	at := h.spot
	word := h.word()
	if word == "" {
		p.fail(at, h.directive+" needs a name", "write "+usage)
	} else if !isName(word) {
		p.fail(at, quote(word)+" is not a name", nameFix+"; write "+usage)
	}
	h.skipSpace()
	return word
}

// names reads a list with commas, each name once.
func (p *parser) names(c *cursor) (names []string) {
	for c.skipSpace(); len(names) == 0 || c.token(","); {
		name := c.name()
		if name == "" {
			p.fail(c.spot, "expected a name, found "+c.found(), nameFix+", and commas go between names")
		}
		names = append(names, name)
	}
	return distinct(names)
}

func (p *parser) set(h head) *Set {
	s := &Set{Position: p.position(h), Name: h.name()}
	switch {
	case s.Name == "":
		p.fail(h.spot, "expected a name, found "+h.found(), "write @set NAME = TEXT")
	case !h.token("="):
		p.fail(h.spot, `expected "=", found `+h.found(), "write @set NAME = TEXT; "+nameFix)
	case h.rest == "" && p.atTag(h):
		p.report(Info, h.spot, quote(s.Name)+" is set to the empty text", tagFix)
	}
	s.Text = unquotedText(h.cursor)
	return s
}

func (p *parser) duration(h head) time.Duration {
	at, found := h.spot, h.found()
	digits := h.while(func(r rune) bool { return '0' <= r && r <= '9' })
	unit := map[string]time.Duration{"s": time.Second, "m": time.Minute, "h": time.Hour}[h.word()]
	if digits == "" || unit == 0 {
		p.fail(at, "expected a duration, found "+found, "write a whole number and s, m or h with no space between, as in 30s or 5m")
		return 0
	}
	p.endOfLine(&h, "write one duration, as in 90m")
	return time.Duration(p.number(at, digits, math.MaxInt64/int64(unit))) * unit
}

func (p *parser) number(at spot, word string, most int64) int64 {
	n, err := strconv.ParseInt(word, 10, 64)
	switch {
	case !isDigits(word):
		p.fail(at, quote(word)+" is not a whole number", "write digits only, as in 10")
	case err != nil || n > most:
		p.fail(at, quote(word)+" is too large", fmt.Sprintf("use at most %d", most))
	default:
		return n
	}
	return 0
}

func (p *parser) loop(h head) *Loop {
	const usage = "@loop LIST as ITEM"
	s := &Loop{Position: p.position(h), overAt: h.spot}
	if ahead := h.cursor; ahead.take("${") {
		p.fail(h.spot, "expected a name, found "+h.found(), "name the list without ${ }")
	} else if ahead.name() != "" && (ahead.take(".") || ahead.take("[")) {
		p.fail(h.spot, "@loop takes a variable, not a path", "first write @set LIST = ${PATH}, and then "+usage)
	}
	s.Over = p.name(&h, usage)
	if !h.keyword("as") {
		p.fail(h.spot, `expected "as", found `+h.found(), "write "+usage)
	}
	s.As = p.name(&h, usage)
	p.options(&h,
		option{"limit=", func(c *cursor) {
			s.Limit = new(int)
			p.integer(s.Limit)(c)
		}},
		option{"collect=", func(c *cursor) { s.Collect, s.Keep = p.collect(c) }},
		option{"parallel=", func(c *cursor) {
			at := c.spot
			if p.integer(&s.Parallel)(c); s.Parallel == 0 {
				p.fail(at, "parallel= must be at least 1", "leave it out to take the items one by one")
			} else if s.Parallel > MaxParallel {
				p.report(Info, at, fmt.Sprintf("at most %d iterations run at once", MaxParallel), "")
			}
		}})
	s.Body, _ = p.body(h, false)
	return s
}

func (p *parser) collect(c *cursor) (name string, keep []string) {
	const fix = "write collect=NAME or collect=NAME(FIELD, FIELD); " + nameFix
	if name = c.name(); name == "" {
		p.fail(c.spot, "expected a name, found "+c.found(), fix)
	}
	if c.take("(") {
		if keep = p.names(c); !c.take(")") {
			p.fail(c.spot, `expected ")", found `+c.found(), fix)
		}
	}
	if !c.atBreak() {
		p.fail(c.spot, "unexpected "+c.found(), fix)
	}
	return name, keep
}

func (p *parser) goal(h head) *Goal {
	s := &Goal{Position: p.position(h), MaxActions: defaultMaxActions}
	s.Name = p.name(&h, "@goal NAME")
	p.options(&h, option{"max_actions=", p.integer(&s.MaxActions)})
	c, ok := p.peek(false)
	if at := c.spot; !c.take("Success:") {
		p.fail(at, `a @goal must begin with "Success:"`, `write "Success:" and how to tell that the goal is met`)
		if ok && c.rest[0] != '@' {
			p.field(c, nil)
		}
	} else if s.Success = p.field(c, nil); s.Success.source == "" {
		p.fail(at, `"Success:" is empty`, "say how to tell that the goal is met")
	}
	s.Body, _ = p.body(h, false)
	return s
}

// An option is a hint or, if its name ends in "=", takes a value.
type option struct {
	name string
	read func(*cursor)
}

func (p *parser) integer(n *int) func(*cursor) {
	return func(c *cursor) {
		at := c.spot
		*n = int(p.number(at, c.word(), math.MaxInt))
	}
}

// options reads the rest of the line. The last of a repeated option wins.
func (p *parser) options(h *head, options ...option) {
	for h.skipSpace(); h.rest != "" && p.faulty != h.line; h.skipSpace() {
		p.option(h, options)
	}
}

func (p *parser) option(h *head, options []option) {
	const noSpaces = `write the value right after "=", with no space on either side`
	ahead := h.cursor
	key, _, hasValue := strings.Cut(ahead.word(), "=")
	if hasValue {
		key += "="
	}
	var known []string
	for _, o := range options {
		switch o.name {
		case key + "=":
			p.fail(ahead.spot, o.name+" needs a value", noSpaces)
			return
		case key:
			if h.advance(len(key)); hasValue && h.atBreak() {
				p.fail(h.spot, o.name+" needs a value", noSpaces)
			}
			o.read(&h.cursor)
			return
		}
		known = append(known, o.name)
	}
	p.fail(h.spot, h.directive+" has no option "+quote(key), suggest(key, known))
}
