package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/terminal"
)

// A view is the [assistant.Face] of a command that drives a run.
//
// Text that has gone down a pipe cannot be taken back when a reply is retried,
// so only a terminal is streamed to. Others get the answer once it is final.
type view struct {
	*cli
	events   bool
	markdown *terminal.Stream // nil unless stdout is streamed to
	run      string
	timed    bool  // the status line counts the seconds in which the run shows nothing
	relayed  bool  // a chat has shown the run
	broken   error // from writing to stdout

	// The status line, which the screen's lock guards.
	busy        []busyStep // of a workflow
	quietSince  time.Time  // zero unless a question's run has nothing to show
	redraw      *time.Timer
	statusShown bool
}

// runCommand returns a command that drives a run, and prints how it ended.
func (c *cli) runCommand(use, short string, drive func(context.Context, *assistant.Assistant, []string, assistant.Face) assistant.Outcome) *cobra.Command {
	var events bool
	cmd := plainCommand(use, short, func(ctx context.Context, args []string) error {
		return c.drive(ctx, events, func(a *assistant.Assistant, face assistant.Face) assistant.Outcome { return drive(ctx, a, args, face) })
	})
	cmd.Flags().BoolVar(&events, "events", false, "print each step as a line of JSON")
	return cmd
}

// drive gives a run a face, and prints how it ended.
func (c *cli) drive(ctx context.Context, events bool, do func(*assistant.Assistant, assistant.Face) assistant.Outcome) error {
	v := c.newView(events)
	v.timed = v.markdown != nil && terminal.Styled(c.Err) // what reads a pipe, such as a pager, may own the screen
	a, err := c.open(ctx)
	if err != nil {
		return v.finish(ctx, nil, assistant.Outcome{Err: err})
	}
	if c.caller != nil && !c.json && !events {
		return v.finish(ctx, a, do(a, relay{c.caller.Face, v}))
	}
	return v.finish(ctx, a, do(a, v))
}

func (c *cli) newView(events bool) *view {
	v := &view{cli: c, events: events}
	if !c.json && !events && terminal.Styled(c.Out) {
		v.markdown = terminal.NewStream(c.Out)
	}
	c.beforeNote = func() {
		v.eraseStatus()
		if v.markdown != nil {
			v.markdown.Flush()
		}
	}
	return v
}

func (v *view) emit(line any) {
	if v.events {
		v.screen.Lock()
		defer v.screen.Unlock()
		v.broken = cmp.Or(v.broken, v.printEvent(line))
	}
}

func (v *view) printEvent(event any) error { return v.printJSON(event, "") }

func (v *view) Begin(run session.Run) {
	v.run = run.ID
	if run.Kind != assistant.KindWorkflow {
		v.quiet(time.Now())
	}
	v.emit(assistant.RunEvent{Type: "start", Run: run.ID, Session: run.Session})
}

func (v *view) Note(text string) {
	v.write(terminal.Faint(v.Err, terminal.Safe(v.home.Secrets.Mask(text))))
}

func (v *view) Show(event steward.Event) {
	line := assistant.RunEvent{Type: string(event.Kind), Run: v.run, Text: event.Text, Call: event.Call, Result: event.Result}
	switch event.Kind {
	case steward.EventDone:
		return // finish prints it, with the whole run
	case steward.EventText:
		v.quiet(time.Time{})
		v.stream(func(s *terminal.Stream) { s.Add(event.Text) })
	case steward.EventReply:
		line.Text, line.Model, line.Usage = event.Message.Text(), event.Message.Model, &event.Message.Usage
		if event.Message.Stop == steward.StopRefusal {
			v.stream((*terminal.Stream).Drop)
		}
		v.stream((*terminal.Stream).Flush)
	case steward.EventRetry:
		line.Text = v.home.Secrets.Mask(event.Text)
		v.stream((*terminal.Stream).Drop)
		v.Note(event.Text)
	case steward.EventToolCall:
		call, gist := chat.Gist(*event.Call)
		v.progress("→ " + call.Name + " " + gist)
		v.quiet(time.Now())
	case steward.EventToolResult:
		if event.Result.IsError {
			v.progress("✗ " + event.Call.Name + ": " + unfenced.Replace(event.Result.Text))
		}
	case steward.EventThinking:
	}
	v.emit(line)
}

