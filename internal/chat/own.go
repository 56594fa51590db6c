package chat

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
)

const minute = time.DateOnly + " 15:04"

// An ownCommand is one that only makes sense in a chat. Its input is what follows its name.
type ownCommand struct {
	Command
	do func(ctx context.Context, in Input, face Face) error
}

func (c *Chat) own() []ownCommand {
	levels := []Command{
		{Name: policy.Conservative, Summary: "Ask before any change"},
		{Name: policy.Standard, Summary: "Ask before what cannot be undone"},
		{Name: policy.Trusted, Summary: "Ask only once the session holds outside content"},
	}
	return []ownCommand{
		{Command{Name: "help", Usage: "[COMMAND]", Summary: "List the commands, or explain one"}, c.help},
		{Command{Name: "clear", Aliases: []string{"new"}, Summary: "Start a new session; this one is kept"}, c.clear},
		{Command{Name: "session", Aliases: []string{"resume"}, Usage: "[NAME]", Summary: "Go to another session, or start one with a name"}, c.switchSession},
		{Command{Name: "plan", Usage: "TASK", Summary: "Explore without changing anything, and propose a plan"}, c.plan},
		{Command{Name: "model", Usage: "[MODEL]", Summary: "Choose this session's model"}, c.model},
		{Command{Name: "autonomy", Usage: "[LEVEL]", Summary: "Choose what runs unasked in this session", Below: levels}, c.autonomy},
		{Command{Name: "trust", Summary: "Vouch for the outside content in this session"}, c.trust},
		{Command{Name: "compact", Summary: "Summarise the start of this session, to make room"}, c.compact},
		{Command{Name: "search", Usage: "WORDS", Summary: "Search what was said, in this session first"}, c.search},
		{Command{Name: "history", Summary: "List the latest runs of actions and background tasks"}, c.history},
		{Command{Name: "exit", Aliases: []string{"quit"}, Summary: "Leave"}, func(context.Context, Input, Face) error { return ErrExit }},
	}
}

// everyday are the shell's commands that /help explains. It only names the others.
var everyday = []string{"pa", "undo", "inbox", "bg", "feedback", "status", "cost"}

func (c *Chat) help(ctx context.Context, in Input, face Face) error {
	line := func(command Command) string {
		return strings.TrimSpace("/"+command.Name+" "+command.Usage) + "\t" + brief(command.Summary, 70)
	}
	var lines, others []string
	for _, own := range c.own() {
		lines = append(lines, line(own.Command))
	}
	if topic := strings.Fields(strings.ReplaceAll(in.Text, "/", " ")); len(topic) > 0 {
		if _, ok := named(c.shell.Commands(), topic[0]); ok {
			return c.shell.Run(ctx, append(topic, "--help"), c.caller(face))
		} else if command, ok := named(c.commands(), strings.Join(topic, "/")); ok {
			face.Print(table([]string{line(command)}))
			return nil
		}
		return fmt.Errorf("there is no command /%s; see /help", topic[0])
	}
	for _, command := range c.shell.Commands() {
		if slices.Contains(everyday, command.Name) {
			lines = append(lines, line(command))
		} else if !command.Hidden {
			others = append(others, "`/"+command.Name+"`")
		}
	}
	face.Print(table(lines))
	text := "Also, as in a shell: " + strings.Join(others, " ")
	var extras []string
	for _, command := range slices.Concat(c.skills(), c.prompts()) {
		extras = append(extras, "`/"+command.Name+"`")
	}
	if len(extras) > 0 {
		text += "\n\nYour skills and prompts: " + strings.Join(extras, " ")
	}
	face.Markdown(text + "\n\n`@FILE` attaches a file.")
	return nil
}

// table aligns lines whose cells end in tabs.
func table(lines []string) string {
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprint(w, strings.Join(lines, "\n"))
	_ = w.Flush() // a builder takes everything
	return out.String()
}

func brief(text string, length int) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) > length {
		return string(runes[:length-1]) + "…"
	}
	return string(runes)
}

// choose has the user pick one of some choices, or type something else. It
// returns "" if they decline, or if nobody can be asked; the choices are then only listed.
func choose(ctx context.Context, face Face, question string, choices []string, how string) (string, error) {
	if face.Prompter() == nil {
		face.Print(strings.Join(choices, "\n"))
		face.Note(how)
	}
	return ask(ctx, face, question, choices...)
}

// ask returns the user's answer, or "" if they decline or nobody can be asked.
func ask(ctx context.Context, face Face, question string, choices ...string) (string, error) {
	prompt := face.Prompter()
	if prompt == nil {
		return "", nil
	}
	answer, err := prompt(ctx, access.Question{Kind: access.KindQuestion, Text: question, Choices: choices})
	if answer.Denied || errors.Is(err, session.ErrWaiting) || ctx.Err() != nil {
		return "", nil
	}
	return assistant.Chosen(choices, strings.TrimSpace(answer.Text)), err
}

func (c *Chat) clear(ctx context.Context, _ Input, face Face) error {
	if err := c.leave(ctx, face); err != nil {
		return err
	}
	c.enter(store.NewID(), face)
	return c.applyOptions(context.WithoutCancel(ctx))
}

