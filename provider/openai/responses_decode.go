package openai

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/internal/wire"
)

// A responsesDecoder reads the events of the Responses API. Each item comes
// again whole when it is done, so its pieces are only passed on.
type responsesDecoder struct {
	items      []outputItem
	paragraphs wire.Paragraphs
	summaries  wire.Paragraphs
	sections   int // of reasoning summaries, so far
	final      *response
}

type response struct {
	Status            string          `json:"status"`
	Error             json.RawMessage `json:"error"`
	Output            []outputItem    `json:"output"`
	IncompleteDetails struct {
		Reason string `json:"reason"`
	} `json:"incomplete_details"`
	Usage struct {
		Input  int         `json:"input_tokens"`
		Output int         `json:"output_tokens"`
		Cache  cacheCounts `json:"input_tokens_details"`
	} `json:"usage"`
}

type outputItem struct {
	Type    string `json:"type"`
	ID      string `json:"id"`
	Phase   string `json:"phase"`
	Content []struct {
		reasoningText
		Refusal string `json:"refusal"`
	} `json:"content"`
	Summary          []reasoningText `json:"summary"`
	EncryptedContent string          `json:"encrypted_content"`
	CallID           string          `json:"call_id"`
	Name             string          `json:"name"`
	Arguments        arguments       `json:"arguments"`
}

func (d *responsesDecoder) Event(data []byte) (wire.Delta, error) {
	var ev struct {
		Type        string          `json:"type"`
		Error       json.RawMessage `json:"error"`
		Delta       arguments       `json:"delta"` // not a string in every kind of event
		OutputIndex int             `json:"output_index"`
		Item        outputItem      `json:"item"`
		Response    response        `json:"response"`
	}
	if err := json.Unmarshal(data, &ev); err != nil {
		return wire.Delta{}, err
	}
	if ev.Type == "error" || wire.Present(ev.Error) {
		return wire.Delta{}, wire.Reported(data)
	}
	switch ev.Type {
	case "response.output_text.delta":
		return wire.Delta{Text: d.paragraphs.Next(ev.OutputIndex, string(ev.Delta))}, nil
	case "response.reasoning_summary_part.added":
		d.sections++
	case "response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		return wire.Delta{Thinking: d.summaries.Next(d.sections, string(ev.Delta))}, nil
	case "response.output_item.done":
		d.items = append(d.items, ev.Item)
	case "response.completed", "response.incomplete", "response.failed":
		ev.Response.Status = cmp.Or(ev.Response.Status, strings.TrimPrefix(ev.Type, "response."))
		return wire.Delta{Last: true}, d.finish(&ev.Response)
	}
	return wire.Delta{}, nil
}

func (d *responsesDecoder) Whole(body []byte) error {
	var r response
	if err := json.Unmarshal(body, &r); err != nil || r.Output == nil {
		return err
	}
	return d.finish(&r)
}

func (d *responsesDecoder) finish(r *response) error {
	if wire.Present(r.Error) {
		return wire.Reported(r.Error)
	}
	if r.Status == "failed" || r.Status == "cancelled" {
		return &steward.APIError{Code: r.Status, Message: "the server gave up on the reply", Temporary: true}
	}
	// An item that was cut off is never reported as done.
	if len(r.Output) > len(d.items) {
		d.items = r.Output
	}
	d.final = r
	return nil
}

func (d *responsesDecoder) Reply() (steward.Message, bool) {
	r := d.final
	if r == nil {
		return steward.Message{}, false
	}
	reply := steward.Message{Stop: steward.StopEnd, Usage: r.Usage.Cache.usage(r.Usage.Input, r.Usage.Output)}
	switch reason := r.IncompleteDetails.Reason; {
	case reason == "content_filter":
		reply.Stop, reply.Detail = steward.StopRefusal, filtered
	case r.Status == "incomplete":
		reply.Stop = steward.StopLength
	}
	for _, item := range d.items {
		var part steward.Part
		switch item.Type {
		case "reasoning":
			reply.Parts = append(reply.Parts, item.thinking())
			continue
		case "function_call":
			part = steward.CallPart(item.CallID, item.Name, string(item.Arguments))
		case "message":
			part.Kind = steward.PartText
			for _, c := range item.Content {
				part.Text += c.Text
				if c.Type == "refusal" {
					reply.Stop, reply.Detail = steward.StopRefusal, c.Refusal
				}
			}
		}
		if part.Call != nil || part.Text != "" {
			part.Opaque = wire.Seal(responsesOpaque{ID: item.ID, Phase: item.Phase})
			reply.Parts = append(reply.Parts, part)
		}
	}
	return reply, true
}

func (item outputItem) thinking() steward.Part {
	r := &reasoningItem{Type: item.Type, ID: item.ID, Summary: []reasoningText{}, EncryptedContent: item.EncryptedContent}
	r.Summary = append(r.Summary, item.Summary...)
	for _, c := range item.Content {
		r.Content = append(r.Content, c.reasoningText)
	}
	var texts []string
	for _, t := range slices.Concat(r.Summary, r.Content) {
		texts = append(texts, t.Text)
	}
	part := steward.Part{Kind: steward.PartThinking, Text: strings.Join(texts, "\n\n")}
	// With neither, the item is a mere reference to something that was not stored.
	if r.EncryptedContent != "" || r.Content != nil {
		part.Opaque = wire.Seal(responsesOpaque{Reasoning: r})
	}
	return part
}
