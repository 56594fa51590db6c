package provider_test

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/internal/wiretest"
)

// reading returns a model whose server answers with body.
func (f format) reading(body io.Reader) steward.Model {
	return f.model("m", "http://model.invalid", &http.Client{Transport: wiretest.Transport(func(*http.Request) (*http.Response, error) {
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(body)}, nil
	})})
}

// An endless reader repeats its text.
type endless struct{ text, rest string }

func (e *endless) Read(p []byte) (int, error) {
	if e.rest == "" {
		e.rest = e.text
	}
	n := copy(p, e.rest)
	e.rest = e.rest[n:]
	return n, nil
}

// One format will do, since they share the reading.
func TestAnEndlessReplyIsRefusedForGood(t *testing.T) {
	filler := strings.Repeat("x", 1<<16)
	for start, more := range map[string]string{`{"a":"`: filler, "data: ": filler, "event: a\n": "data: " + filler + "\n"} {
		got := wiretest.Failure(t, formats[0].reading(io.MultiReader(strings.NewReader(start), &endless{text: more})), wiretest.Ask())
		if got.Temporary || !strings.Contains(got.Message, "limit of 64 MB") {
			t.Errorf("after %q: got %#v", start, got)
		}
	}
}

func TestEndlessEventsAreRefusedForGood(t *testing.T) {
	got := wiretest.Failure(t, formats[0].reading(&endless{text: ": " + strings.Repeat("x", 1<<16) + "\n\n"}), wiretest.Ask())
	if got.Temporary || !strings.Contains(got.Message, "limit of 256 MB") {
		t.Errorf("got %#v", got)
	}
}

func TestAReplyNestedTooDeeplyIsRefused(t *testing.T) {
	deep := `{"a":` + strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000) + "}"
	eachFormat(t, func(t *testing.T, f format) {
		for _, body := range []string{deep, "data: " + deep} {
			expectIn(t, wiretest.Failure(t, f.reading(strings.NewReader(body)), wiretest.Ask()).Error(), "exceeded max depth")
		}
	})
}

// FuzzAReplyCanBeStoredAndSentBack covers the decoders of all formats, and the reading of a server's complaint.
func FuzzAReplyCanBeStoredAndSentBack(f *testing.F) {
	for i, format := range formats {
		f.Add(uint8(i), format.whole)
		for _, events := range [][]string{format.hello, format.calls, {format.overloaded}} {
			f.Add(uint8(i), "data: "+strings.Join(events, "\n\ndata: "))
		}
	}
	f.Add(uint8(1), `[{"error":{"code":429,"message":"Quota","status":"RESOURCE_EXHAUSTED","details":[{"retryDelay":"7s"}]}}]`)
	f.Add(uint8(1), `<html><title>Bad &amp; down</title>`)
	f.Fuzz(func(t *testing.T, which uint8, body string) {
		format := formats[int(which)%len(formats)]
		o := wiretest.Run(t, format.reading(strings.NewReader(body)), wiretest.Ask())
		if o.Err != nil {
			return
		}
		reply := wiretest.Stored(t, *o.Reply)
		wiretest.Reply(t, format.reading(strings.NewReader(format.whole)), wiretest.Ask(reply, wiretest.Results(reply, steward.Result{Text: "3"})))
	})
}
