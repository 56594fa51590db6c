package redirect

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/jq"
)

// parse returns nil if args have no redirection.
func (w Writers) parse(tool access.Tool, args json.RawMessage) (*call, error) {
	var fields map[string]json.RawMessage
	mentioned := bytes.Contains(args, []byte(`"__`)) || bytes.Contains(args, []byte(`\u005`)) // JSON may escape an underscore
	if !mentioned || json.Unmarshal(args, &fields) != nil {
		return nil, nil
	}
	c, before := &call{source: tool}, len(fields)
	for _, name := range []string{"__jq_filter", "__save_to_file", "__write_to_report", "__append_to_report", "__collect_to_report"} {
		var value string
		if raw, given := fields[name]; given && json.Unmarshal(raw, &value) != nil {
			return nil, fmt.Errorf("%s must be a string", name)
		}
		if delete(fields, name); value == "" {
			continue
		}
		if err := w.add(c, name, value); err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
	}
	if len(fields) == before {
		return nil, nil
	}
	var err error
	c.args, err = json.Marshal(fields)
	return c, err
}

func (w Writers) add(c *call, parameter, value string) (err error) {
	var d destination
	writer := "write_report"
	switch parameter {
	case "__jq_filter":
		c.filter, err = jq.Compile(value)
		return err
	case "__save_to_file":
		writer, d.path = "write_file", value
	case "__append_to_report":
		writer = "append_to_report"
		fallthrough
	case "__write_to_report":
		d.report, d.format, err = splitFormat(value, "md")
	default:
		if name, last := cutLast(value); strings.Contains(name, ":") || isNumber(last) {
			if c.maxItems, err = strconv.Atoi(last); err != nil || c.maxItems < 0 {
				return fmt.Errorf("%q is not a number of items", last)
			}
			value = name
		}
		c.collect = true
		d.report, d.format, err = splitFormat(value, "jsonl")
	}
	var found bool
	if d.writer, found = w(writer); !found {
		return fmt.Errorf("this run has no %s", writer)
	}
	c.destinations = append(c.destinations, d)
	return err
}

func cutLast(text string) (before, after string) {
	if i := strings.LastIndexByte(text, ':'); i >= 0 {
		return text[:i], text[i+1:]
	}
	return text, ""
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

var formats = []string{"md", "jsonl", "csv", "tsv"}

func splitFormat(value, usual string) (name, format string, err error) {
	name, format = cutLast(value)
	switch extension := strings.ToLower(strings.TrimPrefix(path.Ext(name), ".")); {
	case format == "" && slices.Contains(formats, extension):
		return name, extension, nil
	case format == "":
		return name, usual, nil
	case !slices.Contains(formats, strings.ToLower(format)):
		return "", "", fmt.Errorf("the format %q must be md, jsonl, csv or tsv", format)
	}
	return name, strings.ToLower(format), nil
}

// A destination is a file or a report.
type destination struct {
	writer         access.Tool
	path           string
	report, format string
}

func (d destination) String() string {
	if d.path != "" {
		return d.path
	}
	return "the report " + d.report + " (" + d.format + ")"
}

func (d destination) arguments(content string) json.RawMessage {
	args, _ := json.Marshal(struct { // strings always encode
		Path    string `json:"path,omitempty"`
		Name    string `json:"name,omitempty"`
		Format  string `json:"format,omitempty"`
		Content string `json:"content"`
	}{d.path, d.report, d.format, content})
	return args
}

// need is the writer's, but there is no diff to show yet.
func (d destination) need(ctx context.Context, source string) (access.Need, error) {
	need, err := d.writer.Need(ctx, d.arguments("{}"))
	where := d.String()
	if need.Path != "" {
		where = need.Path + ", in place of anything that it holds"
	}
	need.Tool = d.writer.Name
	need.Show = func() string { return fmt.Sprintf("Save the result of %s with %s to %s", source, d.writer.Name, where) }
	return need, err
}

func (d destination) store(ctx context.Context, content string) error {
	result, err := d.writer.Run(ctx, d.arguments(content))
	if err == nil && result.IsError {
		return errors.New(result.Text)
	}
	return err
}
