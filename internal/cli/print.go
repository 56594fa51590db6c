package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"math"
	"strings"
	"time"

	"github.com/steward/steward/internal/base/nonull"
	"github.com/steward/steward/internal/terminal"
)

// These are the JSON of commands that have nothing more to say.
type (
	named struct {
		Name string `json:"name"`
	}
	located struct {
		Path string `json:"path"`
	}
)

// print writes a command's result: value with --json, and otherwise what text writes.
func (c *cli) print(value any, text func(w io.Writer)) error {
	if c.json {
		return c.printJSON(value, "  ")
	}
	var out strings.Builder
	text(&out)
	_, err := io.WriteString(c.Out, terminal.Safe(out.String()))
	return err
}

// printLine is [cli.print] for a result that is one sentence.
func (c *cli) printLine(value any, format string, args ...any) error {
	return c.print(value, func(w io.Writer) { fmt.Fprintf(w, format+"\n", args...) })
}

func (c *cli) printJSON(value any, indent string) error {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(nonull.Filled(value)); err != nil {
		return err
	}
	_, err := io.WriteString(c.Out, terminal.SafeJSON(out.String()))
	return err
}

// printList prints rows as a table, or as JSON. If there are none, it says so on stderr.
func printList[T any](c *cli, rows []T, none string, header []string, cells func(T) []string) error {
	return c.print(rows, func(w io.Writer) {
		if len(rows) == 0 {
			c.note(none)
			return
		}
		lines := [][]string{header}
		for _, row := range rows {
			lines = append(lines, cells(row))
		}
		writeTable(w, lines)
	})
}

func writeTable(w io.Writer, rows [][]string) {
	for _, row := range rows {
		for i, cell := range row {
			row[i] = terminal.Line(cell, math.MaxInt)
		}
	}
	fmt.Fprintln(w, terminal.Columns(rows))
}

// when takes a time.Time or a store.Time.
func when(t interface{ Local() time.Time }) string { return t.Local().Format(time.DateOnly + " 15:04") }

func dollars(usd *float64) string {
	if usd == nil {
		return "unknown"
	}
	return fmt.Sprintf("$%.4f", *usd)
}
