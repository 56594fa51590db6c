package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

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

// attended says whether [cli.confirm] has a person to ask.
func (c *cli) attended() bool { return c.Prompter() != nil }

var errNotConfirmed = errors.New("not confirmed, so nothing was changed")

// confirm asks a question, and returns [errNotConfirmed] unless the answer is yes. It reads any stdin, terminal or not.
func (c *cli) confirm(ctx context.Context, question string) error {
	var typed string
	var err error
	if c.caller == nil {
		typed, err = c.readLine(ctx, question+" [y/N] ", false)
	} else if prompt := c.Prompter(); prompt != nil {
		var answer access.Answer
		choices := []string{"No", "Yes"}
		answer, err = prompt(ctx, access.Question{Kind: access.KindQuestion, Text: question, Choices: choices})
		typed = assistant.Chosen(choices, answer.Text)
	}
	if err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, session.ErrWaiting) {
		return err
	}
	if !strings.EqualFold(typed, "y") && !strings.EqualFold(typed, "yes") {
		return errNotConfirmed
	}
	return nil
}

// proceed says what is about to be done, and has the user confirm it.
func (c *cli) proceed(ctx context.Context, text string) error {
	c.note(text)
	return c.confirm(ctx, "Proceed?")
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
			if what != "" {
				c.note("waiting for the end of " + what)
			}
		case <-ctx.Done():
			return *new(T), context.Cause(ctx)
		}
	}
}
