package action

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
)

// An object is a JSON object that keeps the order and the spelling of what it
// holds. Its keys match in any letter case, as they do for encoding/json.
type object []member

type member struct {
	key    string
	value  json.RawMessage
	offset int // of the value in the text that was read
}

func parseObject(raw []byte) (object, error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	if first, err := decoder.Token(); err != nil || first != json.Delim('{') {
		return nil, errors.New("expected an object")
	}
	var o object
	for decoder.More() {
		key, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		m := member{key: key.(string)}
		if err := decoder.Decode(&m.value); err != nil {
			return nil, err
		}
		m.offset = int(decoder.InputOffset()) - len(m.value)
		o = append(o, m)
	}
	return o, nil
}

// find returns the last member with a key, which is the one that a decoder keeps.
func (o object) find(key string) *member {
	for i := range slices.Backward(o) {
		if strings.EqualFold(o[i].key, key) {
			return &o[i]
		}
	}
	return nil
}

func (o object) get(key string) json.RawMessage {
	if m := o.find(key); m != nil {
		return m.value
	}
	return nil
}

// text returns a member that is a string, or "".
func (o object) text(key string) (s string) {
	_ = json.Unmarshal(o.get(key), &s)
	return s
}

// set changes a member where it stands, or adds it. Null removes it.
func (o *object) set(key string, value any) {
	raw := encode(value)
	if isNull(raw) {
		*o = slices.DeleteFunc(*o, func(m member) bool { return strings.EqualFold(m.key, key) })
	} else if m := o.find(key); m != nil {
		m.value = raw
	} else {
		*o = append(*o, member{key: key, value: raw})
	}
}

func (o object) MarshalJSON() ([]byte, error) {
	parts := make([][]byte, len(o))
	for i, m := range o {
		parts[i] = slices.Concat(encode(m.key), []byte(":"), m.value)
	}
	return slices.Concat([]byte("{"), bytes.Join(parts, []byte(",")), []byte("}")), nil
}

// encode returns compact JSON in which "failures > 2" stays readable. It is
// for values that came from JSON, and so cannot fail.
func encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		panic(err)
	}
	return bytes.TrimSpace(out.Bytes())
}

func indent(raw json.RawMessage) string {
	var out bytes.Buffer
	_ = json.Indent(&out, raw, "", "  ") // it comes from encode
	return out.String()
}

func isNull(raw json.RawMessage) bool { return len(raw) == 0 || string(raw) == "null" }

// A document is a file of actions, with all that it holds.
type document struct {
	top     object
	entries []entry
}

// An entry is one item of a list in a file, valid or not.
type entry struct {
	raw  json.RawMessage
	line int

	action Action // if err is nil
	err    error
}

func newEntry(raw json.RawMessage, line int) entry {
	a, err := Parse(raw)
	return entry{raw: raw, line: line, action: a, err: err}
}

// members returns what an entry holds, which is nothing if it is not an object.
func (e entry) members() object {
	o, _ := parseObject(e.raw)
	return o
}

func (e entry) name() string {
	if e.err == nil {
		return e.action.Name
	}
	return e.members().text("name")
}

func (e entry) outside() bool { return string(e.members().get("outside")) == "true" }

// parseFile reads the object that a whole file is.
func parseFile(path, text string) (object, error) {
	if strings.TrimSpace(text) == "" {
		return nil, userfile.Errorf(path, 1, `the file is empty; remove it, or write {"actions": []}`)
	}
	if err := userfile.DecodeJSON(path, text, new(json.RawMessage)); err != nil {
		return nil, err
	}
	top, err := parseObject([]byte(text))
	if err != nil {
		return nil, userfile.Errorf(path, 1, `%w, such as {"actions": []}`, err)
	}
	return top, nil
}

// listOf returns the items of one of a file's lists, not yet parsed as actions.
func listOf(path, text string, top object, key string) ([]entry, error) {
	m := top.find(key)
	if m == nil || isNull(m.value) {
		return nil, nil
	}
	line := 1 + strings.Count(text[:m.offset], "\n")
	decoder := json.NewDecoder(bytes.NewReader(m.value))
	if first, _ := decoder.Token(); first != json.Delim('[') {
		return nil, userfile.Errorf(path, line, "%q must be a list, in [ ]", key)
	}
	var entries []entry
	for counted := 0; decoder.More(); {
		var raw json.RawMessage
		if err := decoder.Decode(&raw); err != nil {
			return nil, &userfile.Error{Path: path, Line: line, Err: err}
		}
		start := int(decoder.InputOffset()) - len(raw)
		line, counted = line+bytes.Count(m.value[counted:start], []byte("\n")), start
		entries = append(entries, entry{raw: raw, line: line})
	}
	return entries, nil
}

func parseDocument(path, text string) (*document, error) {
	top, err := parseFile(path, text)
	if err != nil {
		return nil, err
	}
	entries, err := listOf(path, text, top, "actions")
	if err != nil {
		return nil, err
	}
	lines := map[string]int{}
	for i, e := range entries {
		e = newEntry(e.raw, e.line)
		if first, taken := lines[e.action.Key()]; e.err == nil && taken {
			e.err = &duplicateError{key: e.action.Key(), line: first}
		} else if e.err == nil {
			lines[e.action.Key()] = e.line
		}
		entries[i] = e
	}
	return &document{top: top, entries: entries}, nil
}

func (d *document) text() string {
	list := make([]json.RawMessage, len(d.entries))
	for i, e := range d.entries {
		list[i] = e.raw
	}
	d.top.set("actions", list)
	return indent(encode(d.top)) + "\n"
}
