package awl

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

var (
	errNotJSON = errors.New("not a JSON value")
	errTooDeep = fmt.Errorf("a value is nested more than %d deep", MaxValueDepth)
)

// A decoder reads JSON and, if asked to, Python's literals, which is how models often write a list.
type decoder struct {
	rest   string
	python bool
}

func decode(s string, python bool) (Value, error) {
	d := decoder{s, python}
	v, err := d.value(0)
	if d.skipSpace(); err == nil && d.rest != "" {
		return Value{}, errNotJSON
	}
	return v, err
}

func (d *decoder) skipSpace() { d.rest = strings.TrimLeft(d.rest, " \t\r\n") }

func (d *decoder) take(token string) (ok bool) {
	d.skipSpace()
	d.rest, ok = strings.CutPrefix(d.rest, token)
	return ok
}

func (d *decoder) value(depth int) (Value, error) {
	switch {
	case d.take("{"):
		return d.members(kindObject, "}", depth+1)
	case d.take("["):
		return d.members(kindList, "]", depth+1)
	case d.python && d.take("("):
		return d.members(kindList, ")", depth+1)
	case d.take(`"`):
		return d.text('"')
	case d.python && d.take("'"):
		return d.text('\'')
	case d.take("null"), d.python && d.take("None"):
		return Value{}, nil
	case d.take("true"), d.python && d.take("True"):
		return BoolValue(true), nil
	case d.take("false"), d.python && d.take("False"):
		return BoolValue(false), nil
	}
	rest := strings.TrimLeft(d.rest, "+-.0123456789eE")
	number, ok := parseDecimal(d.rest[:len(d.rest)-len(rest)])
	if d.rest = rest; !ok {
		return Value{}, errNotJSON
	}
	return number.value(), nil
}

func (d *decoder) members(k kind, end string, depth int) (Value, error) {
	if depth > MaxValueDepth {
		return Value{}, errTooDeep
	}
	n := &nested{}
	for closed := d.take(end); !closed; {
		item, err := d.value(depth)
		if err != nil {
			return Value{}, err
		}
		if k == kindList {
			n.items = append(n.items, item)
		} else if err := d.member(n, item, depth); err != nil {
			return Value{}, err
		}
		comma := d.take(",")
		if closed = (!comma || d.python) && d.take(end); !comma && !closed {
			return Value{}, errNotJSON
		}
		if end == ")" && !comma && len(n.items) == 1 {
			return item, nil // parentheses without a comma make no tuple
		}
	}
	return n.value(k), nil
}

func (d *decoder) member(object *nested, key Value, depth int) error {
	if key.nested != nil || key.kind != kindText && !d.python || !d.take(":") {
		return errNotJSON
	}
	v, err := d.value(depth)
	object.set(key.String(), v)
	return err
}

func (d *decoder) text(quote byte) (Value, error) {
	var b []byte
	for d.rest != "" {
		c := d.rest[0]
		switch d.rest = d.rest[1:]; {
		case c == quote:
			return TextValue(string(b)), nil
		case c != '\\':
			b = append(b, c)
		default:
			r, ok := d.escape()
			if !ok {
				return Value{}, errNotJSON
			}
			b = utf8.AppendRune(b, r)
		}
	}
	return Value{}, errNotJSON
}

// escape reads what follows a backslash.
func (d *decoder) escape() (rune, bool) {
	if d.rest == "" {
		return 0, false
	}
	c := d.rest[0]
	if i := strings.IndexByte(`"'\/bfnrt`, c); i >= 0 {
		d.rest = d.rest[1:]
		return rune("\"'\\/\b\f\n\r\t"[i]), true
	}
	switch {
	case c == 'u':
		r, ok := d.hex("u", 4)
		if ahead := *d; utf16.IsSurrogate(r) {
			low, _ := ahead.hex(`\u`, 4)
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				*d = ahead
			}
		}
		return r, ok
	case d.python && c == 'x':
		return d.hex("x", 2)
	case d.python && c == 'U':
		return d.hex("U", 8)
	}
	return '\\', d.python // Python keeps a backslash that escapes nothing
}

func (d *decoder) hex(prefix string, digits int) (rune, bool) {
	rest, ok := strings.CutPrefix(d.rest, prefix)
	if !ok || len(rest) < digits {
		return 0, false
	}
	n, err := strconv.ParseUint(rest[:digits], 16, 31)
	if err != nil {
		return 0, false
	}
	d.rest = rest[digits:]
	return rune(n), true
}
