package notify

import (
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/steward/steward/internal/base/testkit"
)

var sample = Notification{
	Time: time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC), Level: Error, Title: "<!here> & é", Message: markup + "\n\n{{DATE(2027-01-02T03:04:05Z)}}",
	Action: "nightly", Run: "r1", Link: "https://example.com/?a=1&b=|",
}

// received returns the request with which a channel delivers n.
func received(t *testing.T, channel string, n Notification) request {
	t.Helper()
	r := new(receiver)
	b := newBox(t, map[string]string{
		channelNamed(channel).needs[0].Name: r.listen(t) + "/in?sig=1", webhookToken.Name: "for-the-hook", ntfyToken.Name: "tk_for-ntfy",
	})
	b.expect(b.try(n, channel), Sent, 1, "")
	got := r.last()
	testkit.Equal(t, got.Method+" "+got.RequestURI, "POST /in?sig=1")
	return got
}

func (r request) expectJSON(t *testing.T, authorization, want string) {
	t.Helper()
	testkit.Equal(t, r.Header.Get("Content-Type"), "application/json")
	testkit.Equal(t, r.Header.Get("Authorization"), authorization)
	var got, wanted any
	testkit.Check(t, json.Unmarshal([]byte(r.body), &got))
	testkit.Check(t, json.Unmarshal([]byte(want), &wanted))
	testkit.Equal(t, got, wanted)
}

func TestWebhook(t *testing.T) {
	got := received(t, Webhook, sample)
	got.expectJSON(t, "Bearer for-the-hook", fmt.Sprintf(`{
		"id": %q, "bot": "default", "seq": 1, "time": "2027-01-02T03:04:05Z", "level": "error", "title": "<!here> & é", "message": %q,
		"action": "nightly", "run": "r1", "link": "https://example.com/?a=1&b=%%7C", "channels": ["webhook"]}`,
		got.Header.Get("Idempotency-Key"), sample.Message))
}

func TestSlack(t *testing.T) {
	received(t, Slack, sample).expectJSON(t, "", `{
		"text": "&lt;!here&gt; &amp; é", "mrkdwn": false, "unfurl_links": false, "unfurl_media": false,
		"blocks": [
			{"type": "header", "text": {"type": "plain_text", "emoji": false, "text": "&lt;!here&gt; &amp; é"}},
			{"type": "section", "text": {"type": "plain_text", "emoji": false,
				"text": "&lt;!channel&gt; &lt;b&gt;&amp;amp;&lt;/b&gt; *x* [y](z) \"q\" =?UTF-8?B?eA==?= é\n\n{{DATE(2027-01-02T03:04:05Z)}}"}},
			{"type": "section", "text": {"type": "mrkdwn", "text": "<https://example.com/?a=1&amp;b=%7C|Open>"}}]}`)
}

func TestSlackLimits(t *testing.T) {
	blocks := func(n Notification) (texts []string) {
		var message slackMessage
		testkit.Check(t, json.Unmarshal([]byte(received(t, Slack, n).body), &message))
		for _, block := range message.Blocks {
			texts = append(texts, block.Text.Text)
		}
		return texts
	}
	testkit.Equal(t, blocks(Notification{Message: " \n"}), []string{"Steward"}) // an empty section is refused
	many := strings.Repeat("&", 1000)
	testkit.Equal(t, blocks(Notification{Title: many, Message: many, Link: "https://example.com/?" + many}),
		[]string{strings.Repeat("&amp;", 29) + ellipsis, strings.Repeat("&amp;", 599) + ellipsis})
}

func TestTeams(t *testing.T) {
	received(t, Teams, sample).expectJSON(t, "", fmt.Sprintf(`{"type": "message", "attachments": [{
		"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": null,
		"content": {"$schema": "http://adaptivecards.io/schemas/adaptive-card.json", "type": "AdaptiveCard", "version": "1.2",
			"body": [
				{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "<!here> & é", "weight": "Bolder", "color": "Attention"}]},
				{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": %q}]},
				{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": "{\u200b{DATE(2027-01-02T03:04:05Z)}}"}]}],
			"actions": [{"type": "Action.OpenUrl", "title": "Open", "url": "https://example.com/?a=1&b=%%7C"}]}}]}`, markup))
}

