package home

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"

	"github.com/steward/steward/internal/base/userfile"
)

// A Table is a YAML file of named entries under one top-level key, as in
// "servers: {desk: {...}}". Entries are decoded one by one, so that a bad one
// hides none of the others.
type Table struct {
	Path    string
	Entries []Entry

	text    string
	root    ast.Node
	aliased bool                  // whether any value refers to another
	section *ast.MappingValueNode // nil if the file lacks the key
}

// An Entry is one named value of a [Table].
type Entry struct {
	Name string
	Line int

	table *Table
	node  *ast.MappingValueNode
}

// ReadTable reads the entries under key in a file of the home, or its top-level ones if key is "".
func (h *Home) ReadTable(name, key string) (*Table, error) {
	text, err := userfile.Read(h.Path(name))
	if err != nil {
		return nil, err
	}
	return parseTable(h.Path(name), text, key)
}

func parseTable(path, text, key string) (*Table, error) {
	t := &Table{Path: path, text: text}
	if err := t.parse(); err != nil {
		return nil, err
	}
	top, err := t.pairs(t.root, "the file")
	if err != nil {
		return nil, err
	}
	if key == "" {
		t.add(top)
		return t, nil
	}
	for _, pair := range top {
		if pair.Key.GetToken().Value == key {
			t.section = pair
		}
	}
	if t.section == nil {
		if len(top) > 0 {
			return nil, userfile.Errorf(path, lineOf(top[0].Key), "the entries must stand under %q", key+":")
		}
		return t, nil
	}
	entries, err := t.pairs(t.section.Value, key)
	t.add(entries)
	return t, err
}

func (t *Table) add(pairs []*ast.MappingValueNode) {
	for _, pair := range pairs {
		t.Entries = append(t.Entries, Entry{Name: pair.Key.GetToken().Value, Line: lineOf(pair.Key), table: t, node: pair})
	}
}

func (t *Table) pairs(node ast.Node, what string) ([]*ast.MappingValueNode, error) {
	switch node := node.(type) {
	case nil, *ast.NullNode:
		return nil, nil
	case *ast.MappingNode:
		return node.Values, nil
	}
	return nil, userfile.Errorf(t.Path, lineOf(node), "%s must hold entries of the form \"name: value\"%s", what, userfile.Unseen(t.text, lineOf(node)))
}

func lineOf(node ast.Node) int { return node.GetToken().Position.Line }

func (t *Table) fault(line int, err error) error {
	if located, ok := errors.AsType[yaml.Error](err); ok && located.GetToken() != nil {
		// Its own text would quote the lines around, and they may hold secrets.
		line = located.GetToken().Position.Line
		return userfile.Errorf(t.Path, line, "%s%s", located.GetMessage(), userfile.Unseen(t.text, line))
	}
	return &userfile.Error{Path: t.Path, Line: line, Err: err}
}

// Decode stores the entry in the struct that into points to. A key that the
// struct lacks is most likely misspelt, but may come from another program's
// file, so it is returned as a warning and not as an error.
func (e Entry) Decode(into any) (warning, err error) {
	if warning = e.decode(into, yaml.DisallowUnknownField()); warning == nil {
		return nil, nil
	}
	if err := e.decode(into); err != nil {
		return nil, err
	}
	return warning, nil
}

// Text returns the entry as a [Scalar] would, and a list or a mapping as JSON.
func (e Entry) Text() (string, error) {
	var scalar Scalar
	if e.decode(&scalar) == nil {
		return string(scalar), nil
	}
	var value any
	if err := e.decode(&value); err != nil {
		return "", err
	}
	text, err := json.Marshal(value)
	if err != nil {
		return "", e.Errorf("%w", err)
	}
	return string(text), nil
}

func (e Entry) decode(into any, options ...yaml.DecodeOption) error {
	decoder := yaml.NewDecoder(strings.NewReader(""), options...)
	if e.table.aliased { // the anchor may be anywhere before the entry
		if err := decoder.DecodeFromNode(e.table.root, new(any)); err != nil {
			return e.table.fault(e.Line, err)
		}
	}
	if err := decoder.DecodeFromNode(e.node.Value, into); err != nil {
		return e.table.fault(e.Line, err)
	}
	return nil
}

// Errorf reports a fault in the entry.
func (e Entry) Errorf(format string, args ...any) error {
	return userfile.Errorf(e.table.Path, e.Line, "%s: %w", e.Name, fmt.Errorf(format, args...))
}

// A Scalar is text in YAML, even if it looks like a number or a boolean: the
// 007 in "PIN: 007" stays 007.
type Scalar string

// UnmarshalYAML implements [yaml.NodeUnmarshaler].
func (s *Scalar) UnmarshalYAML(node ast.Node) error {
	switch node := node.(type) {
	case *ast.NullNode:
		*s = ""
	case *ast.AnchorNode:
		return s.UnmarshalYAML(node.Value)
	case *ast.TagNode:
		return s.UnmarshalYAML(node.Value)
	case *ast.LiteralNode:
		*s = Scalar(node.Value.Value)
	case ast.ScalarNode:
		*s = Scalar(node.GetToken().Value)
	default:
		return &yaml.SyntaxError{Message: "expected a single value", Token: node.GetToken()}
	}
	return nil
}
