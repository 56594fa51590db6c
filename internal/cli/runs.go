package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/terminal"
	"github.com/steward/steward/internal/workflow"
)

func (c *cli) runsCommand() *cobra.Command {
	var filter session.Filter
	var newest listLimit
	list := c.command("list", "List the runs, newest first", func(ctx context.Context, a *assistant.Assistant, _ []string) error {
		filter.Limit = newest.toRead(c)
		reports, err := a.Reports(ctx, filter)
		if err != nil {
			return err
		}
		return printNewest(c, newest, reports, "There are no runs.", []string{"RUN", "STARTED", "STATUS", "COST", "SESSION", "PROMPT"},
			func(r assistant.Report) []string {
				return []string{r.ID, when(r.Created), string(r.Status), dollars(r.Cost), r.Session, terminal.Line(r.Title(), 50)}
			})
	})
	list.Flags().StringVarP(&filter.Session, "session", "s", "", "only the runs of the session of this `name`")
	newest.addTo(list)

	cmd := group("runs", "See, resume and cancel runs",
		list,
		c.command("show RUN", "Show a run with its steps", c.showRun),
		c.runCommand("resume RUN", "Go on with a run that was interrupted or failed",
			func(ctx context.Context, a *assistant.Assistant, args []string, face assistant.Face) assistant.Outcome {
				return a.Resume(ctx, args[0], face)
			}),
		c.command("cancel RUN", "Stop a run for good, in whichever process it is", c.cancelRun))
	return explain(cmd, "A run is one question or workflow, with all the work that answers it.")
}

func (c *cli) cancelRun(ctx context.Context, a *assistant.Assistant, args []string) error {
	if err := a.Cancel(ctx, args[0]); err != nil {
		return err
	}
	r, err := a.Report(ctx, args[0])
	if err != nil {
		return err
	}
	return c.printLine(r, "Run %s is %s.", r.ID, r.Status)
}

func (c *cli) showRun(ctx context.Context, a *assistant.Assistant, args []string) error {
	r, err := a.Report(ctx, args[0])
	if err != nil {
		return err
	}
	items, err := a.Sessions.RunItems(ctx, r.Run)
	if err != nil {
		return err
	}
	steps, err := a.Steps(ctx, r.Run)
	if err != nil {
		return err
	}
	return c.print(r, func(w io.Writer) {
		u := r.Usage
		facts := [][]string{
			{"Run", r.ID}, {"Session", r.Session}, {"Status", string(r.Status)}, {"Started", when(r.Created)}, {"Workspace", r.Workspace},
			{"Tokens", fmt.Sprintf("%d in, %d out, %d read from the cache, %d written to it", u.Input, u.Output, u.CacheRead, u.CacheWrite)},
			{"Cost", dollars(r.Cost)},
		}
		if r.Error != "" {
			facts = append(facts, []string{"Error", r.Error})
		}
		writeTable(w, facts)
		if r.Flow != nil {
			writeSteps(w, r, steps)
			return
		}
		if len(items) == 0 {
			fmt.Fprintf(w, "\n%s\n", r.Prompt)
		}
		writeTranscript(w, items, false)
	})
}

func writeSteps(w io.Writer, r assistant.Report, steps []workflow.Entry) {
	fmt.Fprintf(w, "\n%s\n", r.Prompt)
	for _, step := range steps {
		line := terminal.Step(step)
		if step.Run != "" {
			line += "  run " + step.Run
		}
		fmt.Fprintf(w, "%5d  %s\n", step.Step.Line(), line)
	}
	if r.Answer != "" {
		fmt.Fprintf(w, "\n%s\n", r.Answer)
	}
}
