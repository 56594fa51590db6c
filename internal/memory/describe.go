package memory

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/clip"
)

// Name returns what the commands and tools call the item.
func (it Item) Name() string {
	if it.Kind == KindTurn {
		return it.Conversation + "/" + it.ID
	}
	return it.Entity()
}

// Validity describes when the item was true.
func (it Item) Validity() string { return it.valid().String() }

// Belief describes when the item was believed.
func (it Item) Belief() string { return it.known().String() }

func (p period) String() string {
	if p.to.IsZero() {
		return "from " + stamp(p.from)
	}
	return stamp(p.from) + " to " + stamp(p.to)
}

// Roughly writes a duration in its largest useful unit.
func Roughly(d time.Duration) string {
	switch {
	case d >= 48*time.Hour:
		return fmt.Sprintf("%.0f days", d.Hours()/24)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%.0f hours", d.Hours())
	}
	return fmt.Sprintf("%.0f min", d.Minutes())
}

// describe writes an item for a model, dated and with its source.
func (it Item) describe() string {
	const maxText = 4000 // bytes, so that one pasted file cannot crowd out the other results
	text := clip.To(it.Text, maxText)
	if it.Kind == KindTurn {
		return fmt.Sprintf("%s said (%s, in %s): %s", cmp.Or(it.Speaker, "someone"), stamp(it.Time), it.Conversation, text)
	}
	notes := []string{"valid " + it.Validity(), "learnt " + stamp(it.Time), "source: " + it.Source.String()}
	if !it.TxTo.IsZero() {
		notes = append(notes, "believed until "+stamp(it.TxTo))
	}
	if len(it.Tags) > 0 {
		notes = append(notes, "tags: "+strings.Join(it.Tags, ", "))
	}
	if it.Confidence < 1 {
		notes = append(notes, fmt.Sprint("confidence ", it.Confidence))
	}
	return fmt.Sprintf("%s (%s): %s", it.Entity(), strings.Join(notes, "; "), text)
}

// A page is a tool's answer. Items reach a model only through one, so none that
// strangers had a hand in can arrive unfenced, or leave the session unmarked.
type page struct {
	lines   []string
	items   int
	outside bool
}

func (p *page) say(format string, args ...any) {
	p.lines = append(p.lines, fmt.Sprintf(format, args...))
}

// add lists an item, after a label that may also have come from it.
func (p *page) add(label string, it Item) {
	if p.items++; p.items > maxResults {
		return
	}
	text := "- " + label + it.describe()
	if it.Source.Outside {
		p.outside, text = true, access.Fence(text)
	}
	p.lines = append(p.lines, text)
}

func (t toolset) deliver(ctx context.Context, p page) (string, error) {
	if p.outside && t.caller.Session != nil {
		if err := t.caller.Session.MarkOutside(ctx, "memory"); err != nil {
			return "", access.Halt(err)
		}
	}
	if p.items > maxResults {
		p.say("%d more are left out.", p.items-maxResults)
	}
	// A value may have become a secret since it was stored.
	return cmp.Or(t.Home.Secrets.Mask(strings.Join(p.lines, "\n")), "Nothing in memory matches."), nil
}

func (t toolset) show(ctx context.Context, items []Item) (string, error) {
	var p page
	for _, it := range items {
		p.add("", it)
	}
	return t.deliver(ctx, p)
}
