package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/deploy"
	"github.com/steward/steward/internal/terminal"
)

// A passedStatusError is the exit status of a command in an instance, which has said why itself.
type passedStatusError int

func (e passedStatusError) Error() string { return fmt.Sprintf("exit status %d", int(e)) }

func (c *cli) sandboxCommand() *cobra.Command {
	cmd := group("sandbox", "Run a bot in a container, and each MCP server in another",
		c.sandboxInitCommand(), c.sandboxRunCommand(),
		instanceCommand("stop NAME", "Remove an instance's containers; its data stays", func(ctx context.Context, in *deploy.Instance, _ []string) error {
			if err := in.Stop(ctx); err != nil {
				return err
			}
			return c.printLine(instanceRow{in, "stopped"}, "%s is stopped.", in.Name)
		}),
		plainCommand("list", "List the instances", c.listInstances),
		c.sandboxDeleteCommand(), c.sandboxServiceCommand(), c.sandboxInsideCommand())
	return explain(cmd, "It needs podman or docker, with compose. Instances are kept in $"+deploy.DirVariable+", or else in ~/.steward-instances.",
		"steward sandbox init work --features git,litellm",
		`steward sandbox run work ask "What is in this folder?"`)
}

// instanceCommand returns a command whose first argument names an instance.
func instanceCommand(use, short string, do func(ctx context.Context, in *deploy.Instance, rest []string) error) *cobra.Command {
	return plainCommand(use, short, func(ctx context.Context, args []string) error {
		in, err := deploy.Open(args[0])
		if err != nil {
			return err
		}
		return do(ctx, in, args[1:])
	})
}

func (c *cli) sandboxInitCommand() *cobra.Command {
	var o deploy.Options
	cmd := plainCommand("init NAME", "Make an instance", func(ctx context.Context, args []string) error {
		in, err := deploy.Create(ctx, args[0], o, c.note)
		if err != nil {
			return err
		}
		return c.printLine(in, "Made %s. Put its features' secrets in %s, and then run: steward sandbox run %[1]s", in.Name, in.EnvFile())
	})
	cmd.Flags().StringSliceVar(&o.Features, "features", nil, "give it this `list` of features: "+strings.Join(deploy.Features(), ", ")+", all, or .yaml files")
	cmd.Flags().StringVar(&o.Image, "image", "", "run the assistant from this `image`, instead of "+deploy.DefaultImage)
	cmd.Flags().StringVar(&o.Profile, "profile", "", "add the Containerfile instructions in this `file` to the image")
	cmd.Flags().StringVar(&o.Engine, "engine", "", "use the engine of this `name`, podman or docker")
	return cmd
}

func (c *cli) sandboxRunCommand() *cobra.Command {
	var stop bool
	cmd := instanceCommand("run NAME [COMMAND...]", "Start an instance, and run a command of steward's or the chat in it",
		func(ctx context.Context, in *deploy.Instance, args []string) error {
			if err := in.Start(ctx, c.note); err != nil {
				return err
			}
			if len(args) > 0 && args[0] == "--" {
				args = args[1:]
			}
			if c.json {
				args = append([]string{"--json"}, args...)
			}
			status, err := in.Run(ctx, deploy.Command{
				Args: args, In: c.In, Out: c.Out, Err: c.Err, Terminal: c.interactive() && terminal.Is(c.Out),
			})
			if stop {
				err = errors.Join(err, in.Stop(context.WithoutCancel(ctx)))
			}
			if err == nil && status != exitDone {
				return passedStatusError(status)
			}
			return err
		})
	cmd.Flags().SetInterspersed(false) // what follows NAME is the inner command's
	cmd.Flags().BoolVar(&stop, "stop", false, "stop the instance when the command ends; put this before NAME")
	return cmd
}

type instanceRow struct {
	*deploy.Instance
	State string `json:"state"`
}

func (c *cli) listInstances(ctx context.Context, _ []string) error {
	names, err := deploy.Names()
	if err != nil {
		return err
	}
	var rows []instanceRow
	for _, name := range names {
		in, err := deploy.Open(name)
		if err != nil {
			c.note("warning: " + err.Error())
			continue
		}
		row := instanceRow{in, "stopped"}
		if up, err := in.Running(ctx); err != nil {
			c.note(fmt.Sprintf("warning: %s: %v", name, err))
			row.State = "unknown"
		} else if up {
			row.State = "running"
		}
		rows = append(rows, row)
	}
	return printList(c, rows, "There are no instances. Make one with steward sandbox init NAME.", []string{"NAME", "STATE", "ENGINE", "IMAGE", "FEATURES"},
		func(r instanceRow) []string {
			return []string{r.Name, r.State, r.Engine, r.Image, strings.Join(r.Features, ",")}
		})
}

func (c *cli) sandboxDeleteCommand() *cobra.Command {
	var yes bool
	cmd := instanceCommand("delete NAME", "Remove an instance, with its service, data and secrets", func(ctx context.Context, in *deploy.Instance, _ []string) error {
		if !yes {
			if !c.attended() {
				return fmt.Errorf("this would remove %s, with the bot's memory and workspace; if you mean it, run this again with --yes", in.Dir)
			}
			if err := c.proceed(ctx, "This removes "+in.Dir+", with the bot's memory and workspace."); err != nil {
				return err
			}
		}
		if err := removeInstanceService(ctx, in); err != nil {
			return err
		}
		if err := in.Delete(ctx); err != nil {
			return err
		}
		return c.printLine(instanceRow{in, "deleted"}, "Deleted %s.", in.Name)
	})
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "delete without being asked")
	return cmd
}
