package assistant

import (
	"context"
	_ "embed" // the system prompt
	"errors"
	"fmt"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/usage"
)

//go:embed system.md
var systemPrompt string

// A Face is where a person follows a run.
type Face interface {
	// Begin is called first, as soon as the run is stored.
	Begin(run session.Run)
	// Show is given each step of the run.
	Show(event steward.Event)
	// Note says what the run is waiting for, or why it ended as it did.
	Note(text string)
}

// A Message is what the user sends.
type Message struct {
	Session     string // made if it is new; "" for a new one with an id of its own
	Text        string
	Attachments []Attachment
	session.Options
}

// An Outcome is how driving a run ended.
type Outcome struct {
	Run string // "" if there was a fault before a run was stored or taken
	Err error  // nil if it is done
}

// Ask stores a message as a new run, and drives that as far as it goes.
func (a *Assistant) Ask(ctx context.Context, m Message, face Face) Outcome {
	// A mistake in the settings should not leave a run behind, or cancel one that waits.
	plan, err := a.plan(m.Options)
	if err != nil {
		return Outcome{Err: err}
	}
	now := time.Now().Format("Monday 2006-01-02 15:04 MST -07:00")
	parts := []steward.Part{session.Context(fmt.Sprintf("Now: %s\nWorkspace: %s", now, m.Workspace))}
	for _, attachment := range m.Attachments {
		parts = append(parts, attachment.parts()...)
	}
	parts = append(parts, steward.TextPart(m.Text))

	lease, err := a.Sessions.Submit(ctx,
		session.Run{Session: m.Session, Kind: "ask", Prompt: m.Text, Options: m.Options},
		steward.Message{Role: steward.RoleUser, Parts: parts})
	if err != nil {
		return Outcome{Err: fmt.Errorf("storing the message: %w", err)}
	}
	return a.drive(ctx, lease, plan, face)
}

// A plan is the part of an agent that comes from the settings alone.
type plan struct {
	model      steward.Model
	maxTurns   int
	timeLimit  time.Duration
	repeatable []string
}

func (a *Assistant) plan(options session.Options) (plan, error) {
	r := &home.Reader{Home: a.Home}
	p := plan{maxTurns: maxTurns.From(r), timeLimit: queryTimeout.From(r), repeatable: repeatableTools.From(r)}
	if r.Err != nil {
		return p, r.Err
	}
	if _, err := a.Servers(); err != nil {
		return p, err
	}
	spec, err := a.Models.Main(options.Model)
	if err != nil {
		return p, err
	}
	p.model, err = a.Models.Open(spec)
	return p, err
}

func (a *Assistant) drive(ctx context.Context, lease *session.Lease, plan plan, face Face) Outcome {
	run := lease.Run
	face.Begin(run)
	held, stop := lease.Keep(ctx)
	err := a.work(held, lease, plan, face)
	if err != nil && held.Err() != nil {
		err = context.Cause(held) // whatever broke, broke because of that
	}
	stop()

	status, failure := session.Done, ""
	if err != nil {
		status, failure = session.Failed, a.Home.Secrets.Mask(err.Error())
		if ctx.Err() != nil {
			status = session.Interrupted
		}
	}
	a.Log.InfoContext(ctx, "run stopped", "run", run.ID, "session", run.Session, "status", status, "error", err)
	return Outcome{Run: run.ID, Err: errors.Join(err, lease.Release(ctx, status, failure))}
}

func (a *Assistant) work(ctx context.Context, lease *session.Lease, plan plan, face Face) error {
	if err := lease.Begin(ctx, func(ahead string) { face.Note("waiting for run " + ahead + " of this session") }); err != nil {
		return err
	}
	tools, err := a.toolset(ctx, lease, plan, face)
	if err != nil {
		return err
	}
	agent := &steward.Agent{
		Model:     a.Usage.Meter(plan.model, usage.Account{Run: lease.Run.ID, Purpose: lease.Run.Kind}),
		System:    systemPrompt,
		Tools:     tools.declared,
		Resolve:   tools.resolve,
		History:   lease,
		MaxTurns:  plan.maxTurns,
		TimeLimit: plan.timeLimit,
	}
	for event, err := range agent.Conversation(lease.Run.Session).Resume(ctx) {
		if err != nil {
			return withRemedy(err)
		}
		if event.Kind == steward.EventRetry {
			a.Log.InfoContext(ctx, "request failed", "run", lease.Run.ID, "error", event.Text)
		}
		face.Show(event)
		if event.Kind == steward.EventDone && event.Answer.Hurried {
			face.Note("the model was told to wrap up, so work may be left undone; the limits are " + maxTurns.Name + " and " + queryTimeout.Name)
		}
	}
	return nil
}

func withRemedy(err error) error {
	incomplete, ok := errors.AsType[*steward.IncompleteError](err)
	if !ok {
		return err
	}
	remedy, ok := map[error]string{
		steward.ErrTurnLimit:     "raise " + maxTurns.Name + ", or ask it to go on in the same session",
		steward.ErrTimeLimit:     "raise " + queryTimeout.Name + ", or ask it to go on in the same session",
		steward.ErrOutputLimit:   "raise max_tokens in models.yaml, or ask it to go on in the same session",
		steward.ErrLoop:          "if that tool is meant to be polled, add it to " + repeatableTools.Name,
		steward.ErrContextWindow: "start a new session",
	}[incomplete.Reason]
	if !ok {
		remedy = "reword the request, or try another model"
	}
	return fmt.Errorf("%w; %s", err, remedy)
}
