package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/deploy"
	"github.com/steward/steward/internal/service"
)

func (c *cli) sandboxServiceCommand() *cobra.Command {
	var lines uint32
	var follow bool
	cmd := instanceCommand("service NAME VERB", "Keep an instance's daemon running, with systemd or launchd", func(ctx context.Context, in *deploy.Instance, args []string) error {
		s, err := service.New(in.ID())
		if err != nil {
			return err
		}
		if args[0] != "logs" {
			err = c.changeInstanceService(ctx, in, s, args[0])
		} else if _, err = c.openHome(); err == nil { // for its masks
			err = c.printServiceLogs(ctx, s, int(lines), follow)
		}
		if errors.Is(err, service.ErrNotInstalled) {
			return fmt.Errorf("%w; run steward sandbox service %s install", err, in.Name)
		}
		return err
	})
	cmd.Flags().Uint32VarP(&lines, "lines", "n", 50, "with logs, print the last `N` lines")
	cmd.Flags().BoolVarP(&follow, "follow", "f", false, "with logs, go on printing new lines")
	return explain(cmd, "VERB is install, remove, start, stop, restart, status or logs.", "steward sandbox service work install")
}

// changeInstanceService does a verb, and reports the state that follows.
func (c *cli) changeInstanceService(ctx context.Context, in *deploy.Instance, s *service.Service, verb string) (err error) {
	switch verb {
	case "install":
		if err = installInstanceService(ctx, in, s); err == nil {
			c.note(s.Advice())
		}
	case "remove":
		err = s.Remove(ctx)
	case "start":
		err = s.Start(ctx)
	case "stop":
		err = s.Stop(ctx)
	case "restart":
		err = s.Restart(ctx)
	case "status":
	default:
		err = usagef("unknown verb %q; it must be install, remove, start, stop, restart, status or logs", verb)
	}
	if err != nil {
		return err
	}
	status, err := s.Status(ctx)
	if err != nil {
		return err
	}
	if status.State == service.Failed {
		return c.printLine(status, "%s has failed; see steward sandbox service %s logs", status.Name, in.Name)
	}
	return c.printServiceStatus(status)
}

func installInstanceService(ctx context.Context, in *deploy.Instance, s *service.Service) error {
	program, err := service.Program()
	if err != nil {
		return err
	}
	return s.Install(ctx, service.Unit{
		Description: "Steward (instance " + in.Name + ")",
		Command:     []string{program, "sandbox", "run", "--stop", in.Name, "serve"},
		Env:         map[string]string{"PATH": os.Getenv("PATH"), deploy.DirVariable: filepath.Dir(in.Dir)},
	})
}

func removeInstanceService(ctx context.Context, in *deploy.Instance) error {
	s, err := service.New(in.ID())
	if err != nil {
		return err
	}
	if err := s.Remove(ctx); !errors.Is(err, service.ErrNotInstalled) {
		return err
	}
	return nil
}
