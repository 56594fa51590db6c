package assistant

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/session"
)

const (
	maxTasks  = 20
	maxAtOnce = 4
	maxDepth  = 2 // subagents may have subagents, and those may not
)

type delegateArgs struct {
	Tasks []string `json:"tasks" jsonschema:"each must say all that its subagent needs to know"`
}

func (d *driver) delegateTool() access.Tool {
	tool := steward.Func("delegate", "Hand independent tasks to subagents that work in parallel, each with your tools "+
		"and a clean context, and get their answers.", d.delegate)
	tool.Timeout = -1 // each child has the limits of a run
	return access.Tool{Tool: tool, Need: access.Harmless, Rejoins: true, Explores: true}
}

func (d *driver) delegate(ctx context.Context, in delegateArgs) (string, error) {
	switch {
	case d.Run.Depth >= maxDepth:
		return "", errors.New("subagents at this depth cannot delegate; do the work yourself")
	case len(in.Tasks) == 0 || len(in.Tasks) > maxTasks || slices.ContainsFunc(in.Tasks, func(task string) bool { return strings.TrimSpace(task) == "" }):
		return "", fmt.Errorf("give 1 to %d tasks, none of them empty", maxTasks)
	}
	answers, errs := make([]string, len(in.Tasks)), make([]error, len(in.Tasks))
	slots := make(chan struct{}, maxAtOnce)
	var wg sync.WaitGroup
	for i, task := range in.Tasks {
		slots <- struct{}{}
		wg.Go(func() {
			defer func() { <-slots }()
			end, err := d.subagent(ctx, fmt.Sprint(steward.CallID(ctx), "/", i), task)
			answers[i], errs[i] = fmt.Sprintf("## Task %d: %s", i+1, end.told()), err
		})
	}
	wg.Wait()
	return strings.Join(answers, "\n\n"), errors.Join(errs...)
}

func (d *driver) subagent(ctx context.Context, key, task string) (ending, error) {
	plan := d.plan
	plan.task = nil
	return d.join(ctx, child{key: key, plan: plan, submit: func(run session.Run) (*session.Lease, error) {
		run.Kind, run.Prompt = KindSubagent, task
		run.Depth++
		lease, err := d.Sessions.Submit(ctx, run, userMessage(
			d.contextPart(run.Workspace, "You are a subagent. Do this one task. Only your last reply is passed on, so make it complete."),
			steward.TextPart(task)))
		return lease, access.Halt(err)
	}})
}
