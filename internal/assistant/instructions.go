package assistant

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/base/clip"
	"github.com/steward/steward/internal/crew"
	"github.com/steward/steward/internal/session"
)

// State returns the standing instructions, the saved context level and the projects.
func (a *Assistant) State() crew.State { return crew.State{Home: a.Home} }

// A ContextSource is where a context level comes from.
type ContextSource string

// The sources. Each beats those after it.
const (
	ContextFromRequest ContextSource = "request"
	ContextFromSession ContextSource = "session"
	ContextFromDefault ContextSource = "default"
	ContextBuiltIn     ContextSource = "builtin"
)

// A ContextChoice is a context level, and the reason for it.
type ContextChoice struct {
	Level  string        `json:"context"`
	Source ContextSource `json:"source"`
	From   string        `json:"from,omitempty"`  // of a default: the variable or the file
	SetAt  time.Time     `json:"set_at,omitzero"` // of a session's
	SetBy  string        `json:"set_by,omitempty"`
}

// ChooseContext returns the level for a message in a session, which may have requested one.
func (a *Assistant) ChooseContext(ctx context.Context, sessionID, requested string) (ContextChoice, error) {
	if requested != "" {
		return ContextChoice{Level: requested, Source: ContextFromRequest}, nil
	}
	if s, err := a.Sessions.Settings(ctx, sessionID); err != nil || s.Context != "" {
		return ContextChoice{Level: s.Context, Source: ContextFromSession, SetAt: s.SetAt, SetBy: s.SetBy}, err
	}
	return a.defaultContext()
}

func (a *Assistant) defaultContext() (ContextChoice, error) {
	if level, err := ContextLevel.Get(a.Home); err != nil || level != "" {
		return ContextChoice{Level: level, Source: ContextFromDefault, From: ContextLevel.Name}, err
	}
	if level, err := a.State().DefaultContext(ContextLevel.Kind); err != nil || level != "" {
		return ContextChoice{Level: level, Source: ContextFromDefault, From: a.Home.Path(crew.PreferencesFile)}, err
	}
	return ContextChoice{Level: contextModerate, Source: ContextBuiltIn}, nil
}

// SetContext sets a session's context level, or clears it if level is "".
func (a *Assistant) SetContext(ctx context.Context, sessionID, level string) error {
	return a.Sessions.Configure(ctx, sessionID, func(s *session.Settings) {
		if s.Context, s.SetAt, s.SetBy = level, time.Now().UTC().Truncate(time.Second), "user"; level == "" {
			s.SetAt, s.SetBy = time.Time{}, ""
		}
	})
}

// planStanding adds to a plan what the user has laid down for every run.
func (a *Assistant) planStanding(p *plan) (err error) {
	if p.context == "" {
		usual, err := a.defaultContext()
		if err != nil {
			return err
		}
		p.context = usual.Level
	}
	p.instructions, err = a.State().Instructions()
	for i := range p.instructions {
		p.instructions[i].Text = a.Home.Secrets.Mask(p.instructions[i].Text)
	}
	return err
}

// Remember adds a standing instruction from the user.
func (a *Assistant) Remember(ctx context.Context, in crew.Instruction) (crew.Instruction, error) {
	if in.Scope = strings.ToLower(in.Scope); in.Scope != "" && in.Scope != crew.Global {
		roster, err := a.Roster()
		if err != nil {
			return in, err
		}
		if scopes := append(roster.Domains(), crew.FrontDoor); !slices.Contains(scopes, in.Scope) {
			return in, fmt.Errorf("unknown scope %q; the known ones are %s, %s", in.Scope, crew.Global, strings.Join(scopes, ", "))
		}
	}
	in.CreatedBy = "user"
	return a.State().Remember(ctx, in)
}

// projectNotes returns those that a message is sent with: always for the
// programmer, and for others at the comprehensive level. They are an aid, so a
// fault in their file does not fail the message.
func (a *Assistant) projectNotes(ctx context.Context, m *Message, typed string) string {
	const limit = 8000 // bytes: half of what the comprehensive level may gather
	if m.Role.Domain != crew.Programmer && m.Context != contextComprehensive {
		return ""
	}
	projects, err := a.State().Projects()
	if err != nil {
		a.Log.WarnContext(ctx, "going on without the projects' notes", "error", err)
		return ""
	}
	var notes strings.Builder
	for _, p := range projects.For(m.Workspace, clip.To(typed, maxQuery)) {
		notes.WriteString(p.Prompt() + "\n")
	}
	return a.Home.Secrets.Mask(inContext(clip.To(notes.String(), limit)))
}
