package assistant

import (
	"context"
	"strings"
	"sync"

	"github.com/steward/steward"
)

// A Partial is a reply as far as the model has written it. It is the one thing
// that a face may show which is not in the log, and losing it loses nothing.
type Partial struct {
	// After is the session's last item when the reply began. With any later one, this is out of date.
	After          int
	Text, Thinking string
	Retries        int
	Why            string // the last of those was needed
}

// A board holds the replies that this process is being sent, by run.
type board struct {
	mu      sync.Mutex
	replies map[string]*posting
}

type posting struct {
	after, retries int
	why            string
	text, thinking strings.Builder
}

// Partial returns a run's reply in progress, if this process drives the run. Read the log afterwards, not before.
func (a *Assistant) Partial(run string) (Partial, bool) {
	a.board.mu.Lock()
	defer a.board.mu.Unlock()
	p, ok := a.board.replies[run]
	if !ok {
		return Partial{}, false
	}
	return Partial{After: p.after, Text: p.text.String(), Thinking: p.thinking.String(), Retries: p.retries, Why: p.why}, true
}

// post keeps the board up with a step of the run.
func (d *driver) post(ctx context.Context, event steward.Event) error {
	if event.Kind != steward.EventText && event.Kind != steward.EventThinking && event.Kind != steward.EventRetry {
		d.board.clear(d.Run.ID)
		return nil
	}
	sofar, _ := d.Partial(d.Run.ID)
	if sofar.Text == "" && sofar.Thinking == "" || event.Kind == steward.EventRetry { // a checkpoint may be logged between two tries
		log, err := d.Sessions.Session(ctx, d.Run.Session)
		if err != nil {
			return err
		}
		sofar.After = log.Items
	}

	d.board.mu.Lock()
	defer d.board.mu.Unlock()
	if d.board.replies == nil {
		d.board.replies = map[string]*posting{}
	}
	p := d.board.replies[d.Run.ID]
	if p == nil {
		p = &posting{}
	}
	switch event.Kind { //nolint:exhaustive // the others have been dealt with
	case steward.EventText:
		p.text.WriteString(event.Text)
	case steward.EventThinking:
		p.thinking.WriteString(event.Text)
	default:
		p = &posting{retries: p.retries + 1, why: d.Home.Secrets.Mask(event.Text)}
	}
	p.after, d.board.replies[d.Run.ID] = sofar.After, p
	return nil
}

func (b *board) clear(run string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	delete(b.replies, run)
}
