package assistant

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/workflow"
	"github.com/steward/steward/toolbox"
)

// maxScriptDepth is how many calls may lead to a script.
const maxScriptDepth = 5

type (
	codeArgs struct {
		Code string `json:"awl_code"`
	}
	scriptArgs struct {
		Path string `json:"script_path"`
	}
	executeArgs struct {
		Path      string          `json:"script_path"`
		Variables json.RawMessage `json:"variables,omitempty" jsonschema:"an object of the script's inputs"`
	}
)

// scriptTools returns the tools with which a model checks and runs workflows.
func (d *driver) scriptTools(bounds access.Bounds) []access.Tool {
	validate := steward.Func("validate_awl_script", "Check the text of an AWL workflow script, and list its problems and inputs.\n\n"+workflow.Primer,
		func(_ context.Context, in codeArgs) (workflow.Summary, error) {
			program, err := workflow.Compile("script", in.Code)
			return workflow.Summarize("script", program, err)
		})
	inspect := steward.Func("inspect_awl_script", "List the inputs, tasks and problems of an AWL workflow file.",
		func(ctx context.Context, in scriptArgs) (workflow.Summary, error) {
			program, err := d.permittedScript(ctx, bounds, in.Path)
			return workflow.Summarize(in.Path, program, err)
		})
	execute := steward.Func("execute_awl_script", "Run an AWL workflow file, and get its return value.",
		func(ctx context.Context, in executeArgs) (string, error) { return d.executeScript(ctx, bounds, in) })
	list := steward.Func("list_workflows", "List the AWL workflow files that there are, with their inputs and tasks.",
		func(context.Context, struct{}) ([]workflow.Summary, error) {
			return workflow.List(d.Home, bounds.Workspace)
		})
	execute.Timeout, inspect.Timeout = -1, -1
	return []access.Tool{
		{Tool: validate.ReadOnly()}, {Tool: inspect.ReadOnly()}, {Tool: list.ReadOnly()},
		{Tool: execute, Need: access.Harmless, Rejoins: true}, // what its tasks do is gated
	}
}

// permittedScript loads a script, if the gate lets the model read it. Of the
// home, only scripts can be had this way.
func (d *driver) permittedScript(ctx context.Context, bounds access.Bounds, name string) (*workflow.Program, error) {
	path, missing := workflow.Locate(d.Home, bounds.Workspace, name)
	homeDir, err := userfile.Resolve(d.Home.Dir)
	if err != nil {
		return nil, err
	}
	if !userfile.HasExt(path, ".awl") || !userfile.Within(path, homeDir) {
		need, err := bounds.Locate(cmp.Or(path, name))
		if err != nil {
			return nil, err
		}
		need.Effect, need.Show = steward.EffectRead, func() string { return "Read the workflow " + need.Path }
		if err := cmp.Or(access.DeskOf(ctx).Permit(ctx, need), missing); err != nil {
			return nil, err
		}
	}
	return workflow.Load(path)
}

// executeScript runs a script that the model has chosen, so its backticks grant nothing.
func (d *driver) executeScript(ctx context.Context, bounds access.Bounds, in executeArgs) (string, error) {
	defer steward.Waiting(ctx)()
	if d.Run.Depth >= maxScriptDepth {
		return "", errors.New("scripts are nested too deeply; do the work yourself")
	}
	plan, err := d.Assistant.plan(ctx, d.Run.Options) // not that of a task, whose model and limits are its own
	if err != nil {
		return "", err
	}
	plan.daemon, plan.budget = d.daemon, d.budget
	end, err := d.join(ctx, child{key: steward.CallID(ctx), plan: plan, submit: func(run session.Run) (*session.Lease, error) {
		var vars awl.Vars
		if len(in.Variables) > 0 && json.Unmarshal(in.Variables, &vars) != nil {
			return nil, errors.New("variables must be an object")
		}
		program, err := d.permittedScript(ctx, bounds, in.Path)
		if err != nil {
			return nil, err
		}
		if warnings := program.Warnings(); len(warnings) > 0 {
			return nil, fmt.Errorf("not run, because the script has warnings:\n%w", warnings)
		}
		run.Depth++
		draft, err := d.draftScript(ctx, run, program, vars)
		if err != nil {
			return nil, err
		}
		return d.Sessions.Submit(ctx, draft.Run, draft.Message, draft.Notes...)
	}})
	if err == nil && end.Status != session.Done {
		err = errors.New(end.told())
	}
	return end.told(), err
}

// goalTools are those of the goals. A goal's text is followed later as if the
// user had written it, so a session that strangers have had a say in must ask.
func (d *driver) goalTools(record func(context.Context, toolbox.Change) error) []access.Tool {
	tools := d.Goals.Tools(record)
	for i, tool := range tools {
		if tool.Effect != steward.EffectUndoable {
			continue
		}
		tools[i].Need = func(ctx context.Context, args json.RawMessage) (access.Need, error) {
			need, err := tool.Need(ctx, args)
			if err != nil {
				return need, err
			}
			outside, err := d.Outside(ctx)
			if outside {
				need.Effect = steward.EffectOther
			}
			return need, err
		}
	}
	return tools
}
