package assistant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/usage"
)

const (
	kindChildren = "children"
	maxTasks     = 20
	maxAtOnce    = 4
	maxDepth     = 2 // subagents may have subagents, and those may not
)

type delegateArgs struct {
	Tasks []string `json:"tasks" jsonschema:"each must say all that its subagent needs to know"`
}

func (d *driver) delegateTool() access.Tool {
	tool := steward.Func("delegate", "Hand independent tasks to subagents that work in parallel, each with your tools "+
		"and a clean context, and get their answers.", d.delegate)
	tool.Timeout = -1 // each child has the limits of a run
	return access.Tool{Tool: tool, Need: access.Harmless, Rejoins: true}
}

func (d *driver) delegate(ctx context.Context, in delegateArgs) (string, error) {
	switch {
	case d.Run.Depth >= maxDepth:
		return "", errors.New("subagents at this depth cannot delegate; do the work yourself")
	case len(in.Tasks) == 0 || len(in.Tasks) > maxTasks || slices.ContainsFunc(in.Tasks, func(task string) bool { return strings.TrimSpace(task) == "" }):
		return "", fmt.Errorf("give 1 to %d tasks, none of them empty", maxTasks)
	}
	ids, err := d.childIDs(ctx, len(in.Tasks))
	if err != nil {
		return "", access.Halt(err)
	}

	answers, errs := make([]string, len(ids)), make([]error, len(ids))
	slots := make(chan struct{}, maxAtOnce)
	var wg sync.WaitGroup
	for i, id := range ids {
		slots <- struct{}{}
		wg.Go(func() {
			defer func() { <-slots }()
			answers[i], errs[i] = d.join(ctx, id, in.Tasks[i])
			answers[i] = fmt.Sprintf("## Task %d: %s", i+1, answers[i])
		})
	}
	wg.Wait()
	return strings.Join(answers, "\n\n"), errors.Join(errs...)
}

// childIDs logs a call's children before any of them exists, so that after a
// crash it finds them again instead of starting others.
func (d *driver) childIDs(ctx context.Context, n int) ([]string, error) {
	var children struct {
		CallID string   `json:"call_id"`
		Runs   []string `json:"runs"`
	}
	logged, err := d.Notes(ctx, kindChildren)
	if err != nil {
		return nil, err
	}
	for _, item := range logged {
		if json.Unmarshal(item.Body, &children) == nil && item.Run == d.Run.ID && children.CallID == steward.CallID(ctx) {
			return children.Runs, nil
		}
	}
	children.CallID, children.Runs = steward.CallID(ctx), nil
	for range n {
		children.Runs = append(children.Runs, store.NewID())
	}
	return children.Runs, d.Note(ctx, kindChildren, children)
}

// join drives a child from wherever it is, and says how it ended. A child's
// failure is part of that answer. An error stops the parent.
func (d *driver) join(ctx context.Context, id, task string) (string, error) {
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	lease, err := d.childLease(ctx, id, task)
	if err != nil {
		return "", access.Halt(err)
	}
	if lease != nil {
		switch err := d.drive(ctx, lease, d.plan, childFace{d.face}).Err; {
		case errors.Is(err, usage.ErrBudget):
			return "", access.Halt(err) // the call stays open, so a higher budget resumes the child too
		case errors.Is(err, steward.ErrSuspended), err != nil && ctx.Err() != nil:
			return "", err
		}
	}
	child, err := d.Sessions.Run(ctx, id)
	if err != nil {
		return "", access.Halt(err)
	}
	outside, err := d.Sessions.Outside(ctx, child.Session)
	if err == nil && outside {
		child.Answer, err = access.Fence(child.Answer), d.MarkOutside(ctx, "delegate")
	}
	if child.Status != session.Done {
		return fmt.Sprintf("%s (%s)\n%s", child.Status, child.Error, child.Answer), access.Halt(err)
	}
	return "done\n" + child.Answer, access.Halt(err)
}

// childLease returns nil if the child has already ended.
func (d *driver) childLease(ctx context.Context, id, task string) (*session.Lease, error) {
	child, err := d.Sessions.Run(ctx, id)
	switch {
	case errors.Is(err, session.ErrNotFound):
	case err != nil:
		return nil, err
	case child.Status == session.Done || child.Status == session.Cancelled:
		return nil, nil
	case child.Status == session.Failed && !strings.HasPrefix(child.Error, usage.ErrBudget.Error()):
		return nil, nil
	default:
		return d.Sessions.Claim(ctx, id)
	}

	options := d.Run.Options
	options.Root, options.Depth = d.Run.RootID(), d.Run.Depth+1
	if options.Outside, err = d.Outside(ctx); err != nil {
		return nil, err
	}
	return d.Sessions.Submit(ctx, session.Run{ID: id, Parent: d.Run.ID, Kind: "subagent", Prompt: task, Options: options},
		steward.Message{Role: steward.RoleUser, Parts: []steward.Part{
			contextPart(options.Workspace, "You are a subagent. Do this one task. Only your last reply is passed on, so make it complete."),
			steward.TextPart(task),
		}})
}

// A childFace lets a child ask the person, and keeps its text off their screen.
type childFace struct{ Face }

func (childFace) Begin(session.Run) {}

func (f childFace) Show(event steward.Event) {
	if event.Kind == steward.EventRetry {
		f.Note(event.Text)
	}
}
