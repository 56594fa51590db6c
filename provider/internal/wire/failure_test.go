package wire

import (
	"errors"
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward"
)

func TestPromptTooLongInEachVendorsWords(t *testing.T) {
	for _, body := range []string{
		`{"error":{"message":"prompt is too long: 250000 tokens > 200000 maximum"}}`,
		`{"error":{"message":"Too much.","code":"context_length_exceeded"}}`,
		`{"object":"error","message":"This model's maximum context length is 4096 tokens.","code":400}`,
		`{"error":{"code":500,"message":"the request exceeds the available context size"}}`,
		`[{"error":{"message":"The input token count (9) exceeds the maximum number of tokens allowed (8)."}}]`,
	} {
		for _, status := range []int{0, 400, 500} {
			if got := classify(status, []byte(body)); !errors.Is(got, steward.ErrContextWindow) || got.Temporary {
				t.Errorf("%d %s gave %#v", status, body, got)
			}
		}
	}
}

func TestRetryAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		date := func(d time.Duration) string { return time.Now().Add(d).UTC().Format(http.TimeFormat) }
		for _, tt := range []struct {
			seconds, millis string
			want            time.Duration
		}{
			{"1.5", "", 1500 * time.Millisecond},
			{"2", "250", 250 * time.Millisecond},
			{date(time.Minute), "", time.Minute},
			{date(-time.Minute), "", 0},
			{"-1", "soon", 0},
			{"NaN", "", 0},
			{"1e300", "", 365 * 24 * time.Hour},
		} {
			if got := retryAfter(http.Header{"Retry-After": {tt.seconds}, "Retry-After-Ms": {tt.millis}}); got != tt.want {
				t.Errorf("%+v: got %v", tt, got)
			}
		}
	})
}

func TestEveryKindOfCredentialIsHidden(t *testing.T) {
	e := Endpoint{
		BaseURL: "https://me:SECRET-1@host.invalid/v1?api-version=2026-01&key=SECRET-2",
		Header:  Header(http.Header{"helicone-auth": {"Bearer SECRET-3"}, "Anthropic-Beta": {"some-beta"}}, "X-Api-Key", "SECRET-4\n"),
	}
	got := e.Explain(t.Context(), &steward.APIError{Message: "SECRET-1 SECRET-2 SECRET-3 SECRET-4 some-beta 2026-01"}).Error()
	if want := strings.Repeat("[redacted] ", 4) + "some-beta 2026-01"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	// Shortening first would leave the start of the key.
	got = e.Explain(t.Context(), &steward.APIError{Message: strings.Repeat("x", 994) + "SECRET-4 and so on"}).Error()
	if strings.Contains(got, "SECRET") {
		t.Errorf("got %q", got)
	}
}
