package cli

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/oauth"
	"github.com/steward/steward/internal/servers"
)

const loginPatience = 10 * time.Minute

func (c *cli) accountCommand(use, short, done string, do func(context.Context, oauth.Account) error) *cobra.Command {
	return c.command(use, short, func(ctx context.Context, a *assistant.Assistant, args []string) error {
		entries, err := a.ServerEntries()
		if err != nil {
			return err
		}
		account, err := servers.Account(a.Home, entries, args[0])
		if err != nil {
			return err
		}
		if err := errors.Join(do(ctx, account), servers.ForgetCache(a.Home, args[0])); err != nil {
			return err
		}
		return c.printLine(named{args[0]}, done, args[0])
	})
}

func (c *cli) loginCommand() *cobra.Command {
	var noBrowser bool
	cmd := c.accountCommand("login NAME", "Log in to a remote server, in the browser", "Logged in to %s.",
		func(ctx context.Context, account oauth.Account) error {
			ctx, cancel := context.WithTimeoutCause(ctx, loginPatience, errors.New("the browser did not come back in ten minutes"))
			defer cancel()
			return account.Login(ctx, func(page string) error {
				c.note("Log in on this page, in a browser on this machine:\n" + page)
				if !noBrowser && c.interactive() {
					c.browse(ctx, page)
				}
				return nil
			})
		})
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the page's address")
	return cmd
}

func (c *cli) logoutCommand() *cobra.Command {
	return c.accountCommand("logout NAME", "Forget the login to a server", "Logged out of %s.",
		func(_ context.Context, account oauth.Account) error { return account.Logout() })
}

// browse is a convenience: the address has been printed too.
func (c *cli) browse(ctx context.Context, page string) {
	opener := "xdg-open"
	if runtime.GOOS == "darwin" {
		opener = "open"
	}
	cmd := exec.Command(opener, page) // no context, since the browser must outlive us
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return c.home.Secrets.Mask(entry) != entry })
	if err := cmd.Start(); err != nil { // not in the goroutine, since the command may be about to end
		c.log.InfoContext(ctx, "no browser was opened", "error", err)
		return
	}
	go func() {
		if err := cmd.Wait(); err != nil {
			c.log.InfoContext(ctx, "no browser was opened", "error", err)
		}
	}()
}
