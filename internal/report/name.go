package report

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// A Format is a kind of report, and its file's extension.
type Format string

// The formats.
const (
	Markdown  Format = "md"
	JSONLines Format = "jsonl"
	CSV       Format = "csv"
	TSV       Format = "tsv"
)

var formats = []Format{Markdown, JSONLines, CSV, TSV}

const maxName = 200 // bytes; file systems take 255

// splitName takes a format's extension off a name, if it has one.
func splitName(name string) (string, Format) {
	ext := filepath.Ext(name)
	if format := Format(strings.ToLower(strings.TrimPrefix(ext, "."))); slices.Contains(formats, format) {
		return strings.TrimSuffix(name, ext), format
	}
	return name, ""
}

func validName(name string) bool {
	return name != "" && len(name) <= maxName && name[0] != '.' &&
		!strings.ContainsAny(name, `/\`) && !strings.ContainsFunc(name, unicode.IsControl)
}

// reportAt returns the report that a file in the reports folder is, if its name is a report's.
func reportAt(path string) (Report, bool) {
	name, format := splitName(filepath.Base(path))
	return Report{name, format, path}, validName(name) && filepath.Ext(path) == "."+string(format) && format != ""
}

// candidates returns the reports that a name may mean, Markdown first.
func (s *Store) candidates(given string, format Format) ([]Report, error) {
	name, implied := splitName(strings.TrimSpace(given))
	format = Format(strings.ToLower(string(format)))
	switch {
	case !validName(name):
		return nil, fmt.Errorf("%q cannot name a report; use a plain name of up to %d bytes, with no slash and no leading dot", given, maxName)
	case format != "" && !slices.Contains(formats, format):
		return nil, fmt.Errorf("%q is not a report format; use md, jsonl, csv or tsv", format)
	case implied != "" && format != implied && format != "" && format != Markdown: // md may be only a caller's default
		return nil, fmt.Errorf("the name %q does not suit the format %s; leave one of them out", given, format)
	}
	dir, err := s.Dir()
	if err != nil {
		return nil, err
	}
	var reports []Report
	for _, f := range formats {
		if f == cmp.Or(implied, format, f) {
			reports = append(reports, Report{name, f, filepath.Join(dir, name+"."+string(f))})
		}
	}
	return reports, nil
}

// Find returns the one existing report that a name means. The format may be empty.
func (s *Store) Find(name string, format Format) (Report, error) {
	reports, err := s.candidates(name, format)
	if err != nil {
		return Report{}, err
	}
	reports = slices.DeleteFunc(reports, func(r Report) bool { return missing(r.Path) })
	switch len(reports) {
	case 0:
		return Report{}, fmt.Errorf("there is no report named %q; list the reports to see their names and formats", name)
	case 1:
		return reports[0], nil
	}
	var files []string
	for _, r := range reports {
		files = append(files, r.File())
	}
	return Report{}, fmt.Errorf("%q could be %s; say which", name, strings.Join(files, " or "))
}

func missing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}
