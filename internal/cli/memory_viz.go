package cli

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/memory/chart"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) memoryVizCommand() *cobra.Command {
	var focus memory.Focus
	var trueAt, knownAt time.Time
	var output string
	cmd := c.command("viz [QUERY...]", "Draw the graph as an HTML page, with controls for both kinds of time",
		func(ctx context.Context, a *assistant.Assistant, args []string) error {
			if focus.Query = strings.TrimSpace(strings.Join(args, " ")); focus.Query != "" && focus.Entity != "" {
				return usagef("give a query or --key, and not both")
			}
			graph, err := a.Memory.Graph(ctx, focus)
			if err != nil {
				return err
			}
			page, err := chart.Page("Memory: "+cmp.Or(focus.Entity, focus.Query, "the latest facts"), graph, chart.Options{
				TrueAt: trueAt, KnownAt: knownAt, Clean: func(text string) string { return terminal.Safe(a.Home.Secrets.Mask(text)) },
			})
			if err != nil {
				return err
			}
			return c.deliver(page, output, true, a.Home.Bot+"-memory.html")
		})
	cmd.Long = `Draw the latest facts, or those that have ever matched QUERY, with what they are
linked to. The page is one file that loads nothing else. It goes to stdout, or,
if that is a terminal, to a file whose path is printed.`
	flags := cmd.Flags()
	flags.StringVar(&focus.Entity, "key", "", "draw what lies around the fact of this `name`")
	flags.Var((*timeFlag)(&trueAt), "valid-at", "open the page at what was true at this time (default now)")
	flags.Var((*timeFlag)(&knownAt), "known-at", "open the page at what was believed at this time (default now)")
	flags.StringVarP(&output, "output", "o", "", "write it to this `file`")
	return cmd
}
