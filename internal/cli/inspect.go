package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/release"
	"github.com/steward/steward/internal/doctor"
	"github.com/steward/steward/internal/servers"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) doctorCommand() *cobra.Command {
	cmd := plainCommand("doctor", "Check the settings, database, models and MCP servers", func(ctx context.Context, _ []string) error {
		var findings []doctor.Finding
		h, log, err := c.openLog()
		if err != nil {
			findings = append(findings, doctor.Finding{Check: "settings", Status: doctor.Broken, Detail: err.Error()})
		} else if findings, err = doctor.Examine(ctx, h, log); err != nil {
			return err
		}
		err = c.print(findings, func(w io.Writer) {
			for _, f := range findings {
				fmt.Fprintf(w, "%-8s %s: %s\n", f.Status, f.Check, f.Detail)
			}
		})
		if err == nil && slices.ContainsFunc(findings, func(f doctor.Finding) bool { return f.Status == doctor.Broken }) {
			return errors.New("some checks failed")
		}
		return err
	})
	return explain(cmd, "It asks each configured model for one word, and starts each server. If a check fails, the exit status is 1.")
}

func (c *cli) clearCacheCommand() *cobra.Command {
	return plainCommand("clear-cache", "Forget the cached tool lists of the MCP servers", func(context.Context, []string) error {
		h, err := c.openHome()
		if err != nil {
			return err
		}
		cleared, err := servers.ClearCache(h)
		if err != nil {
			return err
		}
		return c.printLine(struct {
			Cleared int `json:"cleared"`
		}{cleared}, "Tool lists forgotten: %d.", cleared)
	})
}

func (c *cli) debugCommand() *cobra.Command {
	var limit uint32
	cmd := c.command("debug [TABLE] [ID]", "List the database's tables, or show one's newest rows",
		func(ctx context.Context, a *assistant.Assistant, args []string) error {
			if len(args) > 0 {
				return c.showTable(ctx, a.DB, args[0], optional(args, 1), int(limit))
			}
			tables, err := a.DB.Tables(ctx)
			if err != nil {
				return err
			}
			return printList(c, tables, "There are no tables.", []string{"TABLE", "ROWS"},
				func(t store.TableSize) []string { return []string{t.Name, strconv.FormatInt(t.Rows, 10)} })
		})
	cmd.Long = cmd.Short + ".\n\nWith an ID, show in full the rows whose first column equals it."
	cmd.Flags().Uint32VarP(&limit, "limit", "n", 100, "show the newest `N` rows; 0 for all")
	return cmd
}

func (c *cli) showTable(ctx context.Context, db *store.DB, table, id string, limit int) error {
	columns, rows, err := db.Browse(ctx, table, id, limit)
	if err != nil {
		return err
	}
	if id != "" && len(rows) == 0 {
		return fmt.Errorf("%s has no row whose %s is %q", table, columns[0], id)
	}
	if len(rows) == limit && limit > 0 {
		c.note(fmt.Sprintf("These are the newest %d rows; for all, add --limit 0.", limit))
	}
	records := make([]map[string]any, len(rows))
	for i, row := range rows {
		records[i] = map[string]any{}
		for j, column := range columns {
			records[i][column] = row[j]
		}
	}
	return printList(c, records, "The table is empty.", slices.Clone(columns), func(record map[string]any) (cells []string) {
		for _, column := range columns {
			cell := fmt.Sprint(record[column])
			if record[column] == nil {
				cell = "NULL"
			} else if id == "" {
				cell = terminal.Line(cell, 60)
			}
			cells = append(cells, cell)
		}
		return cells
	})
}

type version struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func currentVersion() version {
	return version{release.Version(), runtime.Version(), runtime.GOOS + "/" + runtime.GOARCH}
}

func (v version) String() string {
	return fmt.Sprintf("steward %s (%s, %s)", v.Version, v.Go, v.Platform)
}

func (c *cli) versionCommand() *cobra.Command {
	return plainCommand("version", "Print the version", func(context.Context, []string) error {
		return c.printLine(currentVersion(), "%s", currentVersion())
	})
}
