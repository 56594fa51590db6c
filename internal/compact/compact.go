// Package compact keeps a long session inside its model's context window.
//
// It changes what is sent, and never the log. It works in rare, large steps and
// logs each as a [Checkpoint], so between two of them requests only grow and
// the prompt cache keeps hitting.
package compact

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/tokens"
	"github.com/steward/steward/internal/home"
)

const (
	tailPercent = 25  // of the window: the newest messages, which are kept as they are
	maskAbove   = 400 // bytes; masking a shorter result would save nothing
	imageTokens = 1600
	maxForced   = 3
)

func percent(least, most int) home.Kind[int] {
	return home.Kind[int]{Want: fmt.Sprintf("a whole number from %d to %d", least, most), Parse: func(text string) (int, bool) {
		n, ok := home.Count.Parse(text)
		return n, ok && least <= n && n <= most
	}}
}

var (
	reserve = home.Setting[int]{
		Name: "STEWARD_RESERVE_PCT", Default: "25", Kind: percent(10, 40), Help: "The share of the context window that is kept free",
	}
	maskedShare = home.Setting[int]{
		Name: "STEWARD_TOTAL_MESSAGES_PCT", Default: "60", Kind: percent(20, 80), Help: "The share that masking must get down to, or a summary follows",
	}
)

// Settings describes this package's settings.
func Settings() []home.Info { return []home.Info{reserve.Info(), maskedShare.Info()} }

// Limits are percentages of the window.
type Limits struct{ start, masked int }

// LimitsFrom reads the limits from the settings.
func LimitsFrom(r *home.Reader) Limits {
	start := 100 - reserve.From(r)
	return Limits{start, min(start, maskedShare.From(r))}
}

// A Checkpoint says how to send a session. Its numbers count a request's messages.
type Checkpoint struct {
	At         int    `json:"at"`         // how many there were
	Masked     int    `json:"masked"`     // long results before this one are left out
	Summarised int    `json:"summarised"` // Summary stands for those before this one
	Prompt     int    `json:"prompt"`     // but for this one, which was still being worked on; or -1
	Summary    string `json:"summary,omitempty"`

	// No message before Start is ever sent again, so a history may begin there;
	// see [Checkpoint.Tail]. Start is a prompt. To find it in a log, count back
	// this many Prompts from the checkpoint. Both are 0 while all is needed.
	Start   int `json:"start,omitempty"`
	Prompts int `json:"prompts,omitempty"`
}

// A Compactor serves one run.
type Compactor struct {
	Limits
	Last Checkpoint // the session's latest; the zero value if it has none
	// Window returns the model's size in tokens, or 0 if that is not known.
	Window     func() (int, error)
	Summariser func() (steward.Model, error)
	// Save logs a checkpoint, before it is used.
	Save func(context.Context, Checkpoint) error
	// Warn is told of a summary that failed while the request may still fit.
	Warn func(error)

	asked atomic.Bool
}

// Tool returns compact_conversation, with which the model can make room early.
func (c *Compactor) Tool() steward.Tool {
	type args struct {
		Keep int `json:"keep_recent_turns,omitempty" jsonschema:"ignored: the newest quarter is kept"`
	}
	return steward.Func("compact_conversation", "Shorten this conversation, by leaving out old tool results and summarising its start.",
		func(context.Context, args) (string, error) {
			c.asked.Store(true)
			return "The conversation is compacted before the next reply.", nil
		}).ReadOnly()
}

// Now summarises all but the newest quarter of a conversation, and returns its estimated size before and after.
func (c *Compactor) Now(ctx context.Context, messages []steward.Message) (before, after int, err error) {
	if messages, err = asSent(ctx, messages); err != nil {
		return 0, 0, err
	}
	req := steward.Request{Messages: messages}
	before, c.masked = size(c.Last.apply(req)), 0
	window, err := c.Window()
	if err != nil {
		return 0, 0, err
	}
	err = c.cutAt(ctx, req, tailStart(messages, before*tailPercent/100), max(window, before))
	return before, size(c.Last.apply(req)), err
}

// Wrap returns a model that compacts before a request would grow too large,
// and again if the server says that it has.
func (c *Compactor) Wrap(model steward.Model) steward.Model {
	return steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		return func(yield func(steward.Event, error) bool) {
			if err := c.prepare(ctx, req); err != nil {
				yield(steward.Event{}, err)
				return
			}
			for forced, again := 0, true; again; forced++ {
				again = c.attempt(ctx, model, req, forced < maxForced, yield)
			}
		}
	})
}

// attempt sends the request once, and says whether it has made room for another try.
func (c *Compactor) attempt(ctx context.Context, model steward.Model, req steward.Request, mayForce bool, yield func(steward.Event, error) bool) bool {
	view := c.Last.apply(req)
	for event, err := range model.Stream(ctx, view) {
		full := errors.Is(err, steward.ErrContextWindow) || event.Kind == steward.EventReply && event.Message.Stop == steward.StopWindow
		if full && mayForce {
			// Whatever the window was thought to be, it is less than this request.
			before := c.Last
			if failure := c.compact(ctx, req, size(view)); failure != nil {
				yield(steward.Event{}, fmt.Errorf("the context window is full, and compacting failed: %w", failure))
				return false
			}
			if c.Last != before {
				return yield(steward.Event{Kind: steward.EventRetry, Text: "the context window was full, so the session has been compacted"}, nil)
			}
		}
		if !yield(event, err) || err != nil {
			break
		}
	}
	return false
}

