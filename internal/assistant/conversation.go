package assistant

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/compact"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/usage"
)

// A Standing is the state of a session, as its next message would find it.
type Standing struct {
	Model    string   `json:"model"` // "" if none is set up
	Autonomy string   `json:"autonomy"`
	Context  int      `json:"context"` // tokens in use
	Window   int      `json:"window"`  // 0 if it is not known
	CostUSD  *float64 `json:"cost_usd"`
	Outside  bool     `json:"outside"`
	Planning bool     `json:"planning"`
}

// Standing describes a session, which need not exist yet. Its cost includes that of any sessions besides.
func (a *Assistant) Standing(ctx context.Context, id string, besides ...string) (s Standing, err error) {
	settings, err := a.Sessions.Settings(ctx, id)
	if err != nil {
		return s, err
	}
	usual, err := policy.Autonomy.Get(a.Home)
	if s.Autonomy, s.Planning = cmp.Or(settings.Autonomy, usual), settings.Planning; err != nil {
		return s, err
	}
	messages, err := a.Sessions.LastMessages(ctx, id, 10)
	if err != nil {
		return s, err
	}
	for _, m := range slices.Backward(messages) {
		if u := m.Usage; u != (steward.Usage{}) {
			s.Context = u.Input + u.CacheRead + u.CacheWrite + u.Output
			break
		}
	}
	if spec, unset := a.Models.Main(settings.Model); unset == nil { // or else the next message says what is wrong
		if s.Model = spec.String(); s.Context > 0 { // finding the window takes time, which an empty chat need not wait for
			s.Window, err = a.Models.Window(spec)
		}
	}
	runs, listing := a.Sessions.Members(ctx, id)
	for _, other := range besides {
		more, err := a.Sessions.Members(ctx, other)
		runs, listing = append(runs, more...), errors.Join(listing, err)
	}
	total, adding := a.Usage.OfRuns(ctx, runs)
	outside, reading := a.Sessions.Outside(ctx, id)
	s.CostUSD, s.Outside = total.Cost, outside
	return s, errors.Join(err, listing, adding, reading)
}

// between returns a driver for work between a session's runs, which is charged
// to the last of them. It is nil if there has been none.
func (a *Assistant) between(ctx context.Context, id string, face Face) (*driver, error) {
	runs, err := a.Sessions.Runs(ctx, session.Filter{Session: id, Limit: 1})
	if len(runs) == 0 {
		return nil, err
	}
	m := Message{Session: id}
	if err := a.Inherit(ctx, m.Session, &m.Options); err != nil {
		return nil, err
	}
	p, err := a.plan(ctx, m.Options)
	return &driver{Assistant: a, Lease: a.Sessions.Detached(session.Run{ID: runs[0].ID, Session: id}), plan: p, face: face}, cmp.Or(err, p.noModel)
}

// Compact summarises the start of a session, and returns its estimated tokens before and after.
func (a *Assistant) Compact(ctx context.Context, id string, face Face) (before, after int, err error) {
	d, err := a.between(ctx, id, face)
	if d == nil || err != nil {
		return 0, 0, err
	}
	c, history, err := d.newCompactor(ctx)
	if err != nil {
		return 0, 0, err
	}
	c.Save = func(ctx context.Context, next compact.Checkpoint) error {
		return a.Sessions.Annotate(ctx, id, kindCompacted, next)
	}
	messages, err := history.Load(ctx, id)
	if err != nil {
		return 0, 0, err
	}
	return c.Now(ctx, messages)
}

// Learn saves the lasting facts that the user has stated in a session since the last time, and returns how many.
func (a *Assistant) Learn(ctx context.Context, id string) (int, error) {
	settings, err := a.Sessions.Settings(ctx, id)
	if err != nil {
		return 0, err
	}
	unread, err := a.Sessions.Unread(ctx, id)
	if len(unread) == 0 {
		return 0, err
	}
	main, err := a.Models.Main(settings.Model)
	if err != nil {
		return 0, err
	}
	run := last(unread).ID
	return a.learnFrom(ctx, id, main, usage.Account{Run: run, Root: run, Purpose: "extraction"})
}
