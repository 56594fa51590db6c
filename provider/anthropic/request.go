package anthropic

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/internal/wire"
)

type request struct {
	Model        string       `json:"model,omitempty"`
	Version      string       `json:"anthropic_version,omitempty"`
	MaxTokens    int          `json:"max_tokens"`
	Stream       bool         `json:"stream"`
	Thinking     thinkingMode `json:"thinking,omitzero"`
	OutputConfig outputConfig `json:"output_config,omitzero"`
	ToolChoice   typed        `json:"tool_choice,omitzero"`
	Tools        []tool       `json:"tools,omitempty"`
	System       []*block     `json:"system,omitempty"`
	Messages     []message    `json:"messages"`
}

type typed struct {
	Type string `json:"type"`
}

type thinkingMode struct {
	Type    string `json:"type"`
	Display string `json:"display"`
}

type outputConfig struct {
	Effort steward.Effort `json:"effort"`
}

type tool struct {
	Name         string          `json:"name"`
	Description  string          `json:"description,omitempty"`
	InputSchema  json.RawMessage `json:"input_schema"`
	CacheControl *typed          `json:"cache_control,omitempty"`
}

type message struct {
	Role    steward.Role `json:"role"`
	Content []any        `json:"content"` // each a *block, a thinkingBlock or a json.RawMessage
}

// A block is content that can carry a cache mark.
type block struct {
	Type         string          `json:"type"`
	Text         string          `json:"text,omitempty"`
	Source       *imageSource    `json:"source,omitempty"`
	ID           string          `json:"id,omitempty"`
	Name         string          `json:"name,omitempty"`
	Input        json.RawMessage `json:"input,omitempty"`
	ToolUseID    string          `json:"tool_use_id,omitempty"`
	Content      []*block        `json:"content,omitempty"`
	IsError      bool            `json:"is_error,omitempty"`
	CacheControl *typed          `json:"cache_control,omitempty"`
}

type imageSource struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      []byte `json:"data"`
}

type thinkingBlock struct {
	Type      string `json:"type"`
	Thinking  string `json:"thinking"` // required even when empty
	Signature string `json:"signature"`
}

// opaque is the Opaque of a thinking part.
type opaque struct {
	Prompt    string          `json:"prompt"` // the fingerprint of the request that it answered
	Signature string          `json:"signature,omitempty"`
	Block     json.RawMessage `json:"block,omitempty"` // all of a redacted or unknown block
}

// fingerprint identifies the system prompt and the tools. The newest models
// tie thinking to both, and reject it once either has changed.
func fingerprint(req steward.Request) string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%s\x00", req.System)
	for _, t := range req.Tools {
		fmt.Fprintf(hash, "%s\x00%s\x00%s\x00", t.Name, t.Description, []byte(t.Schema))
	}
	return hex.EncodeToString(hash.Sum(nil)[:8])
}

func (m *Model) request(req steward.Request, prompt string) *request {
	gen := generationOf(m.Name)
	r := &request{
		Model:        m.Name,
		MaxTokens:    cmp.Or(m.MaxTokens, gen.maxTokens()),
		Stream:       true,
		OutputConfig: outputConfig{m.Effort},
	}
	if m.Vertex != nil {
		r.Model, r.Version = "", vertexVersion
	}
	for _, t := range req.Tools {
		r.Tools = append(r.Tools, tool{Name: t.Name, Description: t.Description, InputSchema: wire.Schema(t)})
	}
	if len(r.Tools) > 0 {
		r.ToolChoice.Type = string(req.ToolChoice)
	}
	// The API does not let a model think when a call is forced.
	if r.ToolChoice.Type == string(steward.ToolChoiceRequired) {
		r.ToolChoice.Type = "any"
	} else if gen.thinksAdaptively() {
		r.Thinking = thinkingMode{Type: "adaptive", Display: "summarized"}
	}
	if strings.TrimSpace(req.System) != "" {
		r.System = []*block{textBlock(req.System)}
	}
	label := m.label()
	for _, msg := range req.Messages {
		if encoded := encodeMessage(msg, msg.Model == label, prompt); len(encoded.Content) > 0 {
			r.Messages = append(r.Messages, encoded)
		}
	}
	if !m.NoCache {
		r.markCache()
	}
	return r
}

func encodeMessage(msg steward.Message, own bool, prompt string) message {
	out := message{Role: steward.RoleUser}
	if msg.Role == steward.RoleAssistant {
		out.Role = steward.RoleAssistant
	}
	for _, p := range msg.Parts {
		switch p.Kind {
		case steward.PartText:
			if strings.TrimSpace(p.Text) != "" {
				out.Content = append(out.Content, textBlock(p.Text))
			}
		case steward.PartImage:
			out.Content = append(out.Content, imageBlock(*p.Image))
		case steward.PartCall:
			out.Content = append(out.Content, &block{Type: "tool_use", ID: wire.PortableID(p.Call.ID), Name: p.Call.Name, Input: p.Call.Args})
		case steward.PartResult:
			out.Content = append(out.Content, resultBlock(p.Result))
		case steward.PartThinking:
			switch o := wire.Unseal[opaque](p); {
			case !own || o.Prompt != prompt:
			case o.Block != nil:
				out.Content = append(out.Content, o.Block)
			default:
				out.Content = append(out.Content, thinkingBlock{Type: "thinking", Thinking: p.Text, Signature: o.Signature})
			}
		}
	}
	return out
}

func textBlock(text string) *block {
	return &block{Type: "text", Text: wire.Text(text)}
}

func imageBlock(image steward.Image) *block {
	return &block{Type: "image", Source: &imageSource{Type: "base64", MediaType: image.MediaType, Data: image.Data}}
}

func resultBlock(r *steward.Result) *block {
	b := &block{Type: "tool_result", ToolUseID: wire.PortableID(r.CallID)}
	if len(r.Images) == 0 {
		b.Content, b.IsError = []*block{textBlock(wire.ResultText(r))}, r.IsError
		return b
	}
	// A result that is flagged as an error may hold only text.
	b.Content = []*block{textBlock(wire.LabelledResultText(r))}
	for _, image := range r.Images {
		b.Content = append(b.Content, imageBlock(image))
	}
	return b
}

// markCache sets three of the four marks allowed. One ends the part that
// conversations share, and one ends the request. The third is where the
// previous request ended, because the API looks back only 20 blocks from a
// mark, and one round of calls can add more than that.
func (r *request) markCache() {
	mark := &typed{"ephemeral"}
	if len(r.System) > 0 {
		r.System[0].CacheControl = mark
	} else if len(r.Tools) > 0 {
		r.Tools[len(r.Tools)-1].CacheControl = mark
	}
	markLast(r.Messages, mark)
	for i, msg := range slices.Backward(r.Messages) {
		if msg.Role == steward.RoleAssistant {
			markLast(r.Messages[:i], mark)
			return
		}
	}
}

func markLast(messages []message, mark *typed) {
	for _, msg := range slices.Backward(messages) {
		for _, content := range slices.Backward(msg.Content) {
			if b, ok := content.(*block); ok {
				b.CacheControl = mark
				return
			}
		}
	}
}
