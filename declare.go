package steward

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

const maxNameLength = 64

func validName(name string) bool {
	return name != "" && len(name) <= maxNameLength && nameFrom(name) == name
}

// nameFrom puts "_" for each character that a tool's name cannot have.
func nameFrom(text string) string {
	return strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' {
			return r
		}
		return '_'
	}, text)
}

// declare returns tools as a [Request] promises them: in a stable order, and
// with schemas that no API rejects, since one bad schema fails the whole request.
func declare(tools []Tool, resolvable bool) ([]Tool, error) {
	tools = slices.SortedFunc(slices.Values(tools), func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	for i, tool := range tools {
		switch {
		case !validName(tool.Name):
			return nil, fmt.Errorf("tool %q: a name is 1 to %d letters, digits, _ and -", tool.Name, maxNameLength)
		case i > 0 && tool.Name == tools[i-1].Name:
			return nil, fmt.Errorf("two tools are named %q; rename one", tool.Name)
		case tool.Run == nil && !resolvable:
			return nil, fmt.Errorf("tool %q has no Run function", tool.Name)
		}
		schema, err := plainObject(tool.Schema)
		if err != nil {
			return nil, fmt.Errorf("tool %q: its schema is not a JSON object: %w", tool.Name, err)
		}
		tools[i].Schema = schema
	}
	return tools, nil
}

// keywords is one level of a JSON object. Deeper levels stay as they were
// written, which keeps the order of parameters.
type keywords map[string]json.RawMessage

// field decodes one keyword. One that is absent or malformed counts as empty:
// the tool still checks its own arguments.
func field[T any](schema keywords, name string) T {
	var value T
	if json.Unmarshal(schema[name], &value) != nil {
		return *new(T)
	}
	return value
}

func (k keywords) set(name string, value any) {
	k[name], _ = json.Marshal(value) // made of strings and decoded JSON, so it cannot fail
}

// plainObject rewrites a schema's root as one object with properties.
func plainObject(schema json.RawMessage) (json.RawMessage, error) {
	var root keywords
	if len(schema) > 0 {
		if err := json.Unmarshal(withItems(schema), &root); err != nil {
			return nil, err
		}
	}
	if root == nil {
		root = keywords{}
	}
	composite := []string{"$ref", "allOf", "anyOf", "oneOf"}
	if slices.ContainsFunc(composite, func(name string) bool { return root[name] != nil }) {
		merged := merge(root, root, map[string]bool{})
		root.set("properties", merged.properties)
		root.set("required", merged.required)
		delete(root, "additionalProperties")
	}
	for _, name := range append(composite, "not", "enum", "const", "$schema") {
		delete(root, name)
	}
	if field[keywords](root, "properties") == nil {
		root.set("properties", keywords{})
	}
	if len(field[[]string](root, "required")) == 0 {
		delete(root, "required")
	}
	root.set("type", "object")
	return json.Marshal(root)
}

// parameters are what a schema for an object says about its fields.
type parameters struct {
	properties keywords
	required   []string
}

// merge gathers the parameters of a schema and of all that it is composed of.
// It follows each local reference once, so recursion ends.
func merge(schema, root keywords, followed map[string]bool) parameters {
	p := parameters{properties: keywords{}, required: field[[]string](schema, "required")}
	p.offer(field[keywords](schema, "properties"))

	all := field[[]keywords](schema, "allOf")
	if ref := field[string](schema, "$ref"); strings.HasPrefix(ref, "#/") && !followed[ref] {
		followed[ref] = true
		target := root
		for step := range strings.SplitSeq(ref[2:], "/") {
			target = field[keywords](target, strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
		}
		all = append(all, target)
	}
	for _, part := range all {
		inner := merge(part, root, followed)
		p.offer(inner.properties)
		p.required = append(p.required, inner.required...)
	}

	var everywhere []string // what every alternative requires
	for i, choice := range slices.Concat(field[[]keywords](schema, "anyOf"), field[[]keywords](schema, "oneOf")) {
		inner := merge(choice, root, followed)
		p.offer(inner.properties)
		if i == 0 {
			everywhere = inner.required
		}
		everywhere = slices.DeleteFunc(everywhere, func(name string) bool { return !slices.Contains(inner.required, name) })
	}
	p.required = slices.Compact(slices.Sorted(slices.Values(append(p.required, everywhere...))))
	return p
}

// offer adds properties. A name with two definitions may follow either.
func (p parameters) offer(properties keywords) {
	for name, schema := range properties {
		if earlier := p.properties[name]; earlier != nil && !bytes.Equal(earlier, schema) {
			p.properties.set(name, map[string][]json.RawMessage{"anyOf": {earlier, schema}})
		} else {
			p.properties[name] = schema
		}
	}
}

// withItems gives "items" to each array that lacks it, as OpenAI demands.
func withItems(schema json.RawMessage) json.RawMessage {
	if !bytes.Contains(schema, []byte(`"array"`)) {
		return schema
	}
	decoder := json.NewDecoder(bytes.NewReader(schema))
	decoder.UseNumber()
	var tree any
	if decoder.Decode(&tree) != nil || !addItems(tree) {
		return schema
	}
	mended, _ := json.Marshal(tree) // what was decoded can be encoded
	return mended
}

func addItems(node any) (added bool) {
	children, _ := node.([]any)
	if object, ok := node.(map[string]any); ok {
		children = slices.Collect(maps.Values(object))
		types, _ := object["type"].([]any)
		if object["items"] == nil && (object["type"] == "array" || slices.Contains(types, any("array"))) {
			object["items"], added = struct{}{}, true
		}
	}
	for _, child := range children {
		added = addItems(child) || added
	}
	return added
}
