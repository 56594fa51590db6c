package surface_test

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/aymanbagabas/go-udiff"
	"github.com/goccy/go-yaml"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/cli"
	"github.com/steward/steward/internal/cli/help"
)

var update = flag.Bool("update", false, "write the records and docs/commands.md again")

// compare holds a file to text. The advice is for a person who finds that they differ.
func compare(t *testing.T, path, text, advice string) {
	t.Helper()
	if *update {
		testkit.WriteFile(t, path, text)
	} else if diff := udiff.Unified(path, "now", testkit.ReadFile(t, path), text); diff != "" {
		t.Errorf("\n%s\n%s\n\tgo test ./internal/surface -update", diff, advice)
	}
}

// record compares promises that each stand alone on a line, so that a break is always a line lost.
func record(t *testing.T, name string, lines []string) {
	t.Helper()
	slices.Sort(lines)
	compare(t, "testdata/"+name, strings.Join(lines, "\n")+"\n",
		"A line with - breaks whoever relies on it, and one with + is a new promise. If you mean it, run")
}

func TestCommandsAndFlags(t *testing.T) {
	var lines []string
	var visit func(*cobra.Command)
	visit = func(cmd *cobra.Command) {
		lines = append(lines, help.Synopsis(cmd))
		for _, alias := range cmd.Aliases {
			lines = append(lines, cmd.CommandPath()+", also called "+alias)
		}
		cmd.LocalFlags().VisitAll(func(f *pflag.Flag) {
			line := cmd.CommandPath() + " --" + f.Name
			if f.NoOptDefVal == "" {
				line += " VALUE"
			}
			lines = append(lines, withDefault(line, f.DefValue))
			if f.Shorthand != "" {
				lines = append(lines, fmt.Sprintf("%s --%s, also called -%s", cmd.CommandPath(), f.Name, f.Shorthand))
			}
		})
		for _, child := range cmd.Commands() { // also the hidden ones, which old scripts use
			if child.CommandPath() != "steward sandbox inside" { // only a compose.yaml calls it, and that is written at each start
				visit(child)
			}
		}
	}
	visit(cli.Tree())
	record(t, "commands.txt", lines)
}

func TestSettings(t *testing.T) {
	lines := []string{"STEWARD_HOME", "STEWARD_BOT", "STEWARD_INSTANCES_DIR"} // these find a home, and so are not among its settings
	for _, setting := range assistant.Settings() {
		lines = append(lines, withDefault(setting.Name, setting.Default))
	}
	record(t, "settings.txt", lines)
}

// The tests of package web hold the server to openapi.yaml.
func TestRoutes(t *testing.T) {
	var api struct {
		Paths map[string]map[string]yaml.RawMessage
	}
	testkit.Check(t, yaml.Unmarshal([]byte(testkit.ReadFile(t, "../web/openapi.yaml")), &api))
	lines := []string{"/healthz GET", "/hooks/{name} POST", "/mcp POST"} // and those of daemon and mcpserve to these
	for path, operations := range api.Paths {
		for method := range operations {
			if method != "parameters" {
				lines = append(lines, path+" "+strings.ToUpper(method))
			}
		}
	}
	record(t, "routes.txt", lines)
}

func withDefault(line, value string) string {
	if value == "" {
		return line
	}
	return line + " = " + value
}
