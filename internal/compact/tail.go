package compact

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strings"

	"github.com/steward/steward"
)

// IsPrompt says whether a message is one of those that [Checkpoint.Prompts]
// counts. They are the same in a log and in a request, unlike results, which
// are merged, and empty messages, which are dropped.
func IsPrompt(m steward.Message) bool {
	return m.Role == steward.RoleUser && m.Notice == "" && slices.ContainsFunc(m.Parts, func(p steward.Part) bool {
		return p.Kind == steward.PartImage || p.Kind == steward.PartText && strings.TrimSpace(p.Text) != ""
	})
}

// locate finds the newest prompt that the summary stands for.
func (cp *Checkpoint) locate(messages []steward.Message) {
	cp.Start, cp.Prompts = 0, 0
	prompts := 0
	for i, m := range slices.Backward(messages) {
		if !IsPrompt(m) {
			continue
		}
		if prompts++; i < cp.Summarised {
			cp.Start, cp.Prompts = i, prompts
			return
		}
	}
}

// Tail returns the checkpoint for a history that begins at its Start.
func (cp Checkpoint) Tail() Checkpoint {
	cp.At, cp.Masked, cp.Summarised = cp.At-cp.Start, cp.Masked-cp.Start, cp.Summarised-cp.Start
	cp.Prompt, cp.Start = max(-1, cp.Prompt-cp.Start), 0
	return cp
}

var errSeen = errors.New("the request was only to be seen")

// asSent returns stored messages as the loop puts them in its next request, which is what a checkpoint counts.
func asSent(ctx context.Context, stored []steward.Message) (sent []steward.Message, _ error) {
	agent := &steward.Agent{History: fixedHistory(stored)}
	agent.Model = steward.ModelFunc(func(_ context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		sent = req.Messages[:len(req.Messages)-1]
		return func(yield func(steward.Event, error) bool) { yield(steward.Event{}, errSeen) }
	})
	if _, err := agent.Conversation("stored").Ask(ctx, "next"); !errors.Is(err, errSeen) {
		return nil, err
	}
	return sent, nil
}

type fixedHistory []steward.Message

func (h fixedHistory) Load(context.Context, string) ([]steward.Message, error) { return h, nil }
func (fixedHistory) Append(context.Context, string, steward.Message) error     { return nil }
