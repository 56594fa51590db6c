package report

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/plural"
)

type nameArgs struct {
	Name   string `json:"name"`
	Format Format `json:"format,omitempty" jsonschema:"md, jsonl, csv or tsv; needed only if several reports have the name"`
}

type readArgs struct {
	nameArgs
	Offset uint32 `json:"offset,omitempty" jsonschema:"lines to skip"`
	Limit  uint32 `json:"limit,omitempty" jsonschema:"most lines to return"`
}

type writeArgs struct {
	Name    string `json:"name" jsonschema:"a plain name, not a path"`
	Content string `json:"content" jsonschema:"text in the format; for jsonl, csv and tsv also a JSON array, JSON lines or one JSON object"`
	Format  Format `json:"format,omitempty" jsonschema:"md (default), jsonl, csv or tsv"`
}

type appendArgs struct {
	writeArgs
	Section string `json:"section,omitempty" jsonschema:"a heading to put before the content, in md"`
}

// A toolset is a Store as one run's tools see it.
type toolset struct {
	*Store
	bounds access.Bounds
}

// Tools returns the report tools and json_query, which must be called through the gate.
func (s *Store) Tools(bounds access.Bounds) []access.Tool {
	t := toolset{s, bounds}
	return []access.Tool{
		editTool(t, "write_report", "Wrote",
			"Create or replace a report: save a summary, notes or results as a Markdown document, or export data as a CSV or TSV spreadsheet table or JSON lines.",
			func(in writeArgs) (edit, error) { return t.writing(in, "", false) }),
		editTool(t, "append_to_report", "Appended to",
			"Add a section, log entry, rows or records to the end of a report, keeping what it has. Creates the report if it is missing.",
			func(in appendArgs) (edit, error) { return t.writing(in.writeArgs, in.Section, true) }),
		{Tool: steward.Func("read_report", "Read a saved report: open it and show what it says, a page at a time.", t.read).ReadOnly()},
		{Tool: steward.Func("list_reports", "List the saved reports: which ones exist, with their format, size and date.", t.list).ReadOnly()},
		editTool(t, "delete_report", "Deleted", "Delete a saved report: remove one that is old or no longer wanted.", t.deleting),
		t.queryTool(),
	}
}

// editTool makes a tool that shows the gate the same edit that it then applies.
func editTool[In any](t toolset, name, done, description string, editOf func(In) (edit, error)) access.Tool {
	tool := steward.Func(name, description, func(ctx context.Context, in In) (string, error) {
		e, err := editOf(in)
		if err == nil {
			err = t.apply(ctx, e)
		}
		return fmt.Sprintf("%s report %s.", done, e.Path), err
	})
	tool.Effect = steward.EffectUndoable
	// The need names no path, since the gate would take the folder for one outside the workspace.
	return access.Tool{Tool: tool, Need: access.NeedOf(func(in In) (access.Need, error) {
		e, err := editOf(in)
		return access.Need{Effect: steward.EffectUndoable, Show: e.show}, err
	})}
}

// checkBounds does for a report what the gate does for a path.
func (t toolset) checkBounds(path string) error {
	if place := access.Covering(slices.Concat(t.bounds.Never, t.bounds.Sensitive), path); place != "" {
		return fmt.Errorf("reports cannot be kept in %s, which is off limits to tools; the user must set %s to another folder", place, folder.Name)
	}
	return nil
}

func (t toolset) find(in nameArgs) (Report, error) {
	r, err := t.Find(in.Name, in.Format)
	if err != nil {
		return r, err
	}
	return r, t.checkBounds(r.Path)
}

func (t toolset) writing(in writeArgs, section string, appends bool) (edit, error) {
	reports, err := t.candidates(in.Name, in.Format)
	if err != nil {
		return edit{}, err
	}
	r := reports[0]
	if err := t.checkBounds(r.Path); err != nil {
		return edit{}, err
	}
	add, err := newAddition(r.Format, in.Content, section)
	return edit{r, add, appends}, err
}

func (t toolset) deleting(in nameArgs) (edit, error) {
	r, err := t.find(in)
	return edit{Report: r}, err
}

func (t toolset) read(ctx context.Context, in readArgs) (string, error) {
	r, err := t.find(in.nameArgs)
	if err != nil {
		return "", err
	}
	return t.consult(ctx, r, func(text string) (string, error) {
		// A secret that spans two pages would be recognised in neither.
		if access.Whole(ctx) && in.Offset == 0 && in.Limit == 0 {
			return t.Home.Secrets.Mask(text), nil
		}
		return page(t.Home.Secrets.Mask(text), int(in.Offset), int(in.Limit))
	})
}

func (t toolset) list(context.Context, struct{}) (string, error) {
	entries, err := t.List()
	if err != nil || len(entries) == 0 {
		return "There are no reports yet.", err
	}
	var out strings.Builder
	for _, e := range entries {
		if err := t.checkBounds(e.Path); err != nil {
			return "", err
		}
		fmt.Fprintf(&out, "%s\t%s\t%s\n", e.File(), plural.Of(e.Size, "byte"), e.Modified.Format(time.RFC3339))
	}
	return out.String(), nil
}
