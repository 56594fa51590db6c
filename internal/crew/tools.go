package crew

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/steward/steward/internal/base/access"
)

// claudeTools gives our tools for each of Claude Code's. Some need none.
var claudeTools = map[string][]string{
	"Read": {"read_file"}, "NotebookRead": {"read_file"}, "Write": {"write_file", "create_directory"},
	"Edit": {"edit_file"}, "MultiEdit": {"edit_file"},
	"Glob": {"find_files", "list_directory"}, "LS": {"list_directory"}, "Grep": {"grep", "search_in_file"},
	"Bash": {"run_shell"}, "BashOutput": nil, "KillBash": nil, "KillShell": nil,
	"WebFetch": {"fetch_url"}, "WebSearch": {"web_search"},
	"Task": {"delegate"}, "Agent": {"delegate"}, "AskUserQuestion": {"ask_user"},
	"TodoWrite": {"think"}, "TodoRead": nil, "ExitPlanMode": nil,
	"Skill": {"use_skill"}, "ToolSearch": {"find_tools"},
	"ListMcpResourcesTool": {"list_mcp_resources"}, "ReadMcpResourceTool": {"read_mcp_resource"},
}

// allowed translates "tools". It returns nil only for a list that has "*".
func (r *reader) allowed(entries []string) ([]string, error) {
	if slices.Contains(entries, "*") {
		return nil, nil
	}
	only := []string{}
	for _, entry := range entries {
		name, detail, _ := strings.Cut(strings.TrimSuffix(entry, ")"), "(")
		switch {
		case detail == "" || detail == "*":
			tools, err := r.translate(name)
			if err != nil {
				return nil, err
			}
			only = append(only, tools...)
		case name == "Task" || name == "Agent":
			r.addAgents(strings.Fields(strings.ReplaceAll(detail, ",", " ")))
		default: // a restriction that cannot be kept must not become a wider right
			r.warn("%s is left out, since a tool can be given only as a whole; write %s if you mean to", entry, name)
		}
	}
	if len(entries) == 0 {
		r.warn("the list is empty, so the agent has no tools; leave the key out to give it all")
	}
	slices.Sort(only)
	return slices.Compact(only), nil
}

// disallowed translates "disallowedTools".
func (r *reader) disallowed(entries []string) (except []string, _ error) {
	for _, entry := range entries {
		name, _, partly := strings.Cut(entry, "(")
		if partly {
			r.warn("%s takes away all of %s, since a tool can be given only as a whole", entry, name)
		}
		tools, err := r.translate(name)
		if err != nil {
			return nil, err
		}
		except = append(except, tools...)
	}
	return except, nil
}

func (r *reader) translate(name string) ([]string, error) {
	if _, err := path.Match(name, ""); err != nil || name == "" {
		return nil, fmt.Errorf("has %q, which is neither a name nor a glob", name)
	}
	if tools, ok := claudeTools[name]; ok {
		return tools, nil
	}
	if name, ok := strings.CutPrefix(name, "mcp__"); ok {
		return r.translateMCP(name), nil
	}
	if unicode.IsUpper(rune(name[0])) && !access.OfServer(name) {
		r.warn("Steward has no tool like %s", name)
		return nil, nil
	}
	return []string{r.canonical(name)}, nil
}

// translateMCP takes "server" or "server__tool". Claude Code calls a plugin's
// server plugin_PLUGIN_SERVER, and we call it PLUGIN__SERVER.
func (r *reader) translateMCP(name string) []string {
	if !access.OfServer(name) {
		name += "__*"
	}
	rest, ofPlugin := strings.CutPrefix(name, "plugin_")
	switch own, ofOwn := strings.CutPrefix(rest, r.plugin+"_"); {
	case ofPlugin && ofOwn:
		return []string{r.plugin + "__" + own}
	case ofPlugin:
		return []string{name, strings.Replace(rest, "_", "__", 1)}
	case r.plugin != "":
		return []string{name, r.plugin + "__" + name}
	}
	return []string{name}
}
