package steward

import (
	"errors"
	"fmt"
	"strings"
	"time"
)

// An APIError reports that a request to a model failed.
type APIError struct {
	Model   string // as "provider/name"
	Status  int    // the HTTP status; 0 if there was none, or the stream failed after a 200
	Code    string // the provider's name for the error, such as "overloaded_error"
	Message string // the provider's words, with no credentials in them

	// Temporary says that the same request may succeed later.
	Temporary bool
	// RetryAfter is how long the server asked us to wait, or 0.
	RetryAfter time.Duration
	// Usage is what the server had counted before a stream failed, which is billed.
	Usage Usage
	// Err is the cause, if there is one: a network error, or
	// [ErrContextWindow] when the prompt is too long.
	Err error
}

func (e *APIError) Error() string {
	var words []string
	if e.Model != "" {
		words = append(words, e.Model)
	}
	if e.Status != 0 {
		words = append(words, fmt.Sprintf("HTTP %d", e.Status))
	}
	if e.Message != "" {
		words = append(words, e.Message)
	} else if e.Code != "" {
		words = append(words, e.Code)
	}
	if e.Err != nil {
		words = append(words, e.Err.Error())
	}
	return strings.Join(words, ": ")
}

// Unwrap returns the cause.
func (e *APIError) Unwrap() error { return e.Err }

// An IncompleteError reports that the model did not finish its work. The
// conversation stays sound, and a new message continues it.
type IncompleteError struct {
	Reason error // one of the variables below
	Detail string
}

func (e *IncompleteError) Error() string {
	if e.Detail == "" {
		return e.Reason.Error()
	}
	return e.Reason.Error() + ": " + e.Detail
}

// Unwrap returns the reason.
func (e *IncompleteError) Unwrap() error { return e.Reason }

// The reasons of an [IncompleteError], for use with [errors.Is].
var (
	ErrLoop          = errors.New("the model kept repeating a call")
	ErrNoProgress    = errors.New("the model made no progress")
	ErrRefused       = errors.New("the model declined to answer")
	ErrTurnLimit     = errors.New("the run reached its turn limit")
	ErrTimeLimit     = errors.New("the run reached its time limit")
	ErrOutputLimit   = errors.New("the reply was cut off at the limit on output tokens")
	ErrContextWindow = errors.New("the conversation does not fit the model's context window")
	ErrBadAnswer     = errors.New("the answer does not have the form that was asked for")
)

// ErrSuspended pauses a run. When a tool returns an error that wraps it, the
// call gets no result and the run ends with that error. [Conversation.Resume]
// calls the tool again, with the same [CallID].
var ErrSuspended = errors.New("the run is suspended")

// ErrUnknownTool is what [Agent.Resolve] returns for a name that it does not know.
var ErrUnknownTool = errors.New("unknown tool")
