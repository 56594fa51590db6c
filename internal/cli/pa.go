package cli

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/crew"
	"github.com/steward/steward/internal/terminal"
)

// paSession is where the front door and the specialists talk, outside a chat.
const paSession = "pa"

func (c *cli) crewCommands() []*cobra.Command {
	return []*cobra.Command{
		c.paCommand(), c.agentsCommand(), c.projectsCommand(),
		c.specialistCommand("sysadmin", "Ask the Linux specialist"),
		c.specialistCommand("k8s", "Ask the Kubernetes specialist"),
		c.specialistCommand(crew.Programmer, "Ask the programmer, who plans, implements and reviews"),
	}
}

// A request is a message to an agent, as a command line gives it.
type request struct {
	*cli
	message assistant.Message
	files   []string
	project string
	events  bool
}

func (r *request) addFlags(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.SetInterspersed(false) // a request may well be about a flag
	flags.StringVarP(&r.message.Session, "session", "s", r.sessionOr(paSession), "continue the session of this `name`, or start it")
	flags.StringArrayVarP(&r.files, "file", "f", nil, fileHelp)
	flags.StringVar(&r.project, "project", "", "work in this `project`'s folder; see steward projects")
	flags.BoolVar(&r.events, "events", false, "print each step as a line of JSON")
	runFlags(cmd, &r.message.Options)
}

func (r *request) send(ctx context.Context, words []string) error {
	return r.drive(ctx, r.events, func(a *assistant.Assistant, face assistant.Face) assistant.Outcome {
		r.message.Text = strings.Join(words, " ")
		if err := r.prepare(ctx, a); err != nil {
			return assistant.Outcome{Err: err}
		}
		return a.Ask(ctx, r.message, face)
	})
}

func (r *request) prepare(ctx context.Context, a *assistant.Assistant) error {
	if err := r.complete(ctx, a, &r.message, r.files); err != nil || r.project == "" {
		return err
	}
	projects, err := a.State().Projects()
	if err != nil {
		return err
	}
	project, err := projects.Named(r.project)
	r.message.Workspace = project.Path
	return err
}

func (c *cli) specialistCommand(domain, short string) *cobra.Command {
	r := &request{cli: c, message: assistant.Message{To: domain}}
	cmd := plainCommand(domain+" [REQUEST...]", short, r.send)
	cmd.Long = short + ".\n\nUnlike steward pa, this goes straight to the specialist. Flags come before the request."
	r.addFlags(cmd)
	return cmd
}

// paFlags is the command line of pa.
type paFlags struct {
	request
	level       string // to set
	forget      string
	all         bool
	instruction crew.Instruction
}

// A paAction is what a flag of pa does instead of sending a request.
type paAction struct {
	flag      string
	takesText bool
	with      []string // the flags that go with it
	do        body
}

func (p *paFlags) actions() []paAction {
	return []paAction{
		{flag: "set-context", do: p.setContext},
		{flag: "clear-context", do: p.setContext},
		{flag: "set-default-context", do: p.setDefaultContext},
		{flag: "show-config", with: []string{"context"}, do: p.showConfig},
		{flag: "remember", takesText: true, with: []string{"scope", "tag", "supersedes"}, do: p.remember},
		{flag: "list-mem", with: []string{"all"}, do: p.listInstructions},
		{flag: "forget", do: p.forgetInstruction},
	}
}

func (c *cli) paCommand() *cobra.Command {
	p := &paFlags{request: request{cli: c, message: assistant.Message{To: crew.FrontDoor}}}
	var cmd *cobra.Command
	cmd = plainCommand("pa [REQUEST...]", "Ask the personal assistant, who finds the right specialist", func(ctx context.Context, args []string) error {
		return p.run(ctx, cmd, args)
	})
	cmd.Long = `Ask the personal assistant, who finds the right specialist or asks what you mean.
The flags end at "--", or at the first word that is not one.

A context level says how much is recalled into a turn: none, minimal, moderate or
comprehensive. A request's level beats the session's, which beats the default.

Standing instructions hold for all later requests. --remember, --list-mem and
--forget manage them, and send no request. Flags may also follow the text of
--remember, unless "--" comes before it.`
	cmd.Example = `  steward pa "Why is the disk full?"
  steward pa --context none -- --force is in my logs, find what sets it
  steward pa --remember -- Always use metric units
  steward pa --remember --scope k8s -- Never change the prod cluster`
	p.addFlags(cmd)
	flags := cmd.Flags()
	level := choosing(assistant.ContextLevel.Kind, &p.level)
	flags.Func("set-context", "use this context `level` for the rest of the session", level)
	flags.Bool("clear-context", false, "go back to the default context level in this session")
	flags.Func("set-default-context", "use this context `level` from now on; asks first", level)
	flags.Bool("show-config", false, "show the context level in force, and where it comes from")
	flags.Bool("remember", false, "add the text as a standing instruction, and print its id")
	flags.StringVar(&p.instruction.Scope, "scope", "", "with --remember: only for this `specialist`, such as k8s")
	flags.StringSliceVar(&p.instruction.Tags, "tag", nil, "with --remember: label it with this `word`")
	flags.StringSliceVar(&p.instruction.Supersedes, "supersedes", nil, "with --remember: replace the instruction of this `id`")
	flags.Bool("list-mem", false, "list the standing instructions")
	flags.BoolVar(&p.all, "all", false, "with --list-mem: also those that are no longer followed")
	flags.StringVar(&p.forget, "forget", "", "stop following the instruction of this `id`")
	return cmd
}

