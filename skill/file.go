package skill

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"

	"github.com/steward/steward/internal/base/userfile"
)

const (
	maxFrontMatter = 32 << 10
	// maxTokens bounds the parser, whose cost grows with the square of the
	// nesting: 32 KB of brackets would take seconds and gigabytes.
	maxTokens = 2000
)

// A file is a skill as it is written, before any default is filled in.
type file struct {
	Skill
	lines map[string]int // where each key stands; nil if there is no front matter
}

func (f *file) line(key string) int { return cmp.Or(f.lines[key], 1) }

func (f *file) warn(key, format string, args ...any) {
	f.Warnings = append(f.Warnings, userfile.Errorf(f.Path, f.line(key), format, args...).Error())
}

var (
	opening = regexp.MustCompile(`\A\s*---[ \t]*\n`)
	closing = regexp.MustCompile(`(?m)^---[ \t]*$`)
)

func readFile(path string) (*file, error) {
	path, err := userfile.Abs(path)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(path); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() { // opening a pipe would wait for ever
		return nil, fmt.Errorf("%s is not a regular file", path)
	}
	text, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	f := &file{Skill: Skill{Path: path}}
	if start := opening.FindString(text); start != "" {
		text = text[len(start):]
		end := closing.FindStringIndex(text)
		if end == nil {
			return nil, userfile.Errorf(path, 1, `the front matter does not end; close it with a line of "---"`)
		}
		// The blank lines make the parser's line numbers those of the file.
		if err := f.readFrontMatter(strings.Repeat("\n", strings.Count(start, "\n")) + text[:end[0]]); err != nil {
			return nil, err
		}
		text = text[end[1]:]
	}
	f.Body = strings.TrimSpace(text)
	return f, nil
}

func (f *file) readFrontMatter(text string) error {
	if len(text) > maxFrontMatter {
		return userfile.Errorf(f.Path, 1, "the front matter is larger than %d KB", maxFrontMatter>>10)
	}
	root, err := parse(text)
	if err != nil {
		root, err = parse(quoteBrokenValues(text))
	}
	if fault, ok := errors.AsType[yaml.Error](err); ok {
		return userfile.Errorf(f.Path, fault.GetToken().Position.Line, "the front matter is not YAML: %s", fault.GetMessage())
	} else if err != nil {
		return userfile.Errorf(f.Path, 1, "the front matter cannot be read: %w", err)
	}
	f.lines = map[string]int{}
	if root == nil {
		return nil
	}
	mapping, ok := root.(*ast.MappingNode)
	if !ok {
		return userfile.Errorf(f.Path, root.GetToken().Position.Line, `the front matter must be lines of "key: value"`)
	}
	for _, pair := range mapping.Values {
		key := pair.Key.GetToken()
		f.lines[key.Value] = key.Position.Line
		if err := f.set(key.Value, pair.Value); err != nil {
			return userfile.Errorf(f.Path, key.Position.Line, "%s %w", key.Value, err)
		}
	}
	return nil
}

func (f *file) set(key string, value ast.Node) (err error) {
	switch key {
	case "name":
		f.Name = textOf(value)
	case "description":
		f.Description = textOf(value)
	case "argument-hint":
		f.ArgumentHint = textOf(value)
	case "allowed-tools":
		f.AllowedTools = toolsOf(value)
	case "user-invocable":
		var invocable bool
		invocable, err = boolOf(value)
		f.ModelOnly = !invocable
	case "disable-model-invocation":
		f.UserOnly, err = boolOf(value)
	case "license", "compatibility", "metadata": // part of the format, and meant for people
	default:
		f.warn(key, "the key %q is ignored", key)
	}
	return err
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
	return parsed.Docs[0].Body, nil
}

// keyAndValue matches a top-level key whose value starts on the same line,
// with the indented lines that continue it.
var keyAndValue = regexp.MustCompile(`(?m)^[\w-]+:[ \t]+[^\s|>].*(\n+[ \t]+\S.*)*`)

// quoteBrokenValues mends the commonest mistake, which is prose that YAML takes
// for syntax, as in "description: Tidy notes: weekly". It moves no line.
func quoteBrokenValues(text string) string {
	return keyAndValue.ReplaceAllStringFunc(text, func(entry string) string {
		if _, err := parse(entry); err == nil {
			return entry
		}
		key, value, _ := strings.Cut(entry, ":")
		return key + ": '" + strings.ReplaceAll(strings.TrimSpace(value), "'", "''") + "'"
	})
}

// textOf returns a value as its author meant it: "[file]" is a hint and not a
// list, and "007" is a name and not a number.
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

// boolOf does not guess, since a wrong guess would offer a skill that was meant to be hidden.
func boolOf(value ast.Node) (bool, error) {
	switch strings.ToLower(textOf(value)) {
	case "true", "yes", "on":
		return true, nil
	case "false", "no", "off":
		return false, nil
	}
	return false, errors.New("must be true or false")
}

// toolsOf reads a list, or text that is divided by the spaces and commas outside parentheses.
func toolsOf(value ast.Node) (tools []string) {
	if list, ok := value.(*ast.SequenceNode); ok {
		for _, item := range list.Values {
			tools = append(tools, toolsOf(item)...)
		}
		return tools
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
				tools = append(tools, text[start:i])
			}
			start = i + 1
		}
	}
	return tools
}
