package cli

import (
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/session"
)

const idHelp = "ID is that of an item in steward inbox."

func (c *cli) inboxCommands() []*cobra.Command {
	var always bool
	approve := c.runCommand("approve ID", "Allow a waiting tool call, and go on with its run",
		func(ctx context.Context, a *assistant.Assistant, args []string, face assistant.Face) assistant.Outcome {
			return a.Answer(ctx, args[0], access.KindApproval, access.Answer{Always: always}, face)
		})
	approve.Flags().BoolVar(&always, "always", false, "also grant such calls from now on, as the inbox describes")

	deny := c.runCommand("deny ID [REASON...]", "Refuse a waiting call or question, and go on with its run",
		func(ctx context.Context, a *assistant.Assistant, args []string, face assistant.Face) assistant.Outcome {
			return a.Answer(ctx, args[0], "", access.Answer{Denied: true, Text: strings.Join(args[1:], " ")}, face)
		})

	answer := c.runCommand("answer ID TEXT...", "Answer a waiting question, and go on with its run",
		func(ctx context.Context, a *assistant.Assistant, args []string, face assistant.Face) assistant.Outcome {
			return a.Answer(ctx, args[0], access.KindQuestion, access.Answer{Text: strings.Join(args[1:], " ")}, face)
		})

	inbox := c.command("inbox", "List what waits for your approval or answer", c.showInbox)
	explain(inbox, "A run that needs you while you are away waits here. Settle each item with steward approve, deny or answer.")
	explain(approve, idHelp)
	explain(deny, idHelp+" The model is told your REASON.")
	explain(answer, idHelp)
	return []*cobra.Command{inbox, approve, deny, answer}
}

func (c *cli) showInbox(ctx context.Context, a *assistant.Assistant, _ []string) error {
	inbox, err := a.Sessions.Inbox(ctx)
	if err != nil {
		return err
	}
	return c.print(inbox, func(w io.Writer) {
		if len(inbox) == 0 {
			c.note("Nothing is waiting.")
		}
		c.writeInbox(w, inbox)
	})
}

func (c *cli) writeInbox(w io.Writer, inbox []session.Exchange) {
	prefix := "steward "
	if c.caller != nil {
		prefix = "/"
	}
	for _, item := range inbox {
		// Indented, so that what a model wrote cannot pose as another item.
		text := "  " + strings.ReplaceAll(describeQuestion(item.Question), "\n", "\n  ")
		fmt.Fprintf(w, "%s  %s for run %s, %s\n\n%s\n\n", item.ID, item.Kind, item.Run, when(item.Asked), text)
		if item.Kind == access.KindQuestion {
			fmt.Fprintf(w, "%sanswer %s TEXT\n\n", prefix, item.ID)
			continue
		}
		if fmt.Fprintf(w, "%sapprove %s\n", prefix, item.ID); item.Always != "" {
			fmt.Fprintf(w, "%sapprove %s --always   # also allows %s\n", prefix, item.ID, strings.ReplaceAll(item.Always, "\n", " "))
		}
		fmt.Fprintf(w, "%sdeny %s\n\n", prefix, item.ID)
	}
}
