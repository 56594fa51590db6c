package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/terminal"
)

// interactive says whether a person can be asked.
func (c *cli) interactive() bool { return terminal.Is(c.In) && terminal.Is(c.Err) }

// Prompter implements [assistant.Face].
func (c *cli) Prompter() session.Prompter {
	if c.caller != nil {
		return c.caller.Face.Prompter()
	}
	if !c.interactive() {
		return nil
	}
	return func(ctx context.Context, q access.Question) (answer access.Answer, err error) {
		c.prompting.Lock() // subagents share the terminal
		defer c.prompting.Unlock()
		// What was typed before the question was shown is no answer to it.
		if err := terminal.DiscardInput(c.In); err != nil {
			return answer, err
		}
		c.write("\n" + terminal.Diff(c.Err, describeQuestion(q)))
		if q.Kind == access.KindApproval {
			answer, err = c.promptApproval(ctx, q)
		} else {
			for answer.Text == "" && err == nil {
				answer.Text, err = c.readLine(ctx, "> ", false)
			}
			answer.Text = assistant.Chosen(q.Choices, answer.Text)
		}
		if errors.Is(err, io.EOF) {
			err = session.ErrWaiting // Ctrl-D is no answer, so it stays in the inbox
		}
		return answer, err
	}
}

func (c *cli) promptApproval(ctx context.Context, q access.Question) (access.Answer, error) {
	prompt := "Allow it? [y/N] "
	if q.Always != "" {
		c.note(`"always" also allows, from now on, ` + q.Always + ".")
		prompt = "Allow it? [y/N/a]lways "
	}
	for {
		typed, err := c.readLine(ctx, prompt, false)
		if err != nil {
			return access.Answer{}, err
		}
		switch strings.ToLower(typed) {
		case "y", "yes":
			return access.Answer{}, nil
		case "a", "always":
			return access.Answer{Always: true}, nil
		case "", "n", "no":
			return access.Answer{Denied: true}, nil
		}
	}
}

func describeQuestion(q access.Question) string {
	var text strings.Builder
	text.WriteString(q.Text)
	for i, choice := range q.Choices {
		fmt.Fprintf(&text, "\n  %d. %s", i+1, choice)
	}
	return text.String()
}

// readLine reads from the terminal, and can be interrupted. It returns io.EOF on Ctrl-D.
func (c *cli) readLine(ctx context.Context, prompt string, secret bool) (string, error) {
	read := func() ([]byte, error) { return lineFrom(c.In) }
	if tty, ok := c.In.(*os.File); ok && secret {
		state, err := term.GetState(int(tty.Fd()))
		if err != nil {
			return "", err
		}
		defer term.Restore(int(tty.Fd()), state) //nolint:errcheck // a terminal that is gone needs no echo
		read = func() ([]byte, error) { return term.ReadPassword(int(tty.Fd())) }
	}
	fmt.Fprint(c.Err, prompt)
	line, err := patiently(ctx, c, "", read)
	if err != nil || secret {
		fmt.Fprintln(c.Err)
	}
	return strings.TrimSpace(string(line)), err
}

// lineFrom takes no more than one line, since the next may be for another reader.
func lineFrom(r io.Reader) (line []byte, err error) {
	for next := make([]byte, 1); ; line = append(line, next[0]) {
		if _, err := io.ReadFull(r, next); err != nil || next[0] == '\n' {
			return line, err
		}
	}
}
