package cli

import (
	"context"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/goal"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) goalsCommand() *cobra.Command {
	cmd := group("goals", "List, pause, resume and cancel goals",
		c.command("list", "List the goals, also those that have not run yet", c.listGoals),
		c.command("pause GOAL", "Skip a goal's cycles until it is resumed", c.setGoalStatus(goal.Paused)),
		c.command("resume GOAL", "Make a goal active again, with its saved variables", c.setGoalStatus(goal.Active)),
		c.command("cancel GOAL", "Give a goal up, and keep its script", c.setGoalStatus(goal.Cancelled)))
	return explain(cmd, "A goal is a workflow with a top-level @goal. Each run of it is a cycle, and keeps its variables for the next.")
}

func (c *cli) listGoals(ctx context.Context, a *assistant.Assistant, _ []string) error {
	goals, err := a.Goals.List(ctx)
	if err != nil {
		return err
	}
	return printList(c, goals, "There are no goals yet.", []string{"GOAL", "STATUS", "CYCLES", "LAST RUN", "SCRIPT", "VERDICT"},
		func(g goal.Goal) []string {
			last := "never"
			if g.LastRun != nil {
				last = when(*g.LastRun)
			}
			return []string{g.ID, string(g.Status), strconv.Itoa(g.Cycles), last, g.Script, terminal.Line(g.Reason, 60)}
		})
}

func (c *cli) setGoalStatus(status goal.Status) body {
	return func(ctx context.Context, a *assistant.Assistant, args []string) error {
		if err := a.Goals.SetStatus(ctx, args[0], status); err != nil {
			return err
		}
		g, err := a.Goals.Get(ctx, args[0])
		if err != nil {
			return err
		}
		return c.printLine(g, "Goal %s is now %s.", g.ID, g.Status)
	}
}
