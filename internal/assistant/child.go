package assistant

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/usage"
)

// A child is a run that another one drives.
type child struct {
	// key is the same whenever the parent gets to this point, and so is the id
	// that is made of it: after a crash the parent finds the child again.
	key   string
	plan  plan
	retry bool // go on with it even if it has failed
	// submit stores the run, if it does not exist yet.
	submit func(run session.Run) (*session.Lease, error)
}

// An ending is how a child ended.
type ending struct {
	session.Run
	outside bool // what it says may come from strangers
}

func (d *driver) childID(key string) string { return childOf(d.Run.ID, key) }

func childOf(parent, key string) string {
	sum := sha256.Sum256([]byte(parent + "/" + key))
	return fmt.Sprintf("%x", sum[:8])
}

// join drives a child from wherever it is to its end, which may be a failure.
// An error means that it has not ended, and stops the parent too.
func (d *driver) join(ctx context.Context, c child) (end ending, err error) {
	if ctx.Err() != nil {
		return end, context.Cause(ctx)
	}
	lease, err := d.childLease(ctx, c)
	if err != nil {
		return end, err
	}
	if lease != nil {
		switch err := d.drive(ctx, lease, c.plan, childFace{d.face, lease.Run.Kind == KindSpecialist}).Err; {
		case errors.Is(err, usage.ErrBudget), session.Displaced(err):
			return end, access.Halt(err) // the child stays open, so resuming the parent resumes it too
		case errors.Is(err, steward.ErrSuspended), err != nil && ctx.Err() != nil:
			return end, err
		}
	}
	if end.Run, err = d.Sessions.Run(ctx, d.childID(c.key)); err != nil {
		return end, access.Halt(err)
	}
	if end.outside, err = d.Sessions.Outside(ctx, end.Session); end.outside {
		err = d.MarkOutside(ctx, "run "+end.ID)
	}
	return end, access.Halt(err)
}

// childLease returns nil if the child has already ended.
func (d *driver) childLease(ctx context.Context, c child) (*session.Lease, error) {
	id := d.childID(c.key)
	run, err := d.Sessions.Run(ctx, id)
	switch {
	case errors.Is(err, session.ErrNotFound):
	case err != nil:
		return nil, access.Halt(err)
	case run.Status == session.Done || run.Status == session.Cancelled:
		return nil, nil
	case run.Status == session.Failed && !c.retry && !strings.HasPrefix(run.Error, usage.ErrBudget.Error()):
		return nil, nil
	default:
		lease, err := d.Sessions.Claim(ctx, id)
		return lease, access.Halt(err)
	}

	options := d.Run.Options
	options.Root = d.Run.RootID()
	if options.Outside, err = d.Outside(ctx); err != nil {
		return nil, access.Halt(err)
	}
	return c.submit(session.Run{ID: id, Parent: d.Run.ID, Options: options})
}

// told is a child's answer as its parent's model may read it.
func (e ending) told() string {
	if e.Status == session.Done {
		return "done\n" + fenceIf(e.outside, e.Answer)
	}
	return fmt.Sprintf("%s %s", e.Status, fenceIf(e.outside, "("+e.Error+")\n"+e.Answer))
}

// A childFace lets a child ask the person, and keeps its text off their screen.
type childFace struct {
	Face
	calls bool // its tool calls are shown, as those of an only child can be
}

func (childFace) Begin(session.Run) {}

func (f childFace) Show(event steward.Event) {
	if event.Kind == steward.EventRetry {
		f.Note(event.Text)
	} else if f.calls && (event.Kind == steward.EventToolCall || event.Kind == steward.EventToolResult) {
		f.Face.Show(event)
	}
}
