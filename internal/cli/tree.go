package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/cli/help"
)

// Tree returns the commands, for describing them. To run one, use [Run].
func Tree() *cobra.Command { return new(cli).root() }

func (c *cli) root() *cobra.Command {
	root := group("steward", "A personal assistant that you can leave running")
	section := func(title string, commands ...[]*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title})
		for _, cmd := range slices.Concat(commands...) {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	type list = []*cobra.Command
	section("Asking", list{c.askCommand(), c.chatCommand(root), c.sessionsCommand(), c.runsCommand(), c.backgroundCommand()}, c.crewCommands())
	section("Staying in control", c.inboxCommands(), list{c.permissionsCommand(), c.undoCommand(), c.auditCommand(), c.costCommand(), c.statsCommand()})
	section("What it knows", c.memoryCommands(), c.personaCommands(), list{c.reportsCommand()})
	section("Tools and skills", c.promptCommands(), list{c.mcpCommand(), c.skillCommand(), c.pluginCommand(), c.clearCacheCommand()})
	section("Work that runs by itself", c.actionCommands(), c.workflowCommands(),
		list{c.goalsCommand(), c.notificationsCommand(), c.serveCommand(), c.serviceCommand(), c.sandboxCommand(), c.statusCommand(), c.webCommand()})
	section("Setting up", list{
		c.setupCommand(), c.configCommand(), c.doctorCommand(), c.importCommand(), c.backupCommand(), c.restoreCommand(),
		c.debugCommand(), c.completionCommand(), c.versionCommand(),
	})

	root.Long = root.Short + `. With no command it opens the chat, and the first time it asks which model to use.`
	root.Example = `  steward
  steward ask "What is in this folder?"
  git diff | steward ask "Review this change"
  steward actions add plants "Which plants need water?" --at 7:45 --notify`
	root.SilenceErrors, root.SilenceUsage = true, true
	root.PersistentPreRun = func(*cobra.Command, []string) { c.parsed = true }
	root.PersistentFlags().StringVar(&c.bot, "bot", "", "use the bot of this `name`, with its own settings and memory")
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print the result as JSON")
	root.Flags().Bool("version", false, "print the version") // cobra's own would take -v, which elsewhere is --verbose
	root.Version = currentVersion().String()
	root.SetVersionTemplate("{{.Version}}\n")
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) { fmt.Fprint(cmd.OutOrStdout(), help.Text(cmd)) })
	root.SetIn(c.In)
	root.SetOut(c.Out)
	root.SetErr(c.Err)
	return root
}

// group returns a command that only holds others.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use: name, Short: short, Aliases: plurals(name), SuggestionsMinimumDistance: 2, Annotations: map[string]string{help.Group: ""},
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
				return fmt.Errorf("unknown command %q; did you mean %q?", args[0], near[0])
			}
			return fmt.Errorf("unknown command %q", args[0])
		},
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(commands...)
	return cmd
}

// plurals returns the plural of a group's name that is singular. The reverse is
// left out, since "goal" or "report" would hide a skill of that likely name.
func plurals(name string) []string {
	switch name {
	case "skill", "plugin", "marketplace":
		return []string{name + "s"}
	}
	return nil
}

// byDefault makes a group, when it is given no command, do what cmd does.
func byDefault(group, cmd *cobra.Command) {
	group.RunE = cmd.RunE
	group.Flags().AddFlagSet(cmd.Flags())
	delete(group.Annotations, help.Group)
}

// explain gives cmd a paragraph of help after its summary, unless more is empty, and examples.
func explain(cmd *cobra.Command, more string, examples ...string) *cobra.Command {
	if more != "" {
		cmd.Long = cmd.Short + ".\n\n" + more
	}
	cmd.Example = strings.Join(examples, "\n")
	return cmd
}

func (c *cli) completionCommand() *cobra.Command {
	cmd := plainCommand("completion SHELL", "Print a script that completes commands in your shell", func(_ context.Context, args []string) error {
		switch args[0] {
		case "bash":
			return c.tree.GenBashCompletionV2(c.Out, true)
		case "zsh":
			return c.tree.GenZshCompletion(c.Out)
		case "fish":
			return c.tree.GenFishCompletion(c.Out, true)
		case "powershell":
			return c.tree.GenPowerShellCompletionWithDesc(c.Out)
		}
		return usagef("unknown shell %q; it must be bash, zsh, fish or powershell", args[0])
	})
	cmd.ValidArgs = []string{"bash", "zsh", "fish", "powershell"}
	return explain(cmd, `SHELL is bash, zsh, fish or powershell. Put the line for yours in its start-up file, unless you
installed the deb or the rpm. Bash needs the package bash-completion, and zsh needs compinit.`,
		"source <(steward completion bash)", "source <(steward completion zsh)", "steward completion fish | source")
}

func optional(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}
