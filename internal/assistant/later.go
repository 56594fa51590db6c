package assistant

import (
	"context"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/session"
)

// AnswerLater is [Assistant.Answer] for a face that drives no run. It returns
// the run that was waiting, which is the daemon's from then on.
func (a *Assistant) AnswerLater(ctx context.Context, id, kind string, answer access.Answer) (run string, err error) {
	item, err := a.waitingItem(ctx, id, kind)
	if err != nil {
		return "", err
	}
	root, err := a.Sessions.Run(ctx, item.Run)
	if err != nil {
		return "", err
	}
	answer.Text = Chosen(item.Choices, answer.Text)
	return root.ID, a.handBack(ctx, root, item, answer)
}

// ResumeLater is [Assistant.Resume] for a face that drives no run. The run is the daemon's from then on.
func (a *Assistant) ResumeLater(ctx context.Context, id string) error {
	run, err := a.Sessions.Run(ctx, id)
	if err == nil && run.Parent != "" {
		run, err = a.Sessions.Run(ctx, run.RootID())
	}
	if err != nil {
		return err
	}
	if _, err := a.planFor(ctx, run); err != nil {
		return err
	}
	return a.handOver(ctx, run, func(lease *session.Lease) error {
		if run.Action == "" || run.Status != session.Failed {
			return nil
		}
		return a.Schedule.Reopen(context.WithoutCancel(ctx), lease.Run.ID)
	})
}

// handOver does something under a run's lease, and queues the run for the daemon.
func (a *Assistant) handOver(ctx context.Context, run session.Run, first func(*session.Lease) error) error {
	lease, err := a.claim(ctx, run, func(lease *session.Lease) error {
		if err := a.Sessions.Entrust(ctx, run.ID); err != nil {
			return err
		}
		return first(lease)
	})
	if err != nil {
		return err
	}
	defer a.Schedule.Nudge()
	return lease.Release(ctx, session.Queued, "")
}
