package action

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
)

var errStale = errors.New("nothing was saved, because the action or its workflow changed while this call was being approved; make the call again")

// A proposal is a change to the book that is worked out, and not yet made.
type proposal struct {
	text     string // for the user to approve
	harmless bool   // nobody is asked
	insist   bool   // the user is asked, whatever the autonomy
	apply    func(context.Context) (reply string, err error)
}

func (p proposal) need(asked time.Time) access.Need {
	need := access.Need{Insist: p.insist, Bookmark: asked.Format(time.RFC3339), Show: func() string { return p.text }}
	if p.harmless {
		need.Effect = steward.EffectRead
	}
	return need
}

// changing makes a tool that proposes twice: for the gate, and again when it
// runs. It goes ahead only if the two agree, so what was shown is what is saved.
func changing[In any](c clerk, name, description string, propose func(ctx context.Context, in In, asked time.Time) (proposal, error)) access.Tool {
	run := func(ctx context.Context, in In) (string, error) {
		gate := access.DeskOf(ctx)
		granted := gate.Granted()
		// "In 2 hours" counts from when the user was asked, however long they took.
		bookmark, err := gate.Bookmark(ctx)
		if err != nil {
			return "", err
		}
		asked, err := time.Parse(time.RFC3339, cmp.Or(bookmark, granted.Bookmark))
		if err != nil {
			return "", err
		}
		p, err := propose(ctx, in, asked.In(c.Now().Location()))
		if err != nil {
			return "", err
		}
		if need := p.need(asked); p.text != granted.Show() || need.Insist != granted.Insist || need.Effect != granted.Effect {
			return "", errStale
		}
		return p.apply(ctx)
	}
	return access.Tool{Tool: steward.Func(name, description, run), Need: access.NeedOfContext(func(ctx context.Context, in In) (access.Need, error) {
		now := c.Now().Truncate(time.Second)
		p, err := propose(ctx, in, now)
		return p.need(now), err
	})}
}

// idle is a proposal to change nothing, and only to say so.
func (c clerk) idle(reply string, outside bool) proposal {
	return proposal{harmless: true, apply: func(ctx context.Context) (string, error) {
		text, err := c.reveal(ctx, reply, outside)
		return text + c.daemonWarning(), err
	}}
}

// vet returns what an action would run with, and whether that includes rights
// that only the user can hand out.
func (c clerk) vet(ctx context.Context, a Action) (v Vetting, grants bool, err error) {
	if v, err = c.Vet(ctx, a); err != nil {
		return Vetting{}, false, err
	}
	grants = len(a.Allow) > 0 || len(v.Commands) > 0 || a.Workspace != "" && a.Workspace != c.Workspace
	if a.BudgetUSD == nil {
		return v, grants, nil
	}
	a.BudgetUSD = nil
	usual, err := c.Vet(ctx, a)
	return v, grants || looser(v.BudgetUSD, usual.BudgetUSD), err
}

// looser says whether a cap lets a run spend more than another does. 0 is no cap.
func looser(limit, than float64) bool { return than > 0 && (limit == 0 || limit > than) }

// plainReminder says whether all that an action does is to show a text on this machine.
func (a Action) plainReminder() bool {
	for _, channel := range a.Channels {
		if !slices.Contains(localChannels, channel) {
			return false
		}
	}
	return a.Reminder && a.Trigger.Timed() && a.Watch == nil && len(a.Conditions) == 0
}

// addition proposes a new action. When describes its trigger, without reading the clock.
func (c clerk) addition(ctx context.Context, a Action, when string, asked time.Time) (proposal, error) {
	d, err := c.book.read()
	if err != nil {
		return proposal{}, err
	}
	if twin, err := d.admit(a); err != nil {
		return proposal{}, err
	} else if twin != nil {
		return c.idle(c.already(*twin), twin.Outside), nil
	}
	v, grants, err := c.vet(ctx, a)
	if err != nil {
		return proposal{}, err
	}
	a.ScriptHash, a.CreatedBy, a.CreatedAt = v.ScriptHash, "assistant", asked.Format(time.RFC3339)
	return proposal{
		text:     fmt.Sprintf("Create the action %q\n%s", a.Name, a.describe(when, v)),
		harmless: a.plainReminder() && !grants, insist: grants,
		apply: func(ctx context.Context) (_ string, err error) {
			if due, _ := a.Trigger.First(asked); a.once() && due.Before(c.Now()) && a.Trigger.Overdue(due, c.Now()).Skip {
				return "", fmt.Errorf("nothing was saved, because %s passed while the approval waited; ask the user for a new time", c.moment(due))
			}
			if a.Outside, err = c.Outside(ctx); err != nil {
				return "", access.Halt(err)
			}
			saved, added, err := c.book.Add(ctx, a)
			switch {
			case err != nil:
				return "", err
			case !added:
				return c.idle(c.already(saved), saved.Outside).apply(ctx)
			}
			return c.receipt("Created", saved, v) + c.daemonWarning(), nil
		},
	}, nil
}

func (c clerk) already(twin Action) string {
	return fmt.Sprintf("Nothing was added, since %q already does that job. %s To change it, use update_action.", twin.Key(), c.outlook(twin))
}

func (c clerk) receipt(verb string, a Action, v Vetting) string {
	return strings.Join(append([]string{fmt.Sprintf("%s %q. %s", verb, a.Key(), c.outlook(a))}, v.Warnings...), "\nWarning: ")
}

// outlook says when an action will run.
func (c clerk) outlook(a Action) string {
	now := c.Now()
	due, timed := a.Trigger.First(now)
	does := "It runs"
	if a.Reminder {
		does = "It reminds the user"
	}
	switch {
	case !a.Enabled:
		return "It is disabled."
	case a.once() && due.Before(now):
		return fmt.Sprintf("%s as soon as it can, since it was due on %s.", does, c.moment(due))
	case a.once():
		return fmt.Sprintf("%s on %s.", does, c.moment(due))
	case timed && a.Trigger.Fixed():
		return fmt.Sprintf("%s %s, next on %s.", does, a.Trigger, c.moment(due))
	}
	return fmt.Sprintf("%s %s.", does, a.Trigger)
}

func (c clerk) moment(t time.Time) string { return t.In(c.Now().Location()).Format(momentLayout) }

// CheckAhead refuses a one-time action whose time has passed, which is most often a wrong date.
func (a Action) CheckAhead(now time.Time) error {
	if due, _ := a.Trigger.First(now); a.once() && due.Before(now) {
		return fmt.Errorf("%s has passed, since it is now %s; give a later time", due.Format(time.RFC3339), now.Format(time.RFC3339))
	}
	return nil
}
