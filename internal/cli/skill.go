package cli

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/skills"
	"github.com/steward/steward/internal/terminal"
)

const noSkills = "There are no skills. Add one with steward skill install."

func (c *cli) skillCommand() *cobra.Command {
	cmd := group("skill", "List, install and manage skills",
		c.command("list", "List the skills", c.listSkills),
		c.command("show SKILL", "Show a skill's instructions, and any faults in its file", c.showSkill),
		c.command("stats", "Show how often each skill has been used", c.skillStats))
	for _, env := range []*cobra.Command{
		c.command("add-env SKILL VAR", "Let a skill's scripts see a variable", c.addSkillEnv),
		c.command("remove-env SKILL VAR", "Take a variable away from a skill's scripts", c.removeSkillEnv),
		c.command("list-env [SKILL]", "List the variables that skills' scripts may see", c.listSkillEnv),
	} {
		env.Aliases = []string{strings.ReplaceAll(env.Name(), "-", "_")} // as ai-assist spells them
		cmd.AddCommand(env)
	}
	cmd.AddCommand(c.skillInstallCommands()...)
	return explain(cmd, `A skill is a folder with a SKILL.md: instructions that the model reads when it needs them.
To run one yourself, use steward /SKILL ARGS.`,
		"steward skill search pdf",
		"steward skill install ./my-skill")
}

// A skillView is a skill as it is printed.
type skillView struct {
	Name         string   `json:"name"`
	Description  string   `json:"description"`
	Body         string   `json:"body,omitempty"`
	Dir          string   `json:"dir,omitempty"`
	Path         string   `json:"path"`
	ArgumentHint string   `json:"argument_hint,omitempty"`
	AllowedTools []string `json:"allowed_tools,omitempty"`
	ModelOnly    bool     `json:"model_only"`
	UserOnly     bool     `json:"user_only"`
	Warnings     []string `json:"warnings,omitempty"`
}

func (s skillView) usedBy() string {
	switch {
	case s.ModelOnly && s.UserOnly:
		return "nobody"
	case s.ModelOnly:
		return "model"
	case s.UserOnly:
		return "you"
	}
	return "you, model"
}

func (c *cli) listSkills(_ context.Context, a *assistant.Assistant, _ []string) error {
	var rows []skillView
	for _, s := range a.Skills().List() {
		s.Body = ""
		rows = append(rows, skillView(s))
	}
	return printList(c, rows, noSkills, []string{"SKILL", "USED BY", "DESCRIPTION"},
		func(s skillView) []string { return []string{s.Name, s.usedBy(), terminal.Line(s.Description, 100)} })
}

func (c *cli) showSkill(_ context.Context, a *assistant.Assistant, args []string) error {
	s, err := a.Skills().Find(args[0])
	if err != nil {
		return err
	}
	return c.print(skillView(s), func(w io.Writer) {
		fmt.Fprintf(w, "%s: %s\nFile: %s\n", s.Name, s.Description, s.Path)
		if !s.ModelOnly {
			fmt.Fprintln(w, "Command:", strings.TrimSpace("/"+s.Name+" "+s.ArgumentHint))
		}
		if len(s.AllowedTools) > 0 {
			fmt.Fprintln(w, "Asks to use:", strings.Join(s.AllowedTools, ", "))
		}
		for _, warning := range s.Warnings {
			fmt.Fprintln(w, "Warning:", warning)
		}
		fmt.Fprintf(w, "\n%s\n", s.Body)
	})
}

func (c *cli) skillStats(ctx context.Context, a *assistant.Assistant, _ []string) error {
	stats, err := a.Skills().Stats(ctx)
	if err != nil {
		return err
	}
	return printList(c, stats, noSkills, []string{"SKILL", "USES", "LAST USED"}, func(s skills.Stat) []string {
		if s.Uses == 0 {
			return []string{s.Name, "0", "never"}
		}
		return []string{s.Name, strconv.Itoa(s.Uses), when(s.LastUsed)}
	})
}

// A skillVariable is a variable that a skill's scripts may see. Its value is never printed.
type skillVariable struct {
	Skill    string `json:"skill"`
	Variable string `json:"variable"`
	Set      bool   `json:"set"`
}

func skillVariableOf(a *assistant.Assistant, name, variable string) skillVariable {
	return skillVariable{name, variable, a.Home.Getenv(variable) != ""}
}

func (c *cli) addSkillEnv(ctx context.Context, a *assistant.Assistant, args []string) error {
	v := skillVariableOf(a, args[0], args[1])
	if err := a.Skills().AddEnv(ctx, v.Skill, v.Variable); err != nil {
		return err
	}
	if !v.Set {
		c.note(fmt.Sprintf("%s has no value yet; export it, or put it in %s", v.Variable, a.Home.Path(".env")))
	}
	return c.printLine(v, "The scripts of %s may see %s.", v.Skill, v.Variable)
}

func (c *cli) removeSkillEnv(ctx context.Context, a *assistant.Assistant, args []string) error {
	v := skillVariableOf(a, args[0], args[1])
	if err := a.Skills().RemoveEnv(ctx, v.Skill, v.Variable); err != nil {
		return err
	}
	return c.printLine(v, "The scripts of %s no longer see %s.", v.Skill, v.Variable)
}

func (c *cli) listSkillEnv(_ context.Context, a *assistant.Assistant, args []string) error {
	env, err := a.Skills().Env()
	if err != nil {
		return err
	}
	names := args
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(env))
	}
	var rows []skillVariable
	for _, name := range names {
		for _, variable := range env[name] {
			rows = append(rows, skillVariableOf(a, name, variable))
		}
	}
	return printList(c, rows, "No variables are listed.", []string{"SKILL", "VARIABLE", "SET"},
		func(v skillVariable) []string { return []string{v.Skill, v.Variable, strconv.FormatBool(v.Set)} })
}
