package access

import (
	"context"

	"github.com/steward/steward"
)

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
	Key      string `json:"-"`
	Bookmark string `json:"-"`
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
