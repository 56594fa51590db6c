package assistant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/session"
)

// A Message is what the user sends.
type Message struct {
	Session     string // made if it is new; "" for a new one with an id of its own
	Text        string // "/skill ARGS" and "/server/prompt ARGS" are expanded
	Command     bool   // Text must be one of those
	To          string // a domain, or the front door; "" for an ordinary turn
	Attachments []Attachment
	session.Options

	notes []session.Note // logged with it
}

// Ask stores a message as a new run, and drives that as far as it goes. If the
// session waits for the answer to a question, the message is that answer.
func (a *Assistant) Ask(ctx context.Context, m Message, face Face) Outcome {
	if question, err := a.questionIn(ctx, m); err != nil {
		return Outcome{Err: err}
	} else if question != "" {
		return a.Answer(ctx, question, access.KindQuestion, access.Answer{Text: steward.Message{Parts: m.parts()}.Text()}, face)
	}
	draft, plan, err := a.draftMessage(ctx, m, face)
	if err != nil {
		return Outcome{Err: err}
	}
	lease, err := a.Sessions.Submit(ctx, draft.Run, draft.Message, draft.Notes...)
	if err != nil {
		return Outcome{Err: fmt.Errorf("storing the message: %w", err)}
	}
	return a.drive(ctx, lease, plan, face)
}

// draftMessage prepares the run of a message, and stores nothing.
func (a *Assistant) draftMessage(ctx context.Context, m Message, face Face) (_ session.Draft, p plan, err error) {
	m.takeDirectives()
	if strings.TrimSpace(m.Text) == "" && len(m.Attachments) == 0 {
		return session.Draft{}, p, errors.New("the message is empty")
	}
	if err := a.Inherit(ctx, m.Session, &m.Options); err != nil {
		return session.Draft{}, p, err
	}
	if err := a.address(&m); err != nil {
		return session.Draft{}, p, err
	}
	p, err = a.plan(ctx, m.Options)
	typed := m.Text
	if err = cmp.Or(err, p.noModel); err == nil {
		err = a.expand(ctx, &m, p, face)
	}
	if err != nil {
		return session.Draft{}, p, err
	}
	m.Autonomy = p.autonomy // so that approving from another shell does not change it
	m.Context = p.context
	m.Outside = m.Outside || slices.ContainsFunc(m.Attachments, func(a Attachment) bool { return a.outside })
	recalled := a.recall(ctx, &m, typed)
	if m.Planning {
		recalled = planningBrief + recalled
	}
	return session.Draft{
		Run:     session.Run{Session: m.Session, Kind: KindAsk, Prompt: typed, Options: m.Options},
		Message: userMessage(slices.Insert(m.parts(), 0, a.contextPart(m.Workspace, recalled))...),
		Notes:   m.notes,
	}, p, nil
}

const planningBrief = `This turn is for planning. Explore with read-only tools; any other call is refused. Then reply with the whole plan: its steps,
what each changes, and what is risky or unknown. Do not carry it out until the user says that it is approved.
`

// Inherit fills in a run's options from the settings of the session that starts it, if one does.
func (a *Assistant) Inherit(ctx context.Context, id string, o *session.Options) error {
	if id == "" {
		return nil
	}
	s, err := a.Sessions.Settings(ctx, id)
	o.Model, o.Autonomy, o.Context = cmp.Or(o.Model, s.Model), cmp.Or(o.Autonomy, s.Autonomy), cmp.Or(o.Context, s.Context)
	o.Planning = o.Planning || s.Planning
	return err
}

func (m Message) parts() (parts []steward.Part) {
	for _, attachment := range m.Attachments {
		parts = append(parts, attachment.parts()...)
	}
	return append(parts, steward.TextPart(m.Text))
}

func userMessage(parts ...steward.Part) steward.Message {
	return steward.Message{Role: steward.RoleUser, Parts: parts}
}

func (a *Assistant) contextPart(workspace, more string) steward.Part {
	now := a.now().Format("Monday 2006-01-02 15:04 MST -07:00")
	return session.Context(strings.TrimSpace(fmt.Sprintf("Now: %s\nWorkspace: %s\n%s", now, workspace, more)))
}

// questionIn returns the id of the question that m answers, or "". An answer
// is the user's own text, so a command, or a message with an image or a marked
// report, starts a new run. So does a message once planning has begun or ended,
// since a run's limits cannot change.
func (a *Assistant) questionIn(ctx context.Context, m Message) (string, error) {
	if m.Session == "" || m.Command || slices.ContainsFunc(m.Attachments, func(a Attachment) bool { return a.Image != nil || a.outside }) {
		return "", nil
	}
	inbox, err := a.Sessions.Inbox(ctx)
	i := slices.IndexFunc(inbox, func(item session.Exchange) bool { return item.Session == m.Session && item.Kind == access.KindQuestion })
	if i < 0 {
		return "", err
	}
	run, err := a.Sessions.Run(ctx, inbox[i].Run)
	if err != nil {
		return "", err
	}
	settings, err := a.Sessions.Settings(ctx, m.Session)
	begun := settings.Planning && !run.Planning
	ended := !settings.Planning && run.Planning && run.Role.Agent == "" // an agent may be one that always only reads
	if err != nil || begun || ended {
		return "", err
	}
	if m.Autonomy != "" && m.Autonomy != run.Autonomy {
		err = fmt.Errorf("this would answer run %s, whose autonomy is %s and cannot change; leave out --autonomy, or cancel that run", run.ID, run.Autonomy)
	}
	return inbox[i].ID, err
}
