package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"net/url"
	"slices"
	"strings"
)

// A Question is what a server asks of the user: to fill in a form, to visit a
// page or, with neither Fields nor URL, just to agree. All its text is the
// server's own. It stores as plain JSON.
type Question struct {
	Message string  `json:"message"`
	Fields  []Field `json:"fields,omitempty"` // in the server's order
	// URL is a web page for what must not pass through us, such as a password.
	// Show it in full, and do not open or fetch it unless the user agrees.
	URL string `json:"url,omitempty"`

	// Resumable says that the server is not kept waiting. [Server.Elicit] may
	// then end the call with an error, such as [steward.ErrSuspended]. A call
	// that is made again starts over, from the server's first question.
	Resumable bool `json:"resumable,omitempty"`
}

// A Field is one blank in a form.
type Field struct {
	Name        string    `json:"name"`
	Title       string    `json:"title,omitempty"`
	Description string    `json:"description,omitempty"`
	Type        FieldType `json:"type"`
	Choices     []Choice  `json:"choices,omitempty"` // if there are any, nothing else will do
	Required    bool      `json:"required,omitempty"`
	Default     string    `json:"default,omitempty"` // as a person would type it

	// Format narrows a string to an "email", a "uri", a "date" or a "date-time".
	Format string `json:"format,omitempty"`
	// Min and Max bound a number, or the length of a string or an array.
	Min *float64 `json:"min,omitempty"`
	Max *float64 `json:"max,omitempty"`
}

// A FieldType says what a [Field] holds.
type FieldType string

// The types of field, each with the type of its value in [Reply.Values].
const (
	FieldString  FieldType = "string"  // string
	FieldNumber  FieldType = "number"  // float64
	FieldInteger FieldType = "integer" // int64
	FieldBoolean FieldType = "boolean" // bool
	FieldArray   FieldType = "array"   // []string: several choices
)

// A Choice is a value that a [Field] allows.
type Choice struct {
	Value string `json:"value"`
	Title string `json:"title,omitempty"`
}

// A Reply answers a [Question]. Make one that accepts with [Question.Accept].
type Reply struct {
	Action Action         `json:"action"`
	Values map[string]any `json:"values,omitempty"` // by field name; sent only with [ActionAccept]
}

// An Action is what the user did about a [Question].
type Action string

// The actions.
const (
	ActionAccept  Action = "accept"
	ActionDecline Action = "decline" // said no
	ActionCancel  Action = "cancel"  // did not say
)

// parseQuestion reads the parameters of elicitation/create.
func parseQuestion(raw json.RawMessage) (Question, error) {
	params := salvage[struct {
		Mode    string `json:"mode"`
		Message string `json:"message"`
		URL     string `json:"url"`
		Schema  struct {
			Properties json.RawMessage `json:"properties"`
			Required   []string        `json:"required"`
		} `json:"requestedSchema"`
	}](raw)
	q := Question{Message: params.Message}
	switch params.Mode {
	case "url":
		if u, err := url.Parse(params.URL); err != nil || !isWebAddress(u) {
			return Question{}, errors.New("its question leads to something other than a web page")
		}
		q.URL = params.URL
	case "", "form":
		for name, schema := range members(params.Schema.Properties) {
			field, err := salvage[fieldSchema](schema).field(name)
			if err != nil {
				return Question{}, err
			}
			field.Required = slices.Contains(params.Schema.Required, name)
			q.Fields = append(q.Fields, field)
		}
	default:
		return Question{}, fmt.Errorf("its question has the unknown mode %q", params.Mode)
	}
	return q, nil
}

type fieldSchema struct {
	choiceSchema
	Type        FieldType       `json:"type"`
	Title       string          `json:"title"`
	Description string          `json:"description"`
	Format      string          `json:"format"`
	Default     json.RawMessage `json:"default"`
	Items       choiceSchema    `json:"items"`

	Minimum   json.RawMessage `json:"minimum"`
	Maximum   json.RawMessage `json:"maximum"`
	MinLength json.RawMessage `json:"minLength"`
	MaxLength json.RawMessage `json:"maxLength"`
	MinItems  json.RawMessage `json:"minItems"`
	MaxItems  json.RawMessage `json:"maxItems"`
}

func (s fieldSchema) field(name string) (Field, error) {
	f := Field{
		Name:        name,
		Title:       s.Title,
		Description: s.Description,
		Type:        cmp.Or(s.Type, FieldString),
		Choices:     s.choices(),
		Default:     asTyped(s.Default),
	}
	switch f.Type {
	case FieldString:
		f.Min, f.Max, f.Format = bound(s.MinLength), bound(s.MaxLength), s.Format
	case FieldNumber, FieldInteger:
		f.Min, f.Max = bound(s.Minimum), bound(s.Maximum)
	case FieldArray:
		f.Min, f.Max, f.Choices = bound(s.MinItems), bound(s.MaxItems), s.Items.choices()
	case FieldBoolean:
	default:
		return Field{}, fmt.Errorf("its question wants %q to be of the type %q, which a form cannot hold", name, f.Type)
	}
	return f, nil
}

// bound is nil for anything but a number, where salvage would make it 0.
func bound(raw json.RawMessage) *float64 {
	if n, ok := salvage[any](raw).(float64); ok {
		return &n
	}
	return nil
}

// A choiceSchema has each of the protocol's ways to list choices.
type choiceSchema struct {
	Enum      []json.RawMessage `json:"enum"`
	EnumNames []string          `json:"enumNames"`
	OneOf     []titledConst     `json:"oneOf"`
	AnyOf     []titledConst     `json:"anyOf"`
}

type titledConst struct {
	Const json.RawMessage `json:"const"`
	Title string          `json:"title"`
}

func (s choiceSchema) choices() []Choice {
	var choices []Choice
	for i, value := range s.Enum {
		choices = append(choices, Choice{Value: asTyped(value)})
		if i < len(s.EnumNames) {
			choices[i].Title = s.EnumNames[i]
		}
	}
	for _, option := range slices.Concat(s.OneOf, s.AnyOf) {
		if option.Const != nil {
			choices = append(choices, Choice{Value: asTyped(option.Const), Title: option.Title})
		}
	}
	return choices
}

// asTyped returns the text that [Question.Accept] would turn into value.
func asTyped(value json.RawMessage) string {
	switch v := salvage[any](value).(type) {
	case string:
		return v
	case float64:
		return string(value) // with all its digits
	case bool:
		if v {
			return "yes"
		}
		return "no"
	case []any:
		return strings.Join(salvage[[]string](value), ", ")
	}
	return ""
}

// members returns those of a JSON object in their order, which a map would lose.
func members(object json.RawMessage) iter.Seq2[string, json.RawMessage] {
	return func(yield func(string, json.RawMessage) bool) {
		d := json.NewDecoder(bytes.NewReader(object))
		if open, _ := d.Token(); open != json.Delim('{') {
			return
		}
		for d.More() {
			key, _ := d.Token()
			name, ok := key.(string)
			var value json.RawMessage
			if !ok || d.Decode(&value) != nil || !yield(name, value) {
				return
			}
		}
	}
}
