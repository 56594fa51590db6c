package config_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/config"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/provider/openai"
)

func TestMain(m *testing.M) {
	if os.Getenv("BE_DESK") != "" {
		testkit.Desk()
		return
	}
	m.Run()
}

// desk describes this program as an MCP server.
func desk(t *testing.T) string {
	return fmt.Sprintf(`{"command": %q, "args": [%q], "env": {"BE_DESK": "1"}}`, testkit.Must(os.Executable()), t.TempDir())
}

func fromJSON(t *testing.T, text string) (*config.Agent, error) {
	t.Helper()
	return config.FromFile(t.Context(), testkit.WriteFile(t, filepath.Join(t.TempDir(), "agent.json"), text))
}

func toolNames(a *config.Agent) string {
	var names []string
	for _, tool := range a.Tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func TestAFileGivesAWorkingAgent(t *testing.T) {
	api := testkit.NewAPI(t)
	testkit.Isolate(t, map[string]string{"OPENAI_API_KEY": "other"})
	home := os.Getenv("HOME")
	testkit.WriteFile(t, home+"/skills/minutes/SKILL.md", "---\ndescription: Write minutes\n---\nThree headings.")
	testkit.WriteFile(t, home+"/skills/broken/SKILL.md", "Oops")
	testkit.WriteFile(t, home+"/docs/a.txt", "alpha")
	testkit.WriteFile(t, home+"/agent.json", "\uFEFF"+strings.ReplaceAll(fmt.Sprintf(`{
		"model": "tiny", "api_key": "mine", "base_url": %q, "system_prompt": "Be terse.",
		"max_iterations": 7, "tool_timeout": 12.5, "default_headers": {"x-team": "blue"},
		"skills_dir": "~/skills", "mcp_servers": [%s],
		"builtin_tools": {"allowed_directories": ["~/docs"], "blocked_commands": ["echo"], "tools": null},
		"strategy": "react"
	}`, api.URL, desk(t)), "\n", "\r\n"))
	api.Follow(testkit.Steps(testkit.Reply{Calls: []testkit.Call{
		{Name: "use_skill", Args: `{"name": "minutes"}`},
		{Name: "echo", Args: `{"text": "hi"}`},
		{Name: "read_file", Args: `{"path": "~/docs/a.txt"}`},
		{Name: "read_file", Args: `{"path": "~/agent.json"}`},
		{Name: "run_shell", Args: `{"command": "echo hi"}`},
	}}, testkit.Say("done")))

	agent := testkit.Must(config.FromFile(t.Context(), "~/agent.json"))
	defer agent.Close()
	testkit.Equal(t, testkit.Must(agent.Ask(t.Context(), "Go")).Text, "done")

	last := api.Last()
	testkit.Equal(t, []string{last.Model, last.Key}, []string{"tiny", "mine"})
	testkit.Contains(t, last.Text, "Be terse.\n\nSkills.")
	for i, want := range []string{"Three headings.", "echo: hi", "alpha", "outside", "block"} {
		testkit.Contains(t, last.Results[i], want)
	}
	testkit.Equal(t, agent.MaxTurns, 7)
	testkit.Equal(t, agent.ToolTimeout, 12500*time.Millisecond)
	testkit.Equal(t, agent.Model.(*openai.Model).Header.Get("X-Team"), "blue")
	testkit.Equal(t, len(agent.Warnings), 2)
	testkit.Contains(t, agent.Warnings[0], "agent.json:6: strategy: this key is ignored")
	testkit.Contains(t, agent.Warnings[1], "broken/SKILL.md:1: there is no front matter")
}

func TestDefaults(t *testing.T) {
	testkit.Isolate(t, map[string]string{"OPENAI_API_KEY": "usual"})
	for _, text := range []string{"", "{}", `{"model": null, "builtin_tools": {"tools": [], "allowed_directories": []}}`} {
		agent := testkit.Must(fromJSON(t, text))
		model := agent.Model.(*openai.Model)
		testkit.Equal(t, []string{model.Name, model.APIKey}, []string{"gpt-4o", "usual"})
		testkit.Equal(t, toolNames(agent), "edit_file find_files grep list_directory read_file run_shell write_file")
	}
}

func TestVariables(t *testing.T) {
	api := testkit.NewAPI(t)
	testkit.Isolate(t, map[string]string{
		"OPENAI_API_KEY": "usual", "MY_API_KEY": "mine", "MY_MODEL": "tiny", "MY_BASE_URL": api.URL, "MY_SYSTEM_PROMPT": "Be terse.",
		"MY_MAX_ITERATIONS": "3", "MY_TOOL_TIMEOUT": "", "MY_BUILTIN_TOOLS": `{"enabled": false}`,
		"MY_MCP_SERVERS": "[" + desk(t) + "," + desk(t) + "]",
	})
	agent := testkit.Must(config.FromEnv(t.Context(), "MY_"))
	defer agent.Close()
	testkit.Must(agent.Ask(t.Context(), "Go"))
	testkit.Equal(t, []string{api.Last().Model, api.Last().Key, agent.System}, []string{"tiny", "mine", "Be terse."})
	testkit.Equal(t, agent.MaxTurns, 3)
	testkit.Equal(t, toolNames(agent), "book echo flood rows send variable")
	testkit.Contains(t, agent.Warnings[0], "MY_MCP_SERVERS[1]: its tool book replaces another")

	testkit.Check(t, agent.Close())
	_, err := agent.Tools[1].Run(t.Context(), json.RawMessage(`{}`))
	testkit.Fails(t, err, "closed")
}

func TestErrorsInAFileNameTheLineAndTheKey(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"model\": \"a\",\n}":                                "agent.json:3: invalid character",
		"[]":                                                     "agent.json:1: expected an object",
		"{\n\"model\": 5}":                                       "agent.json:2: model: must be a string",
		"{\n\n\"max_iterations\": 0}":                            "agent.json:3: max_iterations: must be a whole number, 1 or more",
		`{"tool_timeout": 1e999}`:                                "tool_timeout: must be a number of seconds",
		`{"default_headers": {"a": 1}}`:                          "default_headers: must be a JSON object of strings",
		`{"skills_dir": "no-such-folder"}`:                       "agent.json:1: skills_dir: open ",
		`{"mcp_servers": {}}`:                                    "mcp_servers: must be a JSON list",
		"{\"mcp_servers\": [\n{},\n{\"args\": \"x\"}]}":          "agent.json:3: mcp_servers[1].args: must be a JSON list of strings",
		"{\"mcp_servers\": [\n" + desk(t) + ",\n{}]}":            "agent.json:3: mcp_servers[1]: MCP server: it has no command and no URL",
		"{\"builtin_tools\": {\n\"max_read_size\": -1}}":         "agent.json:2: builtin_tools.max_read_size: must be",
		"{\n\"builtin_tools\": {\"tools\": [\"read_minds\"]}\n}": `agent.json:2: builtin_tools: toolbox: there is no tool "read_minds"`,
	} {
		_, err := fromJSON(t, text)
		testkit.Fails(t, err, want)
	}
	_, err := config.FromFile(t.Context(), "missing.json")
	testkit.Fails(t, err, "missing.json: no such file")
}

func TestErrorsNameTheVariableAndNotItsValue(t *testing.T) {
	for _, c := range []struct{ name, value, want string }{
		{"MY_MAX_ITERATIONS", "many", "MY_MAX_ITERATIONS: must be a whole number, 1 or more"},
		{"MY_DEFAULT_HEADERS", "Authorization: secret", "MY_DEFAULT_HEADERS: must be a JSON object of strings"},
		{"MY_MCP_SERVERS", `[{"url": 1}]`, "MY_MCP_SERVERS[0].url: must be a string"},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Setenv(c.name, c.value)
			_, err := config.FromEnv(t.Context(), "MY_")
			testkit.Equal(t, fmt.Sprint(err), c.want)
		})
	}
}
