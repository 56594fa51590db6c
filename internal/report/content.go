package report

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
)

const bom = "\uFEFF"

// An addition returns a report's text with new content after it.
type addition func(text string) (string, error)

// newAddition checks content, and puts it in a format's form.
func newAddition(format Format, content, section string) (addition, error) {
	content = strings.TrimPrefix(content, bom)
	switch format {
	case JSONLines:
		values, err := records(content)
		if err != nil {
			return nil, err
		}
		var lines strings.Builder
		for _, value := range values {
			fmt.Fprintf(&lines, "%s\n", value)
		}
		return func(text string) (string, error) { return endLine(text) + lines.String(), nil }, nil
	case CSV, TSV:
		t, err := parseTable(format, content)
		return t.appendTo, err
	}
	if section = strings.Join(strings.Fields(section), " "); section != "" {
		if !strings.HasPrefix(strings.TrimLeft(section, "#"), " ") {
			section = "## " + section
		}
		content = section + "\n\n" + content
	}
	return func(text string) (string, error) {
		// Without a blank line, Markdown would join two paragraphs.
		if text = endLine(text); text != "" && content != "" && !strings.HasSuffix(text, "\n\n") && !continues(text, content) {
			text += "\n"
		}
		return endLine(text + content), nil
	}, nil
}

// continues says whether content adds to the list or table with which text ends.
func continues(text, content string) bool {
	last := text[strings.LastIndexByte(text[:len(text)-1], '\n')+1:]
	for _, marker := range []string{"|", "- ", "* "} {
		if strings.HasPrefix(last, marker) && strings.HasPrefix(content, marker) {
			return true
		}
	}
	return false
}

func endLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + "\n"
}

// records returns, as compact JSON, the items of one array, or else each value in content.
func records(content string) ([]json.RawMessage, error) {
	var values []json.RawMessage
	for decoder := json.NewDecoder(strings.NewReader(content)); ; {
		var value json.RawMessage
		var compact bytes.Buffer
		err := decoder.Decode(&value)
		if errors.Is(err, io.EOF) {
			break
		} else if err == nil {
			err = json.Compact(&compact, value)
		}
		if err != nil {
			return nil, fmt.Errorf("the content is not a JSON array, JSON lines or a JSON object: in value %d: %w", len(values)+1, err)
		}
		values = append(values, compact.Bytes())
	}
	if len(values) != 1 || values[0][0] != '[' {
		return values, nil
	}
	var items []json.RawMessage
	err := json.Unmarshal(values[0], &items)
	return items, err
}
