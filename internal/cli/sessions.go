package cli

import (
	"context"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/terminal"
	"github.com/steward/steward/internal/usage"
)

func (c *cli) sessionsCommand() *cobra.Command {
	var limit uint32
	search := c.command("search WORDS...", "Find the messages that hold all the words",
		func(ctx context.Context, a *assistant.Assistant, args []string) error {
			matches, err := a.Sessions.Search(ctx, "", strings.Join(args, " "), int(limit))
			if err != nil {
				return err
			}
			return printList(c, matches, "No message matches.", []string{"SESSION", "TIME", "FROM", "TEXT"},
				func(m session.Match) []string { return []string{m.Session, when(m.Time), string(m.Role), m.Text} })
		})
	search.Flags().Uint32VarP(&limit, "limit", "n", 50, "show the newest `N`; 0 for all")

	var newest listLimit
	list := c.command("list", "List the sessions, the latest first", func(ctx context.Context, a *assistant.Assistant, _ []string) error {
		return c.listSessions(ctx, a, newest)
	})
	newest.addTo(list)

	cmd := group("sessions", "List, read and manage conversations",
		list,
		c.command("show SESSION", "Show a conversation, with tool results shortened", c.showSession(false)),
		search,
		c.command("fork SESSION [NEW]", "Copy a session, to continue it another way", c.forkSession),
		c.command("export SESSION", "Print a whole session as Markdown, or its log with --json", c.showSession(true)),
		c.command("delete SESSION", "Delete a session and its runs, for good", c.deleteSession),
		c.pruneSessionsCommand())
	return explain(cmd, "A session is a conversation. To continue one, give its name to --session.",
		"steward sessions search train tickets",
		"steward sessions export trip > trip.md")
}

func (c *cli) listSessions(ctx context.Context, a *assistant.Assistant, newest listLimit) error {
	sessions, err := a.Sessions.Sessions(ctx, newest.toRead(c))
	if err != nil {
		return err
	}
	return printNewest(c, newest, sessions, "There are no sessions yet.", []string{"SESSION", "UPDATED", "ITEMS", "TITLE"},
		func(s session.Session) []string {
			return []string{s.ID, when(s.Updated), strconv.Itoa(s.Items), s.Title}
		})
}

func (c *cli) showSession(whole bool) body {
	return func(ctx context.Context, a *assistant.Assistant, args []string) error {
		s, err := a.Sessions.Session(ctx, args[0])
		if err != nil {
			return err
		}
		items, err := a.Sessions.Items(ctx, s.ID)
		if err != nil {
			return err
		}
		return c.print(struct {
			session.Session
			Items []session.Item `json:"items"`
		}{s, items}, func(w io.Writer) {
			fmt.Fprintf(w, "# %s\n", s.Title)
			writeTranscript(w, items, whole)
		})
	}
}

func (c *cli) forkSession(ctx context.Context, a *assistant.Assistant, args []string) error {
	fork, err := a.Sessions.Fork(ctx, args[0], optional(args, 1))
	if err != nil {
		return err
	}
	return c.printLine(fork, "%s", fork.ID)
}

func (c *cli) deleteSession(ctx context.Context, a *assistant.Assistant, args []string) error {
	s, err := a.Sessions.Session(ctx, args[0])
	if err == nil {
		err = a.DeleteSession(ctx, s.ID)
	}
	if err != nil {
		return err
	}
	return c.printLine(s, "Deleted session %s.", s.ID)
}

func (c *cli) pruneSessionsCommand() *cobra.Command {
	var keep string
	cmd := c.command("prune", "Delete the sessions of actions' old runs, for good", func(ctx context.Context, a *assistant.Assistant, _ []string) error {
		before, err := usage.PeriodStart(keep, time.Now())
		if err != nil {
			return usagef("--keep is %q, but must be a length such as 12h, 30d or 4w, or a first day such as 2026-01-31", keep)
		} else if before.After(time.Now()) {
			return usagef("--keep is the first day to keep, and %s has not come yet; to keep nothing, use 0h", keep)
		}
		deleted, err := a.PruneSessions(ctx, before)
		if err != nil {
			return err
		}
		return c.printLine(struct {
			Deleted int `json:"deleted"`
		}{deleted}, "Sessions deleted: %d.", deleted)
	})
	cmd.Flags().StringVar(&keep, "keep", "100d", "keep the runs that ended in this `period`: a length such as 12h, 30d or 4w, or a first day")
	return explain(cmd, `Each run of an action has a session of its own. This leaves your conversations, a session that you
have gone on with, runs that are not over, the actions' history, and the record of what was spent.`,
		"steward sessions prune --keep 30d")
}

// writeTranscript writes a log's messages as Markdown.
func writeTranscript(w io.Writer, items []session.Item, whole bool) {
	tools := map[string]string{} // by call id
	for _, item := range items {
		m, ok := item.Message()
		switch said := session.Said(m); {
		case !ok:
		case m.Notice != "":
			fmt.Fprintf(w, "\n%s\n", said)
		case m.Role == steward.RoleUser:
			fmt.Fprintf(w, "\n## You, %s\n\n%s\n\n## Steward\n", when(item.Time), said)
		case said != "":
			fmt.Fprintf(w, "\n%s\n", said)
		}
		for _, part := range m.Parts {
			if part.Call != nil {
				tools[part.Call.ID] = part.Call.Name
				writeStep(w, "→ "+part.Call.Name, string(part.Call.Args), whole)
			} else if part.Result != nil {
				writeStep(w, "← "+tools[part.Result.CallID], part.Result.Text, whole)
			}
		}
	}
}

func writeStep(w io.Writer, heading, text string, whole bool) {
	if !whole {
		fmt.Fprintf(w, "\n%s %s\n", heading, terminal.Line(text, 120))
		return
	}
	fence := "```"
	for strings.Contains(text, fence) {
		fence += "`"
	}
	fmt.Fprintf(w, "\n%s\n\n%s\n%s\n%s\n", heading, fence, strings.TrimRight(text, "\n"), fence)
}
