package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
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
	broken   error // from writing to stdout
}

func (c *cli) newView(events bool) *view {
	v := &view{cli: c, events: events}
	if !c.json && !events && terminal.Styled(c.Out) {
		v.markdown = terminal.NewStream(c.Out)
		c.beforeNote = v.markdown.Flush
	}
	return v
}

// An eventLine is one line of --events.
type eventLine struct {
	Type    string          `json:"type"`
	Run     string          `json:"run"`
	Session string          `json:"session,omitempty"`
	Text    string          `json:"text,omitempty"`
	Model   string          `json:"model,omitempty"`
	Usage   *steward.Usage  `json:"usage,omitempty"`
	Call    *steward.Call   `json:"call,omitempty"`
	Result  *steward.Result `json:"result,omitempty"`
}

func (v *view) emit(line any) {
	if v.events {
		v.broken = cmp.Or(v.broken, v.printJSON(line, ""))
	}
}

func (v *view) Begin(run session.Run) {
	v.run = run.ID
	v.emit(eventLine{Type: "start", Run: run.ID, Session: run.Session})
}

func (v *view) Note(text string) {
	v.write(terminal.Faint(v.Err, terminal.Safe(v.home.Secrets.Mask(text))))
}

func (v *view) Show(event steward.Event) {
	line := eventLine{Type: string(event.Kind), Run: v.run, Text: event.Text, Call: event.Call, Result: event.Result}
	switch event.Kind {
	case steward.EventDone:
		return // finish prints it, with the whole run
	case steward.EventText:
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
		v.progress("→ " + event.Call.Name + " " + string(event.Call.Args))
	case steward.EventToolResult:
		if event.Result.IsError {
			v.progress("✗ " + event.Call.Name + ": " + strings.TrimPrefix(event.Result.Text, "Error: "))
		}
	case steward.EventThinking:
	}
	v.emit(line)
}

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
	v.stream((*terminal.Stream).Flush)
	if outcome.Run == "" {
		return outcome.Err
	}
	ctx = context.WithoutCancel(ctx)
	if v.json || v.events {
		return errors.Join(outcome.Err, v.printReport(ctx, a, outcome.Run), v.broken)
	}
	run, err := a.Sessions.Run(ctx, outcome.Run)
	if err != nil {
		return errors.Join(outcome.Err, err)
	}
	// A reply that was cut off is still the answer, as far as it goes.
	if v.markdown == nil && (outcome.Err == nil || errors.Is(outcome.Err, steward.ErrOutputLimit)) {
		_, err = io.WriteString(v.Out, terminal.Safe(strings.TrimRight(run.Answer, "\r\n"))+"\n")
	}
	if outcome.Err != nil {
		return errors.Join(fmt.Errorf("%w\nYour message is kept in session %q (run %s).", outcome.Err, run.Session, run.ID), err) //nolint:staticcheck // printed whole
	}
	return err
}

func (v *view) printReport(ctx context.Context, a *assistant.Assistant, run string) error {
	report, err := a.Report(ctx, run)
	if err != nil {
		return err
	}
	if !v.events {
		return v.printJSON(report, "  ")
	}
	return v.printJSON(struct {
		Type string `json:"type"`
		assistant.Report
	}{string(steward.EventDone), report}, "")
}
