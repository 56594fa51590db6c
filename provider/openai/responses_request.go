package openai

import (
	"encoding/json"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/internal/wire"
)

type responsesRequest struct {
	Model           string             `json:"model"`
	Stream          bool               `json:"stream"`
	Store           bool               `json:"store"`
	Include         []string           `json:"include,omitempty"`
	MaxOutputTokens int                `json:"max_output_tokens,omitempty"`
	Reasoning       reasoningOptions   `json:"reasoning,omitzero"`
	ToolChoice      steward.ToolChoice `json:"tool_choice,omitempty"`
	Tools           []responsesTool    `json:"tools,omitempty"`
	Instructions    string             `json:"instructions,omitempty"`
	Input           []any              `json:"input"` // each an inputItem or a *reasoningItem
}

type reasoningOptions struct {
	Effort  steward.Effort `json:"effort"`
	Summary string         `json:"summary,omitempty"`
}

type responsesTool struct {
	Type string `json:"type"`
	function
	Strict bool `json:"strict"` // on by default, which makes every parameter required
}

// An inputItem is a message, a call or a result.
type inputItem struct {
	Type      string `json:"type"`
	ID        string `json:"id,omitempty"`
	Role      string `json:"role,omitempty"`
	Status    string `json:"status,omitempty"`
	Phase     string `json:"phase,omitempty"`
	Content   any    `json:"content,omitempty"` // a string or an []inputPart
	CallID    string `json:"call_id,omitempty"`
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments,omitempty"`
	Output    any    `json:"output,omitempty"` // a string or an []inputPart
}

type inputPart struct {
	Type        string          `json:"type"`
	Text        string          `json:"text,omitempty"`
	Annotations json.RawMessage `json:"annotations,omitempty"`
	ImageURL    string          `json:"image_url,omitempty"`
	Detail      string          `json:"detail,omitempty"`
}

type reasoningItem struct {
	Type             string          `json:"type"`
	ID               string          `json:"id"`
	Summary          []reasoningText `json:"summary"` // required even when empty
	Content          []reasoningText `json:"content,omitempty"`
	EncryptedContent string          `json:"encrypted_content,omitempty"`
}

type reasoningText struct {
	Type string `json:"type"`
	Text string `json:"text"`
}

// responsesOpaque is the Opaque of a part that came from the Responses API.
type responsesOpaque struct {
	Reasoning *reasoningItem `json:"reasoning,omitempty"`
	ID        string         `json:"item_id,omitempty"`
	Phase     string         `json:"phase,omitempty"`
}

func (m *Model) responsesRequest(req steward.Request, q quirks) *responsesRequest {
	r := &responsesRequest{Model: m.Name, Stream: true, MaxOutputTokens: m.MaxTokens, Instructions: req.System}
	if mayReason(m.Name) {
		r.Include = []string{"reasoning.encrypted_content"}
	}
	r.Reasoning.Effort = m.Effort
	if m.Effort != "" && q&noSummary == 0 {
		r.Reasoning.Summary = "auto"
	}
	for _, t := range req.Tools {
		r.Tools = append(r.Tools, responsesTool{Type: "function", function: function{t.Name, t.Description, wire.Schema(t)}})
		r.ToolChoice = req.ToolChoice
	}
	m.addMessages(r, req.Messages)
	return r
}

// mayReason rules out the models that reject a request for encrypted reasoning.
func mayReason(name string) bool {
	name = strings.TrimPrefix(name, "ft:")
	return !strings.HasPrefix(name, "gpt-3") && !strings.HasPrefix(name, "gpt-4") && !strings.Contains(name, "chat")
}

func (r *responsesRequest) addUser(msg steward.Message) {
	var parts []inputPart
	for _, p := range msg.Parts {
		switch p.Kind {
		case steward.PartText:
			parts = append(parts, inputText(p.Text))
		case steward.PartImage:
			parts = append(parts, inputImage(*p.Image))
		}
	}
	r.Input = append(r.Input, inputItem{Type: "message", Role: "user", Content: parts})
}

// addReply keeps two rules of the API: reasoning must be followed by the item
// that it led to, and that item may show its id only after its reasoning.
func (r *responsesRequest) addReply(msg steward.Message, own bool) {
	var pending []any
	reasoned := false
	for _, p := range msg.Parts {
		var o responsesOpaque
		if own {
			o = wire.Unseal[responsesOpaque](p)
		}
		if !reasoned {
			o.ID = ""
		}
		var item inputItem
		switch {
		case o.Reasoning != nil:
			pending, reasoned = append(pending, o.Reasoning), true
			continue
		case p.Kind == steward.PartCall:
			item = inputItem{Type: "function_call", ID: o.ID, CallID: callID(p.Call.ID, own), Name: p.Call.Name, Arguments: argumentsOf(p.Call)}
		case p.Kind == steward.PartText:
			item = inputItem{Type: "message", Role: "assistant", Phase: o.Phase, Content: wire.Text(p.Text)}
			if o.ID != "" {
				item.ID, item.Status = o.ID, "completed"
				item.Content = []inputPart{{Type: "output_text", Text: wire.Text(p.Text), Annotations: json.RawMessage("[]")}}
			}
		default:
			continue
		}
		r.Input, pending = append(append(r.Input, pending...), item), nil
	}
}

func (r *responsesRequest) addResults(msg steward.Message, own bool) {
	for _, p := range msg.Parts {
		if p.Kind != steward.PartResult {
			continue
		}
		text := wire.LabelledResultText(p.Result)
		item := inputItem{Type: "function_call_output", CallID: callID(p.Result.CallID, own), Output: text}
		if len(p.Result.Images) > 0 {
			parts := []inputPart{inputText(text)}
			for _, image := range p.Result.Images {
				parts = append(parts, inputImage(image))
			}
			item.Output = parts
		}
		r.Input = append(r.Input, item)
	}
}

func inputText(text string) inputPart {
	return inputPart{Type: "input_text", Text: wire.Text(text)}
}

func inputImage(image steward.Image) inputPart {
	return inputPart{Type: "input_image", ImageURL: dataURL(image), Detail: "auto"}
}
