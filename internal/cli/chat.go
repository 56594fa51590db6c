package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/models"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/terminal"
	"github.com/steward/steward/internal/tui"
)

// chatCommand also makes the chat what root does by itself.
func (c *cli) chatCommand(root *cobra.Command) *cobra.Command {
	var options chat.Options
	var resume bool
	cmd := plainCommand("interactive", "Chat, as steward does with no command", func(ctx context.Context, _ []string) error {
		return c.chat(ctx, options, resume)
	})
	flags := cmd.Flags()
	flags.BoolVarP(&options.Continue, "continue", "c", false, "go on with the latest session")
	flags.BoolVarP(&resume, "resume", "r", false, "pick a session to go on with")
	flags.StringVarP(&options.Session, "session", "s", "", "continue the session of this `name`, or start it")
	flags.StringVarP(&options.Model, "model", "m", "", modelHelp)
	flags.Func("autonomy", autonomyHelp, choosing(policy.Autonomy.Kind, &options.Autonomy))
	byDefault(root, cmd)
	return explain(cmd, "In the chat, /help lists the commands. Piped input is one message a line.")
}

func (c *cli) chat(ctx context.Context, options chat.Options, resume bool) error {
	switch named := options.Session != ""; {
	case c.json:
		return usagef("the chat has no JSON output; use steward ask --json")
	case resume && (options.Continue || named), options.Continue && named:
		return usagef("give only one of --continue, --resume and --session")
	}
	a, err := c.open(ctx)
	if err != nil {
		return err
	}
	if _, err = a.Models.Main(options.Model); errors.Is(err, models.ErrNotSetUp) && c.interactive() {
		err = c.setUp(ctx, a)
	}
	if err != nil {
		return err
	}
	if options.Workspace, err = c.workspace(); err != nil {
		return err
	}
	conversation, err := chat.Open(ctx, a, c.shell(), options)
	if err != nil {
		return err
	}
	var first string
	if resume {
		first = "/session"
	}
	if !terminal.Is(c.In) || !terminal.Styled(c.Out) {
		return lineChat{c.newView(false), conversation}.run(ctx, first)
	}
	screen := &tui.Screen{Chat: conversation, Home: a.Home, Workspace: options.Workspace, First: first, In: c.In, Out: c.Out}
	stderr := c.divertNotes(screen)
	err = screen.Run(ctx)
	c.divertNotes(stderr)
	if err != nil {
		return err
	}
	return c.sayHowToGoOn(ctx, a, conversation)
}

// divertNotes sends notes and the log's warnings to w, and says where they went before.
func (c *cli) divertNotes(w io.Writer) io.Writer {
	c.screen.Lock()
	defer c.screen.Unlock()
	c.Err, w = w, c.Err
	return w
}

func (c *cli) sayHowToGoOn(ctx context.Context, a *assistant.Assistant, conversation *chat.Chat) error {
	said, err := conversation.Transcript(ctx, 1)
	if len(said) > 0 {
		words := []string{"steward", "--session", conversation.Session()}
		if a.Home.Bot != "default" {
			words = append(words, "--bot", a.Home.Bot)
		}
		requote(words)
		c.write("\n" + terminal.Faint(c.Err, "To go on: "+terminal.Safe(strings.Join(words, " "))))
	}
	return err
}

// A lineChat is the chat for a pipe or a dumb terminal: each line is a message.
type lineChat struct {
	*view
	conversation *chat.Chat
}

// run goes on after a message has failed. A script learns of that from the exit status.
func (l lineChat) run(ctx context.Context, first string) error {
	attending, stop := context.WithCancel(ctx)
	var news sync.WaitGroup
	news.Go(func() {
		l.conversation.Attend(attending, func(n chat.News) { l.note(strings.TrimSpace("* " + n.Title + "\n" + n.Text)) })
	})
	failures, err := l.converse(ctx, first)
	stop()
	news.Wait()
	if err == nil && failures > 0 && !terminal.Is(l.In) {
		err = fmt.Errorf("%d of the messages failed", failures)
	}
	return errors.Join(err, l.conversation.Close(ctx, l))
}

func (l lineChat) converse(ctx context.Context, text string) (failures int, ended error) {
	for ; ; text, ended = l.next(ctx) {
		if text != "" {
			if err := l.conversation.Send(ctx, chat.Input{Text: text}, l); errors.Is(err, chat.ErrExit) {
				return failures, nil
			} else if err != nil && ctx.Err() == nil {
				failures++
				l.note("error: " + l.home.Secrets.Mask(err.Error()))
			}
		}
		switch {
		case ctx.Err() != nil:
			return failures, context.Cause(ctx)
		case errors.Is(ended, io.EOF):
			return failures, nil
		case ended != nil:
			return failures, ended
		}
	}
}

// next reads a message. The last one may come with io.EOF.
func (l lineChat) next(ctx context.Context) (string, error) {
	if l.interactive() {
		return l.readLine(ctx, "> ", false)
	}
	line, err := patiently(ctx, l.cli, "", func() ([]byte, error) { return lineFrom(l.In) })
	return strings.TrimSpace(strings.TrimPrefix(string(line), "\ufeff")), err
}

// Show prints each reply once it is whole, unless the view streams it.
func (l lineChat) Show(event steward.Event) {
	l.view.Show(event)
	if event.Kind == steward.EventReply && l.markdown == nil && event.Message.Stop != steward.StopRefusal {
		l.Print(event.Message.Text())
	}
}

func (l lineChat) Print(text string) {
	if text = strings.TrimRight(text, "\r\n"); text != "" {
		l.screen.Lock()
		defer l.screen.Unlock()
		fmt.Fprintln(l.Out, terminal.Safe(text))
	}
}

func (l lineChat) Markdown(text string) { l.Print(text) }
func (l lineChat) Switch(id string)     { l.Note("Now in session " + id + ".") }
