package awl

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// Vars are variables by name.
type Vars map[string]Value

// BuiltIns returns the variables that tell the date and the time, in now's zone and in UTC.
func BuiltIns(now time.Time) Vars {
	vars := Vars{"timezone": TextValue(now.Format("MST"))}
	for name, layout := range map[string]string{"date": time.DateOnly, "time": time.TimeOnly, "datetime": time.DateTime} {
		vars[name] = TextValue(now.Format(layout))
		vars["utc_"+name] = TextValue(now.UTC().Format(layout))
	}
	return vars
}

// A Value is an immutable JSON value. It keeps the order of an object's keys and
// every digit of a number. The zero Value is null.
type Value struct {
	kind   kind
	scalar string // a text, a number in its shortest form, "true" or "false"
	nested *nested
}

type kind uint8

const (
	kindNull kind = iota
	kindBool
	kindNumber
	kindText
	kindList
	kindObject
)

// nested is the content of a list or an object.
type nested struct {
	items []Value
	keys  []string       // of an object, one for each item
	index map[string]int // of keys, once there are too many to search
	depth int
}

// TextValue returns s as a value. Bytes that are not UTF-8 are replaced at once,
// so that a value is the same before and after it is stored as JSON.
func TextValue(s string) Value {
	return Value{kind: kindText, scalar: strings.ToValidUTF8(s, "\uFFFD")}
}

// BoolValue returns b as a value.
func BoolValue(b bool) Value {
	if b {
		return Value{kind: kindBool, scalar: "true"}
	}
	return Value{kind: kindBool, scalar: "false"}
}

func listValue(items []Value) Value { return (&nested{items: items}).value(kindList) }

// value freezes n.
func (n *nested) value(k kind) Value {
	n.depth = 1
	for _, item := range n.items {
		if item.nested != nil {
			n.depth = max(n.depth, item.nested.depth+1)
		}
	}
	return Value{kind: k, nested: n}
}

func (n *nested) get(key string) (Value, bool) {
	if i := n.find(key); i >= 0 {
		return n.items[i], true
	}
	return Value{}, false
}

func (n *nested) find(key string) int {
	if n.index == nil {
		return slices.Index(n.keys, key)
	}
	if i, ok := n.index[key]; ok {
		return i
	}
	return -1
}

// set gives a key its value. A repeated key keeps its first place.
func (n *nested) set(key string, v Value) {
	if i := n.find(key); i >= 0 {
		n.items[i] = v
		return
	}
	n.keys, n.items = append(n.keys, key), append(n.items, v)
	const fewKeys = 16
	if n.index == nil && len(n.keys) > fewKeys {
		n.index = map[string]int{}
	}
	for i := len(n.index); n.index != nil && i < len(n.keys); i++ {
		n.index[n.keys[i]] = i
	}
}

// IsNull reports whether v is null.
func (v Value) IsNull() bool { return v.kind == kindNull }

// Truth reports whether a condition takes v for true. False are null, false, 0,
// an empty list or object, and a text that is blank or says false, 0, null or none.
func (v Value) Truth() bool {
	if v.nested != nil {
		return len(v.nested.items) > 0
	}
	word := strings.TrimSpace(v.scalar)
	return len(word) > len("false") || !slices.Contains([]string{"", "false", "0", "null", "none"}, strings.ToLower(word))
}

// Equal reports whether v and w are the same JSON, whatever the order of their keys.
func (v Value) Equal(w Value) bool {
	switch {
	case v.kind != w.kind || v.scalar != w.scalar:
		return false
	case v.nested == w.nested:
		return true
	case v.kind == kindList:
		return slices.EqualFunc(v.nested.items, w.nested.items, Value.Equal)
	}
	for i, key := range v.nested.keys {
		if other, ok := w.nested.get(key); !ok || !other.Equal(v.nested.items[i]) {
			return false
		}
	}
	return len(v.nested.keys) == len(w.nested.keys)
}

// String returns v as a placeholder shows it: a text as it is, the rest as compact JSON.
func (v Value) String() string {
	if v.kind == kindText {
		return v.scalar
	}
	return string(v.appendJSON(nil))
}

// MarshalJSON returns compact JSON.
func (v Value) MarshalJSON() ([]byte, error) { return v.appendJSON(nil), nil }

// UnmarshalJSON refuses a value nested deeper than [MaxValueDepth].
func (v *Value) UnmarshalJSON(data []byte) error {
	decoded, err := decode(string(data), false)
	if err == nil {
		*v = decoded
	}
	return err
}

func (v Value) appendJSON(b []byte) []byte {
	switch v.kind {
	case kindNull:
		return append(b, "null"...)
	case kindBool, kindNumber:
		return append(b, v.scalar...)
	case kindText:
		return appendQuoted(b, v.scalar)
	}
	brackets := "[]"
	if v.kind == kindObject {
		brackets = "{}"
	}
	b = append(b, brackets[0])
	for i, item := range v.nested.items {
		if i > 0 {
			b = append(b, ',')
		}
		if v.kind == kindObject {
			b = append(appendQuoted(b, v.nested.keys[i]), ':')
		}
		b = item.appendJSON(b)
	}
	return append(b, brackets[1])
}

// appendQuoted escapes only what JSON demands, since people and models read the result.
func appendQuoted(b []byte, s string) []byte {
	b = append(b, '"')
	for _, c := range []byte(s) {
		if i := strings.IndexByte("\"\\\n\r\t", c); i >= 0 {
			b = append(b, '\\', `"\nrt`[i])
		} else if c < ' ' {
			b = fmt.Appendf(b, `\u%04x`, c)
		} else {
			b = append(b, c)
		}
	}
	return append(b, '"')
}

// unquoted returns a text without one pair of quotes around it.
func (v Value) unquoted() Value {
	if s := v.scalar; v.kind == kindText && len(s) >= 2 && (s[0] == '"' || s[0] == '\'') && s[len(s)-1] == s[0] {
		v.scalar = s[1 : len(s)-1]
	}
	return v
}

// structured returns the list or object that a text spells, and otherwise v.
func (v Value) structured() Value {
	if s := strings.TrimSpace(v.scalar); strings.HasPrefix(s, "[") || strings.HasPrefix(s, "{") {
		if decoded, err := decode(s, true); err == nil {
			return decoded
		}
	}
	return v
}

func (v Value) length() int {
	switch v = v.structured(); {
	case v.nested != nil:
		return len(v.nested.items)
	case v.kind == kindText:
		return utf8.RuneCountInString(v.scalar)
	}
	return 0
}
