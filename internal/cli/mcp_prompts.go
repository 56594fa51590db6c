package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/servers"
	"github.com/steward/steward/internal/terminal"
)

// poolCommand returns a command that needs the MCP servers.
func (c *cli) poolCommand(use, short string, do func(ctx context.Context, pool *servers.Pool, args []string) error) *cobra.Command {
	return c.command(use, short, func(ctx context.Context, a *assistant.Assistant, args []string) error {
		pool, err := a.Servers()
		if err != nil {
			return err
		}
		return do(ctx, pool, args)
	})
}

func (c *cli) promptCommands() []*cobra.Command {
	return []*cobra.Command{
		c.poolCommand("prompts [SERVER]", "List the MCP servers' prompts, which run as /SERVER/PROMPT", c.listPrompts),
		c.poolCommand("prompt-info SERVER/PROMPT", "Show an MCP prompt's arguments", c.showPrompt),
	}
}

func (c *cli) listPrompts(ctx context.Context, pool *servers.Pool, args []string) error {
	prompts, err := pool.Prompts(ctx, optional(args, 0))
	if err != nil && len(prompts) == 0 {
		return err
	} else if err != nil {
		c.log.WarnContext(ctx, "some prompts are missing", "error", err)
	}
	return printList(c, prompts, "No server has prompts.", []string{"PROMPT", "DESCRIPTION"},
		func(p servers.Prompt) []string { return []string{p.Usage(), terminal.Line(p.Description, 80)} })
}

func (c *cli) showPrompt(ctx context.Context, pool *servers.Pool, args []string) error {
	server, name, ok := strings.Cut(strings.TrimPrefix(args[0], "/"), "/")
	if !ok {
		return usagef("%q must be SERVER/PROMPT", args[0])
	}
	prompt, err := pool.Prompt(ctx, server, name)
	if err != nil {
		return err
	}
	return c.print(prompt, func(w io.Writer) {
		fmt.Fprintln(w, strings.TrimSpace(prompt.Usage()+"\n"+prompt.Description))
		for _, argument := range prompt.Arguments {
			need := map[bool]string{true: "required", false: "optional"}[argument.Required]
			fmt.Fprintln(w, " ", strings.TrimSpace(argument.Name+" ("+need+") "+argument.Description))
		}
	})
}
