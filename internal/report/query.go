package report

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/jq"
)

type queryArgs struct {
	File      string `json:"file" jsonschema:"a path, or a report's name"`
	Filter    string `json:"filter" jsonschema:"a jq program"`
	RawOutput bool   `json:"raw_output,omitempty" jsonschema:"print strings without quotes"`
	Slurp     bool   `json:"slurp,omitempty" jsonschema:"read all values as one array; a .jsonl file always is"`
}

func (t toolset) queryTool() access.Tool {
	tool := steward.Func("json_query",
		"Query a JSON or JSON lines file or report with jq: filter, extract fields, count, sum, sort or group its data without reading it all.", t.query)
	return access.Tool{Tool: tool.ReadOnly(), Need: access.NeedOf(t.queryNeed)}
}

func (t toolset) queryNeed(in queryArgs) (access.Need, error) {
	if _, err := jq.Compile(in.Filter); err != nil {
		return access.Need{}, err
	}
	src, err := t.source(in.File)
	if err != nil || src.report != nil {
		return access.Need{Effect: steward.EffectRead}, err
	}
	return access.Need{Effect: steward.EffectRead, Path: src.path, Named: src.named, Show: func() string {
		return fmt.Sprintf("Read %s\njson_query %s", src.path, in.Filter)
	}}, nil
}

// A source is what a query reads.
type source struct {
	path, named string  // as in [access.Need]
	report      *Report // nil for any other file
}

// source takes file for a path, or for a report's name if the workspace has no such file.
func (t toolset) source(file string) (src source, err error) {
	place, err := t.bounds.Locate(file)
	if err != nil {
		return src, fmt.Errorf("%s: %w", file, err)
	}
	src.path, src.named = place.Path, place.Named
	if validName(file) && missing(src.named) {
		name := nameArgs{Name: file}
		if _, format := splitName(file); format == "" {
			name.Format = JSONLines
		}
		if r, err := t.find(name); err == nil {
			return source{report: &r}, nil
		}
	}
	dir, err := t.Dir()
	if r, ok := reportAt(src.path); ok && filepath.Dir(src.path) == dir {
		return source{report: &r}, t.checkBounds(r.Path)
	}
	return src, err
}

func (t toolset) query(ctx context.Context, in queryArgs) (string, error) {
	query, err := jq.Compile(in.Filter)
	if err != nil {
		return "", err
	}
	run := func(path, text string) (string, error) {
		// A filter could spell a secret so that it is not recognised afterwards.
		input := []byte(t.Home.Secrets.Mask(text))
		values, err := query.Run(ctx, input, jq.Options{Slurp: in.Slurp || strings.EqualFold(filepath.Ext(path), ".jsonl")})
		if err != nil || len(values) == 0 && !access.Whole(ctx) {
			return "The filter gave no results.", err
		}
		return jq.Text(values, in.RawOutput), nil
	}

	if path := access.DeskOf(ctx).Granted().Path; path != "" {
		content, _, err := readRegular(path)
		if err != nil {
			return "", err
		}
		return run(path, decode(content))
	}
	src, err := t.source(in.File)
	if err != nil {
		return "", err
	}
	if src.report == nil {
		return "", fmt.Errorf("%s is no longer a report; try again", in.File)
	}
	return t.consult(ctx, *src.report, func(text string) (string, error) { return run(src.report.Path, text) })
}
