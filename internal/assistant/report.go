package assistant

import (
	"context"

	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/usage"
	"github.com/steward/steward/internal/workflow"
)

// A Report is a run with what it and its children used.
type Report struct {
	session.Run
	usage.Total
	*Flow // only for a workflow
}

// Report adds a run's usage to it.
func (a *Assistant) Report(ctx context.Context, id string) (Report, error) {
	run, err := a.Sessions.Run(ctx, id)
	if err != nil {
		return Report{}, err
	}
	return a.report(ctx, run)
}

// Reports is [Assistant.Report] for the runs that a filter admits.
func (a *Assistant) Reports(ctx context.Context, filter session.Filter) ([]Report, error) {
	runs, err := a.Sessions.Runs(ctx, filter)
	if err != nil {
		return nil, err
	}
	reports, ids := make([]Report, len(runs)), make([]string, len(runs))
	for i, run := range runs {
		ids[i] = run.ID
	}
	totals, err := a.Usage.OfRoots(ctx, ids) // at once, since a query for each would take most of the time
	if err != nil {
		return nil, err
	}
	for i, run := range runs {
		if run.Parent == "" && run.Kind != KindWorkflow {
			reports[i] = Report{Run: run, Total: totals[i]}
		} else if reports[i], err = a.report(ctx, run); err != nil {
			return nil, err
		}
	}
	return reports, nil
}

func (a *Assistant) report(ctx context.Context, run session.Run) (r Report, err error) {
	r.Run = run
	if r.Total, err = a.total(ctx, run.ID); err == nil && run.Kind == KindWorkflow {
		r.Flow, err = a.flow(ctx, run)
	}
	return r, err
}

// total returns what a run and its descendants have used.
func (a *Assistant) total(ctx context.Context, id string) (usage.Total, error) {
	family, err := a.Sessions.Family(ctx, id)
	if err != nil {
		return usage.Total{}, err
	}
	return a.Usage.OfRuns(ctx, family)
}

// A Flow is what a workflow's [Report] has besides.
type Flow struct {
	Return        awl.Value `json:"return"`
	Notifications []string  `json:"notifications"`
}

func (a *Assistant) flow(ctx context.Context, run session.Run) (*Flow, error) {
	ends, err := session.NotesOf[scriptEnd](ctx, a.Sessions, run, kindEnded)
	if err != nil {
		return nil, err
	}
	flow := &Flow{Return: last(ends).Return, Notifications: []string{}}
	notified, err := session.NotesOf[workflow.Entry](ctx, a.Sessions, run, kindNotified)
	for _, entry := range notified {
		flow.Notifications = append(flow.Notifications, entry.Text)
	}
	return flow, err
}
