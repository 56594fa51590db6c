package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/internal/wire"
)

// A chatDecoder assembles a reply from the chunks of Chat Completions.
type chatDecoder struct {
	text, thinking, refusal []byte

	opaque   chatOpaque // of the thinking
	calls    callDrafts
	finish   string
	usage    steward.Usage
	complete bool
}

// A chatChunk is one event of a stream, or a whole reply.
type chatChunk struct {
	Object  string          `json:"object"`
	Error   json.RawMessage `json:"error"`
	Choices []struct {
		Delta        *chatDelta      `json:"delta"`
		Message      *chatDelta      `json:"message"`
		FinishReason string          `json:"finish_reason"`
		Error        json.RawMessage `json:"error"`
	} `json:"choices"`
	Usage *struct {
		Prompt     int         `json:"prompt_tokens"`
		Completion int         `json:"completion_tokens"`
		Total      int         `json:"total_tokens"`
		Cache      cacheCounts `json:"prompt_tokens_details"`
		CacheHits  int         `json:"prompt_cache_hit_tokens"` // DeepSeek's name
	} `json:"usage"`
}

type chatDelta struct {
	Content          chatContent       `json:"content"`
	Refusal          string            `json:"refusal"`
	ReasoningContent *string           `json:"reasoning_content"`
	Reasoning        string            `json:"reasoning"`
	ReasoningDetails []reasoningDetail `json:"reasoning_details"`
	ToolCalls        []chatCall        `json:"tool_calls"`
}

// chatContent is a reply's text, which some servers send as a list of parts.
type chatContent string

func (c *chatContent) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []chatPart
	err := json.Unmarshal(data, &parts)
	for _, p := range parts {
		*c += chatContent(p.Text)
	}
	return err
}

// A reasoningDetail is OpenRouter's wrapping of another vendor's signed thinking.
type reasoningDetail struct {
	Type      string  `json:"type"`
	Index     int     `json:"index"`
	ID        string  `json:"id,omitempty"`
	Format    string  `json:"format,omitempty"`
	Text      *string `json:"text,omitempty"` // may be signed and empty
	Summary   string  `json:"summary,omitempty"`
	Data      string  `json:"data,omitempty"`
	Signature string  `json:"signature,omitempty"`
}

func (d *chatDecoder) Event(data []byte) (wire.Delta, error) {
	if string(bytes.TrimSpace(data)) == "[DONE]" {
		d.complete = true
		return wire.Delta{Last: true}, nil
	}
	var chunk chatChunk
	if err := json.Unmarshal(data, &chunk); err != nil {
		return wire.Delta{}, err
	}
	if chunk.Object == "error" || wire.Present(chunk.Error) {
		return wire.Delta{}, wire.Reported(data)
	}
	if u := chunk.Usage; u != nil && u.Prompt+u.Completion > 0 {
		u.Cache.Read = cmp.Or(u.Cache.Read, u.CacheHits)
		// Gemini counts thinking in the total alone.
		d.usage = u.Cache.usage(u.Prompt, max(u.Completion, u.Total-u.Prompt))
	}
	if len(chunk.Choices) == 0 {
		return wire.Delta{}, nil
	}
	choice := chunk.Choices[0]
	switch reason := choice.FinishReason; {
	case wire.Present(choice.Error):
		return wire.Delta{}, wire.Reported(choice.Error)
	case reason == "error" || reason == "abort" || reason == "insufficient_system_resource":
		return wire.Delta{}, &steward.APIError{Code: reason, Message: "the server gave up on the reply: " + reason, Temporary: true}
	case reason != "":
		d.finish, d.complete = reason, true // but the usage is yet to come
	}
	if choice.Delta == nil && choice.Message != nil {
		d.complete = true
		return d.add(choice.Message, true), nil
	}
	return d.add(cmp.Or(choice.Delta, new(chatDelta)), false), nil
}

func (d *chatDecoder) Whole(body []byte) error {
	_, err := d.Event(body)
	return err
}

