package openai

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/internal/wire"
)

type chatRequest struct {
	Model               string             `json:"model"`
	Stream              bool               `json:"stream"`
	StreamOptions       streamOptions      `json:"stream_options,omitzero"`
	MaxTokens           int                `json:"max_tokens,omitempty"`
	MaxCompletionTokens int                `json:"max_completion_tokens,omitempty"`
	ReasoningEffort     steward.Effort     `json:"reasoning_effort,omitempty"`
	Reasoning           reasoningOptions   `json:"reasoning,omitzero"` // OpenRouter's form
	ToolChoice          steward.ToolChoice `json:"tool_choice,omitempty"`
	Tools               []chatTool         `json:"tools,omitempty"`
	Messages            []chatMessage      `json:"messages"`
}

type streamOptions struct {
	IncludeUsage bool `json:"include_usage"`
}

type chatTool struct {
	Type     string   `json:"type"`
	Function function `json:"function"`
}

type function struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

type chatMessage struct {
	Role             string            `json:"role"`
	ToolCallID       string            `json:"tool_call_id,omitempty"`
	Content          any               `json:"content"` // a string, a []chatPart, or nil beside calls
	ReasoningContent *string           `json:"reasoning_content,omitempty"`
	Reasoning        string            `json:"reasoning,omitempty"`
	ReasoningDetails []reasoningDetail `json:"reasoning_details,omitempty"`
	ToolCalls        []chatCall        `json:"tool_calls,omitempty"`
}

type chatPart struct {
	Type         string       `json:"type"`
	Text         string       `json:"text,omitempty"`
	ImageURL     imageURL     `json:"image_url,omitzero"`
	CacheControl cacheControl `json:"cache_control,omitzero"`
}

type imageURL struct {
	URL string `json:"url"`
}

type cacheControl struct {
	Type string `json:"type"`
}

type chatCall struct {
	Index    *int   `json:"index,omitempty"` // only in a stream, and not from every server
	ID       string `json:"id"`
	Type     string `json:"type"`
	Function struct {
		Name      string    `json:"name"`
		Arguments arguments `json:"arguments"`
	} `json:"function"`
	ExtraContent json.RawMessage `json:"extra_content,omitempty"` // holds Gemini's signature
}

// chatOpaque is the Opaque of a part that came from Chat Completions.
type chatOpaque struct {
	Field        string            `json:"field,omitempty"` // the one that thinking came in, and must go back in
	Details      []reasoningDetail `json:"details,omitempty"`
	ExtraContent json.RawMessage   `json:"extra_content,omitempty"`
}

// unsignedCall is what Gemini accepts as the signature of a call that it did not make.
const unsignedCall = `{"google":{"thought_signature":"skip_thought_signature_validator"}}`

func (m *Model) chatRequest(req steward.Request, q quirks) *chatRequest {
	r := &chatRequest{Model: m.Name, Stream: true, StreamOptions: streamOptions{q&noStreamOptions == 0}}
	if m.isOpenAI() == (q&otherLimitField == 0) {
		r.MaxCompletionTokens = m.MaxTokens
	} else {
		r.MaxTokens = m.MaxTokens
	}
	if m.isOpenRouter() {
		r.Reasoning.Effort = m.Effort
	} else {
		r.ReasoningEffort = m.Effort
	}
	for _, t := range req.Tools {
		r.Tools = append(r.Tools, chatTool{"function", function{t.Name, t.Description, wire.Schema(t)}})
		r.ToolChoice = req.ToolChoice
	}
	if strings.TrimSpace(req.System) != "" {
		r.Messages = append(r.Messages, chatMessage{Role: "system", Content: req.System})
	}
	m.addMessages(r, req.Messages)
	if m.isGemini() {
		r.signCalls()
	}
	if m.isOpenRouter() && strings.Contains(m.Name, "anthropic/") {
		r.markCache()
	}
	return r
}

