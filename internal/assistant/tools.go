package assistant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/servers"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/toolbox"
)

const (
	maxResultBytes = 50_000
	maxDeclared    = 128 // OpenAI takes no more
	// slowStart is how long servers may take before the user is told why nothing happens.
	slowStart = 2 * time.Second
)

// A toolset is what one run can call.
type toolset struct {
	declared []steward.Tool
	pool     *servers.Pool
	wrap     func(steward.Tool) steward.Tool
}

func (a *Assistant) toolset(ctx context.Context, lease *session.Lease, plan plan, face Face) (*toolset, error) {
	pool, err := a.Servers()
	if err != nil {
		return nil, err
	}
	tools, err := toolbox.New(toolbox.Config{
		Dir: lease.Run.Workspace, Denied: []string{a.Home.Dir},
		Tools: []string{"read_file", "list_directory", "find_files", "grep"},
	})
	if err != nil {
		return nil, err
	}
	t := &toolset{pool: pool, wrap: func(tool steward.Tool) steward.Tool {
		tool.Repeatable = tool.Repeatable || matchesAny(plan.repeatable, tool.Name)
		return onlyReading(lease.Journal(cutting(tool)))
	}}
	for _, tool := range a.withServerTools(ctx, pool, tools, face) {
		t.declared = append(t.declared, t.wrap(tool))
	}
	return t, nil
}

func (a *Assistant) withServerTools(ctx context.Context, pool *servers.Pool, tools []steward.Tool, face Face) []steward.Tool {
	started := make(chan []servers.State, 1)
	go func() { started <- pool.Start(ctx) }()
	var states []servers.State
	select {
	case states = <-started:
	case <-time.After(slowStart):
		face.Note("waiting for MCP servers to start")
		states = <-started
	}
	for _, server := range states {
		if server.Err != nil && ctx.Err() == nil {
			a.Log.WarnContext(ctx, "going on without the tools of "+server.Name, "error", server.Err)
		}
		for _, tool := range server.Tools {
			if slices.ContainsFunc(tools, func(t steward.Tool) bool { return t.Name == tool.Name }) {
				a.Log.WarnContext(ctx, "two MCP tools would be named "+tool.Name+"; rename server "+server.Name)
			} else {
				tools = append(tools, tool)
			}
		}
	}
	if len(tools) > maxDeclared {
		a.Log.WarnContext(ctx, fmt.Sprintf("only the first %d of %d tools are offered; disable a server", maxDeclared, len(tools)))
	}
	return tools[:min(len(tools), maxDeclared)]
}

// resolve finds a tool that is not declared, such as one that a server has just added.
func (t *toolset) resolve(ctx context.Context, name string) (steward.Tool, error) {
	tool, err := t.pool.Find(ctx, name)
	if err != nil {
		return tool, err
	}
	return t.wrap(tool), nil
}

func matchesAny(globs []string, name string) bool {
	return slices.ContainsFunc(globs, func(glob string) bool {
		matched, _ := path.Match(glob, name) // a malformed glob matches nothing
		return matched
	})
}

// onlyReading refuses every call that could change something.
func onlyReading(tool steward.Tool) steward.Tool {
	inner := tool
	tool.Run = func(ctx context.Context, args json.RawMessage) (steward.Result, error) {
		if inner.EffectOf(args) != steward.EffectRead {
			return steward.Result{}, errors.New("not run: only read-only tools may run. " +
				"If this one only reads, the user can list it under readonly_tools in " + servers.File)
		}
		return inner.Run(ctx, args)
	}
	return tool
}

// cutting keeps one result from filling the model's context.
func cutting(tool steward.Tool) steward.Tool {
	run := tool.Run
	tool.Run = func(ctx context.Context, args json.RawMessage) (steward.Result, error) {
		result, err := run(ctx, args)
		if err != nil && len(err.Error()) > maxResultBytes {
			result, err = steward.Result{Text: "Error: " + err.Error(), IsError: true}, nil
		}
		if size := len(result.Text); size > maxResultBytes {
			result.Text = strings.ToValidUTF8(result.Text[:maxResultBytes-200], "") + fmt.Sprintf(
				"\n[Cut: the whole result has %d bytes. For the rest, ask for less at a time, with a filter or a later page.]", size)
		}
		return result, err
	}
	return tool
}
