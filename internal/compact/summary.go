package compact

import (
	"context"
	_ "embed" // the prompt
	"errors"
	"fmt"
	"strings"
	"unicode"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/clip"
)

//go:embed summary.md
var summaryPrompt string

const (
	maxQuoted = 1500 // bytes of a call or a result
	// A part is at most half the window, and at most this many bytes, since the
	// summariser may be a smaller model.
	maxPart = 200_000
	minPart = 4000
)

var errNoSummary = errors.New("the compaction model wrote no summary")

// summarise folds messages into the last summary, part by part.
func (c *Compactor) summarise(ctx context.Context, messages []steward.Message, window int) (string, error) {
	model, err := c.Summariser()
	if err != nil {
		return "", err
	}
	agent := &steward.Agent{Model: model, System: summaryPrompt}
	summary, rest := c.Last.Summary, transcript(messages)
	for partSize := min(maxPart, max(minPart, 2*window)); rest != ""; {
		part := rest[:min(len(rest), partSize)]
		answer, err := agent.Ask(ctx, fmt.Sprintf("<notes>\n%s\n</notes>\n<conversation>\n%s\n</conversation>", summary, strings.ToValidUTF8(part, "")))
		switch {
		case errors.Is(err, steward.ErrContextWindow) && partSize > minPart:
			partSize /= 2
			continue
		case errors.As(err, new(*steward.IncompleteError)): // notes that were cut off may have lost a constraint
			return "", fmt.Errorf("%w: %s", errNoSummary, err.Error())
		case err != nil:
			return "", err
		case !strings.ContainsFunc(answer.Text, unicode.IsLetter):
			return "", errNoSummary
		}
		summary, rest = strings.TrimSpace(answer.Text), rest[len(part):]
	}
	return summary, nil
}

// transcript quotes each text, so that a line of one cannot pose as the user's.
func transcript(messages []steward.Message) string {
	var out strings.Builder
	for _, m := range messages {
		for _, p := range m.Parts {
			switch {
			case p.Call != nil:
				fmt.Fprintf(&out, "call: %s %s\n", p.Call.Name, clip.To(string(p.Call.Args), maxQuoted))
			case p.Result != nil:
				fmt.Fprintf(&out, "result: %q\n", clip.To(p.Result.Text, maxQuoted))
			case p.Kind == steward.PartText:
				fmt.Fprintf(&out, "%s: %q\n", m.Role, p.Text)
			}
		}
	}
	return out.String()
}
