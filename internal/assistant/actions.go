package assistant

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/trigger"
	"github.com/steward/steward/internal/usage"
)

// costPeriod is what an action's cost is shown for.
const costPeriod = 30 * 24 * time.Hour

func (d *driver) actionTools() []access.Tool {
	return d.Actions.Tools(action.Desk{
		Workspace: d.Run.Workspace, Now: d.now, Vet: d.vetForModel, Status: d.ActionStatus, Serving: d.Serving, Outside: d.Outside,
		MarkOutside: func(ctx context.Context) error { return access.Halt(d.MarkOutside(ctx, "an action")) },
	})
}

// vetForModel runs before the gate has decided, so it must not quote a file, as a syntax error does.
func (a *Assistant) vetForModel(ctx context.Context, act action.Action) (action.Vetting, error) {
	v, err := a.VetAction(ctx, act)
	if errors.As(err, new(awl.Problems)) {
		err = fmt.Errorf("%s is not a valid workflow; inspect_awl_script lists its problems", act.Prompt)
	}
	return v, err
}

// VetAction says what an action would run with. It fails if the action could not start at all.
func (a *Assistant) VetAction(ctx context.Context, act action.Action) (v action.Vetting, _ error) {
	r := &home.Reader{Home: a.Home}
	if v.BudgetUSD = usage.BudgetFrom(r).Run; r.Err != nil {
		return v, r.Err
	} else if act.BudgetUSD != nil {
		v.BudgetUSD = *act.BudgetUSD
	}
	if err := a.Outbox.CheckConfigured(act.Channels); err != nil {
		v.Warnings = append(v.Warnings, err.Error())
	}
	if _, err := a.WebhookSecret(act); err != nil {
		v.Warnings = append(v.Warnings, err.Error())
	}
	if act.Model != "" {
		if _, err := a.Models.Main(act.Model); err != nil {
			return v, err
		}
	}
	workspace, err := a.Workspace(act)
	if err != nil {
		return v, err
	}
	if act.Trigger.Type == trigger.File && !act.Reminder && len(act.Allow) == 0 && !a.readsUnasked(ctx, workspace, act.Trigger.Path) {
		v.Warnings = append(v.Warnings, fmt.Sprintf("%s is outside the action's workspace, so reading a file there needs your approval each time; "+
			"make its folder the workspace, or list it in %s", act.Trigger.Path, a.Home.Path("allowed_paths.json")))
	}
	switch act.Kind() {
	case action.Workflow:
		program, err := a.scriptOf(act)
		if err != nil {
			return v, err
		}
		v.Script, v.ScriptHash, v.Commands = program.File, program.Hash(), program.Commands
		for _, warning := range program.Warnings() {
			v.Warnings = append(v.Warnings, warning.Error())
		}
	case action.MCPPrompt:
		pool, err := a.Servers()
		if server, _ := act.MCPPrompt(); err == nil && !pool.Has(server) {
			v.Warnings = append(v.Warnings, fmt.Sprintf("there is no MCP server called %q; see steward mcp list", server))
		}
	case action.Plain, action.Reminder, action.Synthesis:
	}
	return v, nil
}

// readsUnasked reports whether path lies in the workspace or under a grant. It
// serves only a warning, so what cannot be resolved or read counts as no.
func (a *Assistant) readsUnasked(ctx context.Context, workspace, path string) bool {
	places, _ := a.Policy.Readable(ctx)
	workspace, _ = userfile.Resolve(workspace)
	path, _ = userfile.ExpandHome(path)
	if !filepath.IsAbs(path) {
		path = filepath.Join(workspace, path)
	}
	path, err := userfile.Resolve(path)
	return err == nil && slices.ContainsFunc(append(places, workspace), func(place string) bool { return userfile.Within(path, place) })
}

// Secrets hold dollar signs, so without braces only the whole of one can be a variable.
var secretVariable = lazy.Regexp(`\$\{[^}]*\}|^\$[A-Z_][A-Z0-9_]*$`)

// WebhookSecret returns the secret of an action's trigger, or "". One that uses
// a variable which is not set is no secret, since anyone could guess it.
func (a *Assistant) WebhookSecret(act action.Action) (_ string, err error) {
	secret := secretVariable().ReplaceAllStringFunc(act.Trigger.Secret, func(written string) string {
		value := a.Home.Getenv(strings.Trim(written, "${}"))
		if value == "" {
			err = fmt.Errorf("the secret of %s uses a variable that is not set, so only the daemon's token opens its webhook; add the variable to .env", act.Name)
		}
		return value
	})
	if err != nil {
		return "", err
	}
	return secret, nil
}

