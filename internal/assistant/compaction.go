package assistant

import (
	"context"
	"encoding/json"
	"sync"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/compact"
	"github.com/steward/steward/internal/models"
)

const kindCompacted = "compacted"

// newCompactor takes up the session's last checkpoint. Whenever it summarises,
// the facts that the user has stated go to the memory too.
func (d *driver) newCompactor(ctx context.Context) (*compact.Compactor, error) {
	c := &compact.Compactor{
		Limits: d.limits,
		Window: sync.OnceValues(func() (int, error) { return d.Models.Window(d.model) }),
		Summariser: func() (steward.Model, error) {
			d.face.Note("summarising the start of this session")
			return d.choreModel(models.Compaction, d.model, d.account("compaction"), &d.budget)
		},
		Warn: func(err error) { d.Log.WarnContext(ctx, "the session could not be summarised", "error", err) },
	}
	if d.Run.NoHistory {
		// Its checkpoints count only its own messages, so they mean nothing to the session.
		c.Save = func(context.Context, compact.Checkpoint) error { return nil }
		return c, nil
	}
	c.Save = func(ctx context.Context, next compact.Checkpoint) error {
		if err := d.Note(ctx, kindCompacted, next); err != nil || next.Summarised == c.Last.Summarised || d.Run.Parent != "" {
			return err
		}
		if _, err := d.learnFrom(ctx, d.Run.Session, d.model, d.account("extraction")); err != nil && ctx.Err() == nil {
			d.Log.WarnContext(ctx, "no facts were extracted from this session", "error", err)
		}
		return nil
	}
	logged, err := d.Notes(ctx, kindCompacted)
	if len(logged) > 0 && json.Unmarshal(logged[len(logged)-1].Body, &c.Last) != nil {
		c.Last = compact.Checkpoint{} // the log is whole, so it is simply compacted again
	}
	return c, err
}
