package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/report"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) reportsCommand() *cobra.Command {
	return group("reports", "List, read and delete the assistant's reports",
		c.command("list", "List the reports, the latest first", c.listReports),
		c.command("show REPORT", "Print a report", c.showReport),
		c.command("path [REPORT]", "Print the path of a report, or of their folder", c.reportPath),
		c.command("delete REPORT", "Delete a report, for good", c.deleteReport))
}

func (c *cli) listReports(_ context.Context, a *assistant.Assistant, _ []string) error {
	entries, err := a.ReportFiles().List()
	if err != nil {
		return err
	}
	return printList(c, entries, "There are no reports yet.", []string{"REPORT", "UPDATED", "BYTES"},
		func(e report.Entry) []string {
			return []string{e.File(), when(e.Modified), strconv.FormatInt(e.Size, 10)}
		})
}

func (c *cli) showReport(_ context.Context, a *assistant.Assistant, args []string) error {
	reports := a.ReportFiles()
	r, err := reports.Find(args[0], "")
	if err != nil {
		return err
	}
	text, err := reports.Read(r)
	if err != nil {
		return err
	}
	if !c.json && terminal.Styled(c.Out) {
		_, err := io.WriteString(c.Out, c.renderReport(r.Format, text))
		return err
	}
	return c.print(struct {
		report.Report
		Content string `json:"content"`
	}{r, text}, func(w io.Writer) { fmt.Fprint(w, text) })
}

// renderReport lays a report out for a terminal.
func (c *cli) renderReport(format report.Format, text string) string {
	if format == report.Markdown {
		width, _ := terminal.Size(c.Out)
		return strings.TrimRight(terminal.Markdown(terminal.Safe(text), width), "\n") + "\n"
	}
	rows := format.Rows(text)
	if rows == nil {
		return terminal.Safe(text)
	}
	var out strings.Builder
	writeTable(&out, rows)
	return out.String()
}

func (c *cli) reportPath(_ context.Context, a *assistant.Assistant, args []string) error {
	reports := a.ReportFiles()
	if len(args) == 0 {
		dir, err := reports.Dir()
		if err != nil {
			return err
		}
		return c.printLine(located{dir}, "%s", dir)
	}
	r, err := reports.Find(args[0], "")
	if err != nil {
		return err
	}
	return c.printLine(r, "%s", r.Path)
}

func (c *cli) deleteReport(ctx context.Context, a *assistant.Assistant, args []string) error {
	reports := a.ReportFiles()
	r, err := reports.Find(args[0], "")
	if err == nil {
		err = reports.Delete(ctx, r)
	}
	if err != nil {
		return err
	}
	return c.printLine(r, "Deleted report %s.", r.File())
}
