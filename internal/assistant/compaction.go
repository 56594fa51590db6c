package assistant

import (
	"context"
	"encoding/json"
	"math"
	"sync"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/compact"
	"github.com/steward/steward/internal/models"
	"github.com/steward/steward/internal/session"
)

const kindCompacted = "compacted"

// newCompactor takes up the session's last checkpoint, and returns the history
// that goes with it. Whenever it summarises, the facts that the user has stated
// go to the memory too.
func (d *driver) newCompactor(ctx context.Context) (*compact.Compactor, tail, error) {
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
		// It is sent only its own messages. Its checkpoints count those, so they mean nothing to the session.
		c.Save = func(context.Context, compact.Checkpoint) error { return nil }
		return c, tail{Lease: d.Lease, before: math.MaxInt, prompts: 1}, nil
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
	logged, err := d.LastNote(ctx, kindCompacted)
	var last compact.Checkpoint
	if json.Unmarshal(logged.Body, &last) != nil {
		last = compact.Checkpoint{} // none, or damaged: the log is whole, so it is simply compacted again
	}
	c.Last = last.Tail()
	return c, tail{Lease: d.Lease, before: logged.Seq, prompts: last.Prompts}, err
}

// A tail is a session's history without what can no longer be sent, so that a
// turn takes no longer as the log grows.
type tail struct {
	*session.Lease
	// It begins this many prompts before that item, or at the start if that is 0.
	before, prompts int
}

// Load implements [steward.History].
func (t tail) Load(ctx context.Context, _ string) ([]steward.Message, error) {
	seen := 0
	return t.LoadBack(ctx, func(seq int, m steward.Message) bool {
		if seq >= t.before || !compact.IsPrompt(m) {
			return false
		}
		seen++
		return seen == t.prompts
	})
}
