// Package chat is a conversation as the terminal and the browser both have it:
// messages, slash commands, plans, and news of what happens meanwhile.
//
// A face calls [Chat.Send] with whatever the user has typed, and draws what it
// is then told. The package draws nothing.
package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
)

// ErrExit is what [Chat.Send] returns when the user asks to leave.
var ErrExit = errors.New("the chat is over")

// A Face is where a person has a chat.
type Face interface {
	assistant.Face
	// Print shows a command's output, whose columns must stay aligned.
	Print(text string)
	// Markdown shows text that no model has just streamed.
	Markdown(text string)
	// Switch says that the chat is now in another session.
	Switch(session string)
}

// A Shell runs the commands of the command line.
type Shell interface {
	// Commands lists them, with their subcommands.
	Commands() []Command
	// Run runs one for a caller.
	Run(ctx context.Context, args []string, caller Caller) error
}

// A Caller is the chat from which a command is run.
type Caller struct {
	Session, Workspace string
	Attachments        []assistant.Attachment // for a command that sends a message
	Face               Face
}

func (c *Chat) caller(face Face, attachments ...assistant.Attachment) Caller {
	return Caller{Session: c.Session(), Workspace: c.options.Workspace, Attachments: attachments, Face: tally{face, c}}
}

// A tally is a face that notes the workflows that a command drives, since each has a session of its own.
type tally struct {
	Face
	chat *Chat
}

func (t tally) Begin(run session.Run) {
	c := t.chat
	c.mu.Lock()
	if known := c.workflows[c.session]; run.Kind == assistant.KindWorkflow && run.Session != c.session && !slices.Contains(known, run.Session) {
		c.workflows[c.session] = append(known, run.Session)
	}
	c.mu.Unlock()
	t.Face.Begin(run)
}

// A Command describes what can follow a slash.
type Command struct {
	Name    string
	Aliases []string
	Usage   string // its arguments
	Summary string
	Below   []Command
	Hidden  bool // it is not offered
	Prose   bool // after any flags it takes free text, whose quotes are part of it
}

// Options say how a chat begins.
type Options struct {
	Session  string // made if it is new; "" for one with an id of its own
	Continue bool   // the latest session, if there is one

	Workspace       string
	Model, Autonomy string // for that session, and those that /clear starts
}

// A Chat is safe for concurrent use.
type Chat struct {
	assistant *assistant.Assistant
	shell     Shell
	options   Options
	prompts   func() []Command // those of the MCP servers, as far as they are known

	mu        sync.Mutex
	session   string
	workflows map[string][]string // their sessions, by the one that they were run from
}

// Open begins a chat. A new session is stored only when it gets a message or a setting.
func Open(ctx context.Context, a *assistant.Assistant, shell Shell, o Options) (*Chat, error) {
	c := &Chat{assistant: a, shell: shell, options: o, session: o.Session, workflows: map[string][]string{}}
	c.prompts = c.listPrompts(context.WithoutCancel(ctx))
	if o.Session == "" && o.Continue {
		latest, err := a.Sessions.Conversations(ctx, 1)
		if err != nil {
			return nil, err
		} else if len(latest) > 0 {
			c.session = latest[0].ID
		}
	}
	if c.session == "" {
		c.session = store.NewID()
	}
	if o.Model != "" {
		if _, err := a.CheckModel(o.Model); err != nil {
			return nil, err
		}
	}
	return c, c.applyOptions(ctx)
}

func (c *Chat) applyOptions(ctx context.Context) error {
	if c.options.Model == "" && c.options.Autonomy == "" {
		return nil
	}
	return c.configure(ctx, func(s *session.Settings) {
		s.Model, s.Autonomy = cmp.Or(c.options.Model, s.Model), cmp.Or(c.options.Autonomy, s.Autonomy)
	})
}

// Session returns the id of the session that the chat is in.
func (c *Chat) Session() string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.session
}

func (c *Chat) enter(id string, face Face) {
	c.mu.Lock()
	c.session = id
	c.mu.Unlock()
	face.Switch(id)
}

func (c *Chat) configure(ctx context.Context, change func(*session.Settings)) error {
	return c.assistant.Sessions.Configure(ctx, c.Session(), change)
}

// An Input is what the user sends.
type Input struct {
	Text        string
	Attachments []assistant.Attachment
}

// Send takes a message or a slash command as far as it goes. If ctx ends, a
// turn is cancelled, unless the cause is [assistant.ErrSuspend]. A turn that is
// left waiting in the inbox is no error.
func (c *Chat) Send(ctx context.Context, in Input, face Face) error {
	if text := strings.TrimSpace(in.Text); c.isCommand(text) {
		in.Text = text
		return c.command(ctx, in, face)
	}
	return c.converse(ctx, in, false, face)
}

