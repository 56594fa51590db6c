package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/service"
	"github.com/steward/steward/internal/terminal"
)

// settleTime is how long a daemon is given to find that it cannot run.
const settleTime = time.Second

// A serviceBody is what a command does with the bot's service.
type serviceBody func(context.Context, *service.Service) error

func (c *cli) serviceCommand() *cobra.Command {
	// verb returns a command that changes the service, and then reports on it.
	verb := func(name, short string, do func(*service.Service, context.Context) error, report serviceBody) *cobra.Command {
		return c.withService(name, short, func(ctx context.Context, s *service.Service) error {
			if err := do(s, ctx); err != nil {
				return err
			}
			return report(ctx, s)
		})
	}

	var lines uint32
	var follow bool
	logs := c.withService("logs", "Print what the daemon wrote to its console", func(ctx context.Context, s *service.Service) error {
		return c.printServiceLogs(ctx, s, int(lines), follow)
	})
	logs.Flags().Uint32VarP(&lines, "lines", "n", 50, "print the last `N` lines")
	logs.Flags().BoolVarP(&follow, "follow", "f", false, "go on printing new lines")

	cmd := group("service", "Keep the daemon running, with systemd or launchd",
		c.withService("install", "Install, enable and start this bot's service", c.installService),
		verb("remove", "Stop the service and remove it; the bot's home stays", (*service.Service).Remove, c.printService),
		verb("start", "Start the service", (*service.Service).Start, c.printStarted),
		verb("stop", "Stop the service", (*service.Service).Stop, c.printService),
		verb("restart", "Stop the service and start it again", (*service.Service).Restart, c.printStarted),
		verb("enable", "Start the service at each login", (*service.Service).Enable, c.printService),
		verb("disable", "Do not start the service at login", (*service.Service).Disable, c.printService),
		c.withService("status", "Say whether the service is installed and running", c.printService),
		logs)
	return explain(cmd, "It needs no root. The service does not see your shell's keys, so save them with steward config set.",
		"steward service install",
		"steward service logs --follow")
}

// withService returns a command that is given the bot's service.
func (c *cli) withService(name, short string, do serviceBody) *cobra.Command {
	return plainCommand(name, short, func(ctx context.Context, _ []string) error {
		h, err := c.openHome()
		if err != nil {
			return err
		}
		s, err := service.For(h)
		if err == nil {
			err = do(ctx, s)
		}
		switch {
		case errors.Is(err, service.ErrNotInstalled):
			return fmt.Errorf("%w; run %s service install", err, c.serviceInvocation())
		case errors.Is(err, service.ErrNoManager):
			return fmt.Errorf("%w\nWithout one, run %s serve under a supervisor of your own", err, c.serviceInvocation())
		}
		return err
	})
}

// serviceInvocation is how a command for this bot starts, for a remedy.
func (c *cli) serviceInvocation() string {
	if c.bot == "" {
		return "steward"
	}
	return "steward --bot " + c.bot
}

func (c *cli) installService(ctx context.Context, s *service.Service) error {
	program, err := service.Program()
	if err != nil {
		return err
	}
	env, withheld, err := service.Environment(c.home, assistant.Settings())
	if err != nil {
		return err
	}
	unit := service.Unit{Description: "Steward (" + c.home.Bot + ")", Command: []string{program, "serve"}, Env: env}
	if err := s.Install(ctx, unit); err != nil {
		return err
	}
	for _, setting := range assistant.Settings() {
		if env[setting.Name] != "" {
			c.note(setting.Name + " was copied from your environment, and beats .env until you install again")
		}
	}
	for _, name := range withheld {
		remedy := fmt.Sprintf("run %[1]s config set %[2]s, then %[1]s service restart", c.serviceInvocation(), name)
		if service.IsProxy(name) {
			remedy = "give it to the service manager, with systemctl --user import-environment or launchctl setenv"
		}
		c.note(fmt.Sprintf("warning: the service lacks %s, which may be secret and is only in your environment; %s", name, remedy))
	}
	c.note(s.Advice())
	return c.printStarted(ctx, s)
}

// printStarted fails if the daemon ends at once, which to its manager is still a good start.
func (c *cli) printStarted(ctx context.Context, s *service.Service) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(settleTime):
	}
	status, err := s.Status(ctx)
	if err != nil {
		return err
	}
	if status.State != service.Running {
		return fmt.Errorf("%s started, but has ended; a setting may be wrong, or another daemon may have this home; see %s service logs",
			status.Name, c.serviceInvocation())
	}
	return c.printServiceStatus(status)
}

func (c *cli) printService(ctx context.Context, s *service.Service) error {
	status, err := s.Status(ctx)
	if err != nil {
		return err
	}
	return c.printServiceStatus(status)
}

func (c *cli) printServiceStatus(status service.Status) error {
	if !status.Installed {
		return c.printLine(status, "%s is not installed.", status.Name)
	}
	state, login := "is stopped", "does not start"
	switch status.State {
	case service.Running:
		state = fmt.Sprintf("is running as process %d", status.PID)
	case service.Failed:
		state = fmt.Sprintf("has failed (see %s service logs)", c.serviceInvocation())
	}
	if status.Enabled {
		login = "starts"
	}
	return c.printLine(status, "%s %s, and %s at login.\nIts file is %s", status.Name, state, login, status.File)
}

func (c *cli) printServiceLogs(ctx context.Context, s *service.Service, lines int, follow bool) error {
	if c.json && follow {
		return usagef("--follow never ends, so it cannot print a JSON list")
	}
	all := []string{}
	out := &serviceLog{print: func(line string) error {
		if line = c.home.Secrets.Mask(line); c.json {
			all = append(all, line)
			return nil
		}
		_, err := io.WriteString(c.Out, terminal.Safe(line)+"\n")
		return err
	}}
	err := s.Logs(ctx, out, lines, follow)
	if err == nil && out.rest != "" {
		err = out.print(out.rest)
	}
	if err != nil || !c.json {
		return err
	}
	return c.printJSON(all, "  ")
}

// A serviceLog passes on whole lines, since half a secret would not be masked.
type serviceLog struct {
	print func(line string) error
	rest  string
}

func (l *serviceLog) Write(p []byte) (int, error) {
	lines := strings.Split(l.rest+string(p), "\n")
	l.rest = lines[len(lines)-1]
	for _, line := range lines[:len(lines)-1] {
		if err := l.print(line); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}
