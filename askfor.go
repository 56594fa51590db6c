package steward

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// An Asker is an [*Agent] or a [*Conversation].
type Asker interface {
	Ask(ctx context.Context, prompt string, attachments ...Part) (Answer, error)

	conversation() *Conversation
}

// AskFor answers a prompt with a value of type T, which is described to the
// model as the argument of [Func] is, but need not be a struct. The model may
// use tools first. If its answer does not fit, it is told why and asked once
// more; after that the error wraps [ErrBadAnswer].
//
// The Answer has the text as it came, and the usage of both attempts.
func AskFor[T any](ctx context.Context, asker Asker, prompt string, attachments ...Part) (T, Answer, error) {
	var none T
	shape, err := shapeOf[T]()
	if err != nil {
		return none, Answer{}, fmt.Errorf("describing %T: %w", none, err)
	}
	conversation := asker.conversation()
	prompt += "\n\nYour final answer must be only JSON that fits this schema:\n" + string(shape.schema)

	var total Answer
	var misfit error
	for range 2 {
		answer, err := conversation.Ask(ctx, prompt, attachments...)
		answer.Usage, answer.Turns = answer.Usage.Add(total.Usage), answer.Turns+total.Turns
		if total = answer; err != nil {
			return none, total, err
		}
		var value T
		if misfit = shape.decode([]byte(jsonIn(answer.Text)), &value); misfit == nil {
			return value, total, nil
		}
		prompt, attachments = fmt.Sprintf("That does not fit: %v\nAnswer again, with only the JSON.", misfit), nil
	}
	return none, total, &IncompleteError{Reason: ErrBadAnswer, Detail: misfit.Error()}
}

// jsonIn strips the code fence or the prose that models put round JSON.
func jsonIn(text string) string {
	if json.Valid([]byte(text)) {
		return text
	}
	if _, fenced, ok := strings.Cut(text, "```"); ok {
		if fenced, _, _ = strings.Cut(strings.TrimPrefix(fenced, "json"), "```"); json.Valid([]byte(fenced)) {
			return fenced
		}
	}
	longest := ""
	for at := 0; at < len(text); at++ {
		if text[at] != '{' && text[at] != '[' {
			continue
		}
		var value json.RawMessage
		err := json.NewDecoder(strings.NewReader(text[at:])).Decode(&value)
		if fault, ok := errors.AsType[*json.SyntaxError](err); ok {
			at += max(0, int(fault.Offset)-2) // a piece of a broken value is not the answer
		} else if err != nil {
			break
		} else if at += len(value) - 1; len(value) > len(longest) {
			longest = string(value)
		}
	}
	return cmp.Or(longest, text)
}
