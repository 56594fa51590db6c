package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"charm.land/huh/v2"
	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/persona"
	"github.com/steward/steward/internal/terminal"
)

func (c *cli) personaCommands() []*cobra.Command {
	show := c.command("show", "Print the playbook", c.showPlaybook)
	playbook := group("playbook", "Show or reset what your feedback has taught the assistant", show, c.command("reset", "Forget all feedback", c.resetPlaybook))
	byDefault(playbook, show)
	feedback := explain(c.command("feedback TEXT...", "Teach the assistant how you want to be answered", c.giveFeedback),
		"It goes into the playbook, which steward playbook prints.", `steward feedback "Lead with the command, and explain afterwards"`)
	commands := []*cobra.Command{
		group("identity", "Say who you are, and how the assistant speaks", c.identityCommands()...),
		feedback, playbook,
	}
	for _, old := range c.identityCommands() {
		old.Use, old.Hidden = "identity-"+old.Use, true
		commands = append(commands, old)
	}
	return commands
}

func (c *cli) identityCommands() []*cobra.Command {
	var force bool
	initialise := c.command("init", "Write "+persona.IdentityFile+": a short form on a terminal, and otherwise a template",
		func(ctx context.Context, a *assistant.Assistant, _ []string) error {
			return c.initIdentity(ctx, a, force)
		})
	initialise.Flags().BoolVar(&force, "force", false, "replace the file if there is one")
	return []*cobra.Command{initialise, c.command("show", "Print the identity in force", c.showIdentity)}
}

func (c *cli) showIdentity(_ context.Context, a *assistant.Assistant, _ []string) error {
	id := a.Identity()
	if id == (persona.Identity{}) {
		id = persona.Plain()
		c.note("No identity is in force; steward identity init writes " + a.Home.Path(persona.IdentityFile) + ".")
	}
	return c.print(id, func(w io.Writer) {
		var rows [][]string
		for _, row := range [][2]home.Scalar{
			{"Name", id.User.Name}, {"Role", id.User.Role}, {"Organization", id.User.Organization},
			{"Time zone", home.Scalar(id.User.Timezone)}, {"Context", id.User.Context},
			{"Assistant", id.Assistant.Nickname}, {"Personality", id.Assistant.Personality},
			{"Formality", id.Preferences.Formality}, {"Verbosity", id.Preferences.Verbosity}, {"Emoji", id.Preferences.Emoji},
		} {
			if row[1] != "" {
				rows = append(rows, []string{string(row[0]), string(row[1])})
			}
		}
		writeTable(w, rows)
	})
}

func (c *cli) initIdentity(ctx context.Context, a *assistant.Assistant, overwrite bool) (err error) {
	id, path := persona.Plain(), a.Home.Path(persona.IdentityFile)
	if c.interactive() {
		if _, err := os.Stat(path); err == nil && !overwrite {
			typed, err := c.readLine(ctx, path+" exists. Replace it? [y/N] ", false)
			if overwrite = strings.EqualFold(typed, "y") || strings.EqualFold(typed, "yes"); !overwrite {
				c.note("Nothing was changed.")
				return ignoreEOF(err)
			}
		}
		if old := a.Identity(); old != (persona.Identity{}) {
			id = old // so that what the form does not ask is kept
		}
		if err := c.askIdentity(ctx, &id); err != nil {
			return err
		}
	}
	if err := id.Save(ctx, a.Home, overwrite); errors.Is(err, persona.ErrExists) {
		return fmt.Errorf("%w; edit %s, or add --force to replace it", err, path)
	} else if err != nil {
		return err
	}
	return c.printLine(located{path}, "Wrote %s. Its comments say what you can edit.", path)
}

