package steward

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"strings"
)

// trimmedLength is what is kept of a text that may have been too long.
const trimmedLength = 8000

// mending returns a model that is sent only well-formed messages.
//
// A server may still reject what is in them, in more ways than can be listed:
// a signature that has expired, an image that it cannot read, a text that is
// too long. Then the request is tried once more without all such things. If
// that works, the reply is marked [Message.Trimmed], which makes it last.
func mending(model Model) Model {
	return ModelFunc(func(ctx context.Context, req Request) iter.Seq2[Event, error] {
		return func(yield func(Event, error) bool) {
			req := req
			req.Messages = wellFormed(req.Messages)
			err := relay(model.Stream(ctx, req), yield)
			if err == nil {
				return
			}
			trimmed, changed := trim(req.Messages)
			if !changed || !mayBeContent(err) {
				yield(Event{}, err)
				return
			}
			why := err.Error() + "; trying again without earlier reasoning, images and oversized texts"
			if !yield(Event{Kind: EventRetry, Text: why}, nil) {
				return
			}
			req.Messages = trimmed
			if err := relay(model.Stream(ctx, req), markTrimmed(yield)); err != nil {
				yield(Event{}, err)
			}
		}
	})
}

func markTrimmed(yield func(Event, error) bool) func(Event, error) bool {
	return func(event Event, err error) bool {
		if event.Kind == EventReply {
			reply := *event.Message
			reply.Trimmed = true
			event.Message = &reply
		}
		return yield(event, err)
	}
}

func mayBeContent(err error) bool {
	failure, ok := errors.AsType[*APIError](err)
	if !ok {
		return false
	}
	switch failure.Status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return true
	}
	// Servers that cannot see report an image as 404 or 500.
	return errors.Is(err, ErrContextWindow) || strings.Contains(strings.ToLower(failure.Message), "image")
}

// trim returns well-formed messages without reasoning, opaque data and images,
// and with long texts cut unless a reply shows that they were once accepted.
// It spares the newest prompt: answering something else would be worse than failing.
func trim(messages []Message) (out []Message, changed bool) {
	prompt := -1
	for i, m := range messages {
		if isPrompt(m) {
			prompt = i
		}
	}
	fresh := unanswered(messages)
	for i, m := range messages {
		if i != prompt {
			t := trimmer{cut: i >= fresh}
			m.Parts = t.parts(m.Parts)
			changed = changed || t.changed
		}
		if len(m.Parts) > 0 {
			out = append(out, m)
		}
	}
	return out, changed
}

type trimmer struct{ cut, changed bool }

func (t *trimmer) parts(parts []Part) []Part {
	var out []Part
	for _, p := range parts {
		if p.Opaque != nil {
			p.Opaque, t.changed = nil, true
		}
		switch p.Kind {
		case PartThinking:
			t.changed = true
			continue
		case PartImage:
			p, t.changed = TextPart(imageLeftOut), true
		case PartText:
			p.Text = t.text(p.Text)
		case PartResult:
			result := *p.Result
			result.Text = t.text(result.Text)
			if len(result.Images) > 0 {
				result.Images, result.Text, t.changed = nil, result.Text+"\n"+imageLeftOut, true
			}
			p.Result = &result
		case PartCall:
		}
		out = append(out, p)
	}
	return out
}

func (t *trimmer) text(text string) string {
	if !t.cut || len(text) <= 2*trimmedLength {
		return text
	}
	t.changed = true
	return clip(text, trimmedLength) + "\n[The rest was left out, because the model's API rejected the request.]"
}
