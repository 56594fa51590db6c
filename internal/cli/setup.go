package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"charm.land/huh/v2"
	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/models"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) setupCommand() *cobra.Command {
	cmd := c.command("setup", "Choose a model, and save its key", func(ctx context.Context, a *assistant.Assistant, _ []string) error {
		if !c.interactive() {
			return usagef("setup needs a terminal; without one, use steward config set")
		}
		return c.setUp(ctx, a)
	})
	return explain(cmd, "A short form asks for them, and checks that they work. In a script, use steward config set.")
}

// A choice is a model to try, and the variable for its key if it needs one.
type choice struct {
	spec        models.Spec
	keyVariable string
}

// setUp asks for a model until one answers, and saves it.
func (c *cli) setUp(ctx context.Context, a *assistant.Assistant) error {
	for {
		picked, err := c.pickModel(ctx, a)
		if err != nil {
			return err
		}
		values := map[string]string{models.Main.Name: picked.spec.String()}
		if picked.keyVariable != "" {
			key, err := c.askText(ctx, "Paste your key", "It is saved as "+picked.keyVariable+" in "+a.Home.Path(".env"), true)
			if err != nil {
				return err
			}
			a.Home.Secrets.Add(key)
			values[picked.keyVariable] = key
		}

		c.note("Checking " + picked.spec.String() + "…")
		if err := a.Probe(ctx, picked.spec, values); ctx.Err() != nil {
			return context.Cause(ctx)
		} else if err != nil {
			c.note("That did not work, and nothing was saved: " + a.Home.Secrets.Mask(err.Error()))
			continue
		}
		if err := a.Home.Save(ctx, values); err != nil {
			return err
		}
		c.note("It works, and is saved in " + a.Home.Path(".env") + ".")
		for name, value := range values {
			if a.Home.Getenv(name) != value {
				c.note("warning: " + name + " is also set in the environment, which wins")
			}
		}
		return c.offerDownload(ctx, a)
	}
}

func (c *cli) pickModel(ctx context.Context, a *assistant.Assistant) (picked choice, err error) {
	var options []huh.Option[choice]
	for _, spec := range a.Models.Served(ctx) {
		options = append(options, huh.NewOption(terminal.Line(spec.String(), 60)+" (running locally)", choice{spec: spec}))
	}
	hint := ""
	if len(options) == 0 {
		hint = "For a local model, start Ollama or llama-server first."
	}
	for _, p := range models.Providers() {
		if p.KeyVariable != "" {
			options = append(options, huh.NewOption(fmt.Sprintf("%s, with an API key (%s)", p.Title, p.DefaultModel),
				choice{models.Spec{Provider: p.Name, Name: p.DefaultModel}, p.KeyVariable}))
		}
	}
	const title = "Which model should Steward use?"
	if !terminal.Styled(c.Err) {
		return c.pickByNumber(ctx, strings.TrimSpace(title+" "+hint), options)
	}
	err = c.fillIn(ctx, huh.NewSelect[choice]().Title(title).Description(hint).Options(options...).Value(&picked))
	return picked, err
}

func (c *cli) pickByNumber(ctx context.Context, title string, options []huh.Option[choice]) (choice, error) {
	c.note(title)
	for i, option := range options {
		c.note(fmt.Sprintf("  %d. %s", i+1, option.Key))
	}
	for {
		typed, err := c.askText(ctx, "Its number", "", false)
		if err != nil {
			return choice{}, err
		}
		if n, err := strconv.Atoi(typed); err == nil && n >= 1 && n <= len(options) {
			return options[n-1].Value, nil
		}
	}
}

func (c *cli) askText(ctx context.Context, title, hint string, secret bool) (text string, err error) {
	if !terminal.Styled(c.Err) {
		for text == "" && err == nil {
			text, err = c.readLine(ctx, title+": ", secret)
		}
		if errors.Is(err, io.EOF) {
			err = errInterrupted
		}
		return text, err
	}
	input := huh.NewInput().Title(title).Description(hint).Value(&text).Validate(func(text string) error {
		if strings.TrimSpace(text) == "" {
			return errors.New("this is needed; press Ctrl-C to give up")
		}
		return nil
	})
	if secret {
		input.EchoMode(huh.EchoModePassword)
	}
	err = c.fillIn(ctx, input)
	return strings.TrimSpace(text), err
}

func (c *cli) fillIn(ctx context.Context, fields ...huh.Field) error {
	form := huh.NewForm(huh.NewGroup(fields...)).WithInput(c.In).WithOutput(c.Err)
	err := form.RunWithContext(ctx)
	if errors.Is(err, huh.ErrUserAborted) {
		return errInterrupted
	}
	return err
}
