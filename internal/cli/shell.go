package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/session"
)

// ownProcess are the commands that need a process or a terminal to themselves.
var ownProcess = []string{"serve", "interactive", "setup", "restore", "completion", "mcp serve", "sandbox run", "sandbox inside"}

// A shell runs the tree's commands for a chat, with the assistant that the chat has open.
type shell struct {
	outer    *cli
	commands func() []chat.Command
}

func (c *cli) shell() chat.Shell {
	return shell{c, sync.OnceValue(func() []chat.Command { return describe(new(cli).root()) })}
}

func (s shell) Commands() []chat.Command { return s.commands() }

func describe(parent *cobra.Command) (commands []chat.Command) {
	for _, cmd := range parent.Commands() {
		_, usage, _ := strings.Cut(cmd.Use, " ")
		commands = append(commands, chat.Command{
			Name: cmd.Name(), Aliases: cmd.Aliases, Usage: usage, Summary: cmd.Short, Below: describe(cmd), Hidden: cmd.Hidden || needsProcess(cmd),
			Prose: usage == "[REQUEST...]" || usage == "TEXT...",
		})
	}
	return commands
}

func needsProcess(cmd *cobra.Command) bool {
	_, path, _ := strings.Cut(cmd.CommandPath()+" ", " ")
	return slices.ContainsFunc(ownProcess, func(name string) bool { return strings.HasPrefix(path, name+" ") })
}

func (s shell) Run(ctx context.Context, args []string, caller chat.Caller) error {
	out, notes := &lineWriter{show: caller.Face.Print}, &lineWriter{show: caller.Face.Note}
	defer out.flush()
	defer notes.flush()
	c := &cli{
		Streams: Streams{strings.NewReader(""), out, notes}, caller: &caller,
		home: s.outer.home, log: s.outer.log, assistant: s.outer.assistant,
	}
	c.tree = c.root()
	c.bot = s.outer.bot
	if cmd, _, _ := c.tree.Find(args); needsProcess(cmd) {
		return fmt.Errorf("that cannot run inside a chat; run %s in a shell", cmd.CommandPath())
	}
	c.tree.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if c.parsed = true; cmd.Flags().Changed("bot") {
			return usagef("a chat stays with its bot; start another with steward --bot")
		}
		return nil
	}
	c.tree.SetArgs(args)
	switch cmd, err := c.tree.ExecuteContextC(ctx); {
	case err == nil || errors.Is(err, errWaiting):
		return nil
	case !c.parsed || errors.As(err, new(usageError)):
		return fmt.Errorf("%s\nSee /help %s", strings.TrimSpace(err.Error()), strings.TrimPrefix(cmd.CommandPath(), "steward "))
	default:
		return errors.New(slashed.Replace(c.home.Secrets.Mask(err.Error())))
	}
}

// slashed rewrites the remedies in an error as they are typed in a chat.
var slashed = strings.NewReplacer(
	"steward approve", "/approve", "steward deny", "/deny", "steward answer", "/answer", "steward inbox", "/inbox", "steward runs", "/runs")

// A lineWriter shows the whole lines of each write together.
type lineWriter struct {
	show func(string)

	mu   sync.Mutex
	rest string
}

func (w *lineWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.rest += string(p)
	if end := strings.LastIndexByte(w.rest, '\n'); end >= 0 {
		w.show(w.rest[:end])
		w.rest = w.rest[end+1:]
	}
	return len(p), nil
}

func (w *lineWriter) flush() {
	if w.rest != "" {
		w.show(w.rest)
	}
}

// sessionOr returns the session of the chat from which the command is run, if it is.
func (c *cli) sessionOr(usual string) string {
	if c.caller != nil {
		return c.caller.Session
	}
	return usual
}

// workspace returns the current folder, or that of the chat.
func (c *cli) workspace() (string, error) {
	if c.caller != nil {
		return c.caller.Workspace, nil
	}
	dir, err := os.Getwd()
	if err != nil {
		return "", fmt.Errorf("finding the current folder: %w", err)
	}
	return dir, nil
}

// A relay is the face of a run that a chat's command drives. The chat shows the run, and the view concludes it.
type relay struct {
	chat.Face
	view *view
}

func (r relay) Begin(run session.Run) {
	r.view.run, r.view.relayed = run.ID, true
	r.Face.Begin(run)
}
