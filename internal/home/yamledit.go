package home

import (
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/token"

	"github.com/steward/steward/internal/base/userfile"
)

// Errors of editing a [Table].
var (
	ErrEntryExists = errors.New("there is already an entry of that name")
	ErrNoEntry     = errors.New("there is no entry of that name")
)

// AddEntry adds an entry under key in a YAML file of the home, or at its top level if key is "".
func (h *Home) AddEntry(ctx context.Context, file, key, name string, value any) error {
	return h.editTable(ctx, file, key, func(t *Table, lines []string) ([]string, error) {
		if t.index(name) >= 0 {
			return nil, ErrEntryExists
		}
		entry, err := yaml.MarshalWithOptions(yaml.MapSlice{{Key: name, Value: value}}, yaml.IndentSequence(true))
		if err != nil {
			return nil, err
		}
		indent, at := "  ", len(lines)
		switch {
		case len(t.Entries) > 0:
			last := t.Entries[len(t.Entries)-1]
			indent, at = strings.Repeat(" ", indentOf(lines[last.Line-1])), endOfBlock(lines, last.Line-1)
		case key == "":
			indent = ""
		case t.section != nil:
			at = lineOf(t.section.Key)
			head := key + ":\n" // without any "{}" or "null"
			if _, comment, ok := strings.Cut(lines[at-1], " #"); ok {
				head = key + ": #" + comment
			}
			lines[at-1] = head
		default:
			lines, at = append(lines, key+":\n"), at+1
		}
		var block []string
		for line := range strings.Lines(string(entry)) {
			block = append(block, indent+line)
		}
		return slices.Insert(lines, at, block...), nil
	})
}

// RemoveEntry removes an entry under key from a YAML file of the home.
func (h *Home) RemoveEntry(ctx context.Context, file, key, name string) error {
	return h.editTable(ctx, file, key, func(t *Table, lines []string) ([]string, error) {
		i := t.index(name)
		if i < 0 {
			return nil, ErrNoEntry
		}
		first := t.Entries[i].Line - 1
		return slices.Delete(lines, first, endOfBlock(lines, first)), nil
	})
}

// editTable changes the file as lines, so that comments and layout stay. Only
// a file in JSON or flow style is rewritten in block style first.
func (h *Home) editTable(ctx context.Context, file, key string, change func(*Table, []string) ([]string, error)) error {
	path := h.Path(file)
	return h.Edit(ctx, file, func(text string) (string, error) {
		t, err := parseTable(path, text, key)
		if err == nil && (isFlow(t.root) || key != "" && len(t.Entries) > 0 && isFlow(t.section.Value)) {
			if text, err = blockStyle(path, text); err == nil {
				t, err = parseTable(path, text, key)
			}
		}
		if err != nil {
			return "", err
		}
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		lines, err := change(t, slices.Collect(strings.Lines(text)))
		if err != nil {
			return "", err
		}
		text = strings.Join(lines, "")
		if _, err := parseTable(path, text, key); err != nil || yaml.Unmarshal([]byte(text), new(any)) != nil {
			return "", errors.New("the change would break " + path + "; edit it by hand")
		}
		return text, nil
	})
}

func (t *Table) index(name string) int {
	return slices.IndexFunc(t.Entries, func(e Entry) bool { return e.Name == name })
}

func isFlow(node ast.Node) bool {
	mapping, ok := node.(*ast.MappingNode)
	return ok && mapping.IsFlowStyle
}

func blockStyle(path, text string) (string, error) {
	for _, next := range lexer.Tokenize(text) {
		if !survivesRewriting(next) {
			return "", userfile.Errorf(path, next.Position.Line,
				"rewriting this file without its { } would lose a comment or respell a number here; edit it by hand")
		}
	}
	var document yaml.MapSlice
	if err := yaml.UnmarshalWithOptions([]byte(text), &document, yaml.UseOrderedMap()); err != nil {
		return "", err
	}
	if len(document) == 0 {
		return "", nil
	}
	data, err := yaml.MarshalWithOptions(document, yaml.IndentSequence(true))
	return string(data), err
}

// survivesRewriting is false of a comment, and of a number such as 007 or 1.10, which may be meant as text.
func survivesRewriting(t *token.Token) bool {
	if t.Type == token.CommentType {
		return false
	}
	if number := token.ToNumber(t.Value); number != nil && t.Indicator == token.NotIndicator {
		written, err := yaml.Marshal(number.Value)
		return err == nil && strings.TrimSpace(string(written)) == t.Value
	}
	return true
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }

// endOfBlock returns the index after the last line that is nested in lines[first].
func endOfBlock(lines []string, first int) int {
	end := first + 1
	for i := end; i < len(lines); i++ {
		content := strings.TrimSpace(lines[i])
		switch {
		case content != "" && indentOf(lines[i]) > indentOf(lines[first]):
			end = i + 1
		case content != "" && content[0] != '#':
			return end
		}
	}
	return end
}
