package assistant

import (
	"cmp"
	"context"
	_ "embed" // the system prompt
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/compact"
	"github.com/steward/steward/internal/crew"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/models"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/skills"
	"github.com/steward/steward/internal/usage"
)

// A plan is the part of an agent that comes from the settings alone. It is made
// first, so that a mistake in them leaves no run behind, and cancels none.
type plan struct {
	model        models.Spec
	noModel      error           // why there is none; some runs can do without
	task         *awl.Assignment // if the run is one
	autonomy     string
	budget       usage.Budget
	maxTurns     int
	timeLimit    time.Duration
	repeatable   []string
	shelf        *skills.Shelf
	context      string
	instructions crew.Instructions
	limits       compact.Limits
	savesResults bool
	daemon       bool // a daemon drives the run, so it may sleep
}

func (a *Assistant) plan(ctx context.Context, options session.Options) (p plan, err error) {
	r := &home.Reader{Home: a.Home}
	p = plan{
		autonomy: cmp.Or(options.Autonomy, policy.Autonomy.From(r)), budget: usage.BudgetFrom(r),
		maxTurns: maxTurns.From(r), timeLimit: queryTimeout.From(r), repeatable: repeatableTools.From(r),
		context: options.Context, limits: compact.LimitsFrom(r),
	}
	p.maxTurns = cmp.Or(options.MaxTurns, p.maxTurns)
	if options.Action != "" || options.Seconds > 0 { // an action has no limit
		p.timeLimit = time.Duration(options.Seconds) * time.Second
	}
	if options.Budget != nil {
		p.budget.Run, p.budget.RunSource = *options.Budget, "the action's budget_usd"
	}
	p.savesResults, err = a.Memory.SavesToolResults()
	_, badServers := a.Servers()
	_, badGrants := a.Policy.Grants(ctx)
	if err := cmp.Or(r.Err, err, badServers, badGrants, a.planStanding(&p)); err != nil {
		return p, err
	}
	p.shelf = a.Skills()
	if p.model, p.noModel = a.Models.Main(options.Model); p.noModel == nil {
		p.model, p.noModel = a.Models.Level(options.Role.Level, "", p.model)
	}
	if p.noModel == nil {
		p.noModel = a.usable(p.model)
	}
	return p, nil
}

// planFor returns the plan for a stored run.
func (a *Assistant) planFor(ctx context.Context, run session.Run) (p plan, err error) {
	if run.Budget, err = a.budgetNow(ctx, run); err != nil {
		return p, err
	}
	p, err = a.plan(ctx, run.Options)
	if err == nil && run.Kind != KindWorkflow && run.Kind != KindSynthesis && run.Kind != KindCall {
		err = p.noModel
	}
	return p, err
}

func (a *Assistant) usable(spec models.Spec) error {
	_, err := a.Models.Open(spec, func(m steward.Model) steward.Model { return m })
	return err
}

// CheckModel returns the model that a name stands for, if it is set up.
func (a *Assistant) CheckModel(name string) (models.Spec, error) {
	spec, err := a.Models.Main(name)
	if err != nil {
		return spec, err
	}
	return spec, a.usable(spec)
}

// Probe is [models.Models.Probe], with its cost recorded.
func (a *Assistant) Probe(ctx context.Context, spec models.Spec, trial map[string]string) error {
	return a.Models.Probe(ctx, spec, trial, func(model steward.Model) steward.Model {
		return a.Usage.Meter(model, usage.Account{Purpose: "check"}, usage.Budget{})
	})
}
