package awl

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// An expression is the only [Expr].
type expression struct {
	source string
	root   node
	reads  []read
}

func (e *expression) String() string        { return e.source }
func (e *expression) Reads() []string       { return namesOf(e.reads) }
func (e *expression) compiled() *expression { return e }

// A mistake is the first thing wrong with a line. What follows from it is not worth reporting.
type mistake struct {
	at           spot
	message, fix string
}

// An exprParser reads an expression by recursive descent, with Python's precedence.
type exprParser struct {
	cursor
	depth int
	reads []read
	err   *mistake
}

// parseExpr reads as much of c as is an expression.
func parseExpr(c *cursor) (*expression, *mistake) {
	p := exprParser{cursor: *c}
	root := p.or()
	source := strings.TrimSpace(c.rest[:p.offset-c.offset])
	*c = p.cursor
	return &expression{source, root, p.reads}, p.err
}

// fail also drops the rest of the line, which ends every loop of the descent.
func (p *exprParser) fail(message, fix string) node {
	if p.err == nil {
		p.err = &mistake{p.spot, message, fix}
	}
	p.rest = ""
	return literal{}
}

func (p *exprParser) or() node  { return p.chain("or", p.and) }
func (p *exprParser) and() node { return p.chain("and", p.not) }

func (p *exprParser) chain(keyword string, operand func() node) node {
	operands := []node{operand()}
	for p.keyword(keyword) {
		operands = append(operands, operand())
	}
	if len(operands) == 1 {
		return operands[0]
	}
	return &chain{stopAt: keyword == "or", operands: operands}
}

func (p *exprParser) deeper(inner func() node) node {
	if p.depth == MaxExprDepth {
		return p.fail(fmt.Sprintf("the expression is nested more than %d deep", MaxExprDepth), "split it over several @if blocks")
	}
	p.depth++
	defer func() { p.depth-- }()
	return inner()
}

func (p *exprParser) not() node {
	if p.keyword("not") {
		return &negation{p.deeper(p.not)}
	}
	left := p.operand()
	for _, operator := range []string{"==", "!=", "<=", ">=", "<", ">"} {
		if p.token(operator) {
			return &comparison{operator, left, p.operand()}
		}
	}
	return left
}

func (p *exprParser) operand() node {
	if p.token("(") {
		inner := p.deeper(p.or)
		if !p.token(")") {
			return p.fail(`expected ")", found `+p.found(), operatorFix(p.rest, `close the "("`))
		}
		return inner
	}
	first, size := utf8.DecodeRuneInString(p.rest)
	if straight(first) == 0 {
		return p.plainOperand()
	}
	end := closingQuote(p.rest, size, straight(first), false)
	if end == 0 {
		return p.fail("the quote is never closed", fmt.Sprintf("end the text with %c", straight(first)))
	}
	quoted := p.advance(end)
	_, closing := utf8.DecodeLastRuneInString(quoted)
	return literal(TextValue(quoted[size : end-closing]))
}

// plainOperand reads what may also stand in a placeholder.
func (p *exprParser) plainOperand() node {
	ahead := p.cursor
	digits := ahead.while(func(r rune) bool { return strings.ContainsRune("+-.0123456789", r) })
	if number, ok := parseDecimal(digits); ok && ahead.name() == "" {
		p.cursor = ahead
		return literal(number.value())
	}
	ahead = p.cursor
	name := ahead.name()
	if v, ok := literals[name]; ok {
		p.cursor = ahead
		return literal(v)
	}
	if name != "len" || !ahead.take("(") {
		return p.path()
	}
	p.cursor = ahead
	p.skipSpace()
	inner := p.path()
	if p.skipSpace(); !p.take(")") {
		return p.fail(`expected ")" after the variable of len`, "write len(NAME)")
	}
	return &length{inner}
}

var literals = map[string]Value{"true": BoolValue(true), "false": BoolValue(false), "null": {}}

func (p *exprParser) path() node {
	start := p.cursor
	n := &path{name: p.name()}
	if n.name == "" || slices.Contains([]string{"and", "or", "not"}, n.name) {
		p.cursor = start
		return p.fail("expected a variable, a number or a quoted text", operatorFix(p.rest, "write, for example, count > 3 or state == 'done'"))
	}
	p.reads = append(p.reads, read{n.name, start.spot})
	for {
		switch {
		case p.take("."):
			key := p.name()
			if key == "" {
				return p.fail(`expected a name after "."`, "write NAME.KEY")
			}
			n.selectors = append(n.selectors, selector{key: key})
		case p.take("["):
			digits := p.name()
			if !isDigits(digits) || !p.take("]") {
				return p.fail("an index is a whole number in brackets", "write NAME[0] for an item, and NAME.KEY for a member")
			}
			index, err := strconv.Atoi(digits)
			if err != nil {
				return p.fail("the index is too large", fmt.Sprintf("use at most %d", math.MaxInt))
			}
			n.selectors = append(n.selectors, selector{index: index})
		default:
			return n
		}
	}
}

// operatorFix recognises the habits of other languages at the start of rest.
func operatorFix(rest, otherwise string) string {
	for _, habit := range []struct{ starts, fix string }{
		{"${ $", "name the variable without ${ } in an expression"},
		{"&", `write "and"`},
		{"|", `write "or"`},
		{"== != < >", `join two comparisons with "and"`},
		{"!", `write "not"`},
		{"=", `compare with "==", "<=" or ">="`},
		{"+ - * / %", "there is no arithmetic; let a task work it out"},
		{"(", "the only function is len(NAME)"},
		{"is", `compare with "==" or "!=", as in x == null`},
		{"in contains", "there is no test for membership; let a task work it out, or compare inside a @loop"},
	} {
		for start := range strings.FieldsSeq(habit.starts) {
			if ahead := (cursor{rest: rest}); ahead.name() == start || !isName(start) && strings.HasPrefix(rest, start) {
				return habit.fix
			}
		}
	}
	return otherwise
}
