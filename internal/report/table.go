package report

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// A table is rows on their way into a CSV or TSV report.
type table struct {
	format Format
	rows   [][]string
	headed bool // the first row is known to name the columns
}

// maxColumns is what spreadsheet programs can open.
const maxColumns = 16_384

func parseTable(format Format, content string) (t table, err error) {
	if looksLikeJSON(content) {
		t, err = tableOfJSON(content)
	} else if t.rows, err = readRows(format, content); err != nil {
		err = fmt.Errorf("the content is neither JSON nor %s: %w", format, err)
	}
	t.format = format
	for _, row := range t.rows {
		for i, cell := range row {
			row[i] = defuse(cell)
		}
	}
	return t, err
}

// defuse keeps a spreadsheet from taking a cell for a formula, by putting an
// apostrophe before it.
func defuse(cell string) string {
	visible := strings.TrimLeftFunc(cell, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	lead := cell[:len(cell)-len(visible)]
	if strings.ContainsAny(lead, "\t\r") || strings.IndexAny(visible, "=+-@＝＋－＠") == 0 && !negativeNumber(visible) {
		return "'" + cell
	}
	return cell
}

func negativeNumber(text string) bool {
	_, err := strconv.ParseFloat(text, 64)
	return err == nil && text[0] == '-' && strings.Trim(text, "0123456789.eE+-") == ""
}

func (f Format) separator() rune {
	if f == TSV {
		return '\t'
	}
	return ','
}

func readRows(format Format, text string) ([][]string, error) {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = format.separator(), -1
	rows, err := reader.ReadAll()
	if err == nil || format != TSV {
		return rows, err
	}
	// TSV has a second dialect, in which a quote is a character like any other.
	for line := range strings.Lines(text) {
		if line = strings.TrimRight(line, "\r\n"); line != "" {
			rows = append(rows, strings.Split(line, "\t"))
		}
	}
	return rows, nil
}

// appendTo is an [addition].
func (t table) appendTo(text string) (string, error) {
	if len(t.rows) == 0 {
		return text, nil
	}
	old, err := readRows(t.format, text)
	if err != nil {
		return "", fmt.Errorf("what it holds is not %s: %w", t.format, err)
	}
	if len(old) == 0 {
		if err := checkWidth(t.rows, len(t.rows[0])); err != nil {
			return "", err
		}
		return t.write(len(t.rows[0]), t.rows)
	}

	header, rows := old[0], t.rows
	if t.headed || namesColumns(rows[0], header) {
		if err := checkWidth(rows, len(rows[0])); err != nil {
			return "", err
		}
		if err := checkSize(max(len(header), len(rows[0])), len(rows)); err != nil {
			return "", err
		}
		header, rows = align(header, rows[0], rows[1:])
	} else if err := checkWidth(rows, len(header)); err != nil {
		return "", err
	}
	if len(header) > len(old[0]) {
		return t.write(len(header), slices.Concat([][]string{header}, old[1:], rows))
	}
	added, err := t.write(len(header), rows)
	return endLine(text) + added, err
}

func checkWidth(rows [][]string, width int) error {
	if i := slices.IndexFunc(rows, func(row []string) bool { return len(row) > width }); i >= 0 {
		return fmt.Errorf("row %d of the content has %d cells, but the header has %d; quote a cell that holds the separator, or give JSON objects", i+1, len(rows[i]), width)
	}
	return nil
}

// namesColumns says whether a row is a header for the same table: it has only
// names that header has, or all of them.
func namesColumns(row, header []string) bool {
	within := func(some, all []string) bool {
		places := placesOf(all)
		return !slices.ContainsFunc(some, func(name string) bool { return places[strings.TrimSpace(name)] == nil })
	}
	return within(row, header) || within(header, row)
}

// placesOf finds the columns of each name, which may occur twice, whatever spaces are round it.
func placesOf(header []string) map[string][]int {
	places := map[string][]int{}
	for i, name := range header {
		name = strings.TrimSpace(name)
		places[name] = append(places[name], i)
	}
	return places
}

// align puts rows, whose columns have the given names, in the order of header,
// which it extends with the names that are new.
func align(header, names []string, rows [][]string) (extended []string, aligned [][]string) {
	extended = slices.Clone(header)
	places, free := make([]int, len(names)), placesOf(header)
	for i, name := range names {
		if key := strings.TrimSpace(name); len(free[key]) > 0 {
			places[i], free[key] = free[key][0], free[key][1:]
		} else {
			places[i], extended = len(extended), append(extended, name)
		}
	}
	for _, row := range rows {
		moved := make([]string, len(extended))
		for i, cell := range row {
			moved[places[i]] = cell
		}
		aligned = append(aligned, moved)
	}
	return extended, aligned
}

func pad(row []string, width int) []string {
	return append(slices.Clip(row), make([]string, max(0, width-len(row)))...)
}

func (t table) write(width int, rows [][]string) (string, error) {
	if err := checkSize(width, len(rows)); err != nil {
		return "", err
	}
	var out strings.Builder
	writer := csv.NewWriter(&out)
	writer.Comma = t.format.separator()
	for _, row := range rows {
		if row = pad(row, width); len(row) == 1 && row[0] == "" {
			writer.Flush()
			out.WriteString("\"\"\n") // readers skip a blank line
		} else if err := writer.Write(row); err != nil {
			return "", err
		}
	}
	writer.Flush()
	return out.String(), writer.Error()
}

// checkSize refuses early what would be mostly empty cells, and too many of them.
func checkSize(columns, rows int) error {
	if columns > maxColumns || columns*rows > maxSize {
		return fmt.Errorf("a table of %d columns and %d rows is too large; use the format jsonl", columns, rows)
	}
	return nil
}

// Rows returns the cells of a table, in rows of equal length. It returns nil
// for text that is not one.
func (f Format) Rows(text string) [][]string {
	if f != CSV && f != TSV {
		return nil
	}
	rows, err := readRows(f, text)
	if err != nil || len(rows) == 0 || checkWidth(rows, len(rows[0])) != nil || checkSize(len(rows[0]), len(rows)) != nil {
		return nil
	}
	for i, row := range rows {
		rows[i] = pad(row, len(rows[0]))
	}
	return rows
}
