package steward

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/steward/steward/internal/base/clip"
)

// A Role says who wrote a [Message].
type Role string

// The roles.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool" // holds only results
)

// A Message is one entry of a conversation. It stores as plain JSON.
type Message struct {
	Role  Role   `json:"role"`
	Parts []Part `json:"parts,omitempty"`

	// Notice is set on a user message that the loop wrote, and names the
	// occasion. A chat window would not show such a message as the user's.
	Notice string `json:"notice,omitempty"`

	// The remaining fields describe a reply.

	Model string     `json:"model,omitempty"` // its author, as "provider/name"
	Stop  StopReason `json:"stop,omitempty"`
	Usage Usage      `json:"usage,omitzero"`
	// Detail is the provider's explanation of Stop, if it gave one.
	Detail string `json:"detail,omitempty"`
	// Trimmed says what had to be left out of the messages before this reply
	// for the API to take them. Later requests leave it out too.
	// 1 is images, reasoning and oversized texts; 2 is also all that no reply
	// had answered yet. The newest prompt is never touched.
	Trimmed int `json:"trimmed,omitempty"`
}

// Text joins the message's text parts.
func (m Message) Text() string {
	var texts []string
	for _, p := range m.Parts {
		if p.Kind == PartText && p.Text != "" {
			texts = append(texts, p.Text)
		}
	}
	return strings.Join(texts, "\n\n")
}

// Calls lists the message's tool calls in order.
func (m Message) Calls() []Call {
	var calls []Call
	for _, p := range m.Parts {
		if p.Kind == PartCall && p.Call != nil {
			calls = append(calls, *p.Call)
		}
	}
	return calls
}

// A StopReason says why a model stopped writing.
type StopReason string

// The stop reasons. Whether a reply calls tools is read from its parts, since
// servers often report that wrongly.
const (
	StopEnd     StopReason = "end"     // it had finished
	StopLength  StopReason = "length"  // it reached the limit on output tokens
	StopWindow  StopReason = "window"  // it filled the context window
	StopRefusal StopReason = "refusal" // it declined, or a filter stopped it
	StopPause   StopReason = "pause"   // it wants the same conversation again
)

// A PartKind says which fields of a [Part] are set.
type PartKind string

// The kinds of part. More may be added: skip those that you do not know.
const (
	PartText     PartKind = "text"     // Text
	PartThinking PartKind = "thinking" // Text, which may be empty
	PartImage    PartKind = "image"    // Image
	PartCall     PartKind = "call"     // Call
	PartResult   PartKind = "result"   // Result
)

// A Part is one piece of a [Message].
type Part struct {
	Kind   PartKind `json:"kind"`
	Text   string   `json:"text,omitempty"`
	Image  *Image   `json:"image,omitempty"`
	Call   *Call    `json:"call,omitempty"`
	Result *Result  `json:"result,omitempty"`

	// Opaque is what a provider must get back with this part, such as a
	// signature. It is sent only to the model named in [Message.Model].
	Opaque json.RawMessage `json:"opaque,omitempty"`
}

// TextPart returns a part that holds text.
func TextPart(text string) Part {
	return Part{Kind: PartText, Text: text}
}

// ImagePart returns a part that holds an image.
func ImagePart(mediaType string, data []byte) Part {
	return Part{Kind: PartImage, Image: &Image{MediaType: mediaType, Data: data}}
}

// An Image is a picture in PNG, JPEG, GIF or WebP format. The model is told
// that one of any other type was left out.
type Image struct {
	MediaType string `json:"media_type"` // such as "image/png"
	Data      []byte `json:"data"`
}

// A Call is the model's request to run a tool.
type Call struct {
	ID   string          `json:"id"` // unique in its conversation
	Name string          `json:"name"`
	Args json.RawMessage `json:"args"` // always a JSON object

	// Fault says why the arguments that the model wrote are unusable. Such a
	// call is not run, and its Args is {}.
	Fault string `json:"fault,omitempty"`
}

// CallPart returns a part that holds a call, for implementers of [Model].
// The arguments are as the server sent them: they may be empty, encoded twice
// or broken. An empty id is filled in by the [Agent].
func CallPart(id, name, arguments string) Part {
	call := &Call{ID: id, Name: name}
	call.Args, call.Fault = readArguments([]byte(arguments))
	return Part{Kind: PartCall, Call: call}
}

func readArguments(raw []byte) (args json.RawMessage, fault string) {
	raw = bytes.TrimSpace(raw)
	var inner string
	if bytes.HasPrefix(raw, []byte(`"`)) && json.Unmarshal(raw, &inner) == nil {
		raw = bytes.TrimSpace([]byte(inner))
	}
	if len(raw) == 0 || string(raw) == "null" {
		return json.RawMessage("{}"), ""
	}
	// Compact and escape as encoding/json does, so that a call has the same
	// bytes before and after it is stored, and the prompt cache keeps hitting.
	args, err := json.Marshal(json.RawMessage(bytes.ToValidUTF8(raw, []byte("\uFFFD"))))
	if err != nil || args[0] != '{' {
		return json.RawMessage("{}"), "the arguments are not a valid JSON object: " + clip.To(string(raw), 200)
	}
	return args, ""
}

// A Result is what the model is told about a [Call].
type Result struct {
	CallID  string  `json:"call_id"` // set by the Agent
	Text    string  `json:"text"`
	Images  []Image `json:"images,omitempty"`
	IsError bool    `json:"is_error,omitempty"`

	// Final ends the run with no further request, and Text is its answer.
	// The reply's later calls are not run.
	Final bool `json:"final,omitempty"`
}

// Usage counts tokens. No token is counted twice: the size of a prompt is
// Input + CacheRead + CacheWrite.
type Usage struct {
	Input      int `json:"input"`  // neither read from the cache nor written to it
	Output     int `json:"output"` // thinking included
	CacheRead  int `json:"cache_read"`
	CacheWrite int `json:"cache_write"`
}

// Add returns the sum of u and v.
func (u Usage) Add(v Usage) Usage {
	return Usage{
		Input:      u.Input + v.Input,
		Output:     u.Output + v.Output,
		CacheRead:  u.CacheRead + v.CacheRead,
		CacheWrite: u.CacheWrite + v.CacheWrite,
	}
}