func (c *Compactor) prepare(ctx context.Context, req steward.Request) error {
	if len(req.Messages) < 3 {
		return nil // nothing could be taken out, and finding the window takes time
	}
	window, err := c.Window()
	if c.asked.Swap(false) {
		window = size(c.Last.apply(req))
	}
	if err != nil || window == 0 || c.used(req) <= window*c.start/100 {
		return err
	}
	err = c.compact(ctx, req, window)
	if errors.As(err, new(*steward.APIError)) || errors.Is(err, errNoSummary) {
		c.Warn(err)
		return nil
	}
	return err
}

// used goes by the server's own count where it has one, since an estimate is far off for some languages.
func (c *Compactor) used(req steward.Request) int {
	estimate := size(c.Last.apply(req))
	for i := len(req.Messages) - 1; i >= c.Last.At; i-- {
		if u := req.Messages[i].Usage; u != (steward.Usage{}) {
			return max(estimate, u.Input+u.CacheRead+u.CacheWrite+u.Output+size(steward.Request{Messages: req.Messages[i+1:]}))
		}
	}
	return estimate
}

// compact masks old results, and summarises too if that is not enough. It
// leaves c.Last as it is if nothing can be taken out.
func (c *Compactor) compact(ctx context.Context, req steward.Request, window int) error {
	estimate := size(c.Last.apply(req))
	if used := c.used(req); used > estimate && window > estimate {
		window = window * estimate / used // in the units of our estimates
	}
	return c.cutAt(ctx, req, tailStart(req.Messages, window*tailPercent/100), window)
}

func (c *Compactor) cutAt(ctx context.Context, req steward.Request, cut, window int) error {
	if cut <= c.Last.Summarised {
		return nil
	}
	estimate := size(c.Last.apply(req))
	next := c.Last
	next.At, next.Masked = len(req.Messages), max(cut, next.Masked)

	var failure error
	if size(next.apply(req)) > window*c.masked/100 {
		summary, err := c.summarise(ctx, req.Messages[c.Last.Summarised:cut], window)
		if failure = err; err == nil {
			next.Summary, next.Summarised, next.Prompt = summary, cut, -1
			if prompt := newestPrompt(req.Messages); prompt < cut {
				next.Prompt = prompt
			}
		}
	}
	if next.Summarised == c.Last.Summarised && size(next.apply(req)) >= estimate {
		return failure
	}
	next.locate(req.Messages)
	if err := c.Save(ctx, next); err != nil {
		return err
	}
	c.Last = next
	return failure
}

// tailStart returns where the newest messages begin that fit in room. It is
// never between a call and its result, and never after the last exchange.
func tailStart(messages []steward.Message, room int) int {
	start := len(messages)
	for i, m := range slices.Backward(messages) {
		if room -= size(steward.Request{Messages: messages[i : i+1]}); room < 0 && start < len(messages) {
			break
		}
		if m.Role != steward.RoleTool {
			start = i
		}
	}
	return start
}

func newestPrompt(messages []steward.Message) int {
	for i, m := range slices.Backward(messages) {
		if m.Role == steward.RoleUser && m.Notice == "" {
			return i
		}
	}
	return -1
}

// apply returns the request as it is to be sent.
func (cp Checkpoint) apply(req steward.Request) steward.Request {
	if cp.At == 0 {
		return req
	}
	messages := req.Messages
	first := min(cp.Summarised, len(messages)-1)
	for first > 0 && messages[first].Role == steward.RoleTool {
		first-- // only if the log has lost a message since
	}
	req.Messages = nil
	if first > 0 {
		req.Messages = append(req.Messages, steward.Message{Role: steward.RoleUser, Parts: []steward.Part{
			steward.TextPart("<context>\nThe start of this conversation was replaced by this summary. " +
				"search_conversation_history finds its exact words.\n</context>\n<summary>\n" + cp.Summary + "\n</summary>"),
		}})
		if cp.Prompt >= 0 && cp.Prompt < first {
			req.Messages = append(req.Messages, messages[cp.Prompt])
		}
	}
	for i := first; i < len(messages); i++ {
		m := messages[i]
		if i < cp.At {
			m.Parts = reduced(m, i < cp.Masked)
		}
		if len(m.Parts) > 0 {
			req.Messages = append(req.Messages, m)
		}
	}
	return req
}

func reduced(m steward.Message, mask bool) (out []steward.Part) {
	for _, p := range m.Parts {
		// Claude signs its reasoning together with all that came before. Some others insist on getting theirs back.
		if p.Kind == steward.PartThinking && (mask || strings.Contains(m.Model, "claude")) {
			continue
		}
		if r := p.Result; mask && r != nil && (len(r.Text) > maskAbove || len(r.Images) > 0) {
			p.Result = &steward.Result{CallID: r.CallID, IsError: r.IsError, Text: fmt.Sprintf("[An old result of %d bytes was left out to save room.]", len(r.Text))}
		}
		out = append(out, p)
	}
	return out
}

func size(req steward.Request) int {
	n := tokens.In(req)
	for _, m := range req.Messages {
		for _, p := range m.Parts {
			if p.Image != nil {
				n += imageTokens
			} else if p.Result != nil {
				n += imageTokens * len(p.Result.Images)
			}
		}
	}
	return n
}
