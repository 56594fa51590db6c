package cli

import (
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/crew"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) projectsCommand() *cobra.Command {
	return group("projects", "Register folders of code for the programmer",
		c.addProjectCommand(),
		c.command("list", "List the projects", c.listProjects),
		c.command("remove NAME", "Forget a project, and leave its folder alone", c.removeProject))
}

func (c *cli) addProjectCommand() *cobra.Command {
	var cmd *cobra.Command
	cmd = c.command("add [FOLDER]", "Register a folder, by default this one, or update a project", func(ctx context.Context, a *assistant.Assistant, args []string) error {
		dir := strings.Join(args, "")
		if !filepath.IsAbs(dir) && !strings.HasPrefix(dir, "~") {
			here, err := c.workspace()
			if err != nil {
				return err
			}
			dir = filepath.Join(here, dir)
		}
		project, err := a.State().AddProject(ctx, dir, func(p *crew.Project) {
			for name, field := range map[string]*string{"name": &p.Name, "notes": &p.Notes, "build": &p.Build, "test": &p.Test} {
				if flag := cmd.Flag(name); flag.Changed {
					*field = strings.TrimSpace(flag.Value.String())
				}
			}
		})
		if err != nil {
			return err
		}
		return c.printLine(project, "Project %s is in %s.", project.Name, project.Path)
	})
	cmd.Example = `  steward projects add ~/src/heron --test "go test ./..." --notes "Never edit gen/"`
	cmd.Flags().String("name", "", "its `name`; by default the folder's")
	cmd.Flags().String("notes", "", "the `text` that a programmer should read first")
	cmd.Flags().String("build", "", "the `command` that builds it")
	cmd.Flags().String("test", "", "the `command` that tests it")
	return cmd
}

func (c *cli) listProjects(_ context.Context, a *assistant.Assistant, _ []string) error {
	projects, err := a.State().Projects()
	if err != nil {
		return err
	}
	return printList(c, projects, "There are no projects; register one with steward projects add FOLDER.",
		[]string{"PROJECT", "FOLDER", "BUILD", "TEST", "NOTES"}, func(p crew.Project) []string {
			return []string{p.Name, p.Path, p.Build, p.Test, terminal.Line(p.Notes, 50)}
		})
}

func (c *cli) removeProject(ctx context.Context, a *assistant.Assistant, args []string) error {
	project, err := a.State().RemoveProject(ctx, args[0])
	if err != nil {
		return err
	}
	return c.printLine(project, "Project %s is forgotten. Its folder is as it was.", project.Name)
}
