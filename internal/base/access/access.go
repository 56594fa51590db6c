// Package access is the language in which tools and the gate talk. A tool says
// what a call needs, and never decides whether it may have it.
package access

import (
	"context"
	"encoding/json"

	"github.com/steward/steward"
)

// A Tool is a tool with what the gate must know about it.
type Tool struct {
	steward.Tool

	// Need says what a call would touch, and touches nothing. Its error goes to
	// the model, and nobody is asked. If it is nil, the tool's effect decides.
	Need func(ctx context.Context, args json.RawMessage) (Need, error)
	// Outside says that strangers may have written the results.
	Outside bool
	// Fingerprint identifies a definition that someone else can change.
	Fingerprint string
	// Vouched says that the user, and not its maker, calls the tool read-only.
	Vouched bool
	// Rejoins says that after a crash the call takes up its own work where it
	// stopped, so that running it again repeats no effect.
	Rejoins bool
	// Explores says that a run which may only read may still call it, whatever its
	// effect: it only fetches, or starts runs that may only read too.
	Explores bool
	// Paging says how to get all of a result that comes in pages, if it does.
	Paging *Paging
}

// Paging describes a tool's pages.
type Paging struct {
	OffsetParam, LimitParam string
	PageSize                int
	TotalField              string // a dotted path
	DataField               string // "" for the first list
}

// Harmless is the [Tool.Need] of a tool that never asks, whatever its effect.
func Harmless(context.Context, json.RawMessage) (Need, error) {
	return Need{Effect: steward.EffectRead}, nil
}

// NeedOf makes a [Tool.Need] of a function that takes typed arguments. They are
// checked as [steward.Func] checks them, so nobody is asked about a malformed call.
func NeedOf[In any](need func(In) (Need, error)) func(context.Context, json.RawMessage) (Need, error) {
	return NeedOfContext(func(_ context.Context, in In) (Need, error) { return need(in) })
}

// NeedOfContext is [NeedOf] for a function that takes the call's context too.
func NeedOfContext[In any](need func(context.Context, In) (Need, error)) func(context.Context, json.RawMessage) (Need, error) {
	return func(ctx context.Context, args json.RawMessage) (found Need, err error) {
		_, err = steward.Func("this tool", "", func(ctx context.Context, in In) (_ string, err error) {
			found, err = need(ctx, in)
			return "", err
		}).Run(ctx, args)
		return found, err
	}
}

// A Need is what one call would do. At most one of Path, Command and Host is set.
type Need struct {
	Effect steward.Effect

	Path  string // absolute, with links resolved
	Named string // the same path before they were

	Command   string
	Sandboxed bool

	Host    string // with its port, unless that is the usual one
	Private bool   // it is on this machine or its network

	// Insist has the user asked whatever the autonomy and the grants. It is for
	// a call that would itself hand out rights.
	Insist bool

	// Tool is the tool whose grant counts, if it is not the one that was called.
	Tool string
	// Scope narrows a grant of the tool to calls that have the same one.
	Scope string

	// Bookmark is where the call has got to, in case it must wait here. See [Desk].
	Bookmark string

	// Also is what else the call needs. All of it is settled before it starts.
	Also []Need

	// Show describes the call to a person: in one line, and then with its
	// command or diff. It is called only if someone is asked.
	Show func() string
}
