// Package frontmatter reads Markdown files that start with YAML, such as skills
// and agents, as leniently as the programs for which people write them.
package frontmatter

import (
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"

	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/userfile"
)

const (
	maxSize = 32 << 10
	// maxTokens bounds the parser, whose cost grows with the square of the
	// nesting: 32 KB of brackets would take seconds and gigabytes.
	maxTokens = 2000
)

// A Document is a file that has been split.
type Document struct {
	Fields []Field // nil only if there is no front matter
	Body   string
}

// A Field is one key of the front matter, with its value.
type Field struct {
	Key   string // as written; no two differ only in letter case
	Line  int
	value ast.Node
}

var (
	opening = lazy.Regexp(`\A\s*---[ \t]*\n`)
	closing = lazy.Regexp(`(?m)^---[ \t]*$`)
)

// Parse splits the text of the file at path.
func Parse(path, text string) (d Document, err error) {
	if start := opening().FindString(text); start != "" {
		text = text[len(start):]
		end := closing().FindStringIndex(text)
		if end == nil {
			return d, userfile.Errorf(path, 1, `the front matter does not end; close it with a line of "---"`)
		}
		// The blank lines make the parser's line numbers those of the file.
		if d.Fields, err = fieldsOf(path, strings.Repeat("\n", strings.Count(start, "\n"))+text[:end[0]]); err != nil {
			return d, err
		}
		text = text[end[1]:]
	}
	d.Body = strings.TrimSpace(text)
	return d, nil
}

func fieldsOf(path, text string) ([]Field, error) {
	if len(text) > maxSize {
		return nil, userfile.Errorf(path, 1, "the front matter is larger than %d KB", maxSize>>10)
	}
	root, err := parse(text)
	if err != nil {
		root, err = parse(quoteBrokenValues(text))
	}
	if fault, ok := errors.AsType[yaml.Error](err); ok {
		line := fault.GetToken().Position.Line
		return nil, userfile.Errorf(path, line, "the front matter is not YAML: %s%s", fault.GetMessage(), userfile.Unseen(text, line))
	} else if err != nil {
		return nil, userfile.Errorf(path, 1, "the front matter cannot be read: %w", err)
	}
	fields := []Field{}
	if root == nil {
		return fields, nil
	}
	mapping, ok := root.(*ast.MappingNode)
	if !ok {
		return nil, userfile.Errorf(path, root.GetToken().Position.Line, `the front matter must be lines of "key: value"`)
	}
	for _, pair := range mapping.Values {
		key := pair.Key.GetToken()
		if slices.ContainsFunc(fields, func(f Field) bool { return strings.EqualFold(f.Key, key.Value) }) {
			return nil, userfile.Errorf(path, key.Position.Line, "the key %q is there twice; remove one", key.Value)
		}
		fields = append(fields, Field{Key: key.Value, Line: key.Position.Line, value: pair.Value})
	}
	return fields, nil
}

func parse(text string) (ast.Node, error) {
	tokens := lexer.Tokenize(text)
	if len(tokens) > maxTokens {
		return nil, errors.New("it has too many parts")
	}
	parsed, err := parser.Parse(tokens, 0)
	if err != nil || len(parsed.Docs) == 0 {
		return nil, err
	}
	for _, doc := range parsed.Docs[1:] {
		if doc.Body != nil {
			return nil, &yaml.SyntaxError{Message: "a second document starts here", Token: doc.Body.GetToken()}
		}
	}
	return parsed.Docs[0].Body, nil
}

// keyAndValue matches a top-level key whose value starts on the same line,
// with the indented lines that continue it.
var keyAndValue = lazy.Regexp(`(?m)^[\w-]+:[ \t]+[^\s|>].*(\n+[ \t]+\S.*)*`)

// quoteBrokenValues mends the commonest mistake, which is prose that YAML takes
// for syntax, as in "description: Tidy notes: weekly". It moves no line.
func quoteBrokenValues(text string) string {
	return keyAndValue().ReplaceAllStringFunc(text, func(entry string) string {
		if _, err := parse(entry); err == nil {
			return entry
		}
		key, value, _ := strings.Cut(entry, ":")
		return key + ": '" + strings.ReplaceAll(strings.TrimSpace(value), "'", "''") + "'"
	})
}

// Text returns the value as its author meant it: "[file]" is a hint and not a
// list, and "007" is a name and not a number.
func (f Field) Text() string { return textOf(f.value) }

func textOf(value ast.Node) string {
	switch value := value.(type) {
	case *ast.NullNode:
		return ""
	case *ast.StringNode:
		return strings.TrimSpace(value.Value)
	case *ast.LiteralNode:
		return textOf(value.Value)
	}
	return strings.TrimSpace(value.String())
}

// Bool does not guess, since a wrong guess could offer what was meant to be hidden.
func (f Field) Bool() (bool, error) {
	switch strings.ToLower(f.Text()) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

// List reads a list, or text that is divided by the spaces and commas outside parentheses.
func (f Field) List() []string { return listOf(f.value) }

func listOf(value ast.Node) (words []string) {
	if list, ok := value.(*ast.SequenceNode); ok {
		for _, item := range list.Values {
			words = append(words, listOf(item)...)
		}
		return words
	}
	text, start, depth := textOf(value), 0, 0
	for i, r := range text + " " {
		switch {
		case r == '(':
			depth++
		case r == ')' && depth > 0:
			depth--
		case i == len(text) || depth == 0 && strings.ContainsRune(", \t\n", r):
			if i > start {
				words = append(words, text[start:i])
			}
			start = i + 1
		}
	}
	return words
}