func (r *chatRequest) addUser(msg steward.Message) {
	// A plain string is the one form that every server takes.
	if !slices.ContainsFunc(msg.Parts, func(p steward.Part) bool { return p.Kind == steward.PartImage }) {
		r.Messages = append(r.Messages, chatMessage{Role: "user", Content: wire.Text(msg.Text())})
		return
	}
	var parts []chatPart
	for _, p := range msg.Parts {
		switch p.Kind {
		case steward.PartText:
			parts = append(parts, chatText(p.Text))
		case steward.PartImage:
			parts = append(parts, chatImage(*p.Image))
		}
	}
	r.Messages = append(r.Messages, chatMessage{Role: "user", Content: parts})
}

func (r *chatRequest) addReply(msg steward.Message, own bool) {
	out := chatMessage{Role: "assistant"}
	if text := msg.Text(); text != "" {
		out.Content = wire.Text(text)
	}
	for _, p := range msg.Parts {
		var o chatOpaque
		if own {
			o = wire.Unseal[chatOpaque](p)
		}
		switch {
		case p.Kind == steward.PartCall:
			call := chatCall{ID: callID(p.Call.ID, own), Type: "function", ExtraContent: o.ExtraContent}
			call.Function.Name, call.Function.Arguments = p.Call.Name, arguments(argumentsOf(p.Call))
			out.ToolCalls = append(out.ToolCalls, call)
		case o.Details != nil:
			out.ReasoningDetails = o.Details // these hold the text too
		case o.Field == "reasoning_content":
			out.ReasoningContent = new(p.Text)
		case o.Field == "reasoning":
			out.Reasoning = p.Text
		}
	}
	if out.Content != nil || out.ToolCalls != nil {
		r.Messages = append(r.Messages, out)
	}
}

// addResults follows the results with a user message for their images, since
// a tool message holds only text.
func (r *chatRequest) addResults(msg steward.Message, own bool) {
	var images []chatPart
	for _, p := range msg.Parts {
		if p.Kind != steward.PartResult {
			continue
		}
		id := callID(p.Result.CallID, own)
		r.Messages = append(r.Messages, chatMessage{Role: "tool", ToolCallID: id, Content: wire.LabelledResultText(p.Result)})
		for _, image := range p.Result.Images {
			images = append(images, chatText("An image from the result of tool call "+id+":"), chatImage(image))
		}
	}
	if images != nil {
		r.Messages = append(r.Messages, chatMessage{Role: "user", Content: images})
	}
}

func chatText(text string) chatPart {
	return chatPart{Type: "text", Text: wire.Text(text)}
}

func chatImage(image steward.Image) chatPart {
	return chatPart{Type: "image_url", ImageURL: imageURL{dataURL(image)}}
}

// signCalls lets Gemini take over from another model in the middle of a run.
// It demands a signature on the first call of each reply.
func (r *chatRequest) signCalls() {
	for _, msg := range r.Messages {
		if len(msg.ToolCalls) > 0 && msg.ToolCalls[0].ExtraContent == nil {
			msg.ToolCalls[0].ExtraContent = json.RawMessage(unsignedCall)
		}
	}
}

// markCache turns on Claude's prompt cache, which needs marks: after the
// system prompt, where the previous request ended, and at the end.
func (r *chatRequest) markCache() {
	previous := -1
	for i, msg := range r.Messages {
		// Only a part can be marked. Use parts throughout, so that a message
		// keeps its form when the mark moves on.
		if text, ok := msg.Content.(string); ok {
			r.Messages[i].Content = []chatPart{chatText(text)}
		}
		if msg.Role == "assistant" {
			previous = i - 1
		}
	}
	for i, msg := range r.Messages {
		if parts, ok := msg.Content.([]chatPart); ok && (msg.Role == "system" || i == previous || i == len(r.Messages)-1) {
			parts[len(parts)-1].CacheControl.Type = "ephemeral"
		}
	}
}
