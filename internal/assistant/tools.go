package assistant

import (
	"context"
	"fmt"
	"net"
	"path"
	"slices"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/fetch"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/sandbox"
	"github.com/steward/steward/internal/servers"
	"github.com/steward/steward/internal/workbench"
	"github.com/steward/steward/toolbox"
)

const (
	maxDeclared = 128 // OpenAI takes no more
	// slowStart is how long servers may take before the user is told why nothing happens.
	slowStart = 2 * time.Second
)

// A toolset is what one run can call.
type toolset struct {
	*driver
	gate     *policy.Gate
	pool     *servers.Pool
	declared []steward.Tool
}

func (d *driver) toolset(ctx context.Context) (*toolset, error) {
	pool, err := d.Servers()
	if err != nil {
		return nil, err
	}
	bounds, err := d.bounds(d.Run.Workspace)
	if err != nil {
		return nil, err
	}
	t := &toolset{driver: d, pool: pool, gate: &policy.Gate{Policy: d.Policy, Run: d, RunID: d.Run.ID, Autonomy: d.autonomy, Bounds: bounds}}

	bench := &workbench.Bench{
		Bounds: bounds, Secrets: d.Home.Secrets, Readable: d.Policy.Readable,
		Record: func(ctx context.Context, c toolbox.Change) error { return d.Changes.Record(ctx, d.Run.ID, c) },
	}
	builtIn, err := bench.Tools()
	if err != nil {
		return nil, err
	}
	served, err := d.Policy.Vet(ctx, t.served(ctx))
	if err != nil {
		return nil, err
	}
	tools := slices.Concat(builtIn, []access.Tool{fetch.Tool(net.DefaultResolver)}, served)
	if len(tools) > maxDeclared {
		d.Log.WarnContext(ctx, fmt.Sprintf("only the first %d of %d tools are offered; disable a server", maxDeclared, len(tools)))
	}
	for _, tool := range tools[:min(len(tools), maxDeclared)] {
		t.declared = append(t.declared, t.wrap(tool))
	}
	return t, nil
}

// wrap is the one way from a tool to a model.
func (t *toolset) wrap(tool access.Tool) steward.Tool {
	tool.Repeatable = tool.Repeatable || slices.ContainsFunc(t.repeatable, func(glob string) bool {
		matched, _ := path.Match(glob, tool.Name) // a malformed glob matches nothing
		return matched
	})
	tool.Tool = tidying(tool.Tool, t.Home.Secrets)
	tool.Tool = t.Journal(tool)
	return t.gate.Guard(tool)
}

// served waits for the MCP servers, and returns the tools of those that start.
func (t *toolset) served(ctx context.Context) (tools []access.Tool) {
	started := make(chan []servers.State, 1)
	go func() { started <- t.pool.Start(ctx) }()
	var states []servers.State
	select {
	case states = <-started:
	case <-time.After(slowStart):
		t.face.Note("waiting for MCP servers to start")
		states = <-started
	}
	taken := map[string]bool{}
	for _, server := range states {
		if server.Err != nil && ctx.Err() == nil {
			t.Log.WarnContext(ctx, "going on without the tools of "+server.Name, "error", server.Err)
		}
		for _, tool := range server.Tools {
			if taken[tool.Name] {
				t.Log.WarnContext(ctx, "two MCP tools would be named "+tool.Name+"; rename server "+server.Name)
				continue
			}
			taken[tool.Name], tools = true, append(tools, tool)
		}
	}
	return tools
}

// resolve finds a tool that is not declared, such as one that a server has just added.
func (t *toolset) resolve(ctx context.Context, call steward.Call) (steward.Tool, error) {
	tool, err := t.pool.Find(ctx, call.Name)
	if err != nil {
		return steward.Tool{}, err
	}
	vetted, err := t.Policy.Vet(ctx, []access.Tool{tool})
	if err != nil {
		return steward.Tool{}, access.Halt(err)
	}
	return t.wrap(vetted[0]), nil
}

func (a *Assistant) bounds(workspace string) (b access.Bounds, err error) {
	if b.Workspace, err = userfile.Resolve(workspace); err != nil {
		return b, fmt.Errorf("the workspace %s: %w", workspace, err)
	}
	// Our own environment, with its keys, can be read in /proc.
	b.Never = append(resolved(a.Home.Private()), "/proc")
	b.Sensitive = resolved(sandbox.Credentials())
	return b, nil
}

func resolved(paths []string) (out []string) {
	for _, path := range paths {
		// A loop of links leads to nothing that needs protecting.
		if path, err := userfile.Resolve(path); err == nil && access.Covering(out, path) == "" {
			out = append(out, path)
		}
	}
	return out
}
