package notify

import (
	"context"
	"net/http"
	"strings"
)

// Slack refuses a message with a longer text in one of these blocks.
const (
	maxSlackHeader  = 150
	maxSlackSection = 3000
)

type slackMessage struct {
	Text        string       `json:"text"` // for the phone's banner
	Markdown    bool         `json:"mrkdwn"`
	UnfurlLinks bool         `json:"unfurl_links"`
	UnfurlMedia bool         `json:"unfurl_media"`
	Blocks      []slackBlock `json:"blocks"`
}

type slackBlock struct {
	Type string    `json:"type"`
	Text slackText `json:"text"`
}

type slackText struct {
	Type  string `json:"type"`
	Text  string `json:"text"`
	Emoji *bool  `json:"emoji,omitempty"` // allowed in plain text only
}

func (o *Outbox) sendSlack(ctx context.Context, l letter) error {
	title := slackPlain(l.Title, maxSlackHeader)
	message := slackMessage{Text: title.Text, Blocks: []slackBlock{{"header", title}}}
	if strings.TrimSpace(l.Message) != "" {
		message.Blocks = append(message.Blocks, slackBlock{"section", slackPlain(l.Message, maxSlackSection)})
	}
	if link := "<" + escapeMarkup(l.Link) + "|Open>"; l.Link != "" && len(link) <= maxSlackSection {
		message.Blocks = append(message.Blocks, slackBlock{"section", slackText{Type: "mrkdwn", Text: link}})
	}
	return o.post(ctx, slackAddress, http.Header{}, encode(message))
}

// slackPlain escapes text and cuts it to a limit, but not inside an entity.
func slackPlain(text string, limit int) slackText {
	text = cut(escapeMarkup(text), limit)
	if i := strings.LastIndexByte(text, '&'); i >= 0 && !strings.Contains(text[i:], ";") {
		text = text[:i] + ellipsis
	}
	return slackText{Type: "plain_text", Text: text, Emoji: new(false)}
}
