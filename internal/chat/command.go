package chat

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/spell"
	"github.com/steward/steward/internal/session"
)

func named(commands []Command, name string) (Command, bool) {
	i := slices.IndexFunc(commands, func(c Command) bool { return c.Name == name || slices.Contains(c.Aliases, name) })
	if i < 0 {
		return Command{}, false
	}
	return commands[i], true
}

func firstWord(text string) (word, rest string) {
	i := strings.IndexFunc(text, unicode.IsSpace)
	if i < 0 {
		return text, ""
	}
	return text[:i], strings.TrimSpace(text[i:])
}

// isCommand says whether a text starts with a slash that is not that of a path such as /etc/hosts.
func (c *Chat) isCommand(text string) bool {
	word, _ := firstWord(text)
	word, slashed := strings.CutPrefix(word, "/")
	top, _, nested := strings.Cut(word, "/")
	if !slashed || !nested {
		return slashed
	}
	if command, ok := named(c.shell.Commands(), top); ok && len(command.Below) > 0 {
		return true
	}
	if pool, err := c.assistant.Servers(); err == nil && pool.Has(top) {
		return true
	}
	_, err := os.Lstat("/" + top)
	return err != nil
}

// command runs a command of the chat, of the shell, a skill or an MCP prompt, in that order of precedence.
func (c *Chat) command(ctx context.Context, in Input, face Face) error {
	word, rest := firstWord(in.Text[1:])
	path := strings.Split(word, "/")
	for _, own := range c.own() {
		if _, ok := named([]Command{own.Command}, strings.ToLower(word)); ok {
			return own.do(ctx, Input{Text: rest, Attachments: in.Attachments}, face)
		}
	}
	if word == "" {
		return c.help(ctx, Input{}, face)
	}
	if command, ok := named(c.shell.Commands(), path[0]); ok {
		if command.Prose {
			mentioned, err := c.mentions(ctx, rest, face)
			if err != nil {
				return err
			}
			in.Attachments = slices.Concat(in.Attachments, mentioned)
		}
		return c.shellCommand(ctx, append(path, command.arguments(rest)...), in.Attachments, face)
	}
	err := c.converse(ctx, in, true, face)
	if !errors.As(err, new(*assistant.UnknownCommandError)) {
		return err
	}
	var names []string
	for _, command := range c.commands() {
		names = append(names, command.Name)
	}
	if near := spell.Nearest(word, names); near != "" {
		return fmt.Errorf("there is no command /%s; did you mean /%s?", word, near)
	}
	return fmt.Errorf("there is no command /%s; see /help", word)
}

// shellCommand runs a command of the shell. A turn that it takes, as /pa does, ends with ctx like any other.
func (c *Chat) shellCommand(ctx context.Context, args []string, attachments []assistant.Attachment, face Face) error {
	w := &witness{Face: face}
	switch err := c.shell.Run(ctx, args, c.caller(w, attachments...)); {
	case err == nil || ctx.Err() == nil || w.run.Kind != assistant.KindAsk:
		return err
	case errors.Is(context.Cause(ctx), assistant.ErrSuspend):
		return nil
	}
	return c.abandon(context.WithoutCancel(ctx), w.run.ID, face)
}

// A witness is a face that remembers the run that it has shown.
type witness struct {
	Face
	run session.Run
}

func (w *witness) Begin(run session.Run) {
	w.run = run
	w.Face.Begin(run)
}

// commands lists all that can follow a slash.
func (c *Chat) commands() (all []Command) {
	for _, own := range c.own() {
		all = append(all, own.Command)
	}
	for _, command := range slices.Concat(c.shell.Commands(), c.skills(), c.prompts()) {
		if _, taken := named(all, command.Name); !taken && !command.Hidden {
			all = append(all, command)
		}
	}
	return all
}

func (c *Chat) skills() (commands []Command) {
	for _, s := range c.assistant.Skills().List() {
		if !s.ModelOnly {
			commands = append(commands, Command{Name: s.Name, Usage: s.ArgumentHint, Summary: s.Description})
		}
	}
	return commands
}

// arguments cuts up what follows a command's name. Prose stays as it was typed, if it is clear where it starts.
func (c Command) arguments(text string) []string {
	if !c.Prose || text == "" {
		return split(text)
	}
	if !strings.HasPrefix(text, "-") {
		return []string{text}
	}
	if flags, prose, ok := strings.Cut(" "+text, " -- "); ok {
		return append(split(flags), "--", prose)
	}
	return split(text)
}

// split cuts arguments into words. Quotes group only where they enclose, so that
// an apostrophe is safe, and all that follows the first line stays one piece.
func split(text string) (words []string) {
	line, more, multiline := strings.Cut(text, "\n")
	for line = strings.TrimSpace(line); line != ""; {
		word, rest := firstWord(line)
		if open := strings.IndexAny(word, `"'`); open == 0 || open > 0 && word[open-1] == '=' {
			if end := closing(line, open); end > 0 {
				word, rest = line[:open]+line[open+1:end], strings.TrimSpace(line[end+1:])
			}
		}
		words, line = append(words, word), rest
	}
	if multiline {
		words = append(words, "\n"+more)
	}
	return words
}

// closing returns where the quote at open has its partner at the end of a word, or 0.
func closing(line string, open int) int {
	for i := open + 1; i < len(line); i++ {
		if line[i] == line[open] && (i+1 == len(line) || line[i+1] == ' ' || line[i+1] == '\t') {
			return i
		}
	}
	return 0
}
