package awl

import (
	"maps"
	"strconv"
	"strings"
)

// A scope holds the variables. An iteration of a parallel loop writes to a scope
// of its own over the loop's, which acts as a copy but costs nothing.
type scope struct {
	own   Vars
	outer *scope
}

func (s *scope) lookup(name string) (Value, bool) {
	for ; s != nil; s = s.outer {
		if v, ok := s.own[name]; ok {
			return v, true
		}
	}
	return Value{}, false
}

func (s *scope) has(name string) bool {
	_, ok := s.lookup(name)
	return ok
}

// all returns a copy of the variables.
func (s *scope) all() Vars {
	if s == nil {
		return Vars{}
	}
	vars := s.outer.all()
	maps.Copy(vars, s.own)
	return vars
}

// A node is a part of an expression. Evaluating one never fails.
type node interface{ eval(vars *scope) Value }

type (
	literal Value

	path struct {
		name      string
		selectors []selector
	}

	// A selector picks the member key or, without one, the item at index.
	selector struct {
		key   string
		index int
	}

	length   struct{ of node }
	negation struct{ of node }

	// A chain is "a or b or c", or the same with "and". As in Python, its value is the operand that decides it.
	chain struct {
		stopAt   bool
		operands []node
	}

	comparison struct {
		operator    string
		left, right node
	}
)

func (n literal) eval(*scope) Value { return Value(n) }

func (n *path) eval(vars *scope) Value {
	v, _ := vars.lookup(n.name)
	if len(n.selectors) == 0 {
		return v.unquoted()
	}
	for _, s := range n.selectors {
		switch {
		case s.key != "" && v.kind == kindObject:
			v, _ = v.nested.get(s.key)
		case s.key == "" && v.kind == kindList && s.index < len(v.nested.items):
			v = v.nested.items[s.index]
		default:
			return Value{}
		}
	}
	return v
}

func (n *length) eval(vars *scope) Value {
	return Value{kind: kindNumber, scalar: strconv.Itoa(n.of.eval(vars).length())}
}

func (n *negation) eval(vars *scope) Value { return BoolValue(!n.of.eval(vars).Truth()) }

func (n *chain) eval(vars *scope) (v Value) {
	for _, operand := range n.operands {
		if v = operand.eval(vars); v.Truth() == n.stopAt {
			break
		}
	}
	return v
}

func (n *comparison) eval(vars *scope) Value {
	a, b := n.left.eval(vars), n.right.eval(vars)
	if n.operator == "==" || n.operator == "!=" {
		if isBoolLiteral(n.left) || isBoolLiteral(n.right) {
			a, b = BoolValue(a.Truth()), BoolValue(b.Truth())
		}
		return BoolValue(same(a, b) == (n.operator == "=="))
	}
	sign, ok := order(a, b)
	switch {
	case !ok:
		return BoolValue(false)
	case sign == 0:
		return BoolValue(strings.HasSuffix(n.operator, "="))
	}
	return BoolValue(sign < 0 == strings.HasPrefix(n.operator, "<"))
}

func isBoolLiteral(n node) bool {
	l, ok := n.(literal)
	return ok && l.kind == kindBool
}

// same lets a number equal a text that spells it. Two texts must match exactly: "1.10" is not "1.1".
func same(a, b Value) bool {
	if a.kind == b.kind {
		return a.Equal(b)
	}
	sign, ok := order(a, b)
	return ok && sign == 0
}

func order(a, b Value) (sign int, ok bool) {
	if x, ok := a.number(); ok {
		if y, ok := b.number(); ok {
			return x.compare(y), true
		}
	}
	return strings.Compare(a.scalar, b.scalar), a.kind == kindText && b.kind == kindText
}
