// Package cli is Steward's one tree of commands. It parses arguments and
// prints results; the work is done by package assistant and the features.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"sync"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/sandbox"
	"github.com/steward/steward/internal/terminal"
)

// The exit statuses.
const (
	exitDone        = 0
	exitFailed      = 1
	exitUsage       = 2
	exitWaiting     = 3
	exitInterrupted = 130
)

var (
	errInterrupted = errors.New("interrupted")
	errWaiting     = errors.New("the run is waiting for you")
)

// A usageError is a mistake on the command line.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Streams are a command's input and outputs.
type Streams struct {
	In       io.Reader
	Out, Err io.Writer
}

// Main runs the process's command line, and returns its exit status. The
// first signal stops the command in good order, and a second one at once.
func Main() int {
	sandbox.Main()
	delayFirstCollection()
	ctx, cancel := context.WithCancelCause(context.Background())
	defer cancel(nil)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		signal.Stop(signals)
		cancel(errInterrupted)
	}()
	return Run(ctx, os.Args[1:], Streams{os.Stdin, os.Stdout, os.Stderr})
}

// Run runs one command, and returns its exit status.
func Run(ctx context.Context, args []string, streams Streams) int {
	c := &cli{Streams: streams}
	root := c.root()
	c.tree = root
	root.SetArgs(c.withoutSlash(root, args))
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !c.parsed {
		err = usageError{err}
	}
	if c.assistant != nil {
		err = errors.Join(err, c.assistant.Close())
	}
	if err == nil {
		return exitDone
	}
	if passed, ok := errors.AsType[passedStatusError](err); ok {
		return int(passed)
	}

	status, text := exitFailed, err.Error()
	switch {
	case ctx.Err() != nil, errors.Is(err, errInterrupted):
		status = exitInterrupted
	case errors.Is(err, errWaiting):
		status = exitWaiting
	case errors.As(err, new(usageError)):
		status, text = exitUsage, fmt.Sprintf("%s\nSee %s --help.", strings.TrimSpace(text), cmd.CommandPath())
	case errors.As(err, new(*userfile.Error)), errors.As(err, new(awl.Problems)),
		errors.As(err, new(*home.SettingError)), errors.As(err, new(*assistant.UnknownCommandError)):
		status = exitUsage
	}
	if c.home != nil {
		text = c.home.Secrets.Mask(text)
	}
	if !errors.As(err, new(awl.Problems)) { // editors look for FILE:LINE at the start
		text = "steward: " + text
	}
	c.note(text)
	return status
}

// withoutSlash accepts a command as it is typed in chat: "/mcp/list" is "mcp list".
// Any other slashed name is a skill or an MCP prompt, for ask to run.
func (c *cli) withoutSlash(root *cobra.Command, args []string) []string {
	out := []string{} // not nil, or cobra would read os.Args
	for i, arg := range args {
		if i > 0 && takesValue(root, args[i-1]) {
			out = append(out, arg)
			continue
		}
		if command, ok := strings.CutPrefix(arg, "/"); ok {
			path := strings.Split(command, "/")
			if found, _, _ := root.Find(path[:1]); found == root && path[0] != "help" {
				c.slashed = true
				return slices.Concat(out, askArguments(root, arg, args[i+1:]))
			}
			return append(append(out, path...), args[i+1:]...)
		}
		if !strings.HasPrefix(arg, "-") {
			return append(out, args[i:]...)
		}
		out = append(out, arg)
	}
	return out
}

// takesValue says whether arg is a flag of root whose value is the next argument.
func takesValue(root *cobra.Command, arg string) bool {
	var flag *pflag.Flag
	if long, ok := strings.CutPrefix(arg, "--"); ok {
		flag = root.Flag(long)
	} else if len(arg) == 2 && arg[0] == '-' {
		flag = root.Flags().ShorthandLookup(arg[1:])
	}
	return flag != nil && flag.NoOptDefVal == ""
}

// askArguments keeps the flags that ask knows, and leaves the others to the skill or prompt.
func askArguments(root *cobra.Command, name string, args []string) []string {
	ask, _, _ := root.Find([]string{"ask"})
	flags, words := []string{"ask"}, []string{"--", name}
	for i := 0; i < len(args); i++ {
		long, _, joined := strings.Cut(strings.TrimPrefix(args[i], "--"), "=")
		switch flag := ask.Flag(long); {
		case args[i] == "--":
			return slices.Concat(flags, words, args[i+1:])
		case flag == nil || !strings.HasPrefix(args[i], "--"):
			words = append(words, args[i])
		case joined || flag.NoOptDefVal != "" || i+1 == len(args):
			flags = append(flags, args[i])
		default:
			flags, i = append(flags, args[i], args[i+1]), i+1
		}
	}
	return append(flags, words...)
}

// A cli is the state of one invocation. The home and the assistant are opened
// when a command first needs them, so that "version" and "--help" touch nothing.
type cli struct {
	Streams
	bot     string
	json    bool
	verbose bool
	tree    *cobra.Command
	slashed bool         // the arguments of ask are a command and its words
	caller  *chat.Caller // nil unless a chat runs the command
	parsed  bool         // the command line was sound

	home      *home.Home
	log       *slog.Logger
	assistant *assistant.Assistant

	prompting  sync.Mutex
	screen     sync.Mutex // notes come from any goroutine
	beforeNote func()     // makes room on the terminal
}

// A body is what a command that needs the assistant does.
type body func(ctx context.Context, a *assistant.Assistant, args []string) error

// command returns a command whose arguments are checked against its usage
// line, in which [X] is optional and X... takes the rest.
func (c *cli) command(use, short string, do body) *cobra.Command {
	return plainCommand(use, short, func(ctx context.Context, args []string) error {
		a, err := c.open(ctx)
		if err != nil {
			return err
		}
		return do(ctx, a, args)
	})
}

// plainCommand is [cli.command] for one that must work when the database does not.
func plainCommand(use, short string, do func(ctx context.Context, args []string) error) *cobra.Command {
	parameters := strings.Fields(use)[1:]
	return &cobra.Command{
		Use: use, Short: short,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < len(parameters) && !strings.HasPrefix(parameters[len(args)], "[") {
				return fmt.Errorf("%s is missing", strings.TrimSuffix(parameters[len(args)], "..."))
			}
			if len(args) > len(parameters) && !strings.Contains(use, "...") {
				return fmt.Errorf("unexpected argument %q", args[len(parameters)])
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return do(cmd.Context(), args) },
	}
}

func (c *cli) openHome() (*home.Home, error) {
	if c.home != nil {
		return c.home, nil
	}
	h, err := home.Open(c.bot)
	if err != nil {
		return nil, err
	}
	c.home = h
	return h, nil
}

func (c *cli) openLog() (*home.Home, *slog.Logger, error) {
	h, err := c.openHome()
	if err == nil && c.log == nil {
		c.log, err = h.Logger(c.note)
	}
	return h, c.log, err
}

func (c *cli) open(ctx context.Context) (*assistant.Assistant, error) {
	h, log, err := c.openLog()
	if err == nil && c.assistant == nil {
		c.assistant, err = assistant.Open(ctx, h, log)
	}
	return c.assistant, err
}

// note writes a line to stderr.
func (c *cli) note(text string) { c.write(terminal.Safe(text)) }

// write is [cli.note] for text that is already safe, and may be styled.
func (c *cli) write(line string) {
	c.screen.Lock()
	defer c.screen.Unlock()
	if c.beforeNote != nil {
		c.beforeNote()
	}
	fmt.Fprintln(c.Err, line)
}
