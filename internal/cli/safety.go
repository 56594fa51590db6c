package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/terminal"
	"github.com/steward/steward/internal/undo"
)

func (c *cli) permissionsCommand() *cobra.Command {
	list := c.command("list", "List the grants", func(ctx context.Context, a *assistant.Assistant, _ []string) error {
		grants, err := a.Policy.Grants(ctx)
		if err != nil {
			return err
		}
		for i := range grants {
			grants[i].Value = a.Home.Secrets.Mask(grants[i].Value)
		}
		return printList(c, grants, "There are no grants.", []string{"ID", "FROM", "ALLOWS"},
			func(g policy.Grant) []string { return []string{g.ID, g.Source, g.String()} })
	})
	revoke := c.command("revoke ID|VALUE", "Take back a grant", func(ctx context.Context, a *assistant.Assistant, args []string) error {
		revoked, err := a.Policy.Revoke(ctx, args[0])
		if err != nil {
			return err
		}
		return c.print(revoked, func(w io.Writer) {
			for _, grant := range revoked {
				fmt.Fprintf(w, "No longer allowed unasked: %s\n", grant)
			}
		})
	})
	cmd := group("permissions", "See and take back what may run unasked", list, revoke)
	return explain(cmd, `A grant lets a tool, command, path or host be used without asking. One is made when you answer "always".`)
}

// runToUndo keeps a chat to its own session, since the bot's last change may be an action's that the user has never seen.
func (c *cli) runToUndo(ctx context.Context, a *assistant.Assistant, named string) (string, error) {
	if named != "" || c.caller == nil {
		return named, nil
	}
	run, err := a.LastChangerIn(ctx, c.caller.Session)
	if run == "" && err == nil {
		err = errors.New("this session has nothing to undo; for another run, such as a workflow's, see /runs list and use /undo RUN")
	}
	return run, err
}

func (c *cli) undoCommand() *cobra.Command {
	var force bool
	cmd := c.command("undo [RUN]", "Restore the files and facts that a run changed", func(ctx context.Context, a *assistant.Assistant, args []string) error {
		run, err := c.runToUndo(ctx, a, optional(args, 0))
		if err != nil {
			return err
		}
		undone, err := a.Undo(ctx, run, force)
		if len(undone.Files)+len(undone.Facts) == 0 {
			return err
		}
		failures := []error{err}
		printing := c.print(undone, func(w io.Writer) {
			for _, fact := range undone.Facts {
				fmt.Fprintln(w, "restored the memory of", fact)
			}
			for _, step := range undone.Files {
				if step.Outcome != undo.Skipped {
					fmt.Fprintln(w, step.Outcome, step.Path)
				}
				if step.Copy != "" {
					fmt.Fprintln(w, "  what it held is kept in", step.Copy)
				}
			}
		})
		for _, step := range undone.Files {
			if step.Outcome == undo.Skipped {
				failures = append(failures, fmt.Errorf("%s is not restored: %s", step.Path, step.Reason))
			}
		}
		return errors.Join(append(failures, printing)...)
	})
	cmd.Long = cmd.Short + ": by default, the last run that has changes left to undo.\n\nWhat a shell command or an MCP tool did cannot be undone."
	cmd.Flags().BoolVar(&force, "force", false, "also overwrite files that have changed since")
	return cmd
}

func (c *cli) auditCommand() *cobra.Command {
	var limit uint32
	cmd := c.command("audit [RUN]", "Show each tool call, and why it did or did not run", func(ctx context.Context, a *assistant.Assistant, args []string) error {
		entries, err := a.Policy.Trail(ctx, optional(args, 0), int(limit))
		if err != nil {
			return err
		}
		return printList(c, entries, "No call is on record.", []string{"TIME", "RUN", "EVENT", "TOOL", "ARGUMENTS", "REASON"},
			func(e policy.Entry) []string {
				return []string{when(e.Time), e.Run, e.Event, e.Tool, terminal.Line(e.Arguments, 50), terminal.Line(e.Reason, 60)}
			})
	})
	cmd.Flags().Uint32VarP(&limit, "limit", "n", 200, "show the last `N` entries; 0 for all")
	return cmd
}
