package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/crew"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) agentsCommand() *cobra.Command {
	return group("agents", "List and show the specialists",
		c.command("list", "List the agents: built in, in the home's agents folder, and from plugins", c.listAgents),
		c.command("show NAME", "Show an agent's model, tools and prompt", c.showAgent))
}

// listAgents lists what it can even if a file is broken, and then fails.
func (c *cli) listAgents(_ context.Context, a *assistant.Assistant, _ []string) error {
	roster, broken := a.Roster()
	warnings := roster.Warnings
	for _, agent := range roster.Agents {
		warnings = append(warnings, agent.Warnings...)
	}
	for _, warning := range warnings {
		c.note(warning)
	}
	return errors.Join(broken, printList(c, roster.Agents, "", []string{"AGENT", "DOMAIN", "MODEL", "SOURCE", "DESCRIPTION"}, func(agent crew.Agent) []string {
		return []string{agent.Name, agent.Domain, cmp.Or(agent.Level, "main"), string(agent.Source), terminal.Line(agent.Summary(), 60)}
	}))
}

func (c *cli) showAgent(_ context.Context, a *assistant.Assistant, args []string) error {
	roster, err := a.Roster()
	if err != nil {
		return err
	}
	agent, ok := roster.Named(args[0])
	if !ok {
		return fmt.Errorf("there is no agent named %q; see steward agents list", args[0])
	}
	for _, warning := range agent.Warnings {
		c.note(warning)
	}
	return c.print(agent, func(w io.Writer) {
		tools := cmp.Or(strings.Join(agent.Tools.Only, ", "), "none")
		if agent.Tools.Only == nil {
			tools = "all"
		}
		if agent.ReadOnly {
			tools += " (only to read)"
		}
		writeTable(w, slices.DeleteFunc([][]string{
			{"Agent", agent.Name}, {"Domain", agent.Domain}, {"For", agent.Summary()}, {"Source", cmp.Or(agent.Path, string(agent.Source))},
			{"Model", cmp.Or(agent.Level, "main")}, {"Autonomy at most", agent.Autonomy},
			{"Tools", tools}, {"Except", strings.Join(agent.Tools.Except, ", ")}, {"Dispatches to", strings.Join(agent.Agents, ", ")},
		}, func(row []string) bool { return row[1] == "" }))
		fmt.Fprintf(w, "\n%s\n", agent.Prompt)
	})
}
