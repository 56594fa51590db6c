package assistant

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/tracing"
)

// trace starts the span of this process's turn at a run.
func (a *Assistant) trace(ctx context.Context, run session.Run) (_ context.Context, end func(session.Status, error)) {
	agent := run.Kind
	switch run.Kind {
	case KindWorkflow:
		agent = filepath.Base(run.Prompt)
	case KindAsk, KindGuest, KindAction, KindSpecialist:
		agent = cmp.Or(run.Role.Agent, run.Action, "steward")
	}
	ctx, finish := a.tracer.Begin(ctx, tracing.Run{
		ID: run.ID, Kind: run.Kind, Conversation: run.Session, Agent: agent, Workflow: run.Kind == KindWorkflow,
		Action: run.Action, Guest: run.Guest, Prompt: run.Prompt,
	})
	return ctx, func(status session.Status, err error) {
		ending := tracing.Ending{Status: string(status), Err: err}
		if a.tracer.Captures() {
			stored, err := a.Sessions.Run(context.WithoutCancel(ctx), run.ID)
			if ending.Answer = stored.Answer; err != nil {
				a.Log.WarnContext(ctx, "a run's trace lacks its answer", "error", err)
			}
		}
		finish(ending)
	}
}
