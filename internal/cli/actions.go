package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/terminal"
	"github.com/steward/steward/internal/trigger"
)

const maxUpcoming = 1000

func (c *cli) actionCommands() []*cobra.Command {
	const archiving = "Move one-time actions that are over to the archive"
	old := c.command("cleanup-actions", archiving, c.archiveActions)
	old.Hidden = true
	actions := group("actions", "Manage what runs by itself, on a schedule or an event",
		c.command("list", "List the actions, with their last result, next time and cost", c.listActions),
		c.addActionCommand(), c.showActionCommand(), c.nextTimesCommand(), c.approveActionCommand(),
		c.runCommand("run NAME", "Run an action now, in the foreground",
			func(ctx context.Context, a *assistant.Assistant, args []string, face assistant.Face) assistant.Outcome {
				return a.RunAction(ctx, args[0], face)
			}),
		c.command("enable NAME", "Let an action fire again", c.enableAction(true)),
		c.command("disable NAME", "Keep an action, but stop it firing", c.enableAction(false)),
		c.command("delete NAME", "Remove an action", c.deleteAction),
		c.command("archive", archiving, c.archiveActions))
	explain(actions, "An action is a prompt or a workflow with a trigger. It fires only while the daemon runs; see steward serve.",
		`steward actions add plants "Which plants need water?" --at 7:45 --notify`,
		"steward actions next plants",
		"steward actions run plants")
	for _, cmd := range append(actions.Commands(), old) {
		cmd.PreRunE = c.migrateActions
	}
	return []*cobra.Command{old, actions}
}

// migrateActions lets the commands see the actions of the older files before a daemon has run.
func (c *cli) migrateActions(cmd *cobra.Command, _ []string) error {
	h, err := c.openHome()
	if err != nil {
		return err
	}
	m, err := (&action.Book{Home: h}).Migrate(cmd.Context())
	if len(m.Retired) > 0 {
		c.note(fmt.Sprintf("Actions carried over from older files: %d. Those are now %s.", len(m.Added), strings.Join(m.Retired, " and ")))
	}
	for _, failure := range m.Failed {
		c.note("warning: " + failure.Error())
	}
	return err
}

func (c *cli) listActions(ctx context.Context, a *assistant.Assistant, _ []string) error {
	file, err := a.Actions.Load()
	if err != nil {
		return err
	}
	statuses, err := a.ActionStatuses(ctx, file.Actions)
	if err != nil {
		return err
	}
	var rows []action.Row
	table := [][]string{{"ACTION", "WHEN", "NEXT", "LAST RUN", "30 DAYS", "RESULT"}}
	for i, act := range file.Actions {
		s := statuses[i]
		last, result := "never", s.Note
		if s.Last != nil {
			last = when(s.Last.Time) + " " + s.Last.Status
			result = cmp.Or(s.Note, s.Last.Result)
		}
		rows = append(rows, act.Row(&s))
		table = append(table, []string{act.Name, terminal.Line(act.Trigger.String(), 50), nextOf(act, s), last, dollars(s.CostUSD), terminal.Line(result, 60)})
	}
	for _, p := range file.Problems {
		rows = append(rows, action.Row{Name: p.Name, Problem: &p})
	}
	return c.print(rows, func(w io.Writer) {
		writeTable(w, table)
		for _, p := range file.Problems {
			fmt.Fprintln(w, p)
		}
		c.warnIfNoDaemon(a)
	})
}

func nextOf(act action.Action, s action.Status) string {
	switch {
	case s.Waits():
		return "waits for you"
	case s.Running != "":
		return "running"
	case !act.Enabled:
		return "disabled"
	case s.Next != nil:
		return when(*s.Next)
	case !act.Trigger.Timed():
		return "on an event"
	}
	return "never"
}

func (c *cli) warnIfNoDaemon(a *assistant.Assistant) {
	if !a.Serving() {
		c.note("warning: " + a.Actions.NoDaemon())
	}
}

func (c *cli) showActionCommand() *cobra.Command {
	var history uint32
	cmd := c.command("show NAME", "Show an action, its grants and its recent runs", func(ctx context.Context, a *assistant.Assistant, args []string) error {
		act, err := a.Actions.Get(args[0])
		if err != nil {
			return err
		}
		status, err := a.ActionStatus(ctx, act, orAll(history))
		if err != nil {
			return err
		}
		// An action that cannot run is the one that people most need to see.
		description := act.Outline()
		approved, err := a.Schedule.Approved(ctx, act)
		if err != nil {
			return err
		}
		if vetting, err := a.VetAction(ctx, act); err != nil {
			c.note("warning: it cannot run as it is: " + a.Home.Secrets.Mask(err.Error()))
		} else if description = act.Describe(vetting); len(vetting.Commands) > 0 && vetting.ScriptHash != approved {
			c.note("warning: this version of the workflow is not approved, so its commands are not granted; see steward actions approve")
		}
		return c.print(act.Row(&status), func(w io.Writer) {
			fmt.Fprintf(w, "%s\n%s", act.Key(), description)
			writeActionStatus(w, act, status)
		})
	})
	cmd.Flags().Uint32VarP(&history, "limit", "n", 10, "show the newest `N` runs; 0 for all")
	return cmd
}

