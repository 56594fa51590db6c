package cli

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/base/plural"
	"github.com/steward/steward/internal/plugin"
	"github.com/steward/steward/internal/terminal"
)

const sourceHelp = `A source is a folder, owner/repo[/subdir], or a git URL with an optional //subdir.
End it with @ref for a branch, a tag or a full commit id.`

func (c *cli) skillInstallCommands() []*cobra.Command {
	install := c.confirmingCommand("install SOURCE [NAME]", "Install a skill from a folder, git or ClawHub",
		func(ctx context.Context, in plugin.Installer, args []string) error {
			return c.printOutcome("Installed")(in.InstallSkill(ctx, args[0], optional(args, 1)))
		})
	install.Long = install.Short + ".\n\n" + sourceHelp + "\nIt may also be clawhub:slug[@version]. If it has several skills, NAME picks one."
	return []*cobra.Command{
		install,
		c.confirmingCommand("update NAME", "Install what a skill's source has now",
			func(ctx context.Context, in plugin.Installer, args []string) error {
				return c.printOutcome("Updated")(in.UpdateSkill(ctx, args[0]))
			}),
		c.installerCommand("uninstall NAME", "Remove an installed skill",
			func(ctx context.Context, in plugin.Installer, args []string) error {
				return c.printOutcome("Uninstalled")(in.UninstallSkill(ctx, args[0]))
			}),
		c.installerCommand("search WORDS...", "Search ClawHub and skills.sh", c.searchSkills),
	}
}

func (c *cli) searchSkills(ctx context.Context, in plugin.Installer, words []string) error {
	hits, problem, err := plugin.SearchSkills(ctx, in.Home, strings.Join(words, " "))
	if err != nil {
		return err
	}
	if problem != nil {
		c.note(problem.Error())
	}
	return printList(c, hits, "No skill matches.", []string{"INSTALL WITH", "REGISTRY", "ABOUT"}, func(h plugin.Hit) []string {
		if strings.HasSuffix(h.Source, ":"+h.Name) {
			return []string{h.Source, h.Registry, terminal.Line(h.Description, 80)}
		}
		return []string{h.Source + " " + h.Name, h.Registry, plural.Of(h.Installs, "install")}
	})
}

// An installAction is the body of a command that works on what is installed.
type installAction func(ctx context.Context, in plugin.Installer, args []string) error

func (c *cli) installerCommand(use, short string, do installAction) *cobra.Command {
	return plainCommand(use, short, func(ctx context.Context, args []string) error {
		h, err := c.openHome()
		if err != nil {
			return err
		}
		return do(ctx, plugin.Installer{Home: h, Notify: c.note}, args)
	})
}

// confirmingCommand is [cli.installerCommand] for one that brings in something new.
func (c *cli) confirmingCommand(use, short string, do installAction) *cobra.Command {
	var yes bool
	cmd := c.installerCommand(use, short, func(ctx context.Context, in plugin.Installer, args []string) error {
		in.Confirm = func(ctx context.Context, plan plugin.Plan) error {
			c.note(describePlan(plan))
			if yes {
				return nil
			}
			return c.confirmPlan(ctx, plan)
		}
		return do(ctx, in, args)
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "confirm its servers and allowed tools without being asked")
	return cmd
}

func (c *cli) confirmPlan(ctx context.Context, plan plugin.Plan) error {
	switch {
	case !plan.Sensitive && (plan.Updates || !c.attended()):
		return nil
	case !c.attended():
		return fmt.Errorf("%s has servers or allowed tools that you have not confirmed, so nothing was changed; check them above, and run this again with --yes", plan.Name)
	}
	return c.confirm(ctx, "Install it?")
}

func describePlan(plan plugin.Plan) string {
	lines := []string{fmt.Sprintf("%s, from %s at %s:", plan.Name, quoteWords(plan.Source), plan.Pin())}
	add := func(format string, args ...any) { lines = append(lines, fmt.Sprintf(format, args...)) }
	for _, s := range plan.Skills {
		add("  skill %s: %s", quoteWords(s.Name), terminal.Line(s.Description, 80))
		if len(s.AllowedTools) > 0 {
			add("    allowed tools: %s", quoteWords(s.AllowedTools...))
		}
	}
	for _, file := range plan.Agents {
		add("  agent %s", quoteWords(filepath.Base(file)))
	}
	for _, name := range slices.Sorted(maps.Keys(plan.Servers)) {
		server := plan.Servers[name]
		add("  server %s", name)
		if server.Command != "" {
			add("    runs, outside the sandbox: %s", quoteWords(append([]string{server.Command}, server.Args...)...))
		} else {
			add("    connects to: %s", quoteWords(server.URL))
		}
		if server.Dir != "" {
			add("    in the folder: %s", quoteWords(server.Dir))
		}
		for _, key := range slices.Sorted(maps.Keys(server.Env)) {
			add("    variable: %s", quoteWords(key+"="+server.Env[key]))
		}
		for _, key := range slices.Sorted(maps.Keys(server.Headers)) {
			add("    header: %s", quoteWords(key+": "+server.Headers[key]))
		}
		if variables := server.Variables(); len(variables) > 0 {
			add("    gets the value of your %s", strings.Join(variables, ", "))
		}
	}
	return strings.Join(lines, "\n")
}

// quoteWords shows where each word ends, and keeps a stranger's text from
// forging or hiding a line of what the user confirms.
func quoteWords(words ...string) string {
	shown := slices.Clone(words)
	for i, word := range words {
		if quoted := strconv.Quote(word); word == "" || strings.Contains(word, " ") || quoted != `"`+word+`"` {
			shown[i] = quoted
		}
	}
	return strings.Join(shown, " ")
}

// printOutcome returns a function that takes an installer's results as they come.
func (c *cli) printOutcome(verb string) func(plugin.Outcome, error) error {
	return func(o plugin.Outcome, err error) error {
		if err != nil {
			return err
		}
		return c.printLine(outcomeOf(o), "%s", outcomeOf(o).describe(verb))
	}
}

// An installation is what scripts are told of a [plugin.Record], in the words of plugin list.
type installation struct {
	Name        string   `json:"name"`
	Source      string   `json:"source"`
	Marketplace string   `json:"marketplace,omitempty"`
	Ref         string   `json:"ref,omitempty"`
	Pin         string   `json:"pin,omitempty"`
	Commit      string   `json:"commit,omitempty"`
	Hash        string   `json:"sha256,omitempty"`
	Dir         string   `json:"dir"`
	Servers     []string `json:"servers,omitempty"`
}

func installationOf(r plugin.Record) installation {
	return installation{r.Name, r.Source, r.Marketplace, r.Ref, r.Pin(), r.Commit, r.Hash, r.Dir, r.ServerNames}
}

type installOutcome struct {
	installation
	Changed bool `json:"changed"`
}

func outcomeOf(o plugin.Outcome) installOutcome {
	return installOutcome{installationOf(o.Record), o.Changed}
}

func (o installOutcome) describe(verb string) string {
	if !o.Changed {
		return o.Name + " is up to date."
	}
	return verb + " " + o.Name + "."
}