func (c *Chat) switchSession(ctx context.Context, in Input, face Face) error {
	id := strings.Join(split(in.Text), " ")
	if id == "" {
		sessions, err := c.assistant.Sessions.Conversations(ctx, 9)
		if len(sessions) == 0 {
			face.Note("There is no earlier session.")
			return err
		}
		var choices []string
		for _, s := range sessions {
			choices = append(choices, fmt.Sprintf("%s  %s  (%s)", s.Updated.Local().Format("Mon 2 Jan 15:04"), brief(s.Title, 36), s.ID))
		}
		if id, err = choose(ctx, face, "Which session?", choices, "To go to one: /session NAME"); id == "" {
			return err
		} else if i := slices.Index(choices, id); i >= 0 {
			id = sessions[i].ID
		}
	}
	if id == c.Session() {
		return nil
	}
	if err := c.clearContext(ctx); err != nil {
		return err
	}
	c.enter(id, face)
	return nil
}

func (c *Chat) model(ctx context.Context, in Input, face Face) error {
	name := in.Text
	if name == "" {
		standing, err := c.assistant.Standing(ctx, c.Session())
		if err != nil {
			return err
		}
		if name, err = choose(ctx, face, "Which model? You can also type [provider/]model[:effort].", c.models(ctx, standing.Model),
			"The first is this session's. To change it: /model [PROVIDER/]MODEL[:EFFORT]"); name == "" {
			return err
		}
	}
	if name == "default" {
		name = ""
	}
	spec, err := c.assistant.CheckModel(name)
	if err != nil {
		return err
	}
	if err := c.configure(ctx, func(s *session.Settings) { s.Model = name }); err != nil {
		return err
	}
	face.Note("This session uses " + spec.String() + ".")
	return nil
}

// models lists the current model, those of the settings, and those of local servers.
func (c *Chat) models(ctx context.Context, current string) []string {
	all := c.assistant.Models
	names := []string{current}
	if main, err := all.Main(""); err == nil {
		names = append(names, main.String())
		for _, level := range []string{"high", "medium", "low"} {
			if spec, err := all.Level(level, "", main); err == nil {
				names = append(names, spec.String())
			}
		}
	}
	for _, spec := range all.Served(ctx) {
		names = append(names, spec.String())
	}
	var distinct []string
	for _, name := range names {
		if name != "" && !slices.Contains(distinct, name) {
			distinct = append(distinct, name)
		}
	}
	return distinct
}

func (c *Chat) autonomy(ctx context.Context, in Input, face Face) error {
	if in.Text == "" {
		standing, err := c.assistant.Standing(ctx, c.Session())
		face.Note("This session's autonomy is " + standing.Autonomy + ". To change it: /autonomy conservative|standard|trusted")
		return err
	}
	level, ok := policy.Autonomy.Kind.Parse(in.Text)
	if !ok {
		return errors.New("the level must be " + policy.Autonomy.Kind.Want)
	}
	if err := c.configure(ctx, func(s *session.Settings) { s.Autonomy = level }); err != nil {
		return err
	}
	face.Note("This session's autonomy is " + level + ".")
	return nil
}

func (c *Chat) trust(ctx context.Context, _ Input, face Face) error {
	outside, err := c.assistant.Sessions.Outside(ctx, c.Session())
	if err != nil {
		return err
	} else if !outside {
		face.Note("This session holds no outside content.")
		return nil
	}
	if err := c.assistant.Sessions.Trust(ctx, c.Session()); err != nil {
		return err
	}
	face.Note("The outside content so far is trusted. Any more marks the session again.")
	return nil
}

func (c *Chat) compact(ctx context.Context, _ Input, face Face) error {
	switch before, after, err := c.assistant.Compact(ctx, c.Session(), face); {
	case err != nil:
		return err
	case after == before:
		face.Note("There is nothing to compact yet.")
	default:
		face.Note(fmt.Sprintf("The conversation has gone from about %d tokens to %d. /search still finds its exact words.", before, after))
	}
	return nil
}

func (c *Chat) search(ctx context.Context, in Input, face Face) error {
	if in.Text == "" {
		return errors.New("say what to look for: /search WORDS")
	}
	matches, err := c.assistant.Sessions.Search(ctx, c.Session(), in.Text, 20)
	if len(matches) == 0 && err == nil {
		face.Note("Nothing in this session; searching the others.")
		return c.shell.Run(ctx, []string{"sessions", "search", "--", in.Text}, c.caller(face))
	}
	var lines []string
	for _, m := range slices.Backward(matches) {
		lines = append(lines, fmt.Sprintf("%s\t%s\t%s", m.Time.Local().Format(minute), m.Role, m.Text))
	}
	face.Print(table(lines))
	return err
}

func (c *Chat) history(ctx context.Context, _ Input, face Face) error {
	runs, err := c.assistant.Sessions.Runs(ctx, session.Filter{Daemon: true, Limit: 15})
	if len(runs) == 0 {
		face.Note("No action or background task has run yet.")
		return err
	}
	var lines []string
	for _, run := range slices.Backward(runs) {
		lines = append(lines, strings.Join([]string{
			run.Created.Local().Format(minute), run.ID, brief(cmp.Or(run.Action, run.Title()), 24), string(run.Status), brief(cmp.Or(run.Error, run.Answer), 60),
		}, "\t"))
	}
	face.Print(table(lines))
	return nil
}
