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
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/terminal"
	"github.com/steward/steward/internal/trigger"
)

func (c *cli) memoryReportCommands() []*cobra.Command {
	return []*cobra.Command{
		c.command("stats", "Count facts, links, turns and vectors", c.memoryStats),
		c.command("show KEY", "Show a fact with its source and links", c.showEntity),
		c.memoryAsOfCommand(),
		c.memoryVizCommand(),
		c.command("changes [HOURS]", "List what changed in the last HOURS (default 1), or in a time such as 2d", c.memoryChanges),
		c.command("late [MINUTES]", "List the facts learnt at least MINUTES late (default 30), or a time such as 2d", c.lateFacts),
	}
}

func (c *cli) memoryStats(ctx context.Context, a *assistant.Assistant, _ []string) error {
	s, err := a.Memory.Stats(ctx)
	if err != nil {
		return err
	}
	return c.print(s, func(w io.Writer) {
		fmt.Fprintf(w, "Facts: %d (versions: %d)\n", s.Facts, s.Versions)
		for _, name := range slices.Sorted(maps.Keys(s.ByType)) {
			fmt.Fprintf(w, "  %s: %d\n", name, s.ByType[name])
		}
		fmt.Fprintf(w, "Links: %d\nTurns: %d (conversations: %d)\nVectors: %d of %d\n", s.Links, s.Turns, s.Conversations, s.Embedded, s.Indexed)
	})
}

func (c *cli) showEntity(ctx context.Context, a *assistant.Assistant, args []string) error {
	e, err := a.Memory.Entity(ctx, args[0])
	if err != nil {
		return err
	}
	return c.print(e, func(w io.Writer) {
		fact, title := e.Fact, e.Fact.Entity()
		if !e.Current {
			title += " (not current)"
		}
		fmt.Fprintf(w, "%s\n%s\n\n", title, fact.Text)
		rows := [][]string{
			{"Valid", fact.Validity()},
			{"Believed", fact.Belief()},
			{"Source", fact.Source.String()},
			{"Confidence", fmt.Sprint(fact.Confidence)},
			{"Tags", strings.Join(fact.Tags, ", ")},
			{"Data", fact.Data},
		}
		for _, other := range e.Linked {
			rows = append(rows, []string{"Link", fmt.Sprintf("%s %s %s (%s)", other.From, other.Relation, other.To, terminal.Line(other.Text, textWidth))})
		}
		writeTable(w, slices.DeleteFunc(rows, func(row []string) bool { return row[1] == "" }))
	})
}

func (c *cli) memoryAsOfCommand() *cobra.Command {
	var f memory.Filter
	var valid bool
	cmd := c.command("asof TIME...", "List the facts that were believed at a time",
		func(ctx context.Context, a *assistant.Assistant, args []string) (err error) {
			if f.ValidAt, err = memory.ParseTime(strings.Join(args, " ")); err != nil {
				return usageError{err}
			}
			if !valid {
				f.KnownAt = f.ValidAt
			}
			facts, err := a.Memory.List(ctx, f)
			if err != nil {
				return err
			}
			return c.printItems(facts, "Memory has no facts for that time.")
		})
	cmd.Flags().BoolVar(&valid, "valid", false, "instead, list what is now believed to have been true then")
	cmd.Flags().StringVar(&f.Type, "type", "", "only facts of this `type`")
	return cmd
}

// span reads the optional argument that is a number of units, or a length of time with its own.
func span(args []string, usual string, unit time.Duration) (time.Duration, error) {
	if n, ok := home.Amount.Parse(cmp.Or(optional(args, 0), usual)); ok {
		return memory.Span(n, unit), nil
	}
	length, err := trigger.ParseDuration(args[0])
	if err != nil {
		return 0, usagef("%q is neither %s nor a length of time: %w", args[0], home.Amount.Want, err)
	}
	return length, nil
}

func (c *cli) memoryChanges(ctx context.Context, a *assistant.Assistant, args []string) error {
	window, err := span(args, "1", time.Hour)
	if err != nil {
		return err
	}
	changes, err := a.Memory.Changes(ctx, "", time.Now().Add(-window))
	if err != nil {
		return err
	}
	return printList(c, changes, "No belief has changed in that time.", []string{"TIME", "CHANGE", "ID", "TEXT"}, func(ch memory.Change) []string {
		return []string{when(ch.At), ch.What, ch.Fact.Name(), terminal.Line(ch.Fact.Text, textWidth)}
	})
}

func (c *cli) lateFacts(ctx context.Context, a *assistant.Assistant, args []string) error {
	delay, err := span(args, "30", time.Minute)
	if err != nil {
		return err
	}
	facts, err := a.Memory.Late(ctx, "", time.Time{}, delay)
	if err != nil {
		return err
	}
	return printList(c, facts, "Nothing was learnt that late.", []string{"LATE BY", "ID", "VALID", "TEXT"}, func(it memory.Item) []string {
		return []string{memory.Roughly(it.Lag()), it.Name(), it.Validity(), terminal.Line(it.Text, textWidth)}
	})
}

func (c *cli) memoryHealthCommand() *cobra.Command {
	var top, staleDays uint32
	cmd := c.command("health", "List the facts that are most used, never used and stale",
		func(ctx context.Context, a *assistant.Assistant, _ []string) error {
			h, err := a.Memory.Health(ctx, orAll(top), memory.Span(float64(staleDays), 24*time.Hour))
			if err != nil {
				return err
			}
			return c.print(h, func(w io.Writer) {
				fmt.Fprintf(w, "Facts: %d. Never used: %d. Stale: %d.\n", h.Facts, h.Unused, h.Stale)
				writeUsage(w, "MOST USED", h.MostUsed)
				writeUsage(w, "NEVER USED", h.OldestUnused)
				writeUsage(w, "STALE", h.Stalest)
			})
		})
	cmd.Flags().Uint32VarP(&top, "limit", "n", 10, "show at most `N` in each list; 0 for all")
	cmd.Flags().Uint32Var(&staleDays, "stale-days", 7, "a fact is stale after `N` days without use")
	return cmd
}

func writeUsage(w io.Writer, heading string, facts []memory.Usage) {
	if len(facts) == 0 {
		return
	}
	rows := [][]string{{heading, "USES", "TEXT"}}
	for _, u := range facts {
		rows = append(rows, []string{u.Fact.Name(), strconv.Itoa(u.Uses), terminal.Line(u.Fact.Text, textWidth)})
	}
	fmt.Fprintln(w)
	writeTable(w, rows)
}
