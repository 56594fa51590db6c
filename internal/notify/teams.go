package notify

import (
	"context"
	"net/http"
	"strings"
)

// These keep a message under the 28 KB that Teams takes.
const (
	maxTeamsMessage = 6000
	maxTeamsLines   = 60
)

type teamsMessage struct {
	Type        string            `json:"type"`
	Attachments []teamsAttachment `json:"attachments"`
}

type teamsAttachment struct {
	ContentType string  `json:"contentType"`
	ContentURL  *string `json:"contentUrl"` // always null
	Content     card    `json:"content"`
}

type card struct {
	Schema  string       `json:"$schema"`
	Type    string       `json:"type"`
	Version string       `json:"version"`
	Body    []cardBlock  `json:"body"`
	Actions []cardAction `json:"actions,omitempty"`
}

// A cardBlock is a RichTextBlock: unlike a TextBlock, it is not read as Markdown.
type cardBlock struct {
	Type    string    `json:"type"`
	Inlines []cardRun `json:"inlines"`
}

type cardRun struct {
	Type   string `json:"type"`
	Text   string `json:"text"`
	Weight string `json:"weight,omitempty"`
	Color  string `json:"color,omitempty"`
}

type cardAction struct {
	Type  string `json:"type"`
	Title string `json:"title"`
	URL   string `json:"url"`
}

func (o *Outbox) sendTeams(ctx context.Context, l letter) error {
	c := card{Schema: "http://adaptivecards.io/schemas/adaptive-card.json", Type: "AdaptiveCard", Version: "1.2"}
	// A card's two functions would be evaluated, but not with a zero-width space in them.
	inert := strings.NewReplacer("{{DATE(", "{\u200B{DATE(", "{{TIME(", "{\u200B{TIME(")
	add := func(run cardRun) {
		run.Type, run.Text = "TextRun", inert.Replace(run.Text)
		c.Body = append(c.Body, cardBlock{"RichTextBlock", []cardRun{run}})
	}
	add(cardRun{Text: l.Title, Weight: "Bolder", Color: styles[l.Level].cardColor})
	// A run need not keep its line breaks, so each line gets a block.
	for _, line := range strings.SplitN(cut(l.Message, maxTeamsMessage), "\n", maxTeamsLines) {
		if strings.TrimSpace(line) != "" {
			add(cardRun{Text: line})
		}
	}
	if l.Link != "" {
		c.Actions = []cardAction{{"Action.OpenUrl", "Open", l.Link}}
	}
	message := teamsMessage{"message", []teamsAttachment{{"application/vnd.microsoft.card.adaptive", nil, c}}}
	return o.post(ctx, teamsAddress, http.Header{}, encode(message))
}
