// Package access is the language in which tools and the gate talk. A tool says
// what a call needs, and never decides whether it may have it.
package access

import (
	"context"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/userfile"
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
	return func(ctx context.Context, args json.RawMessage) (found Need, err error) {
		_, err = steward.Func("this tool", "", func(_ context.Context, in In) (_ string, err error) {
			found, err = need(in)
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

// Bounds are the places that matter to a run. All have their links resolved.
type Bounds struct {
	Workspace string
	Scratch   string   // "", or a temporary folder that counts as part of the workspace
	Never     []string // out of reach, whatever is granted
	Exposed   []string // may be read wherever they are, even inside Never: skills' folders
	Sensitive []string // credentials: never part of the workspace, or of a wider grant
}

// Own returns the folders in which a run works.
func (b Bounds) Own() []string {
	if b.Scratch == "" {
		return []string{b.Workspace}
	}
	return []string{b.Scratch, b.Workspace}
}

// Locate returns where a path that a model wrote leads, as a [Need]'s Path and Named.
func (b Bounds) Locate(name string) (Need, error) {
	named, err := userfile.ExpandHome(name)
	if err != nil {
		return Need{}, err
	}
	if !filepath.IsAbs(named) {
		named = b.Workspace + "/" + named // not cleaned yet, since what ".." means depends on the links before it
	}
	path, err := userfile.Resolve(named)
	return Need{Path: path, Named: filepath.Clean(named)}, err
}

// Covering returns the entry of places that path is in, or "". It ignores
// letter case, as some file systems do.
func Covering(places []string, path string) string {
	path = strings.ToLower(path)
	if i := slices.IndexFunc(places, func(place string) bool { return userfile.Within(path, strings.ToLower(place)) }); i >= 0 {
		return places[i]
	}
	return ""
}

// An OutOfBoundsError is a file tool's refusal of a path that is not allowed to it.
type OutOfBoundsError struct {
	Path, Named string // as in Need
	Advice      string
}

func (e *OutOfBoundsError) Error() string { return e.Advice }

// A Desk is the gate as a running tool sees it.
type Desk interface {
	// Granted returns what the call was let through for.
	Granted() Need
	// Permit passes a further need through the gate, such as a redirect's.
	Permit(ctx context.Context, need Need) error
	// Bookmark returns that of the need at which the call last had to wait, or "".
	Bookmark(ctx context.Context) (string, error)
	// Ask puts a question to the user. If nobody is there, the error suspends
	// the run, and the tool is called again when there is an answer.
	Ask(ctx context.Context, text string, choices []string) (Answer, error)
	// Attended says whether Ask would get its answer without suspending.
	Attended() bool
	// MarkOutside marks the session now, before outside content is stored anywhere.
	MarkOutside(ctx context.Context) error
}

type deskKey struct{}

// WithDesk returns the context for a call that has passed the gate.
func WithDesk(ctx context.Context, desk Desk) context.Context {
	return context.WithValue(ctx, deskKey{}, desk)
}

// DeskOf returns a call's desk, or nil outside a call.
func DeskOf(ctx context.Context) Desk {
	desk, _ := ctx.Value(deskKey{}).(Desk)
	return desk
}

// Narrow returns the context for the part of a call that has one of the needs in [Need.Also].
func Narrow(ctx context.Context, need Need) context.Context {
	return WithDesk(ctx, narrowed{DeskOf(ctx), need})
}

type narrowed struct {
	Desk
	need Need
}

func (n narrowed) Granted() Need { return n.need }

type wholeKey struct{}

// WantWhole returns the context for a call whose result is not going to a model.
func WantWhole(ctx context.Context) context.Context { return context.WithValue(ctx, wholeKey{}, true) }

// Whole says whether the result is data for a filter or a file, and so should have no words added.
func Whole(ctx context.Context) bool { return ctx.Value(wholeKey{}) != nil }

// OutputLimit returns how many bytes a tool may return: usual, or far more after [WantWhole].
func OutputLimit(ctx context.Context, usual int) int {
	if Whole(ctx) {
		return 20 << 20
	}
	return usual
}

// The kinds of [Question].
const (
	KindApproval = "approval"
	KindQuestion = "question"
)

// A Question is something that a run needs from a person.
type Question struct {
	ID      string   `json:"id"`
	Kind    string   `json:"kind"`
	Text    string   `json:"text"`
	Choices []string `json:"choices,omitempty"`
	Always  string   `json:"always,omitempty"` // what approving for good would grant
	Tool    string   `json:"tool"`
	CallID  string   `json:"call_id"`
	// Key is a hash of all that was shown and meant. An answer counts only
	// while the call still gives the same one.
	Key      string `json:"key"`
	Bookmark string `json:"bookmark,omitempty"`
}

// An Answer settles a [Question].
type Answer struct {
	Denied bool   `json:"denied,omitempty"`
	Always bool   `json:"always,omitempty"`
	Text   string `json:"text,omitempty"` // the answer, or the reason for a denial
}

// Halt returns the error with which a tool stops the run because of err,
// instead of telling the model. Use it when something cannot be recorded.
func Halt(err error) error {
	if err == nil {
		return nil
	}
	return &HaltError{err}
}

// A HaltError is what [Halt] returns.
type HaltError struct{ Err error }

func (e *HaltError) Error() string   { return e.Err.Error() }
func (e *HaltError) Unwrap() []error { return []error{e.Err, steward.ErrSuspended} }
