package assistant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/catalog"
	"github.com/steward/steward/internal/fetch"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/plugin"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/redirect"
	"github.com/steward/steward/internal/report"
	"github.com/steward/steward/internal/sandbox"
	"github.com/steward/steward/internal/servers"
	"github.com/steward/steward/internal/websearch"
	"github.com/steward/steward/internal/workbench"
	"github.com/steward/steward/toolbox"
)

// A toolset is what one run can call. A request only declares tools: every
// call, declared or not, gets its tool from [toolset.resolve].
type toolset struct {
	*driver
	gate *policy.Gate
	pool *servers.Pool
	core []access.Tool // always declared
	// The others are found by search. Most runs need none, so they are made on first use.
	others func() []access.Tool

	opening string // of the system prompt; set by preamble
}

// toolset returns the run's tools, whose servers outlast any reload until ctx ends.
func (d *driver) toolset(ctx context.Context) (*toolset, error) {
	pool, err := d.Servers()
	if err != nil {
		return nil, err
	}
	pool = pool.Hold(ctx)
	bounds, err := d.bounds(d.Run.Workspace)
	if err != nil {
		return nil, err
	}
	bounds.Exposed, bounds.Scratch = d.shelf.Dirs(), d.Run.Scratch
	for _, p := range plugin.Installed(d.Home).Plugins { // whose skills refer to files anywhere in them
		if dir, err := userfile.Resolve(p.Dir); err == nil && userfile.Within(p.Dir, d.Home.Path("installed")) {
			bounds.Exposed = append(bounds.Exposed, dir)
		}
	}
	t := &toolset{driver: d, pool: pool, gate: &policy.Gate{
		Policy: d.Policy, Run: d, RunID: d.Run.ID, Autonomy: d.autonomy, Allow: d.Run.Allow, Bounds: bounds, ReadOnly: d.Run.Planning,
	}}

	record := func(ctx context.Context, c toolbox.Change) error {
		if bounds.Scratch != "" && userfile.Within(c.Path, bounds.Scratch) {
			return nil // it will be gone by the time of any undo
		}
		return d.Changes.Record(ctx, d.Run.RootID(), c)
	}
	reports := &report.Store{Home: d.Home, DB: d.DB, Record: record, Session: d}
	bench := &workbench.Bench{Bounds: bounds, Secrets: d.Home.Secrets, Readable: d.Policy.Readable, Record: record, Marking: reports.Marking}
	if t.core, err = bench.Tools(); err != nil {
		return nil, err
	}
	t.core = append(t.core, fetch.Tool(net.DefaultResolver), access.Tool{Tool: untimed(catalog.FindTool(t.findable))})

	if d.task != nil {
		t.core = append(t.core, d.finishTool())
	}

	caller := memory.Caller{Source: memory.Source{Kind: memory.FromTool, Session: d.Run.Session, Run: d.Run.RootID(), Client: d.Run.Guest}, Session: d}
	t.core = append(t.core, d.Memory.Tools(caller)...)

	t.others = sync.OnceValue(func() []access.Tool {
		return slices.Concat(bench.Extras(), reports.Tools(bounds), d.shelf.Tools(bounds), pool.Offers(), d.introspection(), d.Memory.Extras(caller),
			d.learningTools(), d.scriptTools(bounds), d.goalTools(record), d.actionTools(), d.backgroundTools(), []access.Tool{
				{Tool: d.compactor.Tool()}, websearch.Tool(d.Home), plugin.Tool(d.Home), d.delegateTool(), {Tool: untimed(catalog.HelpTool(t.findable))},
			})
	})
	t.equip()
	return t, nil
}

// untimed is for a tool that may wait for servers, which have limits of their own.
func untimed(tool steward.Tool) steward.Tool {
	tool.Timeout = -1
	return tool
}

func (t *toolset) builtIn(name string) (access.Tool, bool) {
	named := func(tool access.Tool) bool { return tool.Name == name }
	if i := slices.IndexFunc(t.core, named); i >= 0 {
		return t.core[i], true
	}
	if i := slices.IndexFunc(t.others(), named); i >= 0 {
		return t.others()[i], true
	}
	return access.Tool{}, false
}

