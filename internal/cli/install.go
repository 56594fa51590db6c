package cli

import "github.com/spf13/cobra"

func (c *cli) skillInstallCommands() []*cobra.Command { return nil }