func writeActionStatus(w io.Writer, act action.Action, s action.Status) {
	rows := [][]string{{"Next", nextOf(act, s)}, {"30 days", dollars(s.CostUSD)}}
	if s.Failures > 0 {
		rows = append(rows, []string{"Failures", strconv.Itoa(s.Failures) + " in a row"})
	}
	if s.Note != "" {
		rows = append(rows, []string{"Note", s.Note})
	}
	if act.Outside {
		rows = append(rows, []string{"Origin", "a session that held outside content"})
	}
	for _, row := range rows {
		fmt.Fprintf(w, "  %-10s %s\n", row[0], terminal.Line(row[1], 200))
	}
	if len(s.History) == 0 {
		return
	}
	rows = [][]string{{"TIME", "CAUSE", "STATUS", "RUN", "COST", "RESULT"}}
	for _, f := range s.History {
		rows = append(rows, []string{when(f.Time), f.Cause, f.Status, f.Run, dollars(f.CostUSD), terminal.Line(f.Result, 60)})
	}
	fmt.Fprintln(w)
	writeTable(w, rows)
}

func (c *cli) nextTimesCommand() *cobra.Command {
	var from string
	var n int
	cmd := c.command("next NAME", "List the times at which an action is due", func(ctx context.Context, a *assistant.Assistant, args []string) error {
		if n < 1 || n > maxUpcoming {
			return usagef("-n is %d; give a number from 1 to %d", n, maxUpcoming)
		}
		act, err := a.Actions.Get(args[0])
		if err != nil {
			return err
		}
		times, err := upcoming(ctx, a, act, from, n)
		if err != nil {
			return err
		}
		switch {
		case !act.Trigger.Timed():
			c.note(fmt.Sprintf("%s has no times: it runs %s.", act.Name, act.Trigger))
		case len(times) == 0:
			c.note(fmt.Sprintf("%s has no time to come: it runs %s.", act.Name, act.Trigger))
		case !act.Enabled:
			c.note(fmt.Sprintf("%s is disabled, and will not run at these times.", act.Name))
		}
		stamps := make([]string, len(times))
		for i, t := range times {
			stamps[i] = t.Format(time.RFC3339)
		}
		return c.print(stamps, func(w io.Writer) {
			for _, stamp := range stamps {
				fmt.Fprintln(w, stamp)
			}
		})
	})
	cmd.Long = cmd.Short + ", in RFC 3339.\n\nAn interval counts from the end of each run, and is listed as if runs took no time."
	cmd.Flags().StringVar(&from, "from", "", "list those after this `time`, such as 2027-03-27T12:00:00Z or \"next monday\"")
	cmd.Flags().IntVarP(&n, "limit", "n", 5, "list the next `N`")
	return cmd
}

func upcoming(ctx context.Context, a *assistant.Assistant, act action.Action, from string, n int) ([]time.Time, error) {
	if from != "" {
		// Unlike the time of a reminder, an exact one may be in the past.
		start, err := time.Parse(time.RFC3339, from)
		if err != nil {
			if start, err = trigger.ParseWhen(from, time.Now()); err != nil {
				return nil, usagef("--from: %w", err)
			}
		}
		return act.Trigger.Upcoming(start, n), nil
	}
	if !act.Trigger.Fixed() { // only the scheduler knows when it last ran
		status, err := a.ActionStatus(ctx, act, 0)
		if err != nil {
			return nil, err
		}
		if status.Next != nil {
			first := slices.MaxFunc([]time.Time{*status.Next, time.Now()}, time.Time.Compare).Local()
			return append([]time.Time{first}, act.Trigger.Upcoming(first, n-1)...), nil
		}
	}
	return act.Trigger.Upcoming(time.Now(), n), nil
}

func (c *cli) approveActionCommand() *cobra.Command {
	var yes bool
	cmd := c.command("approve NAME", "Let an action's workflow, as it is now, run its backticked commands", func(ctx context.Context, a *assistant.Assistant, args []string) error {
		act, err := a.Actions.Get(args[0])
		if err != nil {
			return err
		}
		if act.Kind() != action.Workflow {
			return fmt.Errorf("%q runs no workflow, so it has no commands to approve; for a run that waits, see steward inbox", args[0])
		}
		vetting, err := a.VetAction(ctx, act)
		if err != nil {
			return err
		}
		c.note(act.Key() + "\n" + strings.TrimSuffix(act.Describe(vetting), "\n"))
		if !yes && c.attended() {
			if err := c.confirm(ctx, "Approve it?"); err != nil {
				return err
			}
		}
		if act, err = a.Actions.SetScriptHash(ctx, act.Key(), vetting.ScriptHash); err != nil {
			return err
		}
		return c.printLine(struct {
			action.Row
			Commands []string `json:"commands"`
		}{act.Row(nil), vetting.Commands}, "Approved %s. Its commands are granted until the script changes.", act.Key())
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "approve without being asked")
	return cmd
}

func (c *cli) enableAction(enabled bool) body {
	return func(ctx context.Context, a *assistant.Assistant, args []string) error {
		act, err := a.Actions.SetEnabled(ctx, args[0], enabled)
		if err != nil {
			return err
		}
		if !enabled {
			return c.printLine(act.Row(nil), "Disabled %s.", act.Key())
		}
		c.warnIfNoDaemon(a)
		return c.printLine(act.Row(nil), "Enabled %s.", act.Key())
	}
}

func (c *cli) deleteAction(ctx context.Context, a *assistant.Assistant, args []string) error {
	if err := a.Actions.Delete(ctx, args[0]); err != nil {
		return err
	}
	return c.printLine(named{args[0]}, "Deleted %s.", args[0])
}

func (c *cli) archiveActions(ctx context.Context, a *assistant.Assistant, _ []string) error {
	moved, err := a.Schedule.Archive(ctx)
	if err != nil {
		return err
	}
	return c.printLine(struct {
		Archived int `json:"archived"`
	}{moved}, "One-time actions moved to the archive: %d.", moved)
}
