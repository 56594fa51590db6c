package wire

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/steward/steward"
)

// Text returns s as it would be after a trip through JSON, so that a request
// has the same bytes whether or not its messages were stored.
func Text(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	return string([]rune(s))
}

// ResultText returns a result's text, which is never blank: some APIs reject that.
func ResultText(r *steward.Result) string {
	switch {
	case strings.TrimSpace(r.Text) != "":
		return Text(r.Text)
	case len(r.Images) > 0:
		return "(see the image)"
	}
	return "(no output)"
}

// LabelledResultText is [ResultText] for where no flag can mark an error.
func LabelledResultText(r *steward.Result) string {
	if r.IsError && !strings.HasPrefix(r.Text, "Error") {
		return "Error: " + ResultText(r)
	}
	return ResultText(r)
}

// Schema returns the schema of a tool's arguments, even if it has none.
func Schema(t steward.Tool) json.RawMessage {
	if len(t.Schema) == 0 {
		return json.RawMessage(`{"type":"object","properties":{}}`)
	}
	return t.Schema
}

// PortableID returns a call's id if every API accepts it, and otherwise a
// stand-in that is the same each time.
func PortableID(id string) string {
	const longest = 40 // the limit of Chat Completions
	foreign := func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '_' && r != '-'
	}
	if id != "" && len(id) <= longest && !strings.ContainsFunc(id, foreign) {
		return id
	}
	sum := sha256.Sum256([]byte(id))
	return "call_" + hex.EncodeToString(sum[:12])
}

// Seal encodes a part's opaque data. T must be a type that always encodes.
func Seal[T any](data T) json.RawMessage {
	raw, err := json.Marshal(data)
	if err != nil {
		panic("wire.Seal: " + err.Error())
	}
	return raw
}

// Unseal decodes a part's opaque data. It returns the zero T if there is none
// or it is damaged, so that stored history cannot block a request.
func Unseal[T any](p steward.Part) T {
	var data, zero T
	if len(p.Opaque) == 0 || json.Unmarshal(p.Opaque, &data) != nil {
		return zero
	}
	return data
}

// Paragraphs keeps streamed text equal to [steward.Message.Text], which puts
// a blank line between parts.
type Paragraphs struct {
	started bool
	part    int
}

// Next returns what to stream for the next piece of the numbered part.
func (p *Paragraphs) Next(part int, piece string) string {
	if piece == "" {
		return ""
	}
	if p.started && part != p.part {
		piece = "\n\n" + piece
	}
	p.started, p.part = true, part
	return piece
}
