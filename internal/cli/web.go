package cli

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/daemon"
	"github.com/steward/steward/internal/web"
)

type signInLinks struct {
	URL    string `json:"url"`
	Public string `json:"public_url,omitempty"`
}

func (c *cli) webCommand() *cobra.Command {
	var noBrowser bool
	cmd := c.command("web", "Open the web console, signed in", func(ctx context.Context, a *assistant.Assistant, _ []string) error {
		info, err := daemon.Running(ctx, a)
		if err != nil {
			return err
		} else if info == nil {
			return errors.New("the daemon serves the console, and it is not running; start it with steward serve, or steward service install")
		}
		links := signInLinks{URL: web.SignInLink(info.URL, info.Token)}
		if info.Public != "" {
			links.Public = web.SignInLink(info.Public, info.Token)
		}
		if !noBrowser && !c.json && c.interactive() {
			c.browse(ctx, links.URL)
		}
		return c.print(links, func(w io.Writer) {
			c.note(fmt.Sprintf("For the next %.0f minutes, whoever opens this is signed in as you:", web.TicketLife.Minutes()))
			if fmt.Fprintln(w, links.URL); links.Public != "" {
				fmt.Fprintln(w, links.Public)
			}
		})
	})
	cmd.Flags().BoolVar(&noBrowser, "no-browser", false, "only print the link")
	return explain(cmd, "The daemon must be running; see steward serve.")
}
