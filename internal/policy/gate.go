package policy

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
)

// A Run is the gate's view of a run and of the person behind it.
type Run interface {
	// Ask returns an error that suspends the run if there is no answer yet.
	Ask(ctx context.Context, q access.Question) (access.Answer, error)
	Attended() bool
	// Bookmark returns that of a call's last question.
	Bookmark(ctx context.Context, callID string) (string, error)
	// Denial returns the user's refusal of a call, or nil.
	Denial(ctx context.Context, callID string) (*access.Answer, error)
	Outside(ctx context.Context) (bool, error)
	MarkOutside(ctx context.Context, source string) error
}

// A Gate decides for every call of one run.
type Gate struct {
	*Policy
	Run      Run
	RunID    string
	Autonomy string
	Allow    []string // grants for this run alone; see [Allowances]
	Bounds   access.Bounds
	ReadOnly bool // whatever would change something is refused, and nobody is asked
}

var errReadOnly = errors.New("not run: while a plan is being made, nothing may be changed. Make this a step of the plan")

// Guard returns the tool as a model may have it. Whatever cannot be recorded
// stops the run, so nothing happens unlogged.
func (g *Gate) Guard(tool access.Tool) steward.Tool {
	guarded := tool.Tool
	guarded.Run = func(ctx context.Context, args json.RawMessage) (steward.Result, error) {
		d := &desk{Gate: g, tool: tool, call: steward.Call{ID: steward.CallID(ctx), Name: tool.Name, Args: args}}
		if err := d.admit(ctx); err != nil {
			return steward.Result{}, err
		}
		result, err := tool.Run(access.WithDesk(ctx, d), args)
		if !tool.Outside || errors.Is(err, steward.ErrSuspended) {
			return result, err
		}
		// An error can quote a stranger too.
		if err := d.MarkOutside(ctx); err != nil {
			return steward.Result{}, err
		}
		if err != nil {
			return result, fencedError{err}
		}
		result.Text = access.Fence(result.Text)
		return result, nil
	}
	return guarded
}

type fencedError struct{ error }

func (e fencedError) Error() string { return access.Fence(e.error.Error()) }
func (e fencedError) Unwrap() error { return e.error }

// A desk is the gate at work on one call.
type desk struct {
	*Gate
	tool    access.Tool
	call    steward.Call
	granted access.Need
	asked   int // questions so far, since a tool may ask the same one twice
}

func (d *desk) Granted() access.Need { return d.granted }
func (d *desk) Attended() bool       { return d.Run.Attended() }

func (d *desk) Bookmark(ctx context.Context) (string, error) {
	bookmark, err := d.Run.Bookmark(ctx, d.call.ID)
	return bookmark, access.Halt(err)
}

func (d *desk) MarkOutside(ctx context.Context) error {
	return access.Halt(d.Run.MarkOutside(context.WithoutCancel(ctx), d.tool.Name))
}

func (d *desk) admit(ctx context.Context) (err error) {
	d.granted = access.Need{Effect: d.tool.EffectOf(d.call.Args)}
	if d.ReadOnly && d.granted.Effect != steward.EffectRead && !d.tool.Explores {
		return d.refuse(ctx, eventRefused, errReadOnly)
	}
	if d.tool.Need != nil {
		if d.granted, err = d.tool.Need(ctx, d.call.Args); err != nil {
			return d.refuse(ctx, eventRefused, err)
		}
	}
	for _, need := range append([]access.Need{d.granted}, d.granted.Also...) {
		if err := d.Permit(ctx, need); err != nil {
			return err
		}
	}
	return nil
}

