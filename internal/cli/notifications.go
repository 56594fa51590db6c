package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) notificationsCommand() *cobra.Command {
	var limit uint32
	list := c.command("list", "List the latest notifications, and whether each was delivered",
		func(ctx context.Context, a *assistant.Assistant, _ []string) error {
			return c.listNotifications(ctx, a.Outbox, orAll(limit))
		})
	list.Flags().Uint32VarP(&limit, "limit", "n", 20, "show the newest `N`; 0 for all")

	test := c.command("test [CHANNEL...]", "Send a sample notification", c.testChannels)
	test.Long = test.Short + ".\n\nWith no CHANNEL it goes to the console, the desktop and each remote channel that is set up."

	cmd := group("notifications", "List notifications, and test their channels", list, test)
	byDefault(cmd, list)
	return cmd
}

func (c *cli) listNotifications(ctx context.Context, outbox *notify.Outbox, limit int) error {
	rows, err := outbox.Records(ctx, limit)
	if err != nil {
		return err
	}
	return printList(c, rows, "There are no notifications.", []string{"TIME", "LEVEL", "TITLE", "MESSAGE", "DELIVERY"},
		func(r notify.Record) []string {
			return []string{when(r.Time), string(r.Level), terminal.Line(r.Title, 30), terminal.Line(r.Message, 50), describeDeliveries(r)}
		})
}

func describeDeliveries(r notify.Record) string {
	var states []string
	for _, d := range r.Deliveries {
		state := d.Channel + " " + string(d.State)
		if d.Error != "" {
			state += " (" + terminal.Line(d.Error, 60) + ")"
		}
		states = append(states, state)
	}
	return strings.Join(states, ", ")
}

func (c *cli) testChannels(ctx context.Context, a *assistant.Assistant, named []string) error {
	if err := notify.CheckChannels(named); err != nil {
		return usageError{err}
	}
	channels := named
	if len(named) == 0 {
		channels = append([]string{notify.Console, notify.Desktop}, a.Outbox.Configured()...)
	}
	results, err := a.Outbox.Test(ctx, channels, func(n notify.Notification) { c.note(n.Title + ": " + n.Message) })
	if err != nil {
		return err
	}
	if err := printList(c, results, "", []string{"CHANNEL", "STATE", "ERROR"}, func(d notify.Delivery) []string {
		return []string{d.Channel, string(d.State), d.Error}
	}); err != nil {
		return err
	}
	var failed []string
	for _, d := range results {
		// Many machines have no desktop, so that counts only if it was asked for.
		if d.State == notify.Failed && (d.Channel != notify.Desktop || len(named) > 0) {
			failed = append(failed, d.Channel)
		}
	}
	if failed != nil {
		return fmt.Errorf("the sample did not reach %s", strings.Join(failed, ", "))
	}
	return nil
}
