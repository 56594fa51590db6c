package assistant

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/clip"
	"github.com/steward/steward/internal/catalog"
	"github.com/steward/steward/internal/crew"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/session"
)

// This file is the orchestrator: the only way to an agent.

const (
	// KindSpecialist is the kind of a run that dispatch starts.
	KindSpecialist = "specialist"
	// kindPrompt is an agent's prompt as its run started with it.
	kindPrompt = "prompt"
	// maxDispatchDepth leaves room below the programmer's team, and ends any circle.
	maxDispatchDepth = 3
)

// Roster reads the agents afresh. With an error, it has those that could be read.
func (a *Assistant) Roster() (*crew.Roster, error) {
	var plugins []crew.Plugin
	for _, p := range a.installed().Plugins {
		plugins = append(plugins, crew.Plugin{Name: p.Name, Dir: p.Dir, Files: p.Agents})
	}
	return crew.Load(a.Home, plugins, func(tool string) string {
		return catalog.Canonical(steward.Call{Name: tool, Args: json.RawMessage("{}")}).Name
	})
}

// appoint makes a message one for an agent. All that limits the agent goes into
// the run, so that no later edit of a file changes what that run may do.
func (a *Assistant) appoint(m *Message, agent crew.Agent, roster *crew.Roster) error {
	usual, err := policy.Autonomy.Get(a.Home)
	m.Role = session.Role{Agent: agent.Name, Domain: agent.Domain, Level: agent.Level, Tools: agent.Tools, Agents: agent.Agents}
	m.Autonomy, m.MaxTurns = agent.Capped(cmp.Or(m.Autonomy, usual)), cmp.Or(agent.MaxTurns, m.MaxTurns)
	m.Planning = m.Planning || agent.ReadOnly
	m.notes = []session.Note{{Kind: kindPrompt, Body: paragraphs(agent.Prompt, roster.Team(agent.Agents).Prompt())}}
	return err
}

// address appoints the agent that the user has sent a message to, if there is one.
func (a *Assistant) address(m *Message) error {
	if m.To == "" {
		return nil
	}
	roster, err := a.Roster()
	if err != nil {
		return err
	}
	agent, _ := roster.Named(crew.FrontDoor)
	if m.To != crew.FrontDoor {
		if agent, err = roster.Find(m.To); err != nil {
			return err
		}
	}
	if m.Model != "" { // the user has chosen one for this very agent
		agent.Level = ""
	}
	return a.appoint(m, agent, roster)
}

type dispatchArgs struct {
	Domain  string `json:"domain"`
	Intent  string `json:"intent" jsonschema:"what is wanted, in a word or two: explain, diagnose, fix, review..."`
	Request string `json:"request" jsonschema:"complete in itself, since the specialist does not see this conversation"`
	Context string `json:"context,omitempty" jsonschema:"what else it needs to know from this conversation"`
}

func (d *driver) dispatchTool() access.Tool {
	tool := steward.Func("dispatch", "Send a request to the specialist of a domain, and get its answer.", d.dispatch)
	tool.Timeout = -1 // the specialist has the limits of a run
	return access.Tool{Tool: tool, Need: access.Harmless, Rejoins: true, Explores: true}
}

func (d *driver) dispatch(ctx context.Context, in dispatchArgs) (string, error) {
	defer steward.Waiting(ctx)()
	c := child{key: steward.CallID(ctx)}
	var m Message
	switch run, err := d.Sessions.Run(ctx, d.childID(c.key)); {
	case err == nil:
		m.Options = run.Options
	case errors.Is(err, session.ErrNotFound):
		if m, err = d.commission(in); err != nil {
			return "", err
		}
	default:
		return "", access.Halt(err)
	}

	var err error
	if c.plan, err = d.Assistant.plan(ctx, m.Options); err != nil || c.plan.noModel != nil {
		return "", access.Halt(cmp.Or(err, c.plan.noModel)) // only the user can mend a setting
	}
	c.plan.budget = d.budget
	c.submit = func(run session.Run) (*session.Lease, error) {
		m.Root, m.Outside = run.Root, run.Outside
		situation := "You are a specialist, and this was sent by another assistant on the user's behalf. Only your last reply is passed on, so make it complete.\n"
		if m.Planning {
			situation += "You may only read: any call that would change something is refused.\n"
		}
		situation += d.recall(ctx, &m, in.Request)
		run.Kind, run.Prompt, run.Options = KindSpecialist, m.Role.Agent+": "+clip.To(in.Request, 1000), m.Options
		lease, err := d.Sessions.Submit(ctx, run, userMessage(d.contextPart(run.Workspace, situation), steward.TextPart(m.Text)), m.notes...)
		return lease, access.Halt(err)
	}
	end, err := d.join(ctx, c)
	if err == nil && end.Status != session.Done {
		err = errors.New(end.told())
	}
	return end.told(), err
}

// commission checks a call of dispatch, and returns the specialist's message.
func (d *driver) commission(in dispatchArgs) (Message, error) {
	m := Message{Options: d.Run.Options}
	switch {
	case d.Run.Depth >= maxDispatchDepth:
		return m, errors.New("this work has been passed on too often already; do it yourself, or say what is missing")
	case strings.TrimSpace(in.Intent) == "" || strings.TrimSpace(in.Request) == "":
		return m, errors.New("neither intent nor request may be empty")
	}
	roster, err := d.Roster()
	if err != nil {
		return m, access.Halt(err)
	}
	agent, err := roster.Team(d.Run.Role.Agents).Find(in.Domain)
	if err != nil {
		return m, err
	}
	if m.Text = fmt.Sprintf("Intent: %s\n\n%s", oneLine(in.Intent, 200), in.Request); in.Context != "" {
		m.Text += "\n\nBackground: " + in.Context
	}
	m.Autonomy, m.Depth = d.autonomy, m.Depth+1
	return m, access.Halt(d.appoint(&m, agent, roster))
}
