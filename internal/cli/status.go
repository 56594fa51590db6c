package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/daemon"
	"github.com/steward/steward/internal/fleet"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/usage"
)

// An overview is the result of status.
type overview struct {
	Daemon  *daemon.Info           `json:"daemon"`            // nil if none is running
	Workers []fleet.Worker         `json:"workers,omitempty"` // only on PostgreSQL
	Runs    map[session.Status]int `json:"runs"`              // that have not ended
	Inbox   int                    `json:"inbox"`
	Actions actionsOverview        `json:"actions"`
	Today   usage.Share            `json:"today"`
	Budget  float64                `json:"budget_day_usd"`
}

type actionsOverview struct {
	Enabled  int        `json:"enabled"`
	Failing  []string   `json:"failing"`
	Problems []string   `json:"problems"`
	Next     string     `json:"next_action,omitempty"`
	NextAt   *time.Time `json:"next,omitempty"`
}

func (c *cli) statusCommand() *cobra.Command {
	return c.command("status", "Sum up the daemon, the runs, the inbox and today's spend", func(ctx context.Context, a *assistant.Assistant, _ []string) error {
		o, err := survey(ctx, a)
		if err != nil {
			return err
		}
		return c.print(o, o.write)
	})
}

func survey(ctx context.Context, a *assistant.Assistant) (o overview, err error) {
	if o.Daemon, err = daemon.Running(ctx, a); err != nil {
		return o, err
	} else if o.Daemon != nil {
		o.Daemon.Token, o.Daemon.MCPToken = "", "" // people paste their status
	}
	if o.Workers, err = a.Fleet.Workers(ctx); err != nil {
		return o, err
	}
	if o.Runs, err = a.Sessions.Counts(ctx); err != nil {
		return o, err
	}
	inbox, err := a.Sessions.Inbox(ctx)
	if err != nil {
		return o, err
	}
	today, err := a.Usage.Since(ctx, usage.Midnight(time.Now()))
	if err != nil {
		return o, err
	}
	r := &home.Reader{Home: a.Home}
	o.Inbox, o.Today, o.Budget = len(inbox), today.Share, usage.BudgetFrom(r).Day
	o.Actions, err = surveyActions(ctx, a)
	return o, errors.Join(r.Err, err)
}

func surveyActions(ctx context.Context, a *assistant.Assistant) (actionsOverview, error) {
	o := actionsOverview{Failing: []string{}, Problems: []string{}}
	file, err := a.Actions.Load()
	if err != nil {
		o.Problems = append(o.Problems, err.Error())
	}
	for _, problem := range file.Problems {
		o.Problems = append(o.Problems, problem.String())
	}
	for _, act := range file.Actions {
		if !act.Enabled {
			continue
		}
		status, err := a.Schedule.Status(ctx, act, 0)
		if err != nil {
			return o, err
		}
		if o.Enabled++; status.Failures > 0 {
			o.Failing = append(o.Failing, act.Name)
		}
		if status.Next != nil && (o.NextAt == nil || status.Next.Before(*o.NextAt)) {
			o.Next, o.NextAt = act.Name, status.Next
		}
	}
	return o, nil
}

func (o overview) write(w io.Writer) {
	rows := [][]string{{"Daemon", "not running, so no action fires; start it with steward serve, or steward service install"}}
	add := func(label, format string, args ...any) {
		rows = append(rows, []string{label, fmt.Sprintf(format, args...)})
	}
	if d := o.Daemon; d != nil {
		rows[0][1] = fmt.Sprintf("running since %s, as process %d, at %s", when(d.Started), d.PID, d.URL)
		for _, source := range d.Sources {
			state := cmp.Or(source.Error, "listening")
			if source.Standby {
				state = "another worker is listening"
			}
			add("Events", "%s: %s", source.Source, state)
		}
	} else if len(o.Workers) > 0 {
		rows[0][1] = "none on this home"
	}
	for _, w := range o.Workers {
		add("Worker", "process %d on %s, since %s", w.PID, w.Machine, when(w.Started))
	}

	if add("Actions", "%d enabled", o.Actions.Enabled); o.Actions.NextAt != nil {
		add("Next", "%s, at %s", o.Actions.Next, when(o.Actions.NextAt))
	}
	if len(o.Actions.Failing) > 0 {
		add("Failing", "%s; see steward actions list", strings.Join(o.Actions.Failing, ", "))
	}
	for _, problem := range o.Actions.Problems {
		add("Problem", "%s", problem)
	}

	var runs []string
	for _, status := range []session.Status{session.Running, session.Queued, session.Waiting, session.Sleeping, session.Interrupted} {
		if n := o.Runs[status]; n > 0 {
			runs = append(runs, fmt.Sprintf("%d %s", n, status))
		}
	}
	summary := cmp.Or(strings.Join(runs, ", "), "none under way")
	if o.Runs[session.Interrupted] > 0 {
		summary += "; see steward runs list, and go on with steward runs resume"
	}
	add("Runs", "%s", summary)
	if o.Inbox == 0 {
		add("Inbox", "empty")
	} else {
		add("Inbox", "%d waiting for you; see steward inbox", o.Inbox)
	}

	spent := fmt.Sprintf("$%.2f", o.Today.KnownCost)
	if o.Budget > 0 {
		spent += fmt.Sprintf(" of $%g", o.Budget)
	}
	if o.Today.Cost == nil {
		spent += ", not counting models with no known price"
	}
	add("Today", "%s; requests: %d", spent, o.Today.Requests)
	writeTable(w, rows)
}
