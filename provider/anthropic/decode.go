package anthropic

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/internal/wire"
)

// A decoder assembles a reply from the events of the Messages API.
type decoder struct {
	prompt     string // the request's fingerprint
	drafts     []*draft
	paragraphs wire.Paragraphs
	usage      usage
	ending     ending
	complete   bool
}

// usage has the fields of [steward.Usage] under the API's names.
type usage struct {
	Input      int `json:"input_tokens"`
	Output     int `json:"output_tokens"`
	CacheRead  int `json:"cache_read_input_tokens"`
	CacheWrite int `json:"cache_creation_input_tokens"`
}

type ending struct {
	StopReason  string `json:"stop_reason"`
	StopDetails struct {
		Category    string `json:"category"`
		Explanation string `json:"explanation"`
	} `json:"stop_details"`
}

// content has the fields that a block and a change to one share.
type content struct {
	Text      string `json:"text"`
	Thinking  string `json:"thinking"`
	Signature string `json:"signature"`
}

// A draft is a content block on its way in.
type draft struct {
	index int
	start json.RawMessage // the block as it began
	head  struct {
		Type  string          `json:"type"`
		ID    string          `json:"id"`
		Name  string          `json:"name"`
		Input json.RawMessage `json:"input"`
	}
	text, thinking, signature, input []byte
}

func (d *decoder) Event(data []byte) (wire.Delta, error) {
	var ev struct {
		Type    string          `json:"type"`
		Index   int             `json:"index"`
		Block   json.RawMessage `json:"content_block"`
		Error   json.RawMessage `json:"error"`
		Usage   *usage          `json:"usage"`
		Message struct {
			Usage *usage `json:"usage"`
		} `json:"message"`
		Delta struct {
			content
			ending
			PartialJSON string `json:"partial_json"`
		} `json:"delta"`
	}
	// Counts are running totals, and an event may leave some out. Decoding
	// over the last ones replaces just those that it has.
	ev.Usage, ev.Message.Usage = &d.usage, &d.usage
	if err := json.Unmarshal(data, &ev); err != nil {
		return wire.Delta{}, err
	}
	if ev.Type == "error" || wire.Present(ev.Error) {
		return wire.Delta{}, wire.Reported(data)
	}
	switch ev.Type {
	case "content_block_start":
		return d.begin(ev.Index, ev.Block)
	case "content_block_delta":
		for _, b := range slices.Backward(d.drafts) {
			if b.index == ev.Index {
				b.input = append(b.input, ev.Delta.PartialJSON...)
				return d.extend(b, ev.Delta.content), nil
			}
		}
		return wire.Delta{}, fmt.Errorf("block %d goes on without having begun", ev.Index)
	case "message_delta":
		if ev.Delta.StopReason != "" {
			d.ending = ev.Delta.ending
		}
	case "message_stop":
		d.complete = true
	}
	return wire.Delta{Last: d.complete}, nil
}

func (d *decoder) Whole(body []byte) error {
	var whole struct {
		ending
		Content []json.RawMessage `json:"content"`
		Usage   usage             `json:"usage"`
	}
	if err := json.Unmarshal(body, &whole); err != nil {
		return err
	}
	for i, raw := range whole.Content {
		if _, err := d.begin(i, raw); err != nil {
			return err
		}
	}
	d.ending, d.usage = whole.ending, whole.Usage
	d.complete = whole.Content != nil || whole.StopReason != ""
	return nil
}

func (d *decoder) begin(index int, raw json.RawMessage) (wire.Delta, error) {
	b := &draft{index: index, start: raw}
	if err := json.Unmarshal(raw, &b.head); err != nil {
		return wire.Delta{}, err
	}
	d.drafts = append(d.drafts, b)
	var first content
	if b.head.Type == "text" || b.head.Type == "thinking" {
		if err := json.Unmarshal(raw, &first); err != nil {
			return wire.Delta{}, err
		}
	}
	return d.extend(b, first), nil
}

func (d *decoder) extend(b *draft, more content) wire.Delta {
	b.text = append(b.text, more.Text...)
	b.thinking = append(b.thinking, more.Thinking...)
	b.signature = append(b.signature, more.Signature...)
	return wire.Delta{Thinking: more.Thinking, Text: d.paragraphs.Next(b.index, more.Text)}
}

func (d *decoder) Reply() (steward.Message, bool) {
	reply := steward.Message{
		Stop:   stopReason(d.ending.StopReason),
		Detail: cmp.Or(d.ending.StopDetails.Explanation, d.ending.StopDetails.Category),
		Usage:  steward.Usage(d.usage),
	}
	cut := reply.Stop != steward.StopEnd && reply.Stop != steward.StopPause
	for i, b := range d.drafts {
		if b.head.Type != "text" || len(b.text) > 0 {
			reply.Parts = append(reply.Parts, b.part(d.prompt, cut && i == len(d.drafts)-1))
		}
	}
	return reply, d.complete
}

// part converts the block. If the reply was cut off in it, it may be unfit to send back.
func (b *draft) part(prompt string, cut bool) steward.Part {
	switch b.head.Type {
	case "text":
		return steward.TextPart(string(b.text))
	case "tool_use":
		return steward.CallPart(b.head.ID, b.head.Name, cmp.Or(string(b.input), string(b.head.Input)))
	case "thinking":
		part := steward.Part{Kind: steward.PartThinking, Text: string(b.thinking)}
		if !cut || len(b.signature) > 0 {
			part.Opaque = wire.Seal(opaque{Prompt: prompt, Signature: string(b.signature)})
		}
		return part
	}
	part := steward.Part{Kind: steward.PartThinking}
	if whole, err := b.verbatim(); err == nil {
		part.Opaque = wire.Seal(opaque{Prompt: prompt, Block: whole})
	}
	return part
}

// verbatim returns a block that this package does not interpret, with the
// input that was streamed into it, as a server tool's is.
func (b *draft) verbatim() (json.RawMessage, error) {
	if len(b.input) == 0 {
		return b.start, nil
	}
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(b.start, &fields); err != nil || fields == nil {
		return nil, fmt.Errorf("block %d is not an object", b.index)
	}
	fields["input"] = b.input
	return json.Marshal(fields)
}

func stopReason(reason string) steward.StopReason {
	switch reason {
	case "max_tokens":
		return steward.StopLength
	case "model_context_window_exceeded":
		return steward.StopWindow
	case "refusal":
		return steward.StopRefusal
	case "pause_turn":
		return steward.StopPause
	}
	return steward.StopEnd
}
