package steward

import (
	"context"
	"errors"
	"iter"
	"net/http"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/clip"
)

// trimmedLength is what is kept of a text that may have been too long.
const trimmedLength = 8000

// mending returns a model that is sent only well-formed messages.
//
// A server may still reject what is in them, in more ways than can be listed:
// a signature that has expired, an image that it cannot read, a text that is
// too long or that its filter dislikes. Then the request is tried with less.
// If that works, the reply is marked [Message.Trimmed], which makes it last.
func mending(model Model) Model {
	return ModelFunc(func(ctx context.Context, req Request) iter.Seq2[Event, error] {
		return func(yield func(Event, error) bool) {
			req := req
			req.Messages = wellFormed(req.Messages)
			err := relay(model.Stream(ctx, req), yield)
			for i := 0; i < len(trims) && mayBeContent(err); i++ {
				var changed bool
				if req.Messages, changed = trims[i].apply(req.Messages); !changed {
					continue
				}
				if !yield(Event{Kind: EventRetry, Text: err.Error() + "; trying again without " + trims[i].what}, nil) {
					return
				}
				err = relay(model.Stream(ctx, req), markTrimmed(yield, i+1))
			}
			if err != nil {
				yield(Event{}, err)
			}
		}
	})
}

// trims are the levels of [Message.Trimmed], each on top of those before. They
// spare the newest prompt: answering something else would be worse than failing.
var trims = []struct {
	what  string
	apply func([]Message) (out []Message, changed bool)
}{
	{"earlier reasoning, images and oversized texts", trimHeavy},
	{"the earlier input that got no reply", trimUnanswered},
}

func markTrimmed(yield func(Event, error) bool, level int) func(Event, error) bool {
	return func(event Event, err error) bool {
		if event.Kind == EventReply {
			reply := *event.Message
			reply.Trimmed = level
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

func newestPrompt(messages []Message) int {
	i := len(messages) - 1
	for i >= 0 && !isPrompt(messages[i]) {
		i--
	}
	return i
}

func trimUnanswered(messages []Message) (out []Message, changed bool) {
	out, prompt := slices.Clone(messages), newestPrompt(messages)
	for i := unanswered(out); i < len(out); i++ {
		if i != prompt && out[i].Notice == "" {
			out[i], changed = blanked(out[i], "[Left out, because the model's API rejected the request.]"), true
		}
	}
	return out, changed
}

// trimHeavy drops reasoning, opaque data and images, and cuts long texts unless
// a reply shows that they were once accepted.
func trimHeavy(messages []Message) (out []Message, changed bool) {
	prompt := newestPrompt(messages)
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
	return clip.To(text, trimmedLength) + "\n[The rest was left out, because the model's API rejected the request.]"
}
