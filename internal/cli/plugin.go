package cli

import "github.com/spf13/cobra"

func (c *cli) pluginCommand() *cobra.Command {
	return group("plugin", "Install and manage Claude Code plugins")
}
