package steward

import (
	"context"
	"errors"
	"iter"
	"strings"
	"time"
)

// The limits of an [Agent] that sets none.
const (
	defaultMaxTurns    = 20
	defaultToolTimeout = 30 * time.Second
)

// An Agent answers prompts with a model and tools. Only Model is required.
//
// An Agent is safe for concurrent use. Do not change or copy one once it is in use.
type Agent struct {
	// Model writes the replies. A temporary failure is retried twice, which
	// uses no turn; wrap the model in [Retry] to choose another number.
	Model  Model
	System string
	Tools  []Tool

	// Resolve finds the tool for a call that Tools cannot answer: its name is
	// not there, or is there with no Run. It returns [ErrUnknownTool] if there
	// is none. The model sees its errors. It may be asked twice about one call.
	Resolve func(ctx context.Context, call Call) (Tool, error)

	// History stores conversations. If it is nil, they are kept in memory for
	// as long as the Agent is.
	History History

	// MaxTurns is the number of replies after which the model is told to wrap
	// up. It gets half as many again, and then one last turn without tools.
	// The default is 20.
	MaxTurns int
	// TimeLimit is how long a run may take before its last turn without
	// tools. At one and a half times the limit the run is stopped. Time spent
	// [Waiting] does not count, and resuming starts afresh. Zero means none.
	TimeLimit time.Duration
	// ToolTimeout is how long one call may take. The default is 30 seconds,
	// and negative means no limit.
	ToolTimeout time.Duration

	memory MemoryHistory
	busy   locks
}

// Ask answers one prompt and remembers nothing of it. If the run fails, the
// Answer still has what was said and used until then.
func (a *Agent) Ask(ctx context.Context, prompt string, attachments ...Part) (Answer, error) {
	return a.conversation().Ask(ctx, prompt, attachments...)
}

// Stream is [Agent.Ask], step by step. The last event is [EventDone] or an
// error. Leaving the loop early cancels the run.
func (a *Agent) Stream(ctx context.Context, prompt string, attachments ...Part) iter.Seq2[Event, error] {
	return a.conversation().Stream(ctx, prompt, attachments...)
}

// Conversation returns the conversation with that id in the agent's
// [History], which is empty if the id is new.
func (a *Agent) Conversation(id string) *Conversation {
	c := &Conversation{agent: a, id: id, history: a.History, busy: &a.busy}
	if c.history == nil {
		c.history = &a.memory
	}
	return c
}

// conversation returns one that nobody else can reach.
func (a *Agent) conversation() *Conversation {
	return &Conversation{agent: a, history: new(MemoryHistory), busy: new(locks)}
}

// A Conversation is a series of runs that each see those before. Runs of the
// same agent and id take turns.
type Conversation struct {
	agent   *Agent
	id      string
	history History
	busy    *locks
}

func (c *Conversation) conversation() *Conversation { return c }

// Ask adds a prompt to the conversation and answers it, like [Agent.Ask].
// The prompt is stored first, so a failed request does not lose it.
func (c *Conversation) Ask(ctx context.Context, prompt string, attachments ...Part) (Answer, error) {
	return Collect(c.Stream(ctx, prompt, attachments...))
}

// Stream is [Conversation.Ask], step by step.
func (c *Conversation) Stream(ctx context.Context, prompt string, attachments ...Part) iter.Seq2[Event, error] {
	if strings.TrimSpace(prompt) == "" && len(attachments) == 0 {
		return func(yield func(Event, error) bool) { yield(Event{}, errors.New("the prompt is empty")) }
	}
	return c.run(ctx, &Message{Role: RoleUser, Parts: append([]Part{TextPart(prompt)}, attachments...)})
}

// Resume goes on with the conversation's last run, after it was suspended,
// cancelled, or lost to a failed request or a crash. No stored reply is
// requested again, and the turns that were used stay used. If the run had
// finished, Resume reports the same outcome.
//
// Every call that has no result is run, even if it had been begun. A tool
// that must not act twice can recognise the call by its [CallID].
func (c *Conversation) Resume(ctx context.Context) iter.Seq2[Event, error] {
	return c.run(ctx, nil)
}

// Collect waits for the end of a run. If that is an error, the Answer has what
// these events said and used until then.
func Collect(events iter.Seq2[Event, error]) (Answer, error) {
	var answer Answer
	for event, err := range events {
		switch {
		case err != nil:
			return answer, err
		case event.Kind == EventReply:
			answer.add(*event.Message)
		case event.Kind == EventDone:
			answer = *event.Answer
		}
	}
	return answer, nil
}

func (a *Answer) add(reply Message) {
	a.Text = reply.Text()
	a.Usage = a.Usage.Add(reply.Usage)
	a.Turns++
}