func TestTeamsLimit(t *testing.T) {
	for _, piece := range []string{`"`, "\"\n", "{{DATE(", "\u2028."} {
		n := Notification{Message: strings.Repeat(piece, maxMessage), Link: "https://example.com/" + strings.Repeat("x", 1900)}
		if size := len(received(t, Teams, n).body); size > 28_000 {
			t.Errorf("a message of %q makes a card of %d bytes", piece, size)
		}
	}
}

func TestNtfy(t *testing.T) {
	n := sample
	n.Title = markup + "\r\nX-Email: a@example.com"
	got := received(t, Ntfy, n)
	testkit.Equal(t, got.body, n.Message)
	testkit.Equal(t, testkit.Must(new(mime.WordDecoder).DecodeHeader(got.Header.Get("X-Title"))), markup+" X-Email: a@example.com")
	for name, want := range map[string]string{
		"Authorization": "Bearer tk_for-ntfy", "Content-Type": "text/plain; charset=utf-8", "X-Email": "",
		"X-Priority": "high", "X-Tags": "rotating_light", "X-Click": "https://example.com/?a=1&b=%7C",
	} {
		testkit.Equal(t, got.Header.Get(name), want)
	}

	testkit.Equal(t, received(t, Ntfy, Notification{Title: "Tea"}).body, "Tea") // or ntfy would say "triggered"
	if body := received(t, Ntfy, Notification{Message: strings.Repeat("é", 5000)}).body; len(body) >= 4096 || !utf8.ValidString(body) {
		t.Errorf("ntfy would make an attachment of these %d bytes", len(body))
	}
}

func TestWhichStatusesAreRetried(t *testing.T) {
	for status, want := range map[int]State{202: Sent, 302: Failed, 400: Failed, 404: Failed, 408: Pending, 429: Pending, 500: Pending} {
		r := &receiver{answer: func(w http.ResponseWriter, _ request) {
			w.Header().Set("Location", "/moved")
			w.WriteHeader(status)
		}}
		b := newBox(t, map[string]string{webhookAddress.Name: r.listen(t)})
		if d := b.try(Notification{}, Webhook); d.State != want || len(r.all()) != 1 {
			t.Errorf("status %d: %s after %d requests, want %s after 1", status, d.State, len(r.all()), want)
		}
	}
}

func TestErrorsAndLogsHoldNoSecret(t *testing.T) {
	echo := &receiver{answer: func(w http.ResponseWriter, r request) {
		http.Error(w, fmt.Sprintln("\x1b[2Jno", r.RequestURI, filepath.Base(r.URL.Path), r.URL.Query().Get("sig"), r.Header.Get("Authorization")), http.StatusForbidden)
	}}
	untrusted := httptest.NewTLSServer(echo)
	defer untrusted.Close()
	for want, server := range map[string]string{"403 Forbidden: [2Jno [secret]": echo.listen(t), "certificate": untrusted.URL} {
		b := newBox(t, map[string]string{
			webhookAddress.Name: strings.Replace(server, "//", "//me:hush-word@", 1) + "/in/hush-path?sig=hush%2Fquery", webhookToken.Name: "hush-token",
		})
		d := b.try(Notification{}, Webhook)
		log := testkit.ReadFile(t, testkit.Must(filepath.Glob(b.Home.Path("logs", "*")))[0])
		for _, text := range []string{d.Error, b.warnings.all()[0], log} {
			testkit.Contains(t, text, want)
			if strings.Contains(text, "hush") {
				t.Errorf("a secret in %q", text)
			}
		}
	}
}