func ignoreEOF(err error) error {
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// A blank is one question of a form. Its value is also the answer that is offered.
type blank struct {
	title string
	value *string
	words []string // the answers, if it is a choice
	check func(string) error
}

func (c *cli) askIdentity(ctx context.Context, id *persona.Identity) error {
	anything := func(string) error { return nil }
	return c.fillBlanks(ctx, []blank{
		{title: "Your name", value: (*string)(&id.User.Name), check: anything},
		{title: "Your role", value: (*string)(&id.User.Role), check: anything},
		{title: "Your time zone, unless it is this machine's", value: (*string)(&id.User.Timezone),
			check: func(name string) error { return persona.Zone(name).Check() }},
		{title: "The assistant's name", value: (*string)(&id.Assistant.Nickname), check: anything},
		styleBlank("Its tone", &id.Preferences.Formality, persona.Formalities),
		styleBlank("Its answers", &id.Preferences.Verbosity, persona.Verbosities),
	})
}

func styleBlank(title string, value *home.Scalar, styles []persona.Style) blank {
	b := blank{title: title, value: (*string)(value)}
	for _, style := range styles {
		b.words = append(b.words, style.Word)
	}
	b.check = func(typed string) error {
		if !slices.Contains(b.words, strings.ToLower(typed)) {
			return errors.New("use one of those words")
		}
		return nil
	}
	return b
}

func (c *cli) fillBlanks(ctx context.Context, blanks []blank) error {
	if !terminal.Styled(c.Err) {
		return c.fillBlanksByLine(ctx, blanks)
	}
	var fields []huh.Field
	for _, b := range blanks {
		if b.words != nil {
			fields = append(fields, huh.NewSelect[string]().Title(b.title).Options(huh.NewOptions(b.words...)...).Value(b.value))
		} else {
			fields = append(fields, huh.NewInput().Title(b.title+": ").Prompt("").Inline(true).Validate(b.check).Value(b.value))
		}
	}
	return c.fillIn(ctx, fields...)
}

func (c *cli) fillBlanksByLine(ctx context.Context, blanks []blank) error {
	for _, b := range blanks {
		prompt := b.title
		if b.words != nil {
			prompt += " (" + strings.Join(b.words, ", ") + ")"
		}
		if *b.value != "" {
			prompt += " [" + terminal.Line(*b.value, 40) + "]"
		}
		for {
			typed, err := c.readLine(ctx, prompt+": ", false)
			if errors.Is(err, io.EOF) {
				return errInterrupted
			} else if err != nil {
				return err
			}
			if typed == "" {
				break
			}
			if err := b.check(typed); err != nil {
				c.note("That will not do: " + err.Error() + ".")
				continue
			}
			*b.value = typed
			break
		}
	}
	return nil
}

type shownPlaybook struct {
	Text string `json:"playbook"`
}

func (c *cli) printPlaybook(text string) error {
	return c.print(shownPlaybook{text}, func(w io.Writer) {
		if text == "" {
			c.note("The playbook is empty; add to it with steward feedback TEXT.")
			return
		}
		fmt.Fprintln(w, text)
	})
}

func (c *cli) showPlaybook(ctx context.Context, a *assistant.Assistant, _ []string) error {
	text, err := a.Voice().Playbook(ctx)
	if err != nil {
		return err
	}
	return c.printPlaybook(text)
}

// resetPlaybook prints what is lost, since there is no other copy.
func (c *cli) resetPlaybook(ctx context.Context, a *assistant.Assistant, _ []string) error {
	old, err := a.Voice().ResetPlaybook(ctx)
	if err != nil {
		return err
	}
	if old != "" {
		c.note("The playbook is now empty. It was:")
	}
	return c.printPlaybook(old)
}

func (c *cli) giveFeedback(ctx context.Context, a *assistant.Assistant, words []string) error {
	feedback := strings.Join(words, " ")
	if strings.TrimSpace(feedback) == "" {
		return usagef("TEXT is missing")
	}
	text, err := a.Feedback(ctx, feedback)
	if err != nil {
		return err
	}
	if text != "" {
		c.note("Noted. The playbook is now:")
	}
	return c.printPlaybook(text)
}
