package tracing

import (
	"encoding/json"

	"go.opentelemetry.io/otel/attribute"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/clip"
)

// maxText is how many bytes of one text a span holds.
const maxText = 16 << 10

// A turn and its parts follow the conventions' JSON schemas for messages.
type (
	turn struct {
		Role   steward.Role `json:"role"`
		Parts  []part       `json:"parts"`
		Finish string       `json:"finish_reason,omitempty"`
	}
	part struct {
		Type      string          `json:"type"`
		Content   string          `json:"content,omitempty"`
		ID        string          `json:"id,omitempty"`
		Name      string          `json:"name,omitempty"`
		Arguments json.RawMessage `json:"arguments,omitempty"`
		Response  *string         `json:"response,omitempty"`
	}
)

func said(role steward.Role, text string) steward.Message {
	return steward.Message{Role: role, Parts: []steward.Part{steward.TextPart(text)}}
}

func (t *Tracer) instructions(system string) attribute.KeyValue {
	return asJSON("gen_ai.system_instructions", t.parts(said("", system)))
}

func (t *Tracer) input(messages ...steward.Message) attribute.KeyValue {
	turns := make([]turn, len(messages))
	for i, m := range messages {
		turns[i] = turn{Role: m.Role, Parts: t.parts(m)}
	}
	return asJSON("gen_ai.input.messages", turns)
}

func (t *Tracer) output(reply steward.Message) attribute.KeyValue {
	return asJSON("gen_ai.output.messages", []turn{{steward.RoleAssistant, t.parts(reply), finishReason(reply)}})
}

func (t *Tracer) parts(m steward.Message) []part {
	parts := []part{}
	for _, p := range m.Parts {
		switch {
		case p.Call != nil:
			parts = append(parts, part{Type: "tool_call", ID: p.Call.ID, Name: p.Call.Name, Arguments: t.arguments(p.Call.Args)})
		case p.Result != nil:
			parts = append(parts, part{Type: "tool_call_response", ID: p.Result.CallID, Response: new(t.quote(p.Result.Text))})
		case p.Image != nil:
			parts = append(parts, part{Type: "text", Content: "[" + p.Image.MediaType + "]"})
		case p.Text == "":
		case p.Kind == steward.PartThinking:
			parts = append(parts, part{Type: "reasoning", Content: t.quote(p.Text)})
		default:
			parts = append(parts, part{Type: "text", Content: t.quote(p.Text)})
		}
	}
	return parts
}

// arguments returns a JSON string in place of an object that masking or clipping has broken.
func (t *Tracer) arguments(args json.RawMessage) json.RawMessage {
	text := t.quote(string(args))
	if json.Valid([]byte(text)) {
		return json.RawMessage(text)
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

// quote is the only way for content into a span. It masks first, since a clipped secret would not be recognised.
func (t *Tracer) quote(text string) string { return clip.To(t.secrets.Mask(text), maxText) }

func asJSON[T turn | part](name string, list []T) attribute.KeyValue {
	text, _ := json.Marshal(list) // the arguments have been checked, and the rest is text
	return attribute.String(name, string(text))
}
