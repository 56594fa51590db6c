// Package stewardtest has models for testing code that uses package steward.
//
// [Script] makes a model that gives fixed replies. [Record] saves what a real
// model says in a file, and [Replay] says it again with no network.
package stewardtest

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/steward/steward"
)

// A Step is a scripted answer to one request.
type Step struct {
	Reply steward.Message
	// Err fails the request, after the text of Reply has been streamed.
	Err error
}

// Say returns a step that replies with text.
func Say(text string) Step {
	return Step{Reply: steward.Message{Parts: []steward.Part{steward.TextPart(text)}}}
}

// Call returns a step that calls a tool. The arguments are sent as they are,
// valid JSON or not.
func Call(tool, arguments string) Step {
	return Step{}.AndCall(tool, arguments)
}

// AndCall returns s with one more call in the same reply.
func (s Step) AndCall(tool, arguments string) Step {
	s.Reply.Parts = append(slices.Clip(s.Reply.Parts), steward.CallPart("", tool, arguments))
	return s
}

// Fail returns a step that fails the request.
func Fail(err error) Step { return Step{Err: err} }

// A Model is a [steward.Model] that follows a script, and keeps its requests.
type Model struct {
	mu       sync.Mutex
	steps    []Step
	requests []steward.Request
}

// Script returns a model that answers its first request with the first step,
// and so on. A request after the last step fails.
func Script(steps ...Step) *Model { return &Model{steps: steps} }

// Requests returns the requests so far.
func (m *Model) Requests() []steward.Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Stream implements [steward.Model]. Text comes word by word.
func (m *Model) Stream(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
	return func(yield func(steward.Event, error) bool) {
		m.next(req).play(ctx, yield)
	}
}

func (m *Model) next(req steward.Request) Step {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.requests = append(m.requests, req)
	if len(m.requests) > len(m.steps) {
		last, _ := json.Marshal(req.Messages[max(0, len(req.Messages)-1):]) // only for the message
		return Fail(fmt.Errorf("stewardtest: the script has no step for request %d, which ends in %s", len(m.requests), last))
	}
	return m.steps[len(m.requests)-1]
}

func (s Step) play(ctx context.Context, yield func(steward.Event, error) bool) {
	if ctx.Err() != nil {
		yield(steward.Event{}, context.Cause(ctx))
		return
	}
	for _, part := range s.Reply.Parts {
		kind := steward.EventText
		if part.Kind == steward.PartThinking {
			kind = steward.EventThinking
		}
		for word := range strings.SplitAfterSeq(part.Text, " ") {
			if word != "" && !yield(steward.Event{Kind: kind, Text: word}, nil) {
				return
			}
		}
	}
	if s.Err != nil {
		yield(steward.Event{}, s.Err)
		return
	}
	s.Reply.Role = steward.RoleAssistant
	if s.Reply.Stop == "" {
		s.Reply.Stop = steward.StopEnd
	}
	yield(steward.Event{Kind: steward.EventReply, Message: &s.Reply}, nil)
}
