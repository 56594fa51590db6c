package assistant

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/catalog"
	"github.com/steward/steward/internal/redirect"
)

const (
	kindDeclared = "declared"
	// maxFirstRequest is the size up to which MCP tools are declared outright,
	// less room for the question. They then cost no search.
	maxFirstRequest = 12_000 - 700
	// perTool is what an API's framing adds to a declaration.
	perTool = 90
	// maxServerList keeps the system prompt short however many servers there are.
	maxServerList = 400
	slowStart     = 2 * time.Second
)

// An offer is what a session's requests say of the MCP servers. It is logged
// when the session starts and then never changes, so that the prompt cache keeps
// hitting. Tools that appear later are found by search.
type offer struct {
	Tools   []declaration `json:"tools"`
	Servers string        `json:"servers"` // whose tools are not declared
}

type declaration struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Schema      json.RawMessage `json:"schema,omitempty"`
}

// preamble returns the system prompt and the declared tools.
func (t *toolset) preamble(ctx context.Context) (system string, tools []steward.Tool, err error) {
	bearing, err := t.findBearing(ctx)
	if err != nil {
		return "", nil, err
	}
	charter, err := t.charter(ctx)
	if err != nil {
		return "", nil, err
	}
	if t.opening = bearing.around(charter); t.Run.Role.Tools.Only != nil {
		system, tools = t.listedPreamble(ctx)
		return system, tools, nil
	}
	tools = []steward.Tool{catalog.CallTool}
	for _, tool := range t.core {
		tools = append(tools, tool.Tool)
	}
	skillList := t.skillList()
	if skillList != "" {
		useSkill, _ := t.builtIn("use_skill")
		tools = append(tools, useSkill.Tool)
	}
	offer, err := t.offer(ctx, maxFirstRequest-len(t.system(offer{}, skillList))-maxServerList-sizeOf(tools))
	if err != nil {
		return "", nil, err
	}
	for _, d := range offer.Tools {
		if t.Run.Role.Tools.Has(d.Name) {
			tools = append(tools, steward.Tool{Name: d.Name, Description: d.Description, Schema: d.Schema})
		}
	}
	for i := range tools {
		tools[i].Run = nil // so that no call can pass by resolve
	}
	return t.system(offer, skillList), tools, nil
}

func (t *toolset) system(o offer, skillList string) string {
	groups := "You have more tools than are declared: reports, the history and links of your memory, JSON queries, web search, parallel subagents (delegate), background tasks, workflows and goals, reminders and scheduled actions, MCP resources and prompts"
	if o.Servers != "" {
		groups += ", and the MCP servers " + o.Servers
	}
	groups += ". Search with find_tools before you say that you cannot do something."
	return paragraphs(t.opening, groups, redirect.Prompt, skillList, t.instructions.Prompt(t.Run.Role.Domain))
}

func sizeOf(tools []steward.Tool) (size int) {
	for _, tool := range tools {
		encoded, _ := json.Marshal(declaration{tool.Name, tool.Description, tool.Schema}) // a bad schema has been refused before
		size += len(encoded) + perTool
	}
	return size
}

// offer returns the session's, and makes one if it has none. A server is declared whole or not at all.
func (t *toolset) offer(ctx context.Context, room int) (o offer, err error) {
	done := t.noteIfSlow("waiting for MCP servers to start")
	states := t.pool.Known(ctx)
	done()
	if ctx.Err() != nil {
		return o, context.Cause(ctx)
	}
	var undeclared []string
	for _, server := range states {
		if server.Err != nil && t.Run.Parent == "" {
			t.Log.WarnContext(ctx, "going on without the tools of "+server.Name, "error", server.Err)
		}
		var tools []steward.Tool
		clash := false
		for _, tool := range server.Tools {
			tools = append(tools, tool.Tool)
			clash = clash || slices.ContainsFunc(o.Tools, func(d declaration) bool { return d.Name == tool.Name })
		}
		if clash {
			t.Log.WarnContext(ctx, "some tools of MCP server "+server.Name+" have the names of another's; rename the server")
		}
		if clash || len(tools) == 0 || len(tools)*perTool > room || sizeOf(tools) > room {
			undeclared = append(undeclared, server.Name)
			continue
		}
		room -= sizeOf(tools)
		for _, tool := range tools {
			o.Tools = append(o.Tools, declaration{tool.Name, tool.Description, tool.Schema})
		}
	}
	o.Servers = listWithin(undeclared, maxServerList)

	logged, err := t.Notes(ctx, kindDeclared)
	if err != nil {
		return o, err
	}
	var first offer
	if len(logged) > 0 && json.Unmarshal(logged[len(logged)-1].Body, &first) == nil {
		return first, nil
	}
	return o, t.Note(ctx, kindDeclared, o)
}

func listWithin(names []string, size int) string {
	for i, name := range names {
		if size -= len(name) + 2; size < 20 {
			return fmt.Sprintf("%s and %d more", strings.Join(names[:i], ", "), len(names)-i)
		}
	}
	return strings.Join(names, ", ")
}

// noteIfSlow tells the user why nothing is happening, unless done is called soon.
func (d *driver) noteIfSlow(why string) (done func() bool) {
	return time.AfterFunc(slowStart, func() { d.face.Note(why) }).Stop
}
