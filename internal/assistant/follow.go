package assistant

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/session"
)

// A RunEvent is one line of --events, and one event of the API's stream.
type RunEvent struct {
	Type    string          `json:"type"`
	Run     string          `json:"run"`
	Session string          `json:"session,omitempty"`
	Text    string          `json:"text,omitempty"`
	Model   string          `json:"model,omitempty"`
	Usage   *steward.Usage  `json:"usage,omitempty"`
	Call    *steward.Call   `json:"call,omitempty"`
	Result  *steward.Result `json:"result,omitempty"`
}

// A Told is an event, with the place from which a [Follower] would go on after it.
type Told struct {
	Place string
	Type  string
	Event any // its JSON is that of --events
}

// A place says all that a listener has been told, so that no process need remember its listeners.
type place struct {
	item           int // the last that has been told in full
	part           int // how many events of the next one have
	text, thinking prefix
	retries        int
	stopped        int64 // when the run stopped, once that has been told
}

const placeLayout = "%d-%d-%d-%d-%d-%d-%d-%d"

func (p place) String() string {
	return fmt.Sprintf(placeLayout, p.item, p.part, p.text.length, p.text.sum, p.thinking.length, p.thinking.sum, p.retries, p.stopped)
}

// A prefix is the start of a text. The checksum tells a reply that goes on from
// one that was begun again, as by a daemon that has been restarted.
type prefix struct {
	length uint
	sum    uint32
}

func prefixOf(text string) prefix { return prefix{uint(len(text)), crc32.ChecksumIEEE([]byte(text))} }

func (p prefix) starts(text string) bool {
	return p.length <= uint(len(text)) && prefixOf(text[:p.length]) == p
}

// ErrBadPlace refuses a place that no [Follower] has given.
var ErrBadPlace = errors.New("that is not the id of an event")

// A Follower tells the events of a run, whichever process drives it. What is
// finished comes from the log, and the reply in progress from [Assistant.Partial].
type Follower struct {
	assistant *Assistant
	run       string
	at        place
	started   bool
	read      int // the last item of the log that has been looked at
	calls     map[string]*steward.Call
	news      []Told
}

// Follow returns a follower that goes on after a [Told.Place], or from the start if that is "".
func (a *Assistant) Follow(run, after string) (*Follower, error) {
	f := &Follower{assistant: a, run: run, started: after != "", calls: map[string]*steward.Call{}}
	if p := &f.at; f.started {
		_, err := fmt.Sscanf(after, placeLayout, &p.item, &p.part, &p.text.length, &p.text.sum, &p.thinking.length, &p.thinking.sum, &p.retries, &p.stopped)
		if err != nil || p.String() != after {
			return nil, fmt.Errorf("%q: %w", after, ErrBadPlace)
		}
	}
	return f, nil
}

// Next returns what has happened since, without waiting, and says whether the
// run has stopped: it has ended, or cannot go on without the user.
func (f *Follower) Next(ctx context.Context) (news []Told, stopped bool, err error) {
	// In this order, the log has all that the status and the partial reply imply.
	run, err := f.assistant.Sessions.Run(ctx, f.run)
	if err != nil {
		return nil, false, err
	}
	partial, writing := f.assistant.Partial(run.ID)
	items, err := f.assistant.Sessions.RunItemsAfter(ctx, run, f.read)
	if err != nil {
		return nil, false, err
	}

	if f.news = nil; !f.started {
		f.started = true
		f.tell(RunEvent{Type: "start", Session: run.Session})
	}
	for _, item := range items {
		f.tellItem(item)
	}
	if writing && partial.After == f.read {
		if partial.Retries > f.at.retries {
			f.at.retries = partial.Retries
			f.restart(partial.Why)
		}
		f.catchUp(partial.Thinking, partial.Text)
	}

	stopped = run.Status.Ended() || run.Status == session.Waiting || run.Status == session.Interrupted && !run.Daemon
	if when := run.Updated.UnixMicro(); stopped && when != f.at.stopped {
		report, err := f.assistant.report(ctx, run)
		if err != nil {
			return nil, false, err
		}
		f.at.stopped = when
		f.add(string(steward.EventDone), DoneEvent{string(steward.EventDone), report})
	}
	return f.news, stopped, nil
}

// A DoneEvent is the last of a run's events, however the run has stopped.
type DoneEvent struct {
	Type string `json:"type"`
	Report
}

// A StepEvent is news of a workflow's step.
type StepEvent struct {
	Type    string `json:"type"`
	Run     string `json:"run"`                // as in every event, the one that is followed
	TaskRun string `json:"task_run,omitempty"` // which the log calls run
	Progress
}

// Event returns the step as an event of a run.
func (p Progress) Event(run string) StepEvent { return StepEvent{"step", run, p.Run, p} }

func (f *Follower) add(kind string, event any) {
	f.news = append(f.news, Told{f.at.String(), kind, event})
}

func (f *Follower) tell(event RunEvent) {
	event.Run = f.run
	f.add(event.Type, event)
}

func (f *Follower) tellItem(item session.Item) {
	f.read = item.Seq
	m, _ := item.Message()
	for _, call := range m.Calls() {
		f.calls[call.ID] = &call
	}
	if item.Seq <= f.at.item {
		return
	}

	step := Progress{Workflow: f.run, State: StepEnded}
	if (item.Kind == kindStep || item.Kind == kindNotified) && json.Unmarshal(item.Body, &step.Entry) == nil {
		f.at.item = item.Seq
		f.add("step", step.Event(f.run))
		return
	}
	if m.Role == steward.RoleAssistant && f.at.part == 0 {
		f.catchUp(Thinking(m), m.Text())
	}
	for i, event := range f.eventsOf(m) {
		if i >= f.at.part {
			f.at = place{item: f.at.item, part: i + 1}
			f.tell(event)
		}
	}
	f.at.item, f.at.part = item.Seq, 0
}

func (f *Follower) eventsOf(m steward.Message) (events []RunEvent) {
	if m.Role == steward.RoleAssistant {
		events = append(events, RunEvent{Type: string(steward.EventReply), Text: m.Text(), Model: m.Model, Usage: &m.Usage})
	}
	for _, part := range m.Parts {
		if part.Call != nil {
			events = append(events, RunEvent{Type: string(steward.EventToolCall), Call: part.Call})
		} else if part.Result != nil {
			events = append(events, RunEvent{Type: string(steward.EventToolResult), Call: f.calls[part.Result.CallID], Result: part.Result})
		}
	}
	return events
}

// Thinking returns the reasoning in a reply.
func Thinking(m steward.Message) string {
	var text strings.Builder
	for _, part := range m.Parts {
		if part.Kind == steward.PartThinking {
			text.WriteString(part.Text)
		}
	}
	return text.String()
}

// catchUp tells what the listener lacks of a reply.
func (f *Follower) catchUp(thinking, text string) {
	if !f.at.thinking.starts(thinking) || !f.at.text.starts(text) {
		f.restart("the reply has begun again")
	}
	if rest := thinking[f.at.thinking.length:]; rest != "" {
		f.at.thinking = prefixOf(thinking)
		f.tell(RunEvent{Type: string(steward.EventThinking), Text: rest})
	}
	if rest := text[f.at.text.length:]; rest != "" {
		f.at.text = prefixOf(text)
		f.tell(RunEvent{Type: string(steward.EventText), Text: rest})
	}
}

func (f *Follower) restart(why string) {
	f.at.text, f.at.thinking = prefix{}, prefix{}
	f.tell(RunEvent{Type: string(steward.EventRetry), Text: why})
}
