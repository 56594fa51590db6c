package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) backgroundCommand() *cobra.Command {
	cmd := c.command("bg [ID]", "List the background tasks, or show one's result", func(ctx context.Context, a *assistant.Assistant, args []string) error {
		if len(args) > 0 && args[0] != "list" {
			return c.showTask(ctx, a, args[0])
		}
		reports, err := a.Reports(ctx, session.Filter{Kind: assistant.KindBackground, Limit: 20})
		if err != nil {
			return err
		}
		return c.printTasks(reports, "There are no background tasks. Ask for something to be done in the background.")
	})
	cmd.AddCommand(c.command("cancel [ID]", "Stop a background task, or all of them", c.cancelTasks))
	return cmd
}

func (c *cli) printTasks(reports []assistant.Report, none string) error {
	return printList(c, reports, none, []string{"TASK", "STARTED", "STATUS", "COST", "WHAT"}, func(r assistant.Report) []string {
		return []string{r.ID, when(r.Created), string(r.Status), dollars(r.Cost), terminal.Line(r.Prompt, 50)}
	})
}

func (c *cli) showTask(ctx context.Context, a *assistant.Assistant, id string) error {
	if _, err := a.BackgroundTask(ctx, id); err != nil {
		return err
	}
	r, err := a.Report(ctx, id)
	if err != nil {
		return err
	}
	return c.print(r, func(w io.Writer) {
		fmt.Fprintf(w, "%s: %s\n", r.Prompt, r.Status)
		if text := cmp.Or(r.Error, r.Answer); text != "" {
			fmt.Fprintf(w, "\n%s\n", text)
		}
	})
}

func (c *cli) cancelTasks(ctx context.Context, a *assistant.Assistant, ids []string) error {
	if len(ids) == 0 {
		pending, err := a.PendingTasks(ctx)
		if err != nil {
			return err
		}
		for _, task := range pending {
			ids = append(ids, task.ID)
		}
	}
	var reports []assistant.Report
	for _, id := range ids {
		if _, err := a.BackgroundTask(ctx, id); err != nil {
			return err
		}
		if err := a.Cancel(ctx, id); err != nil {
			return err
		}
		r, err := a.Report(ctx, id)
		if err != nil {
			return err
		}
		reports = append(reports, r)
	}
	return c.printTasks(reports, "No background task is under way.")
}
