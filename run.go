package steward

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"iter"
	"slices"
)

// defaultRetries applies unless the agent's model has a [Retry] of its own.
const defaultRetries = 2

// A run is the loop at work on one prompt. All that it knows is rebuilt from
// the messages, so starting and resuming are the same thing.
type run struct {
	*Conversation
	model    Model
	declared []Tool
	clock    *clock
	emit     func(Event)

	messages []Message
	callIDs  map[string]bool
	progress progress
	reads    map[string]func() (Result, error) // by signature, since the last other effect
}

func (c *Conversation) run(ctx context.Context, prompt *Message) iter.Seq2[Event, error] {
	return func(yield func(Event, error) bool) {
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		// Leaving the range loop is one more way to cancel, so that the run
		// has a single way to wind up.
		listening := true
		emit := func(event Event) {
			if listening && !yield(event, nil) {
				listening = false
				cancel()
			}
		}
		answer, err := (&run{Conversation: c, emit: emit}).do(ctx, prompt)
		switch {
		case err == nil:
			emit(Event{Kind: EventDone, Answer: &answer})
		case !listening:
		case ctx.Err() != nil && errors.Is(err, context.Cause(ctx)) && !errors.Is(err, ctx.Err()):
			yield(Event{}, fmt.Errorf("%w: %w", ctx.Err(), err)) // callers test for either
		default:
			yield(Event{}, err)
		}
	}
}

func (r *run) do(ctx context.Context, prompt *Message) (_ Answer, err error) {
	if r.agent.Model == nil {
		return Answer{}, errors.New("the agent has no Model")
	}
	r.model = mending(Retry(r.agent.Model, defaultRetries))
	if r.declared, err = declare(r.agent.Tools, r.agent.Resolve != nil); err != nil {
		return Answer{}, err
	}
	if i := slices.IndexFunc(r.declared, func(t Tool) bool { return t.Concludes }); i >= 0 {
		r.progress.concluder = r.declared[i].Name
	}
	release, err := r.busy.acquire(ctx, r.id)
	if err != nil {
		return Answer{}, err
	}
	defer release()

	limit := r.agent.TimeLimit
	ctx, r.clock = startClock(ctx, limit+limit/2, &IncompleteError{Reason: ErrTimeLimit, Detail: limit.String()})
	defer r.clock.stop()

	if err := r.load(ctx, prompt); err != nil {
		return Answer{}, err
	}
	return r.loop(ctx)
}

func (r *run) loop(ctx context.Context) (Answer, error) {
	for {
		if err := r.answerCalls(ctx); err != nil {
			return Answer{}, err
		}
		if over, err := r.progress.outcome(); over {
			return r.progress.answer, err
		}
		if ctx.Err() != nil {
			return Answer{}, context.Cause(ctx)
		}
		late := r.agent.TimeLimit > 0 && r.clock.elapsed() >= r.agent.TimeLimit
		for _, notice := range r.progress.due(cmp.Or(r.agent.MaxTurns, defaultMaxTurns), late) {
			if err := r.record(ctx, notice); err != nil {
				return Answer{}, err
			}
		}
		if err := r.request(ctx); err != nil {
			return Answer{}, err
		}
	}
}

// load reads the conversation, adds the prompt if there is one, and replays
// the last run.
func (r *run) load(ctx context.Context, prompt *Message) error {
	stored, err := r.history.Load(ctx, r.id)
	if err != nil {
		return fmt.Errorf("loading the conversation: %w", err)
	}
	r.messages = slices.Clip(stored)
	r.callIDs = map[string]bool{}
	for _, m := range stored {
		for _, call := range m.Calls() {
			r.callIDs[call.ID] = true
		}
	}
	if prompt != nil {
		return r.record(ctx, *prompt)
	}
	start := newestPrompt(stored)
	if start < 0 {
		return fmt.Errorf("conversation %q has nothing to resume", r.id)
	}
	for _, m := range stored[start:] {
		r.progress.observe(m, r.repeatable(ctx))
	}
	return nil
}

func isPrompt(m Message) bool { return m.Role == RoleUser && m.Notice == "" }

func (r *run) record(ctx context.Context, m Message) error {
	// What has been paid for or done is stored even while the run is cancelled.
	if err := r.history.Append(context.WithoutCancel(ctx), r.id, m); err != nil {
		return fmt.Errorf("storing a message: %w", err)
	}
	r.messages = append(r.messages, m)
	r.progress.observe(m, r.repeatable(ctx))
	return nil
}

// request gets one reply and stores it.
func (r *run) request(ctx context.Context) error {
	req := Request{System: r.agent.System, Messages: r.messages, Tools: r.declared}
	if r.progress.limit != nil && len(req.Tools) > 0 && r.progress.concluder == "" {
		req.ToolChoice = ToolChoiceNone
	}
	for event, err := range r.model.Stream(ctx, req) {
		switch {
		case err == nil && event.Kind == EventReply:
			reply := r.admit(*event.Message)
			if err := r.record(ctx, reply); err != nil {
				return err
			}
			r.emit(Event{Kind: EventReply, Message: &reply})
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case err != nil:
			return err
		}
		r.emit(event)
	}
	return errNoReply
}

// admit makes a reply fit to be stored and acted on.
func (r *run) admit(reply Message) Message {
	reply.Role, reply.Parts = RoleAssistant, slices.Clone(reply.Parts)
	if reply.Stop == StopRefusal {
		reply.Parts = nil
	}
	for i, part := range reply.Parts {
		if part.Call == nil {
			continue
		}
		call := *part.Call
		if call.ID == "" || r.callIDs[call.ID] {
			call.ID = "call_" + rand.Text()[:16]
		}
		r.callIDs[call.ID] = true
		args, fault := readArguments(call.Args)
		call.Args, call.Fault = args, cmp.Or(call.Fault, fault)
		// Arguments that were cut off can still parse, as "" does.
		if i == len(reply.Parts)-1 && (reply.Stop == StopLength || reply.Stop == StopWindow) {
			call.Args = []byte("{}")
			call.Fault = "the call was cut off at the limit on output tokens; do the work in smaller pieces"
		}
		reply.Parts[i].Call = &call
	}
	return reply
}
