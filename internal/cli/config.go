package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) configCommand() *cobra.Command {
	var all, reveal bool
	list := plainCommand("list", "List the settings that have a value", func(context.Context, []string) error {
		return c.listSettings(all)
	})
	list.Flags().BoolVarP(&all, "all", "a", false, "list every setting, with its meaning")

	get := plainCommand("get NAME", "Print a setting's value", func(_ context.Context, args []string) error {
		h, err := c.openHome()
		if err != nil {
			return err
		}
		row := settingIn(h, settingNamed(args[0]), reveal)
		if row.Source == "" {
			return fmt.Errorf("%s is not set; see steward config list --all", row.Name)
		}
		return c.printLine(row, "%s", row.Value)
	})
	get.Flags().BoolVar(&reveal, "reveal", false, "print a secret too")

	set := plainCommand("set NAME [VALUE]", "Save a setting in the home's .env", c.setSetting)
	set.Long = set.Short + ".\n\nWith no VALUE it is read from standard input, which keeps a key out of the shell's history."

	cmd := group("config", "Read and change settings", list, get, set,
		plainCommand("unset NAME", "Remove a setting from the home's .env", func(ctx context.Context, args []string) error {
			return c.saveSetting(ctx, settingNamed(args[0]), "")
		}))
	return explain(cmd, `A setting is a variable, and NAME may be short: max-turns is STEWARD_MAX_TURNS. They are saved
in the file .env of the bot's home, and the environment beats that file.`,
		"steward config set model anthropic/claude-sonnet-4-6",
		"steward config set ANTHROPIC_API_KEY",
		"steward config list --all")
}

// settingNamed accepts "max-turns" for STEWARD_MAX_TURNS. Any other name stands
// for itself, since .env also holds variables for MCP servers.
func settingNamed(name string) home.Info {
	upper := strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	for _, info := range assistant.Settings() {
		if info.Name == upper || info.Name == "STEWARD_"+upper {
			return info
		}
	}
	return home.Info{Name: name}
}

type settingRow struct {
	Name   string `json:"name"`
	Value  string `json:"value"`
	Source string `json:"source"` // environment, .env, default, or "" if it has no value
	Help   string `json:"help,omitempty"`
}

func settingIn(h *home.Home, info home.Info, reveal bool) settingRow {
	row := settingRow{Name: info.Name, Help: info.Help}
	switch row.Value, row.Source = h.Lookup(info.Name); {
	case row.Source == "" && info.Default != "":
		row.Value, row.Source = info.Default, "default"
	case reveal || row.Source == "":
	case home.IsSecret(info.Name):
		row.Value = home.Masked
	default:
		row.Value = h.Secrets.Mask(row.Value)
	}
	return row
}

func (c *cli) listSettings(all bool) error {
	h, err := c.openHome()
	if err != nil {
		return err
	}
	infos := assistant.Settings()
	for _, name := range h.Saved() {
		if !slices.ContainsFunc(infos, func(info home.Info) bool { return info.Name == name }) {
			infos = append(infos, home.Info{Name: name})
		}
	}
	var rows []settingRow
	for _, info := range infos {
		if row := settingIn(h, info, false); all || row.Source != "" {
			rows = append(rows, row)
		}
	}
	header := []string{"NAME", "VALUE", "FROM", "MEANING"}
	if !all {
		header = header[:3]
	}
	return printList(c, rows, "Nothing is set.", header, func(r settingRow) []string {
		return []string{r.Name, r.Value, r.Source, r.Help}[:len(header)]
	})
}

func (c *cli) setSetting(ctx context.Context, args []string) (err error) {
	name, value, given := strings.Cut(args[0], "=")
	info := settingNamed(name)
	if len(args) == 2 {
		value = args[1]
	} else if !given {
		if value, err = c.readValue(ctx, info.Name); err != nil {
			return err
		}
	}
	switch value = strings.TrimSpace(value); {
	case value == "":
		return usagef("the value is empty; to remove the setting, use steward config unset %s", info.Name)
	case info.Name == "STEWARD_HOME" || info.Name == "STEWARD_BOT":
		return usagef("%s chooses the home, so it cannot be saved there; export it in your shell", info.Name)
	case info.Check != nil:
		if err := info.Check(value); err != nil {
			return err
		}
	case strings.HasPrefix(info.Name, "STEWARD_") || info.Name != strings.ToUpper(info.Name):
		c.note("warning: " + info.Name + " is not one of Steward's settings; see steward config list --all")
	}
	return c.saveSetting(ctx, info, value)
}

func (c *cli) readValue(ctx context.Context, name string) (value string, err error) {
	if c.interactive() {
		return c.askText(ctx, name, "", home.IsSecret(name))
	}
	if c.caller != nil || terminal.Is(c.In) {
		return "", usagef("VALUE is missing")
	}
	piped, err := patiently(ctx, c, "standard input", func() (assistant.Attachment, error) {
		return assistant.ReadAttachment("standard input", c.In)
	})
	return piped.Text, err
}

func (c *cli) saveSetting(ctx context.Context, info home.Info, value string) error {
	h, err := c.openHome()
	if err == nil && value == "" && !slices.Contains(h.Saved(), info.Name) {
		err = fmt.Errorf("%s is not in %s", info.Name, h.Path(".env"))
	} else if err == nil {
		err = h.Save(ctx, map[string]string{info.Name: value})
	}
	if err != nil {
		return err
	}
	row := settingIn(h, info, false)
	if row.Source == "environment" {
		c.note("warning: " + info.Name + " is also set in the environment, which wins")
	}
	if value == "" {
		return c.printLine(row, "Removed %s from %s.", info.Name, h.Path(".env"))
	}
	return c.printLine(row, "Saved %s in %s.", info.Name, h.Path(".env"))
}