// converse takes one turn, and then those that the user's verdicts on a plan call for.
func (c *Chat) converse(ctx context.Context, in Input, command bool, face Face) error {
	if done, err := c.turn(ctx, in, command, face); !done {
		return err
	}
	settings, err := c.assistant.Sessions.Settings(ctx, c.Session())
	if err != nil || !settings.Planning {
		return err
	}
	return c.seekVerdict(ctx, face)
}

func (c *Chat) turn(ctx context.Context, in Input, command bool, face Face) (done bool, err error) {
	m := assistant.Message{Session: c.Session(), Text: in.Text, Command: command, Options: session.Options{Workspace: c.options.Workspace}}
	mentioned, err := c.mentions(ctx, in.Text, face)
	if err != nil {
		return false, err
	}
	m.Attachments = slices.Concat(in.Attachments, mentioned)
	switch outcome := c.assistant.Ask(ctx, m, face); {
	case outcome.Err == nil:
		return !outcome.HandedBack, nil
	case outcome.Run == "":
		return false, outcome.Err
	case errors.Is(context.Cause(ctx), assistant.ErrSuspend):
		return false, nil
	case ctx.Err() != nil:
		return false, c.abandon(context.WithoutCancel(ctx), outcome.Run, face)
	case errors.Is(outcome.Err, session.ErrWaiting):
		face.Note("That waits in the inbox.")
		return false, nil
	case errors.Is(outcome.Err, session.ErrCancelled), errors.As(outcome.Err, new(*steward.IncompleteError)):
		return false, outcome.Err
	default:
		return false, fmt.Errorf("%w\nYour message is kept. To try again: /runs resume %s", outcome.Err, outcome.Run)
	}
}

func (c *Chat) abandon(ctx context.Context, id string, face Face) error {
	run, err := c.assistant.Sessions.Run(ctx, id)
	if err != nil || run.Status.Ended() {
		return err
	}
	face.Note("Cancelled.")
	return c.assistant.Cancel(ctx, id)
}

// A Status is what a status line shows.
type Status struct {
	Session string `json:"session"`
	assistant.Standing
	Inbox      int `json:"inbox"`
	Background int `json:"background"` // tasks that have not ended
}

// Status says how the chat stands.
func (c *Chat) Status(ctx context.Context) (s Status, err error) {
	c.mu.Lock()
	s.Session = c.session
	workflows := c.workflows[s.Session]
	c.mu.Unlock()
	s.Standing, err = c.assistant.Standing(ctx, s.Session, workflows...)
	inbox, reading := c.assistant.Sessions.Inbox(ctx)
	tasks, listing := c.assistant.PendingTasks(ctx)
	s.Inbox, s.Background = len(inbox), len(tasks)
	return s, errors.Join(err, reading, listing)
}

// Transcript returns the session's last messages. Use [session.Said] for their text.
func (c *Chat) Transcript(ctx context.Context, last int) ([]steward.Message, error) {
	return c.assistant.Sessions.LastMessages(ctx, c.Session(), last)
}

// Close ends the chat, and saves the facts that the user has stated. If ctx
// ends first, they are left to the nightly synthesis.
func (c *Chat) Close(ctx context.Context, face Face) error {
	lasting := context.WithoutCancel(ctx)
	tasks, err := c.assistant.PendingTasks(lasting)
	if len(tasks) > 0 && !c.assistant.Serving() {
		face.Note(fmt.Sprintf("Unfinished background tasks: %d. They go on with the next chat, or with steward serve.", len(tasks)))
	}
	return errors.Join(err, c.leave(ctx, face))
}

// clearContext ends the session's context level, which does not outlast a chat.
func (c *Chat) clearContext(ctx context.Context) error {
	return c.assistant.SetContext(context.WithoutCancel(ctx), c.Session(), "")
}

// leave is for a session that the chat is about to be out of.
func (c *Chat) leave(ctx context.Context, face Face) error {
	if err := c.clearContext(ctx); err != nil {
		return err
	}
	switch learnt, err := c.assistant.Learn(ctx, c.Session()); {
	case err != nil && ctx.Err() == nil:
		c.assistant.Log.WarnContext(ctx, "no facts were taken from this session yet", "error", err)
	case learnt > 0:
		face.Note(fmt.Sprintf("Facts remembered from this session: %d.", learnt))
	}
	return nil
}
