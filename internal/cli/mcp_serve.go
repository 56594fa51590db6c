package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/mcpserve"
)

func (c *cli) mcpServeCommand() *cobra.Command {
	var chosen string
	cmd := c.command("serve", "Be an MCP server for another assistant", func(ctx context.Context, a *assistant.Assistant, _ []string) error {
		if c.caller != nil {
			return usagef("another assistant starts this command, so it cannot be run in a chat")
		}
		workspace, err := c.guestWorkspace(a, chosen)
		if err != nil {
			return err
		}
		if c.interactive() {
			c.note("Waiting for an MCP client on stdin. Put this command in the client's configuration; Ctrl-C stops it.")
		}
		// Or else a client that has gone would end the process before its runs are put in order.
		brokenPipe := make(chan os.Signal, 1)
		signal.Notify(brokenPipe, syscall.SIGPIPE)
		defer signal.Stop(brokenPipe)
		return mcpserve.Serve(ctx, a, workspace, c.In, c.Out)
	})
	cmd.Flags().StringVar(&chosen, "workspace", "", "work in this `folder`, instead of the current one")
	return explain(cmd, `It offers the memory, the reports, the workflows and ask, on standard input and output.
Put this command in the other assistant's configuration.`,
		"claude mcp add steward -- steward mcp serve")
}

// guestWorkspace avoids the folders in which desktop programs happen to start
// their servers, since everything in a workspace may be read unasked.
func (c *cli) guestWorkspace(a *assistant.Assistant, chosen string) (string, error) {
	if chosen != "" {
		dir, err := userfile.Abs(chosen)
		if info, missing := os.Stat(dir); err == nil && (missing != nil || !info.IsDir()) {
			err = usagef("--workspace %s is not a folder", dir)
		}
		return dir, err
	}
	dir, err := c.workspace()
	if err != nil {
		return "", err
	}
	if dir, err = userfile.Resolve(dir); err != nil {
		return "", err
	}
	users, err := userfile.ExpandHome("~")
	if err != nil {
		return "", err
	}
	if users, err = userfile.Resolve(users); err != nil || !userfile.Within(users, dir) {
		return dir, err
	}
	return a.UsualWorkspace()
}