func (d *chatDecoder) add(delta *chatDelta, whole bool) wire.Delta {
	// Some servers send the same thinking under both names.
	var thinking string
	if c := delta.ReasoningContent; c != nil && (*c != "" || delta.Reasoning == "") {
		thinking, d.opaque.Field = *c, cmp.Or(d.opaque.Field, "reasoning_content")
	} else if delta.Reasoning != "" {
		thinking, d.opaque.Field = delta.Reasoning, "reasoning"
	}
	d.thinking = append(d.thinking, thinking...)
	d.text = append(d.text, delta.Content...)
	d.refusal = append(d.refusal, delta.Refusal...)
	for _, detail := range delta.ReasoningDetails {
		d.addDetail(detail)
	}
	for i, call := range delta.ToolCalls {
		if whole {
			call.Index = new(i)
		}
		d.calls.add(call)
	}
	return wire.Delta{Thinking: thinking, Text: string(delta.Content)}
}

// addDetail joins the pieces of a detail, since a signature covers the whole.
func (d *chatDecoder) addDetail(piece reasoningDetail) {
	if n := len(d.opaque.Details); n > 0 && piece.Data == "" {
		last := &d.opaque.Details[n-1]
		if last.Type == piece.Type && last.Index == piece.Index && last.Signature == "" {
			if last.Text == nil {
				last.Text = piece.Text
			} else if piece.Text != nil {
				*last.Text += *piece.Text
			}
			last.Summary += piece.Summary
			last.Signature = piece.Signature
			last.ID, last.Format = cmp.Or(last.ID, piece.ID), cmp.Or(last.Format, piece.Format)
			return
		}
	}
	d.opaque.Details = append(d.opaque.Details, piece)
}

func (d *chatDecoder) Reply() (steward.Message, bool) {
	reply := steward.Message{Stop: steward.StopEnd, Usage: d.usage}
	switch {
	case len(d.refusal) > 0:
		reply.Stop, reply.Detail = steward.StopRefusal, string(d.refusal)
	case d.finish == "content_filter":
		reply.Stop, reply.Detail = steward.StopRefusal, filtered
	case d.finish == "length":
		reply.Stop = steward.StopLength
	case d.finish == "model_length":
		reply.Stop = steward.StopWindow
	}
	if d.opaque.Field != "" || d.opaque.Details != nil {
		reply.Parts = append(reply.Parts, steward.Part{Kind: steward.PartThinking, Text: string(d.thinking), Opaque: wire.Seal(d.opaque)})
	}
	if len(d.text) > 0 {
		reply.Parts = append(reply.Parts, steward.TextPart(string(d.text)))
	}
	for _, call := range d.calls {
		part := steward.CallPart(call.id, call.name, string(call.args))
		if call.extra != nil {
			part.Opaque = wire.Seal(chatOpaque{ExtraContent: call.extra})
		}
		reply.Parts = append(reply.Parts, part)
	}
	return reply, d.complete
}

const filtered = "the provider's content filter stopped the reply"

// callDrafts sorts pieces into calls. The index is meant to do that, but
// servers leave it out or give every call the same one.
type callDrafts []*callDraft

type callDraft struct {
	index    *int
	id, name string
	args     []byte
	extra    json.RawMessage
}

func (c *callDrafts) add(piece chatCall) {
	call := c.find(piece)
	if call == nil || call.endsBefore(piece) {
		if piece.ID == "" && piece.Function.Name == "" && piece.Function.Arguments == "" {
			return
		}
		call = &callDraft{index: piece.Index}
		*c = append(*c, call)
	}
	call.id, call.name = cmp.Or(call.id, piece.ID), cmp.Or(call.name, piece.Function.Name)
	call.args = append(call.args, piece.Function.Arguments...)
	if wire.Present(piece.ExtraContent) {
		call.extra = piece.ExtraContent
	}
}

// find returns the latest call that neither piece's index nor its id rules out.
func (c callDrafts) find(piece chatCall) *callDraft {
	for _, call := range slices.Backward(c) {
		sameIndex := piece.Index == nil || call.index == nil || *piece.Index == *call.index
		lateID := call.id == "" && piece.Function.Name == ""
		if sameIndex && (piece.ID == "" || piece.ID == call.id || lateID) {
			return call
		}
	}
	return nil
}

// endsBefore reports whether piece begins another call, though neither its
// index nor its id says so. A name alone does not: some servers repeat it.
func (call *callDraft) endsBefore(piece chatCall) bool {
	name := piece.Function.Name
	if name == "" || call.name == "" {
		return false
	}
	return name != call.name || (piece.ID == "" || piece.Function.Arguments != "") && json.Valid(call.args)
}
