package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/usage"
)

func (c *cli) periodCommand(use, short string, do func(ctx context.Context, a *assistant.Assistant, from time.Time) error) *cobra.Command {
	cmd := c.command(use+" [PERIOD]", short, func(ctx context.Context, a *assistant.Assistant, args []string) error {
		from, err := usage.PeriodStart(optional(args, 0), time.Now())
		if err != nil {
			return usageError{err}
		}
		return do(ctx, a, from)
	})
	cmd.Long = short + ".\n\nPERIOD is " + usage.Periods + "."
	return cmd
}

func (c *cli) costCommand() *cobra.Command {
	return c.periodCommand("cost", "Show what was spent, by day, model and action", func(ctx context.Context, a *assistant.Assistant, from time.Time) error {
		s, err := a.Usage.Since(ctx, from)
		if err != nil {
			return err
		}
		return c.print(s, func(w io.Writer) {
			rows := [][]string{{"", "COST", "REQUESTS", "INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "CACHE HITS"}, shareRow("Total", s.Share)}
			for _, shares := range [][]usage.Share{s.Days, s.Models, s.Actions} {
				for i, share := range shares {
					if i == 0 {
						rows = append(rows, make([]string, len(rows[0])))
					}
					rows = append(rows, shareRow(share.Name, share))
				}
			}
			writeTable(w, rows)
			if s.Cost == nil {
				fmt.Fprintf(w, "\n+? stands for models with no known price; add them to %s.\n", a.Home.Path("models.yaml"))
			}
		})
	})
}

func shareRow(name string, s usage.Share) []string {
	row := []string{name, dollars(&s.KnownCost)}
	if s.Cost == nil {
		row[1] += "+?"
	}
	for _, n := range []int{s.Requests, s.Usage.Input, s.Usage.Output, s.Usage.CacheRead, s.Usage.CacheWrite} {
		row = append(row, strconv.Itoa(n))
	}
	return append(row, fmt.Sprintf("%.0f%%", 100*s.CacheHitRate))
}

func (c *cli) statsCommand() *cobra.Command {
	return c.periodCommand("eval-stats", "Sum up the runs: outcomes, time, tokens and tool calls", func(ctx context.Context, a *assistant.Assistant, from time.Time) error {
		s, err := a.Stats(ctx, from)
		if err != nil {
			return err
		}
		return c.print(s, func(w io.Writer) {
			each := func(n int) string { return fmt.Sprintf("%d, or %.1f a run", n, float64(n)/float64(max(1, s.Runs))) }
			writeTable(w, [][]string{
				{"Runs", strconv.Itoa(s.Runs)}, {"By status", ranking(s.Statuses)},
				{"Median time", fmt.Sprintf("%.1f s", s.MedianSeconds)}, {"Turns", each(s.Turns)},
				{"Tokens in", each(s.Usage.Input + s.Usage.CacheRead + s.Usage.CacheWrite)}, {"Tokens out", each(s.Usage.Output)},
				{"Tool calls", each(s.ToolCalls)}, {"Failed calls", each(s.FailedCalls)}, {"Repeated calls", each(s.RepeatedCalls)},
				{"Most used", ranking(s.Tools)},
			})
		})
	})
}

// ranking lists the ten highest counts.
func ranking[K ~string](counts map[K]int) string {
	names := slices.SortedFunc(maps.Keys(counts), func(a, b K) int { return cmp.Or(counts[b]-counts[a], cmp.Compare(a, b)) })
	var entries []string
	for _, name := range names[:min(len(names), 10)] {
		entries = append(entries, fmt.Sprint(name, " ", counts[name]))
	}
	return strings.Join(entries, ", ")
}
