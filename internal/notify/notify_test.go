package notify

import (
	"database/sql"
	"errors"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/steward/steward/internal/base/testkit"
)

func (b box) stored() []Notification { return testkit.Must(b.After(b.t.Context(), 0, 100)) }

func titles(all []Notification) (titles []string) {
	for _, n := range all {
		titles = append(titles, n.Title)
	}
	return titles
}

func TestPostFillsInDefaults(t *testing.T) {
	b, at := newBox(t, nil), time.Date(2027, 1, 2, 3, 4, 5, 0, time.UTC)
	b.add(Notification{Time: at})
	b.add(Notification{Time: at, Key: "k", Level: "ERROR", Title: "T", Message: "M", Action: "a", Run: "r", Outside: true}, "File", "file", "slack")
	testkit.Equal(t, b.stored(), []Notification{
		{Seq: 1, Time: at, Level: Info, Title: "Steward", Channels: []string{Console}},
		{Seq: 2, Time: at, Key: "k", Level: Error, Title: "T", Message: "M", Action: "a", Run: "r", Outside: true, Channels: []string{File, Slack}},
	})
}

func TestPostRefusesMistakes(t *testing.T) {
	b := newBox(t, nil)
	for want, n := range map[string]Notification{
		`unknown notification level "loud"`:    {Level: "loud"},
		`unknown notification channel "pager"`: {Channels: []string{"pager"}},
		"must be an http or https URL":         {Link: "file:///notes"},
		"at most 2000 bytes":                   {Link: "https://example.com/?" + strings.Repeat("é", 400)},
	} {
		testkit.Fails(t, b.Post(t.Context(), n), want)
	}
	testkit.Equal(t, len(b.stored()), 0)
}

func TestStoredTextIsPrintableAndMasked(t *testing.T) {
	b := newBox(t, map[string]string{"SOME_TOKEN": "abcd1234efgh", "SOME_PASSWORD": "two  spaces"})
	b.add(Notification{
		Title:   "a\r\nBcc: b\x1b[2J two  spaces",
		Message: "one\r\ntwo\rthree\t\x00\x07\u009b\u202e\xff abcd1234efgh abcd\x001234efgh",
		Action:  "nightly\x1b",
		Link:    "https://example.com/a b?q=<é|\xff> &t=abcd1234efgh",
	})
	n := b.stored()[0]
	testkit.Equal(t, []string{n.Title, n.Message, n.Action, n.Link}, []string{
		"a Bcc: b[2J [secret]",
		"one\ntwo\nthree\t\ufffd [secret] [secret]",
		"nightly",
		"https://example.com/a%20b?q=%3C%C3%A9%7C%FF%3E%20&t=[secret]",
	})
}

func TestLongTextIsCutBetweenRunes(t *testing.T) {
	b := newBox(t, nil)
	b.add(Notification{Title: strings.Repeat("😀", 100), Message: strings.Repeat("😀", 10_000)})
	n := b.stored()[0]
	for text, limit := range map[string]int{n.Title: maxTitle, n.Message: maxMessage} {
		if len(text) > limit || len(text) < limit-4 || !utf8.ValidString(text) || !strings.HasSuffix(text, ellipsis) {
			t.Errorf("%d bytes for a limit of %d, ending in %q", len(text), limit, text[len(text)-8:])
		}
	}
}

func TestAKeyIsPostedOnce(t *testing.T) {
	b := newBox(t, nil)
	b.try(Notification{Key: "budget", Title: "first"}, File)
	openBox(t).try(Notification{Key: "budget", Title: "repeat"}, File)
	b.try(Notification{Title: "no key"}, File)
	b.try(Notification{Title: "no key"}, File)
	testkit.Equal(t, titles(b.stored()), []string{"first", "no key", "no key"})
	testkit.Equal(t, b.filed(), []string{"first", "no key", "no key"})
}

func TestPostInSharesTheTransactionsFate(t *testing.T) {
	b := newBox(t, nil)
	testkit.Fails(t, b.DB.Write(t.Context(), func(tx *sql.Tx) error {
		testkit.Check(t, b.PostIn(t.Context(), tx, Notification{Key: "k", Title: "undone"}))
		return errors.New("changed my mind")
	}), "changed my mind")
	b.add(Notification{Key: "k", Title: "kept"})
	testkit.Equal(t, titles(b.stored()), []string{"kept"})
}

func TestReadingAndPruning(t *testing.T) {
	b, ctx, now := newBox(t, nil), t.Context(), time.Now()
	testkit.Equal(t, testkit.Must(b.Latest(ctx)), 0)
	b.add(Notification{Title: "undelivered", Time: now.Add(-time.Hour)})
	for _, title := range []string{"a", "b", "c"} {
		b.try(Notification{Key: title, Title: title}, File)
	}
	testkit.Equal(t, titles(testkit.Must(b.Recent(ctx, now.Add(-time.Minute), 9))), []string{"a", "b", "c"})
	testkit.Equal(t, titles(testkit.Must(b.Recent(ctx, time.Time{}, 2))), []string{"b", "c"})
	testkit.Equal(t, titles(testkit.Must(b.After(ctx, 1, 2))), []string{"a", "b"})

	testkit.Check(t, b.Prune(ctx, now.Add(time.Hour)))
	testkit.Equal(t, titles(b.stored()), []string{"undelivered"})
	testkit.Equal(t, len(testkit.Must(b.Deliveries(ctx, 4))), 0)
	testkit.Equal(t, b.add(Notification{Key: "a"}), 5) // the key is free again, and no number is
}

func TestWhichChannelsAreSetUp(t *testing.T) {
	b := newBox(t, map[string]string{
		ntfyAddress.Name: "https://ntfy.example/topic", slackAddress.Name: "hooks.example/T0/B0/mistyped", smtpServer.Name: "smtp://mail.example",
	})
	testkit.Equal(t, b.Configured(), []string{Ntfy})
	testkit.Check(t, b.CheckConfigured([]string{Console, File, Desktop, "NTFY"}))
	testkit.Equal(t, b.CheckConfigured([]string{Email, Slack}).Error(),
		"the slack channel is not set up: STEWARD_SLACK_SECRET_ADDRESS must be an http or https URL\n"+
			"the email channel is not set up; run: steward config set STEWARD_EMAIL_TO")
	b.expect(b.try(Notification{}, Teams), Failed, 1, "steward config set STEWARD_TEAMS_SECRET_ADDRESS")
}
