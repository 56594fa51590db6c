package steward

import (
	"context"
	"iter"
)

// A Model writes the next reply of a conversation.
//
// Stream yields any number of [EventText], [EventThinking] and [EventRetry]
// events, and then either one [EventReply] or an error. It reports a failed
// request as an [*APIError], and leaves retrying to [Retry]. It must not
// change the request, and must be safe for concurrent use.
type Model interface {
	Stream(ctx context.Context, req Request) iter.Seq2[Event, error]
}

// ModelFunc turns a function into a [Model], which is the short way to wrap one.
type ModelFunc func(ctx context.Context, req Request) iter.Seq2[Event, error]

// Stream calls f.
func (f ModelFunc) Stream(ctx context.Context, req Request) iter.Seq2[Event, error] {
	return f(ctx, req)
}

// A Request is all that a [Model] is given.
//
// Whatever its [History] holds, an [Agent] sends only well-formed requests:
//
//   - The first message is the user's. No message or text part is blank.
//   - A reply with calls is followed by one [RoleTool] message that has one
//     result for each call, in order. Call ids are unique.
//   - Tools are sorted by name. Each schema has "type": "object" and
//     "properties" at its root, and no anyOf, oneOf or allOf there.
//
// Two messages in a row may have the same role.
type Request struct {
	System     string
	Messages   []Message
	Tools      []Tool
	ToolChoice ToolChoice
}

// A ToolChoice restricts calls without changing the list of tools, which
// would empty the prompt cache.
type ToolChoice string

// The tool choices.
const (
	ToolChoiceAuto     ToolChoice = ""
	ToolChoiceNone     ToolChoice = "none"
	ToolChoiceRequired ToolChoice = "required" // some models reject this
)

// Effort is how hard a model should think. The zero value leaves that to the
// provider, and is the only one that every model accepts.
type Effort string

// The levels of effort.
const (
	EffortLow    Effort = "low"
	EffortMedium Effort = "medium"
	EffortHigh   Effort = "high"
	EffortXHigh  Effort = "xhigh"
	EffortMax    Effort = "max"
)

// An EventKind says which fields of an [Event] are set.
type EventKind string

// The kinds of event. More may be added: skip those that you do not know.
const (
	// EventText has the next piece of the reply in Text.
	EventText EventKind = "text"
	// EventThinking has the next piece of the model's reasoning in Text.
	EventThinking EventKind = "thinking"
	// EventRetry says that the reply starts again: drop its pieces so far.
	// Text says why.
	EventRetry EventKind = "retry"
	// EventReply has one whole reply in Message.
	EventReply EventKind = "reply"
	// EventToolCall has the Call that is about to be answered.
	EventToolCall EventKind = "tool_call"
	// EventToolResult has a Call and its Result. Calls that run side by side
	// report in the order in which they finish.
	EventToolResult EventKind = "tool_result"
	// EventDone ends a run that succeeded, and has its Answer.
	EventDone EventKind = "done"
)

// An Event is one step of a run. None is ever dropped: the run waits for the
// loop that ranges over them. What an event points to is part of the
// conversation, and must not be changed.
type Event struct {
	Kind    EventKind `json:"kind"`
	Text    string    `json:"text,omitempty"`
	Message *Message  `json:"message,omitempty"`
	Call    *Call     `json:"call,omitempty"`
	Result  *Result   `json:"result,omitempty"`
	Answer  *Answer   `json:"answer,omitempty"`
}

// An Answer is the outcome of a run.
type Answer struct {
	Text  string `json:"text"`  // the last reply
	Usage Usage  `json:"usage"` // of all the run's replies
	Turns int    `json:"turns"` // how many replies there were

	// Hurried says that the model had been told to wrap up because of the
	// turn or time limit, so work may be left undone.
	Hurried bool `json:"hurried,omitempty"`
}