func (p *paFlags) run(ctx context.Context, cmd *cobra.Command, args []string) error {
	given := func(flag string) bool { return cmd.Flags().Changed(flag) && cmd.Flag(flag).Value.String() != "false" }
	if given("remember") && cmd.ArgsLenAtDash() < 0 {
		end := trailingFlags(cmd, args)
		// After loose words, as in "always pass --json", a flag of every command may be one of them.
		if i := slices.IndexFunc(args[end:], isGeneralFlag); i >= 0 && end > 1 {
			return usagef("is %s part of the text? If so, put -- before the text; if not, put the flag first", args[end+i])
		}
		if err := cmd.Flags().Parse(args[end:]); err != nil {
			return usageError{err}
		}
		args = args[:end]
	}
	chosen := slices.DeleteFunc(p.actions(), func(action paAction) bool { return !given(action.flag) })
	if len(chosen) == 0 {
		for _, pair := range [][2]string{{"scope", "remember"}, {"tag", "remember"}, {"supersedes", "remember"}, {"all", "list-mem"}} {
			if given(pair[0]) {
				return usagef("--%s goes only with --%s", pair[0], pair[1])
			}
		}
		return p.send(ctx, args)
	}

	action := chosen[0]
	if len(chosen) > 1 {
		return usagef("--%s and --%s do not go together", action.flag, chosen[1].flag)
	}
	for _, flag := range []string{"context", "model", "autonomy", "file", "project", "events", "scope", "tag", "supersedes", "all"} {
		if given(flag) && !slices.Contains(action.with, flag) {
			return usagef("--%s and --%s do not go together", action.flag, flag)
		}
	}
	switch {
	case action.takesText && strings.TrimSpace(strings.Join(args, "")) == "":
		return usagef("the text is missing, as in --%s -- Always use metric units", action.flag)
	case !action.takesText && len(args) > 0:
		return usagef("--%s takes no request, but was given %q", action.flag, args[0])
	case p.message.Session == "":
		return usagef("the session's name is empty")
	}
	a, err := p.open(ctx)
	if err != nil {
		return err
	}
	return action.do(ctx, a, args)
}

// trailingFlags returns where the words end, and nothing follows but long flags of cmd with their values.
// An instruction lasts, so a flag that was put after it must not become part of it.
func trailingFlags(cmd *cobra.Command, args []string) int {
	start := len(args)
	for i := 0; i < len(args); i++ {
		long, dashed := strings.CutPrefix(args[i], "--")
		name, _, joined := strings.Cut(long, "=")
		flag := cmd.Flag(name)
		if !dashed || flag == nil {
			start = len(args)
			continue
		}
		start = min(start, i)
		if !joined && flag.NoOptDefVal == "" {
			i++ // its value
		}
	}
	return start
}

// isGeneralFlag says whether arg is a long flag that is not about an instruction.
func isGeneralFlag(arg string) bool {
	name, _, _ := strings.Cut(arg, "=")
	return strings.HasPrefix(name, "--") && !slices.Contains([]string{"--scope", "--tag", "--supersedes"}, name)
}

func (p *paFlags) setContext(ctx context.Context, a *assistant.Assistant, _ []string) error {
	if err := a.SetContext(ctx, p.message.Session, p.level); err != nil {
		return err
	}
	return p.showConfig(ctx, a, nil)
}

func (p *paFlags) setDefaultContext(ctx context.Context, a *assistant.Assistant, _ []string) error {
	if err := p.proceed(ctx, fmt.Sprintf("This makes %s the context level of all sessions and actions, from now on.", p.level)); err != nil {
		return err
	}
	if err := a.State().SetDefaultContext(ctx, p.level); err != nil {
		return err
	}
	choice, err := a.ChooseContext(ctx, p.message.Session, "")
	if err != nil {
		return err
	}
	if choice.Level != p.level {
		p.note("It is saved, but something else comes first here.")
	}
	return p.printContext(choice)
}

func (p *paFlags) showConfig(ctx context.Context, a *assistant.Assistant, _ []string) error {
	choice, err := a.ChooseContext(ctx, p.message.Session, p.message.Context)
	if err != nil {
		return err
	}
	return p.printContext(choice)
}

func (p *paFlags) printContext(choice assistant.ContextChoice) error {
	return p.printLine(choice, "The context level is %s, %s.", choice.Level, map[assistant.ContextSource]string{
		assistant.ContextFromRequest: "for this request",
		assistant.ContextFromSession: "for this session",
		assistant.ContextFromDefault: "your default, from " + choice.From,
		assistant.ContextBuiltIn:     "the built-in default",
	}[choice.Source])
}

func (p *paFlags) remember(ctx context.Context, a *assistant.Assistant, words []string) error {
	p.instruction.Text = strings.Join(words, " ")
	in, err := a.Remember(ctx, p.instruction)
	if err != nil {
		return err
	}
	return p.printLine(in, "%s", in.ID)
}

func (p *paFlags) listInstructions(_ context.Context, a *assistant.Assistant, _ []string) error {
	list, err := a.State().Instructions()
	if err != nil {
		return err
	}
	if !p.all {
		list = list.Active()
	}
	return printList(p.cli, list, "There are no standing instructions; add one with steward pa --remember -- TEXT.",
		[]string{"ID", "STATUS", "SCOPE", "INSTRUCTION"}, func(in crew.Instruction) []string {
			for _, tag := range in.Tags {
				in.Text += " #" + tag
			}
			return []string{in.ID, in.Status, in.Scope, in.Text}
		})
}

func (p *paFlags) forgetInstruction(ctx context.Context, a *assistant.Assistant, _ []string) error {
	in, err := a.State().Forget(ctx, p.forget)
	if err != nil {
		return err
	}
	return p.print(in, func(w io.Writer) { fmt.Fprintln(w, "No longer followed:", terminal.Line(in.Text, 100)) })
}