var unfenced = strings.NewReplacer("Error: ", "", "<outside>", "", "</outside>", "")

func (v *view) stream(do func(*terminal.Stream)) {
	if v.markdown != nil {
		v.screen.Lock()
		defer v.screen.Unlock()
		do(v.markdown)
	}
}

// progress is for someone who is watching, and stays out of scripts' logs.
func (v *view) progress(text string) {
	if terminal.Is(v.Err) && !v.events {
		width, _ := terminal.Size(v.Err)
		v.Note(terminal.Line(v.home.Secrets.Mask(text), width-1))
	}
}

// finish prints how a run ended, whether it failed or not.
func (v *view) finish(ctx context.Context, a *assistant.Assistant, outcome assistant.Outcome) error {
	v.quiet(time.Time{})
	v.stream((*terminal.Stream).Flush)
	ctx = context.WithoutCancel(ctx)
	if outcome.Run == "" && outcome.Err == nil { // a reminder needs no run
		return v.printReport(func() (assistant.Report, error) { return assistant.Report{Run: session.Run{Status: session.Done}}, nil })
	}
	if outcome.Run == "" {
		failure := outcome.Err.Error()
		if v.home != nil {
			failure = v.home.Secrets.Mask(failure)
		}
		never := assistant.Report{Run: session.Run{Status: session.Failed, Error: failure}}
		return errors.Join(outcome.Err, v.printReport(func() (assistant.Report, error) { return never, nil }))
	}
	printing := v.printReport(func() (assistant.Report, error) { return a.Report(ctx, outcome.Run) })
	run, err := a.Sessions.Run(ctx, outcome.Run)
	switch {
	case err != nil:
	case outcome.HandedBack:
		if v.Note("Run " + run.ID + " goes on in the background."); run.Kind != assistant.KindBackground && !a.Serving() {
			v.Note("It needs the daemon, which is not running: start that with steward serve.")
		}
	default:
		outcome.Err, err = v.conclude(ctx, a, run, outcome.Err)
	}
	return errors.Join(outcome.Err, err, printing, v.broken)
}

// conclude prints the answer or what is waited for, and tells a failure how to go on.
func (v *view) conclude(ctx context.Context, a *assistant.Assistant, run session.Run, failure error) (explained, err error) {
	// A reply that was cut off is still the answer, as far as it goes.
	script, ended := errors.AsType[*assistant.ScriptError](failure)
	shown := v.relayed || v.markdown != nil && v.run != ""
	if run.Kind == assistant.KindWorkflow {
		shown = run.Answer == ""
	}
	if !shown && !v.json && !v.events && (failure == nil || ended || errors.Is(failure, steward.ErrOutputLimit)) {
		_, err = io.WriteString(v.Out, terminal.Safe(strings.TrimRight(run.Answer, "\r\n"))+"\n")
	}
	switch {
	case failure == nil || v.run == "":
		return failure, err
	case run.Status == session.Waiting:
		inbox, err := a.Sessions.Inbox(ctx)
		var text strings.Builder
		v.writeInbox(&text, slices.DeleteFunc(inbox, func(item session.Exchange) bool { return item.Run != run.ID }))
		v.note(strings.TrimSuffix(text.String(), "\n"))
		return errWaiting, err
	case ended && !script.Resumable:
		return fmt.Errorf("%w\nFor its steps: steward runs show %s", failure, run.ID), err
	case run.Kind == assistant.KindWorkflow && run.Status != session.Cancelled:
		return fmt.Errorf("%w\nIts finished steps are kept. To go on: steward runs resume %s", failure, run.ID), err
	case run.Status == session.Cancelled || errors.As(failure, new(*steward.IncompleteError)):
		return fmt.Errorf("%w\nThat was run %s, in session %q", failure, run.ID, run.Session), err
	}
	return fmt.Errorf("%w\nYour message is kept in session %q. To go on: steward runs resume %s", failure, run.Session, run.ID), err
}

// printReport prints the run if JSON was asked for. Only then is it worth pricing.
func (v *view) printReport(get func() (assistant.Report, error)) error {
	if !v.json && !v.events {
		return nil
	}
	report, err := get()
	if err != nil {
		return err
	}
	if !v.events {
		return v.printJSON(report, "  ")
	}
	return v.printEvent(assistant.DoneEvent{Type: string(steward.EventDone), Report: report})
}
