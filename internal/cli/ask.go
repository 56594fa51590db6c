package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/models"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) askCommand() *cobra.Command {
	var message assistant.Message
	var files []string
	var events bool
	cmd := c.command("ask [TEXT...]", "Answer one question, with your files and tools",
		func(ctx context.Context, a *assistant.Assistant, args []string) (err error) {
			if _, err := a.Models.Main(message.Model); errors.Is(err, models.ErrNotSetUp) && c.interactive() {
				if err := c.setUp(ctx, a); err != nil {
					return err
				}
			} else if err != nil {
				return err
			}
			if message.Workspace, err = os.Getwd(); err != nil {
				return fmt.Errorf("finding the current folder: %w", err)
			}
			message.Text = strings.Join(args, " ")
			if err := c.attach(ctx, &message, files); err != nil {
				return err
			}
			if strings.TrimSpace(message.Text) == "" && len(message.Attachments) == 0 {
				return usagef("there is nothing to ask; give the question as an argument, or pipe it in")
			}
			view := c.newView(events)
			return view.finish(ctx, a, a.Ask(ctx, message, view))
		})
	cmd.Aliases = []string{"query"}
	cmd.Long = `Answer one question, in a new session unless one is named. Piped input is attached.

On a terminal the answer is streamed as Markdown. A pipe gets only the final
answer, as plain text.`
	flags := cmd.Flags()
	flags.StringVarP(&message.Session, "session", "s", "", "continue the session of this `name`, or start it")
	flags.StringVarP(&message.Model, "model", "m", "", "use this `[provider/]model[:effort]`")
	flags.StringArrayVarP(&files, "file", "f", nil, "attach a text or image `file`; may be repeated")
	flags.BoolVar(&events, "events", false, "print each step as a line of JSON")
	return cmd
}

// interactive says whether a person can be asked.
func (c *cli) interactive() bool { return terminal.Is(c.In) && terminal.Is(c.Err) }

func (c *cli) attach(ctx context.Context, message *assistant.Message, files []string) error {
	for _, file := range files {
		attachment, err := patiently(ctx, c, file, func() (assistant.Attachment, error) { return attachFile(file) })
		if err != nil {
			return fmt.Errorf("cannot attach the file: %w", err)
		}
		message.Attachments = append(message.Attachments, attachment)
	}
	if terminal.Is(c.In) {
		return nil
	}
	piped, err := patiently(ctx, c, "standard input (add </dev/null if there is none)",
		func() (assistant.Attachment, error) { return assistant.ReadAttachment("standard input", c.In) })
	switch {
	case err != nil || piped.Blank():
	case piped.Image == nil && strings.TrimSpace(message.Text) == "":
		message.Text = piped.Text // with no other question, the input is the question
	default:
		message.Attachments = append(message.Attachments, piped)
	}
	return err
}

func attachFile(file string) (assistant.Attachment, error) {
	path, err := userfile.ExpandHome(file)
	if err != nil {
		return assistant.Attachment{}, err
	}
	f, err := os.Open(path)
	if err != nil {
		return assistant.Attachment{}, err
	}
	defer f.Close()
	return assistant.ReadAttachment(filepath.Clean(file), f)
}

// patiently waits for a read that may never end, such as that of a pipe which
// a parent process left open. It says what it is waiting for, and can be interrupted.
func patiently[T any](ctx context.Context, c *cli, what string, read func() (T, error)) (T, error) {
	var value T
	done := make(chan error, 1)
	go func() {
		var err error
		value, err = read()
		done <- err
	}()
	for slow := time.After(3 * time.Second); ; {
		select {
		case err := <-done:
			return value, err
		case <-slow:
			c.note("waiting for the end of " + what)
		case <-ctx.Done():
			return *new(T), context.Cause(ctx)
		}
	}
}