// budgetNow returns the budget_usd that a run's action has by now, so that raising it lets the run go on.
func (a *Assistant) budgetNow(ctx context.Context, run session.Run) (*float64, error) {
	if run.Action == "" {
		return run.Budget, nil
	}
	firing, err := a.Schedule.Agenda.Firing(ctx, run.ID)
	if errors.Is(err, sql.ErrNoRows) {
		return run.Budget, nil // it has been pruned
	} else if err != nil {
		return nil, err
	}
	if act, known := a.Schedule.Action(firing.Action); known {
		return act.BudgetUSD, nil
	}
	return run.Budget, nil
}

// ActionStatus says where an action stands, and lists so many of its latest firings.
func (a *Assistant) ActionStatus(ctx context.Context, act action.Action, history int) (action.Status, error) {
	statuses, err := a.statuses(ctx, []action.Action{act}, history)
	return last(statuses), err
}

// ActionStatuses is [Assistant.ActionStatus] for many, without their histories.
func (a *Assistant) ActionStatuses(ctx context.Context, actions []action.Action) ([]action.Status, error) {
	return a.statuses(ctx, actions, 0)
}

func (a *Assistant) statuses(ctx context.Context, actions []action.Action, history int) ([]action.Status, error) {
	spent, err := a.Usage.Since(ctx, time.Now().Add(-costPeriod))
	if err != nil {
		return nil, err
	}
	costs := map[string]*float64{}
	for _, act := range actions {
		costs[act.Name] = new(0.0)
	}
	for _, share := range spent.Actions {
		costs[share.Name] = share.Cost
	}
	statuses := make([]action.Status, len(actions))
	for i, act := range actions {
		s := &statuses[i]
		if *s, err = a.Schedule.Status(ctx, act, history); err != nil {
			return nil, err
		}
		s.CostUSD, err = costs[act.Name], a.price(ctx, s.Last)
		for j := range s.History {
			err = errors.Join(err, a.price(ctx, &s.History[j]))
		}
		if err != nil {
			return nil, err
		}
	}
	return statuses, nil
}

func (a *Assistant) price(ctx context.Context, f *action.Firing) error {
	if f == nil {
		return nil
	}
	if f.Run == "" { // under which the ledger keeps the requests of no run
		f.CostUSD = new(0.0)
		return nil
	}
	totals, err := a.Usage.OfRoots(ctx, []string{f.Run}) // which outlast the run's session
	if err == nil {
		f.CostUSD = totals[0].Cost
	}
	return err
}

// RunAction fires an action now, and drives its run in the foreground. A
// reminder has none, so its outcome is blank.
func (a *Assistant) RunAction(ctx context.Context, name string, face Face) Outcome {
	act, err := a.Actions.Get(name)
	if err != nil {
		return Outcome{Err: err}
	}
	firing, err := a.Schedule.FireNow(ctx, act)
	if err != nil {
		return Outcome{Err: err}
	}
	if !firing.HasRun {
		face.Note(firing.Result)
		return Outcome{Err: a.Outbox.Flush(ctx, "")}
	}
	outcome := a.Resume(ctx, firing.ID, face)
	if ctx.Err() != nil && !errors.Is(context.Cause(ctx), ErrSuspend) { // or else the daemon would go on with what the user has stopped
		ctx := context.WithoutCancel(ctx)
		if run, err := a.Sessions.Run(ctx, firing.ID); err == nil && !run.Status.Ended() {
			outcome.Err = errors.Join(outcome.Err, a.Cancel(ctx, firing.ID), a.settle(ctx, firing.ID))
		}
	}
	return outcome
}

// settle does in the foreground what a daemon would after a run of an action.
func (a *Assistant) settle(ctx context.Context, run string) error {
	firing, err := a.Schedule.Agenda.Firing(ctx, run)
	if errors.Is(err, sql.ErrNoRows) {
		return nil // it has been pruned
	} else if err != nil {
		return err
	}
	if err := a.Schedule.Settle(ctx, firing.Action, run); err != nil {
		return err
	}
	return a.Outbox.Flush(ctx, run)
}

// An actor is the assistant as the scheduler sees it.
type actor struct{ *Assistant }

func (a actor) Refuse(ctx context.Context, item session.Exchange, why string) error {
	run, err := a.Sessions.Run(ctx, item.Run)
	if err != nil {
		return err
	}
	return a.handBack(ctx, run, item, access.Answer{Denied: true, Text: why})
}
