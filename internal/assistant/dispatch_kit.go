package assistant

import (
	"context"
	_ "embed" // the rules
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/catalog"
	"github.com/steward/steward/internal/redirect"
	"github.com/steward/steward/internal/session"
)

// agentRules follow an agent's prompt, whoever wrote that.
//
//go:embed dispatch.md
var agentRules string

// maxListedServerTools is how many bytes of MCP tools are declared to an agent that lists them.
const maxListedServerTools = 8000

// equip cuts the built-in tools down to those of the run's role, so that no
// alias, redirection or search can reach another. Children inherit the role.
func (t *toolset) equip() {
	if kit := t.Run.Role.Tools; kit.Limited() {
		lacks := func(tool access.Tool) bool {
			needed := tool.Name == "finish_task" || tool.Name == "find_tools" && slices.ContainsFunc(kit.Only, access.OfServer)
			return !needed && !kit.Has(tool.Name)
		}
		all := t.others
		t.core, t.others = slices.DeleteFunc(t.core, lacks), sync.OnceValue(func() []access.Tool {
			tools := slices.DeleteFunc(all(), lacks)
			for i, tool := range tools {
				if slices.Contains([]string{"schedule_action", "create_action", "update_action"}, tool.Name) {
					tools[i] = remindersOnly(tool)
				}
			}
			return tools
		})
	}
	if len(t.Run.Role.Agents) > 0 {
		t.core = append(t.core, t.dispatchTool())
	}
}

// remindersOnly keeps an agent from leaving work to an action, which would have every tool.
func remindersOnly(tool access.Tool) access.Tool {
	unlimited := tool.Need
	tool.Need = func(ctx context.Context, args json.RawMessage) (access.Need, error) {
		need, err := unlimited(ctx, args)
		if err == nil && need.Effect != steward.EffectRead {
			err = errors.New("an action has tools that you do not, so you can set only plain reminders; leave this to the user")
		}
		return need, err
	}
	return tool
}

// lacking returns the error for a call of a tool that the run's role does not have.
func (t *toolset) lacking(name string) error {
	if t.Run.Role.Tools.Has(name) {
		return nil
	}
	if len(t.Run.Role.Agents) > 0 {
		return fmt.Errorf("%w: it is not one of yours; dispatch the work instead", steward.ErrUnknownTool)
	}
	return fmt.Errorf("%w: it is not one of yours; do without it, or say what is missing", steward.ErrUnknownTool)
}

// charter returns the start of the system prompt: the usual one, or that of the run's agent.
func (t *toolset) charter(ctx context.Context) (string, error) {
	if t.Run.Role.Agent == "" {
		return strings.TrimSpace(systemPrompt), nil
	}
	prompts, err := session.NotesOf[string](ctx, t.Sessions, t.Run, kindPrompt)
	if len(prompts) == 0 { // a subagent or a task has only the limits of the agent that started it
		return strings.TrimSpace(systemPrompt), err
	}
	introduction, _, _ := strings.Cut(systemPrompt, "\n\n")
	return paragraphs(introduction, last(prompts), agentRules), err
}

// listedPreamble is [toolset.preamble] for an agent with a list of tools. They
// are all declared, unless those of MCP servers are too many.
func (t *toolset) listedPreamble(ctx context.Context) (system string, tools []steward.Tool) {
	kit, skillList := t.Run.Role.Tools, t.skillList()
	var remote []steward.Tool
	if slices.ContainsFunc(kit.Only, access.OfServer) {
		done := t.noteIfSlow("waiting for MCP servers to start")
		for _, server := range t.pool.Known(ctx) {
			for _, tool := range server.Tools {
				if kit.Has(tool.Name) && !slices.ContainsFunc(remote, func(other steward.Tool) bool { return other.Name == tool.Name }) {
					remote = append(remote, tool.Tool)
				}
			}
		}
		done()
	}
	var search, redirection string
	if tools = remote; sizeOf(remote) > maxListedServerTools {
		tools, search = []steward.Tool{catalog.CallTool}, "You also have tools of MCP servers. Search for them with find_tools."
	}
	for _, tool := range slices.Concat(t.core, t.others()) {
		idle := tool.Name == "use_skill" && skillList == "" || tool.Name == "find_tools" && search == "" && !kit.Has(tool.Name)
		if !idle {
			tools = append(tools, tool.Tool)
		}
	}
	for i := range tools {
		tools[i].Run = nil // so that no call can pass by resolve
	}
	if kit.Has("write_file") || kit.Has("write_report") {
		redirection = redirect.Prompt
	}
	return paragraphs(t.opening, search, redirection, skillList, t.instructions.Prompt(t.Run.Role.Domain)), tools
}

// skillList tells a run of the skills, if it can use them.
func (t *toolset) skillList() string {
	if !t.Run.Role.Tools.Has("use_skill") {
		return ""
	}
	return t.shelf.Prompt()
}
