package cli

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/deploy/inside"
)

// sandboxInsideCommand holds what an instance runs in its own containers.
func (c *cli) sandboxInsideCommand() *cobra.Command {
	cmd := group("inside", "Run a part of an instance, in its container",
		plainCommand("keep", "Keep the assistant's container up", func(ctx context.Context, _ []string) error { return inside.Keep(ctx) }),
		plainCommand("interrupt MARK", "Ask a command to end", func(_ context.Context, args []string) error { return inside.Interrupt(args[0]) }),
		plainCommand("probe SIDECAR PORT", "Try a sidecar; an MCP server's PORT is 0", func(ctx context.Context, args []string) error {
			port, err := strconv.ParseUint(args[1], 10, 16)
			if err != nil {
				return usagef("PORT is not a port: %v", err)
			}
			return inside.Sidecar{Name: args[0], Port: uint16(port)}.Probe(ctx)
		}),
		plainCommand("prepare PLAN", "Enter the features in the home", c.prepareInstance),
		plainCommand("bridge SIDECAR COMMAND...", "Offer an MCP server to the assistant", func(ctx context.Context, args []string) error {
			l, err := new(net.ListenConfig).Listen(ctx, "tcp", ":"+inside.BridgePort)
			if err != nil {
				return err
			}
			return inside.Bridge(ctx, l, os.Getenv(inside.TokenVariable(args[0])), args[1:], c.Err)
		}),
		plainCommand("connect SIDECAR", "Be a sidecar's MCP server, on stdio", func(ctx context.Context, args []string) error {
			return inside.Connect(ctx, net.JoinHostPort(args[0], inside.BridgePort), os.Getenv(inside.TokenVariable(args[0])), c.In, c.Out)
		}))
	cmd.Hidden = true
	return cmd
}

func (c *cli) prepareInstance(ctx context.Context, args []string) error {
	var plan inside.Plan
	if err := json.Unmarshal([]byte(args[0]), &plan); err != nil {
		return usagef("PLAN is not JSON: %v", err)
	}
	h, err := c.openHome()
	if err != nil {
		return err
	}
	return plan.Apply(ctx, h)
}
