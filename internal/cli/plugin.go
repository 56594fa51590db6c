package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/plugin"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) pluginCommand() *cobra.Command {
	install := c.confirmingCommand("install SOURCE|NAME[@MARKETPLACE]", "Install a plugin from a marketplace, a folder or git",
		func(ctx context.Context, in plugin.Installer, args []string) error {
			return c.printOutcome("Installed")(in.InstallPlugin(ctx, args[0]))
		})
	install.Long = install.Short + ".\n\n" + sourceHelp
	cmd := group("plugin", "Install and manage Claude Code plugins",
		install,
		c.confirmingCommand("update NAME", "Install what a plugin's source has now",
			func(ctx context.Context, in plugin.Installer, args []string) error {
				return c.printOutcome("Updated")(in.UpdatePlugin(ctx, args[0]))
			}),
		c.installerCommand("uninstall NAME", "Remove a plugin, with its skills and servers",
			func(ctx context.Context, in plugin.Installer, args []string) error {
				return c.printOutcome("Uninstalled")(in.UninstallPlugin(ctx, args[0]))
			}),
		c.installerCommand("list", "List the installed plugins", c.listPlugins),
		c.installerCommand("search [WORDS...]", "Search the marketplaces that you have added", c.searchPlugins),
		group("marketplace", "Manage the lists that plugins are found in",
			c.installerCommand("add SOURCE [NICKNAME]", "Add a marketplace from a folder or git",
				func(ctx context.Context, in plugin.Installer, args []string) error {
					return c.printOutcome("Added")(in.AddMarketplace(ctx, args[0], optional(args, 1)))
				}),
			c.installerCommand("update [NAME]", "Fetch a marketplace again, or all of them", c.updateMarketplaces),
			c.installerCommand("list", "List the marketplaces", c.listMarketplaces),
			c.installerCommand("remove NAME", "Remove a marketplace, and keep its installed plugins",
				func(ctx context.Context, in plugin.Installer, args []string) error {
					return c.printOutcome("Removed")(in.RemoveMarketplace(ctx, args[0]))
				})))
	return explain(cmd, "",
		"steward plugin marketplace add OWNER/REPO shop",
		"steward plugin search trip",
		"steward plugin install kit@shop")
}

func (c *cli) listPlugins(_ context.Context, in plugin.Installer, _ []string) error {
	installed := plugin.Installed(in.Home)
	c.noteEach(installed.Problems)
	return printList(c, installed.Plugins, "No plugins are installed; see steward plugin install --help.",
		[]string{"PLUGIN", "PINNED AT", "SKILLS", "SERVERS", "SOURCE"}, func(p plugin.Plugin) []string {
			return []string{p.Name, p.Pin, strconv.Itoa(len(p.Skills)), strings.Join(p.Servers, " "), p.Source}
		})
}

func (c *cli) searchPlugins(_ context.Context, in plugin.Installer, words []string) error {
	offers, problems := plugin.SearchPlugins(in.Home, strings.Fields(strings.Join(words, " ")))
	c.noteEach(problems)
	return printList(c, offers, "No plugin matches; see steward plugin marketplace list.", []string{"PLUGIN", "DESCRIPTION"},
		func(o plugin.Offer) []string {
			return []string{o.Name + "@" + o.Marketplace, terminal.Line(o.Description, 100)}
		})
}

const noMarketplaces = "There are no marketplaces; add one with steward plugin marketplace add SOURCE."

func (c *cli) listMarketplaces(_ context.Context, in plugin.Installer, _ []string) error {
	markets, problems := plugin.Marketplaces(in.Home)
	c.noteEach(problems)
	rows := make([]installation, len(markets))
	for i, m := range markets {
		rows[i] = installationOf(m)
	}
	return printList(c, rows, noMarketplaces, []string{"MARKETPLACE", "PINNED AT", "REF", "SOURCE"},
		func(m installation) []string { return []string{m.Name, m.Pin, m.Ref, m.Source} })
}

// updateMarketplaces goes on past one that fails.
func (c *cli) updateMarketplaces(ctx context.Context, in plugin.Installer, names []string) error {
	var failures []error
	if len(names) == 0 {
		var markets []plugin.Record
		markets, failures = plugin.Marketplaces(in.Home)
		for _, m := range markets {
			names = append(names, m.Name)
		}
	}
	var outcomes []installOutcome
	for _, name := range names {
		if o, err := in.UpdateMarketplace(ctx, name); err != nil {
			failures = append(failures, err)
		} else {
			outcomes = append(outcomes, outcomeOf(o))
		}
	}
	if len(names) == 0 && len(failures) == 0 {
		c.note(noMarketplaces)
	}
	return errors.Join(append(failures, c.print(outcomes, func(w io.Writer) {
		for _, o := range outcomes {
			fmt.Fprintln(w, o.describe("Updated"))
		}
	}))...)
}

func (c *cli) noteEach(problems []error) {
	for _, problem := range problems {
		c.note(problem.Error())
	}
}
