package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/awl/chart"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/terminal"
	"github.com/steward/steward/internal/workflow"
)

func (c *cli) workflowCommands() []*cobra.Command {
	old := c.vizCommand()
	old.Use, old.Hidden = "awl-viz FILE", true
	return []*cobra.Command{c.scriptCommand(), old, group("awl", "Check and draw workflows, which are .awl scripts",
		plainCommand("check FILE", "Report every problem of a script, and list its inputs", c.checkScript), c.vizCommand())}
}

func (c *cli) scriptCommand() *cobra.Command {
	var options session.Options
	var varsFile string
	cmd := c.runCommand("run FILE [NAME=VALUE...]", "Run a workflow",
		func(ctx context.Context, a *assistant.Assistant, args []string, face assistant.Face) assistant.Outcome {
			vars, err := variables(varsFile, args[1:])
			if err == nil {
				options.Workspace, err = c.workspace()
			}
			if err == nil {
				err = a.Inherit(ctx, c.sessionOr(""), &options)
			}
			if err != nil {
				return assistant.Outcome{Err: err}
			}
			return a.RunScript(ctx, args[0], vars, options, face)
		})
	cmd.Long = `Run an AWL workflow, and print its return value. A relative FILE is tried in the
current folder, and then in the bot's home. Nothing runs if the script has an
error or lacks an input.

If the run is stopped, "steward runs resume" goes on from its last finished step.`
	cmd.Example = `  steward run triage.awl project=WEB
  steward run triage.awl --vars inputs.json --json`
	runFlags(cmd, &options)
	cmd.Flags().StringVar(&varsFile, "vars", "", "read variables from a JSON `file`; NAME=VALUE overrides them")
	cmd.Flags().BoolVarP(&c.verbose, "verbose", "v", false, "print each step with its values, even if there is no terminal")
	return cmd
}

func variables(file string, pairs []string) (awl.Vars, error) {
	vars := awl.Vars{}
	if file != "" {
		read, err := workflow.ReadVars(file)
		if err != nil {
			return nil, err
		}
		maps.Copy(vars, read)
	}
	for _, pair := range pairs {
		name, text, ok := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); !ok || name == "" {
			return nil, usagef("%q is no variable; write NAME=VALUE", pair)
		}
		vars[name] = awl.TextValue(text)
	}
	return vars, nil
}

func (c *cli) loadScript(name string) (*workflow.Program, error) {
	h, err := c.openHome()
	if err != nil {
		return nil, err
	}
	workspace, err := c.workspace()
	if err != nil {
		return nil, err
	}
	path, err := workflow.Locate(h, workspace, name)
	if err != nil {
		return nil, err
	}
	return workflow.Load(path)
}

func (c *cli) checkScript(_ context.Context, args []string) error {
	program, fault := c.loadScript(args[0])
	summary, err := workflow.Summarize(args[0], program, fault)
	if err != nil {
		return err
	}
	return errors.Join(fault, c.print(summary, func(w io.Writer) {
		if fault != nil {
			return
		}
		for _, problem := range summary.Problems {
			c.note(problem.Error())
		}
		rows := [][]string{{"Inputs", listOrNone(summary.Inputs)}, {"Tasks", listOrNone(summary.Tasks)}}
		if len(summary.Commands) > 0 {
			rows = append(rows, []string{"Runs unasked", strings.Join(summary.Commands, "; ")})
		}
		if summary.Goal != "" {
			rows = append(rows, []string{"Goal", summary.Goal})
		}
		fmt.Fprintf(w, "%s has no errors.\n", args[0])
		writeTable(w, rows)
	}))
}

func listOrNone(names []string) string {
	if len(names) == 0 {
		return "none"
	}
	return strings.Join(names, ", ")
}

func (c *cli) vizCommand() *cobra.Command {
	var mermaid bool
	var output string
	cmd := plainCommand("viz FILE", "Draw a script's flowchart, as an HTML page or as Mermaid text", func(_ context.Context, args []string) error {
		program, err := c.loadScript(args[0])
		if err != nil {
			return err
		}
		drawing := chart.Mermaid(program.Script)
		if !mermaid {
			drawing = chart.Page(program.Script)
		}
		return c.deliver(drawing, output, !mermaid, strings.TrimSuffix(filepath.Base(args[0]), ".awl")+".html")
	})
	cmd.Long = `Draw a script's flowchart. The page is one file that loads nothing else. It goes
to stdout, or, if that is a terminal, to a file whose path is printed.`
	cmd.Flags().BoolVar(&mermaid, "mermaid", false, "write Mermaid text instead of a page")
	cmd.Flags().StringVarP(&output, "output", "o", "", "write it to this `file`")
	return cmd
}

// deliver writes a drawing to the file that output names, or else to stdout.
// A page is of no use on a terminal, so it then goes to the cache under name.
func (c *cli) deliver(drawing, output string, isPage bool, name string) error {
	if output == "" && isPage && !c.json && terminal.Is(c.Out) {
		cache, err := os.UserCacheDir()
		if err != nil {
			return fmt.Errorf("%w; name a file with --output", err)
		}
		output = filepath.Join(cache, "steward", "pages", name)
		if err := os.MkdirAll(filepath.Dir(output), 0o700); err != nil {
			return err
		}
	}
	if output == "" {
		return c.print(struct {
			Text string `json:"text"`
		}{drawing}, func(w io.Writer) { fmt.Fprint(w, drawing) })
	}
	path, err := userfile.Abs(output)
	if err == nil {
		err = userfile.Write(path, []byte(drawing))
	}
	if err != nil {
		return fmt.Errorf("writing %s: %w", output, err)
	}
	return c.printLine(located{path}, "%s", path)
}
