package report

import (
	"encoding/json"
	"slices"
	"strings"
)

// A Sheet is some rows of a report, for a person to read. Each has as many cells as the header.
type Sheet struct {
	Header []string
	Rows   [][]string
	Total  int // of the whole report's rows
}

// Sheet returns up to limit rows of a table or of JSON lines, after the first
// skip. The columns of JSON lines are the keys that those rows have. It is not
// ok for text that is no table.
func (f Format) Sheet(text string, skip, limit int) (_ Sheet, ok bool) {
	if f != JSONLines {
		rows := f.Rows(text)
		if rows == nil {
			return Sheet{}, false
		}
		return Sheet{rows[0], window(rows[1:], skip, limit), len(rows) - 1}, true
	}
	lines := slices.DeleteFunc(strings.Split(text, "\n"), func(line string) bool { return strings.TrimSpace(line) == "" })
	var values []json.RawMessage
	for _, line := range window(lines, skip, limit) {
		value := json.RawMessage(strings.TrimSpace(line))
		if !json.Valid(value) {
			return Sheet{}, false
		}
		values = append(values, value)
	}
	t, err := tableOfRecords(values)
	if err != nil || len(t.rows) == 0 {
		return Sheet{Total: len(lines)}, err == nil && len(values) == 0
	}
	for i, row := range t.rows {
		t.rows[i] = pad(row, len(t.rows[0]))
	}
	return Sheet{t.rows[0], t.rows[1:], len(lines)}, true
}

func window[T any](all []T, skip, limit int) []T {
	rest := all[min(skip, len(all)):]
	return rest[:min(limit, len(rest))]
}
