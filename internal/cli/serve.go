package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/daemon"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/web"
)

func (c *cli) serveCommand() *cobra.Command {
	var address web.Address
	cmd := c.command("serve", "Run the daemon, which fires actions and sends notifications", func(ctx context.Context, a *assistant.Assistant, _ []string) error {
		// Or else a reader of the console that has gone would end the process.
		brokenPipe := make(chan os.Signal, 1)
		signal.Notify(brokenPipe, syscall.SIGPIPE)
		defer signal.Stop(brokenPipe)
		if a.DB.Postgres() {
			c.limitStop(ctx, os.Exit)
		}
		err := daemon.Serve(ctx, a, daemon.Config{
			Listen: address,
			Shell:  c.shell(),
			Ready: func(info daemon.Info) {
				c.note(fmt.Sprintf("Serving %s at %s. Ctrl-C stops it.\nTo open the console: steward web", a.Home.Dir, info.URL))
			},
			Console: c.showNotification,
		})
		if errors.As(err, new(web.AddressError)) {
			return usageError{err}
		}
		return err
	})
	cmd.Aliases = []string{"monitor"}
	cmd.Flags().StringVar(&address.HostPort, "listen", "", "listen at this `address`, such as 127.0.0.1:8420")
	cmd.Flags().BoolVar(&address.PlainHTTP, "plain-http", false, "allow an address other than loopback without TLS")
	return explain(cmd, `It also serves the web console and the API, and stays in the foreground until Ctrl-C.
To keep it running, use steward service install.`)
}

// limitStop ends a process that is still there a while after ctx has ended. Each thing
// that it closes would wait for a database that is away, and for ever for one that hangs.
func (c *cli) limitStop(ctx context.Context, exit func(status int)) {
	context.AfterFunc(ctx, func() {
		time.Sleep(15 * time.Second)
		c.note("The database does not answer, so the daemon ends without it. Its runs go on as after a crash.")
		exit(1)
	})
}

func (c *cli) showNotification(n notify.Notification) {
	c.screen.Lock()
	defer c.screen.Unlock()
	// A console that has gone, as after a hang-up, must not stop the daemon.
	if c.json {
		_ = c.printJSON(n, "")
		return
	}
	// Indented, so that a message cannot pose as another notification.
	_ = c.printLine(n, "%s [%s] %s\n  %s", n.Time.Local().Format(time.DateTime), n.Level, n.Title, strings.ReplaceAll(n.Message, "\n", "\n  "))
}
