package assistant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/models"
	"github.com/steward/steward/internal/persona"
	"github.com/steward/steward/internal/usage"
)

// Identity reads the bot's identity afresh. While its file is broken, the last
// good version stays. Each problem is logged as a warning, once.
func (a *Assistant) Identity() persona.Identity {
	id, _, problems := a.readIdentity()
	for _, problem := range a.live.unreported(persona.IdentityFile, problems) {
		a.Log.Warn("the identity was not read in full", "error", problem)
	}
	return id
}

func (a *Assistant) readIdentity() (id persona.Identity, changed bool, problems []error) {
	a.live.mu.Lock()
	defer a.live.mu.Unlock()
	id, problems, err := persona.LoadIdentity(a.Home)
	if err != nil {
		return a.live.identity, false, []error{err}
	}
	changed, a.live.identity = id != a.live.identity, id
	return id, changed, problems
}

func (a *Assistant) reloadIdentity() (changed bool, problems []error) {
	_, changed, problems = a.readIdentity()
	return changed, problems
}

// now returns the time where the user is.
func (a *Assistant) now() time.Time { return time.Now().In(a.Identity().User.Timezone.Location()) }

// Voice returns the keeper of the soul's guidance and the playbook.
func (a *Assistant) Voice() persona.Voice { return persona.Voice{Home: a.Home, DB: a.DB} }

// Feedback revises the playbook, and returns the new one.
func (a *Assistant) Feedback(ctx context.Context, text string) (playbook string, err error) {
	main, err := a.Models.Main("")
	if err != nil {
		return "", err
	}
	model, err := a.choreModel(models.Synthesis, main, usage.Account{Purpose: "playbook"}, nil)
	if err != nil {
		return "", err
	}
	return a.Voice().Revise(ctx, model, text)
}

// A bearing is what a run is told of itself and of the user. Each part may be "".
type bearing struct{ introduction, user, manner string }

// findBearing gives every run the user, and the voice only to one whose answer a
// person reads. A child's is read by a model or a script, which a manner would hinder.
func (d *driver) findBearing(ctx context.Context) (b bearing, err error) {
	id := d.Identity()
	if b.user = id.User.Prompt(); d.Run.Parent != "" {
		return b, nil
	}
	manner := persona.Manner{Soul: d.soul(ctx)}
	manner.Playbook, err = d.Voice().Playbook(ctx)
	b.introduction, b.manner = id.Introduction(), manner.Prompt()
	return b, err
}

// around puts a bearing into a prompt whose first paragraph is the usual introduction.
func (b bearing) around(prompt string) string {
	usual, rest, _ := strings.Cut(prompt, "\n\n")
	parts := []string{cmp.Or(b.introduction, usual), b.user, b.manner, rest}
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), "\n\n")
}

// soul returns the guidance on tone. A run can do without, so a failure is only a warning.
func (d *driver) soul(ctx context.Context) string {
	guidance, err := d.Voice().Soul(ctx, steward.ModelFunc(d.askAboutSoul))
	var problems []error
	if err != nil && ctx.Err() == nil && !errors.Is(err, usage.ErrBudget) { // the run is about to report those itself
		problems = []error{fmt.Errorf("%s: %w", persona.SoulFile, err)}
	}
	for _, problem := range d.live.unreported(persona.SoulFile, problems) {
		d.Log.WarnContext(ctx, "the voice stays as it was", "error", problem)
	}
	return guidance
}

// askAboutSoul opens the synthesis model only when there is something to ask it.
func (d *driver) askAboutSoul(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
	return func(yield func(steward.Event, error) bool) {
		defer d.noteIfSlow("reading " + persona.SoulFile + ", which has changed")()
		model, err := d.choreModel(models.Synthesis, d.model, d.account("soul"), &d.budget)
		if err != nil {
			yield(steward.Event{}, fmt.Errorf("%w: %w", persona.ErrNotAsked, err))
			return
		}
		for event, err := range model.Stream(ctx, req) {
			if errors.Is(err, usage.ErrBudget) {
				err = fmt.Errorf("%w: %w", persona.ErrNotAsked, err)
			}
			if !yield(event, err) {
				return
			}
		}
	}
}