// resolve is the one way from a call to a tool.
func (t *toolset) resolve(ctx context.Context, call steward.Call) (steward.Tool, error) {
	call, err := catalog.Unwrap(call)
	if err != nil {
		return steward.Tool{}, err
	}
	tool, call, err := t.find(ctx, call)
	if err != nil {
		return steward.Tool{}, err
	}
	tool.Repeatable = tool.Repeatable || t.mayRepeat(tool.Name)

	// From the inside out. Masking comes before any filter could disguise a secret.
	tool.Tool = masking(tool.Tool, t.Home.Secrets)
	if tool, err = redirect.Apply(tool, call.Args, t.builtIn); err != nil {
		return steward.Tool{}, err
	}
	tool.Tool = cutting(tool.Tool)
	tool.Tool = t.Journal(tool)
	guarded := t.tracer.Tool(t.gate.Guard(tool))

	// The loop knows only the call as the model wrote it.
	bound := guarded
	bound.Effect, bound.EffectFor = guarded.EffectOf(call.Args), nil
	bound.Run = func(ctx context.Context, _ json.RawMessage) (steward.Result, error) {
		return guarded.Run(ctx, call.Args)
	}
	return bound, nil
}

// find returns a call's tool, and the call in that tool's own terms.
func (t *toolset) find(ctx context.Context, call steward.Call) (access.Tool, steward.Call, error) {
	if canonical := catalog.Canonical(call); !strings.Contains(canonical.Name, "__") {
		if tool, ok := t.builtIn(canonical.Name); ok {
			return tool, canonical, nil
		}
	}
	if err := t.lacking(call.Name); err != nil {
		return access.Tool{}, call, err
	}
	done := t.noteIfSlow("waiting for the MCP server of " + call.Name)
	tool, err := t.pool.Find(ctx, call.Name)
	done()
	switch {
	case errors.Is(err, steward.ErrUnknownTool):
		known, _ := t.findable(ctx)
		err = catalog.Unknown(known, call.Name)
	case err != nil && !errors.Is(err, steward.ErrSuspended) && ctx.Err() == nil:
		t.Log.WarnContext(ctx, call.Name+" cannot be called", "error", err)
		// The error quotes what the server printed.
		if err := t.MarkOutside(ctx, call.Name); err != nil {
			return tool, call, access.Halt(err)
		}
		err = errors.New(access.Fence(t.Home.Secrets.Mask(err.Error())))
	}
	return tool, call, err
}

func (t *toolset) mayRepeat(name string) bool {
	return slices.ContainsFunc(t.repeatable, func(glob string) bool {
		return slices.ContainsFunc([]string{name, "internal__" + name, "introspection__" + name}, func(name string) bool {
			matched, _ := path.Match(glob, name) // a malformed glob matches nothing
			return matched
		})
	})
}

// findable lists every tool and skill, and names the servers whose tools are missing.
func (t *toolset) findable(ctx context.Context) (tools []steward.Tool, note string) {
	for _, tool := range slices.Concat(t.others(), t.core) {
		if tool.Name != "find_tools" {
			tools = append(tools, tool.Tool)
		}
	}
	for _, server := range t.pool.Known(ctx) {
		if server.Err != nil {
			note += fmt.Sprintf("\nThe MCP server %s is not working, so its tools are missing or will fail.", server.Name)
		}
		for _, tool := range server.Tools {
			if t.Run.Role.Tools.Has(tool.Name) {
				tools = append(tools, tool.Tool)
			}
		}
	}
	for _, s := range t.shelf.List() {
		if !s.UserOnly && t.Run.Role.Tools.Has("use_skill") {
			tools = append(tools, steward.Tool{Name: fmt.Sprintf("use_skill {\"name\": %q}", s.Name), Description: s.Description})
		}
	}
	return tools, note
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
	survey := userfile.Survey{}
	var lower []string // as [access.Covering] compares them, which would convert all of out for each path
	for _, path := range paths {
		path, err := survey.Resolve(path)
		if err != nil {
			continue // a loop of links leads to nothing that needs protecting
		}
		if low := strings.ToLower(path); !slices.ContainsFunc(lower, func(place string) bool { return userfile.Within(low, place) }) {
			out, lower = append(out, path), append(lower, low)
		}
	}
	return out
}
