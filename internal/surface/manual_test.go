package surface_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/cli"
	"github.com/steward/steward/internal/cli/help"
)

const preface = `<!-- Generated from the commands' help by: go test ./internal/surface -update -->

# Commands

This page has what ` + "`steward COMMAND --help`" + ` prints. For exit statuses and JSON, see [Asking and scripting](asking.md).
`

// topics has the pages that say more about the commands of each section.
var topics = map[string]string{
	"Asking":                   "[asking](asking.md), [the chat](chat.md) and [the personal assistant](pa.md)",
	"Staying in control":       "[security](security.md) and [costs](costs.md)",
	"What it knows":            "[memory](memory.md), [personality](personality.md) and [reports](reports.md)",
	"Tools and skills":         "[tools](tools.md), [skills](skills.md), [plugins](plugins.md) and [the MCP server](mcp-server.md)",
	"Work that runs by itself": "[actions](actions.md), [workflows](workflows.md), [notifications](notifications.md), [the daemon](daemon.md), [the service](service.md), [instances](instances.md) and [the console](console.md)",
	"Setting up":               "[settings](settings.md), [models](models.md), [backups](backup.md) and [moving in](moving.md)",
}

func TestTheManualHasEveryCommand(t *testing.T) {
	var m markdown
	root := cli.Tree()
	sections := help.Of(root).Sections
	m.WriteString(preface + "\n| For | Commands |\n|---|---|\n")
	for _, section := range sections {
		var links []string
		for _, cmd := range section.Commands {
			links = append(links, fmt.Sprintf("[%s](#steward-%[1]s)", cmd.Name()))
		}
		fmt.Fprintf(&m, "| %s | %s |\n", section.Title, strings.Join(links, ", "))
	}
	m.command("##", root)
	m.WriteString("\nEvery command takes `--bot` and `--json`.\n")
	for _, section := range sections {
		if topics[section.Title] == "" {
			t.Errorf("no page says more about %q; put its commands in a section of cli.root, or add it to topics", section.Title)
		}
		fmt.Fprintf(&m, "\n## %s\n\nSee also %s.\n", section.Title, topics[section.Title])
		for _, cmd := range section.Commands {
			m.command("###", cmd)
			m.below(cmd)
		}
	}
	compare(t, "../../docs/commands.md", m.String(), "The page is made from the commands' help, and is stale. Run")
}

type markdown struct{ strings.Builder }

// prose keeps "$A or $B" from being read as a formula, and "|" from ending a cell.
var prose = strings.NewReplacer("$", `\$`, "|", `\|`, "<", `\<`, "*", `\*`, "~", `\~`)

func code(text string) string { return "`" + strings.ReplaceAll(text, "|", `\|`) + "`" }

func (m *markdown) command(level string, cmd *cobra.Command) {
	page := help.Of(cmd)
	fmt.Fprintf(m, "\n%s %s\n", level, cmd.CommandPath())
	if !help.IsGroup(cmd) && page.Usage[0] != cmd.CommandPath() {
		fmt.Fprintf(m, "\n`%s`\n", page.Usage[0])
	}
	for _, paragraph := range page.Paragraphs {
		fmt.Fprintf(m, "\n%s\n", prose.Replace(paragraph))
	}
	for _, alias := range page.Aliases {
		fmt.Fprintf(m, "\nIt is also called `%s`.\n", alias)
	}
	if len(page.Examples) > 0 {
		fmt.Fprintf(m, "\n```sh\n%s\n```\n", strings.Join(page.Examples, "\n"))
	}
	if len(page.Flags) > 0 {
		m.WriteString("\n| Flag | Meaning |\n|---|---|\n")
	}
	for _, f := range page.Flags {
		fmt.Fprintf(m, "| %s | %s |\n", code(f.Spelling), prose.Replace(f.Meaning))
	}
}

// below gives each command a row, and a heading too if there is more to say.
func (m *markdown) below(parent *cobra.Command) {
	commands := help.Below(parent)
	if len(commands) > 0 {
		m.WriteString("\n| Command | Does |\n|---|---|\n")
	}
	for _, cmd := range commands {
		fmt.Fprintf(m, "| %s | %s |\n", code(strings.TrimPrefix(help.Synopsis(cmd), "steward ")), prose.Replace(cmd.Short))
	}
	for _, cmd := range commands {
		if cmd.Long != "" || cmd.Example != "" || cmd.HasAvailableLocalFlags() {
			m.command("####", cmd)
		}
	}
}

func TestEveryExampleIsASoundCommandLine(t *testing.T) {
	root := cli.Tree()
	for _, cmd := range append(help.Below(root), root) {
		for _, example := range help.Of(cmd).Examples {
			calls := stewardCalls(t, example)
			if len(calls) == 0 && !strings.Contains(example, "-- steward") {
				t.Errorf("%s: does not run steward", example)
			}
			for _, args := range calls {
				if err := check(args); err != nil {
					t.Errorf("%s: %v", example, err)
				}
			}
		}
	}
}

// stewardCalls returns the arguments of each steward in a line of shell.
func stewardCalls(t *testing.T, line string) (calls [][]string) {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(line), line)
	testkit.Check(t, err)
	for node := range syntax.Preorder(file) {
		if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "steward" {
			calls = append(calls, testkit.Must(expand.Fields(nil, call.Args[1:]...)))
		}
	}
	return calls
}

// check parses a command line, and runs nothing.
func check(args []string) error {
	cmd, rest, err := cli.Tree().Find(args)
	if err != nil {
		return err
	}
	if err := cmd.ParseFlags(rest); err != nil {
		return err
	}
	return cmd.ValidateArgs(cmd.Flags().Args())
}
