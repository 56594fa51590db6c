package mcp

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/plural"
)

// What model APIs accept. Any other image would fail the whole request.
const maxImage = 3_750_000

var imageTypes = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}

// A block is one piece of a tool's result or of a prompt.
type block struct {
	Type        string   `json:"type"`
	Text        string   `json:"text"`
	Data        string   `json:"data"`
	MediaType   string   `json:"mimeType"`
	URI         string   `json:"uri"`
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Resource    contents `json:"resource"`
}

// The contents of a resource are text or a blob.
type contents struct {
	URI       string `json:"uri"`
	MediaType string `json:"mimeType"`
	Text      string `json:"text"`
	Blob      string `json:"blob"`
}

// blocks decodes a list of blocks or a single one, which is how prompts have it.
type blocks []block

func (bs *blocks) UnmarshalJSON(data []byte) error {
	items := []json.RawMessage{data}
	if data[0] == '[' {
		items = salvage[[]json.RawMessage](data)
	}
	for _, item := range items {
		if isNull(item) {
			continue
		}
		b := salvage[block](item)
		if b.Type == "" || b.Type == "text" && b.Text == "" {
			b = looseText(item)
		}
		*bs = append(*bs, b)
	}
	return nil
}

// looseText reads what servers written by hand send in place of a text block:
// a bare value, or a block whose text is not a string.
func looseText(item json.RawMessage) block {
	if text, ok := salvage[map[string]json.RawMessage](item)["text"]; ok {
		item = text
	}
	b := block{Type: "text"}
	if json.Unmarshal(item, &b.Text) != nil {
		b.Text = string(item)
	}
	return b
}

func (bs blocks) hasText() bool {
	return slices.ContainsFunc(bs, func(b block) bool { return b.Type == "text" && strings.TrimSpace(b.Text) != "" })
}

// parts describes whatever it cannot pass on, so that the model knows of it.
func (bs blocks) parts() []steward.Part {
	var parts []steward.Part
	for _, b := range bs {
		switch b.Type {
		case "text":
			if b.Text != "" {
				parts = append(parts, steward.TextPart(b.Text))
			}
		case "image":
			parts = append(parts, binaryPart("an image", b.MediaType, b.Data))
		case "audio":
			parts = append(parts, binaryPart("audio", b.MediaType, b.Data))
		case "resource":
			parts = append(parts, b.Resource.labelled()...)
		case "resource_link":
			parts = append(parts, note("a link to the resource "+b.URI, b.Name, b.MediaType, b.Description))
		default:
			parts = append(parts, note(fmt.Sprintf("left out: content of the unknown type %q", b.Type), b.Text))
		}
	}
	return parts
}

func (c contents) labelled() []steward.Part {
	return []steward.Part{note("the resource "+c.URI, c.MediaType), c.part()}
}

func (c contents) part() steward.Part {
	if c.Blob == "" {
		return steward.TextPart(cmp.Or(c.Text, "[empty]"))
	}
	// Many servers send every file as a blob, whatever is in it.
	if data, err := decodeBase64(c.Blob); err == nil && utf8.Valid(data) && strings.HasPrefix(http.DetectContentType(data), "text/") {
		return steward.TextPart(string(data))
	}
	return binaryPart("binary data", c.MediaType, c.Blob)
}

func binaryPart(what, declaredType, encoded string) steward.Part {
	data, err := decodeBase64(encoded)
	if err != nil {
		return note("left out: "+what, declaredType, "not valid base64")
	}
	size := plural.Of(len(data), "byte")
	// The bytes decide, since model APIs refuse an image with the wrong label.
	switch actual := http.DetectContentType(data); {
	case !slices.Contains(imageTypes, actual):
		return note("left out: "+what, declaredType, size, "in a format that cannot be shown")
	case len(data) > maxImage:
		return note("left out: an image", actual, size, fmt.Sprintf("over the limit of %.2f MB", maxImage/1e6))
	default:
		return steward.ImagePart(actual, data)
	}
}

// decodeBase64 also takes a data URL, and does not insist on padding.
func decodeBase64(encoded string) ([]byte, error) {
	if _, payload, ok := strings.Cut(encoded, ";base64,"); ok {
		encoded = payload
	}
	return base64.RawStdEncoding.DecodeString(strings.TrimRight(encoded, "=\r\n"))
}

// note joins the facts that are known into a remark of our own.
func note(facts ...string) steward.Part {
	facts = slices.DeleteFunc(facts, func(fact string) bool { return fact == "" })
	return steward.TextPart("[" + strings.Join(facts, ", ") + "]")
}

func resultOf(parts []steward.Part) steward.Result {
	var result steward.Result
	var texts []string
	for _, part := range parts {
		if part.Kind == steward.PartImage {
			result.Images = append(result.Images, *part.Image)
		} else {
			texts = append(texts, part.Text)
		}
	}
	result.Text = strings.Join(texts, "\n")
	return result
}