// Permit implements [access.Desk].
func (d *desk) Permit(ctx context.Context, need access.Need) error {
	if need.Path != "" && access.Covering(d.Bounds.Never, need.Path) != "" && !d.exposed(need) {
		return d.refuse(ctx, eventRefused, fmt.Errorf("%s is off limits, and no approval can change that; do without it", need.Named))
	}
	if d.ReadOnly && need.Effect != steward.EffectRead && need.Host == "" {
		return d.refuse(ctx, eventRefused, errReadOnly)
	}
	// A "no" stands even if a grant has been added since.
	if denial, err := d.Run.Denial(ctx, d.call.ID); err != nil {
		return access.Halt(err)
	} else if denial != nil {
		return d.denied(ctx, *denial)
	}
	v, err := d.decide(ctx, d.tool, need)
	if err != nil {
		return access.Halt(err)
	}
	if v.runs {
		return d.record(ctx, eventAllowed, v.reason)
	}

	answer, err := d.seekApproval(ctx, need, v)
	switch {
	case err != nil:
		return errors.Join(err, d.record(ctx, eventAsked, v.reason))
	case answer.Denied:
		return d.denied(ctx, answer)
	case !answer.Always || len(v.always) == 0:
		return d.record(ctx, eventApproved, v.reason)
	}
	if err := d.grant(ctx, v.always); err != nil {
		return access.Halt(err)
	}
	return d.record(ctx, eventApproved, "from now on: "+describeGrants(v.always))
}

// seekApproval asks until the user has approved what the call would do now. A
// file can change while its diff is on the screen.
func (d *desk) seekApproval(ctx context.Context, need access.Need, v verdict) (access.Answer, error) {
	for text := d.describe(need); ; {
		always := describeGrants(v.always)
		q := d.question(access.KindApproval, text+"\n\nThis needs your approval: "+v.reason+".", text, d.tool.Fingerprint)
		q.Always, q.Bookmark = d.Home.Secrets.Mask(always), need.Bookmark
		answer, err := d.Run.Ask(ctx, q)
		shown := text
		if err != nil || answer.Denied {
			return answer, err
		} else if text = d.describe(need); text == shown {
			return answer, nil
		}
	}
}

// Ask implements [access.Desk].
func (d *desk) Ask(ctx context.Context, text string, choices []string) (access.Answer, error) {
	d.asked++
	q := d.question(access.KindQuestion, text, fmt.Sprint(d.asked), text)
	q.Choices = choices
	return d.Run.Ask(ctx, q)
}

// question binds an answer to this call, its arguments, and what else is meant.
func (d *desk) question(kind, text string, meant ...string) access.Question {
	key := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %q", kind, d.call.Name, d.call.Args, meant))
	return access.Question{
		Kind: kind, Text: d.Home.Secrets.Mask(text), Tool: d.call.Name, CallID: d.call.ID, Key: fmt.Sprintf("%x", key[:16]),
	}
}

func (d *desk) describe(need access.Need) string {
	if need.Show != nil {
		return strings.TrimRight(need.Show(), "\n")
	}
	return "Call " + d.call.Name + " with\n" + readable(d.call.Args)
}

// readable lays out arguments as they are, but for the escapes of "<", ">" and "&".
func readable(args json.RawMessage) string {
	var out bytes.Buffer
	if json.Indent(&out, args, "", "  ") != nil {
		return string(args)
	}
	return strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&").Replace(out.String())
}

func (d *desk) denied(ctx context.Context, answer access.Answer) error {
	why := "not run: the user denied this call. Do not try to get the same done another way"
	if answer.Text != "" {
		why += ". They said: " + answer.Text
	}
	return d.refuse(ctx, eventDenied, errors.New(why))
}

func (d *desk) refuse(ctx context.Context, event string, why error) error {
	if err := d.record(ctx, event, why.Error()); err != nil {
		return err
	}
	return why
}

func (d *desk) record(ctx context.Context, event, reason string) error {
	if err := d.audit(context.WithoutCancel(ctx), d.RunID, d.call, event, reason); err != nil {
		return access.Halt(fmt.Errorf("%s was not run: %w", d.call.Name, err))
	}
	return nil
}
