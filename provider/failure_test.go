package provider_test

import (
	"context"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/internal/wiretest"
)

func TestErrorsAreClassified(t *testing.T) {
	const page = "<!DOCTYPE html><html><head><title>Bad &amp; down</title></head><body>…</body></html>"
	answer := wiretest.Answer
	tests := map[string]struct {
		answer http.HandlerFunc
		want   steward.APIError
	}{
		"rate limit with a wait": {
			answer(429, `{"type":"error","error":{"type":"rate_limit_error","message":"Slow down"}}`, "Retry-After", "2"),
			steward.APIError{Status: 429, Code: "rate_limit_error", Message: "Slow down", Temporary: true, RetryAfter: 2 * time.Second},
		},
		"a wait of a day is passed on": {
			answer(429, "", "Retry-After", "90000"),
			steward.APIError{Status: 429, Message: "Too Many Requests", Temporary: true, RetryAfter: 25 * time.Hour},
		},
		"spend limit": {
			answer(429, `{"error":{"type":"rate_limit_error","message":"Monthly spend limit reached"}}`, "X-Should-Retry", "true"),
			steward.APIError{Status: 429, Code: "rate_limit_error", Message: "Monthly spend limit reached"},
		},
		"exhausted quota": {
			answer(429, `{"error":{"message":"You exceeded your current quota","type":"x","code":"insufficient_quota"}}`),
			steward.APIError{Status: 429, Code: "insufficient_quota", Message: "You exceeded your current quota"},
		},
		"Gemini's rate limit, in an array": {
			answer(429, `[{"error":{"code":429,"message":"You exceeded your current quota","status":"RESOURCE_EXHAUSTED","details":[{"retryDelay":"7s"}]}}]`),
			steward.APIError{Status: 429, Code: "RESOURCE_EXHAUSTED", Message: "You exceeded your current quota", Temporary: true, RetryAfter: 7 * time.Second},
		},
		"OpenRouter's upstream error": {
			answer(400, `{"error":{"code":400,"message":"Provider returned error","metadata":{"raw":"prompt is too long"}}}`),
			steward.APIError{Status: 400, Message: "Provider returned error: prompt is too long", Err: steward.ErrContextWindow},
		},
		"a 500 for what the model cannot do": {
			answer(500, `{"error":{"code":500,"message":"image input is not supported","type":"server_error"}}`),
			steward.APIError{Status: 500, Code: "server_error", Message: "image input is not supported"},
		},
		"the server forbids a retry": {answer(500, "no", "X-Should-Retry", "false"), steward.APIError{Status: 500, Message: "no"}},
		"a bare string":              {answer(404, `{"error":"no such model"}`), steward.APIError{Status: 404, Message: "no such model"}},
		"terminal escapes":           {answer(400, "bad\x1b[2J\nnews"), steward.APIError{Status: 400, Message: "bad [2J news"}},
		"an echoed key":              {answer(401, `{"message":"Wrong key `+key+`."}`), steward.APIError{Status: 401, Message: "Wrong key [redacted]."}},
		"a proxy's page":             {answer(502, page), steward.APIError{Status: 502, Message: "a web page titled “Bad & down”", Temporary: true}},
		"an error after a 200": {
			answer(200, `{"error":{"type":"invalid_request_error","message":"No"}}`),
			steward.APIError{Code: "invalid_request_error", Message: "No"},
		},
		"a page after a 200":     {answer(200, "<p>Hi"), steward.APIError{Message: "the answer is not a model's reply, so check the base URL: a web page"}},
		"other JSON after a 200": {answer(200, `{"ok":1}`), steward.APIError{Message: `the answer is not a model's reply, so check the base URL: {"ok":1}`}},
		"text after a 200":       {answer(200, "It works"), steward.APIError{Message: "the answer is not a model's reply, so check the base URL"}},
		"nothing after a 200":    {answer(200, ""), steward.APIError{Message: "the reply broke off", Temporary: true, Err: io.ErrUnexpectedEOF}},
	}
	eachFormat(t, func(t *testing.T, f format) {
		for name, tt := range tests {
			t.Run(name, func(t *testing.T) {
				model, _ := f.serve(t, tt.answer)
				tt.want.Model = f.label
				if got := wiretest.Failure(t, model, wiretest.Ask()); *got != tt.want {
					t.Errorf("\n got %#v\nwant %#v", *got, tt.want)
				}
			})
		}
	})
}

func TestOnlyRateLimitsAndServerFaultsAreTemporary(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		for _, status := range []int{400, 401, 402, 403, 404, 408, 413, 422, 429, 500, 501, 503, 529} {
			model, server := f.serve(t, wiretest.Answer(status, "{}"))
			got := wiretest.Failure(t, model, wiretest.Ask())
			if got.Temporary != slices.Contains([]int{408, 429, 500, 503, 529}, status) || len(server.Requests()) != 1 {
				t.Errorf("%d gave %#v after %d requests", status, got, len(server.Requests()))
			}
		}
	})
}

func TestBrokenStreamGivesNoReplyAndIsTemporary(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		half := f.hello[:3:3]
		for want, answer := range map[string]http.HandlerFunc{
			"Overloaded":     wiretest.Events(append(half, f.overloaded)...),
			"broke off":      wiretest.Events(half...),
			"cannot be read": wiretest.Events(append(half, `{"type":"cont`)...),
			"unexpected EOF": func(w http.ResponseWriter, r *http.Request) {
				wiretest.Events(half...)(w, r)
				panic(http.ErrAbortHandler)
			},
		} {
			model, _ := f.serve(t, answer)
			if got := wiretest.Failure(t, model, wiretest.Ask()); !got.Temporary || got.Status != 0 || !strings.Contains(got.Error(), want) {
				t.Errorf("got %#v, want a temporary %q", got, want)
			}
		}
	})
}

// hang sends the events and holds the stream open. It closes hungUp when the client leaves.
func hang(hungUp chan<- struct{}, data ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		wiretest.Events(data...)(w, r)
		<-r.Context().Done()
		close(hungUp)
	}
}

func TestBreakHangsUp(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		hungUp := make(chan struct{})
		model, _ := f.serve(t, hang(hungUp, f.hello[:3]...))
		for _, err := range model.Stream(t.Context(), wiretest.Ask()) {
			if err != nil {
				t.Fatal(err)
			}
			break
		}
		<-hungUp
	})
}

func TestCancellingGivesTheContextsError(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		model, _ := f.serve(t, hang(make(chan struct{}), f.hello[:2]...))
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		var last error
		for _, last = range model.Stream(ctx, wiretest.Ask()) {
			cancel()
		}
		if !errors.Is(last, context.Canceled) || errors.As(last, new(*steward.APIError)) {
			t.Errorf("got %#v", last)
		}
	})
}

// fallsSilent is a server that sends the events and then nothing. It is in
// memory, since fake time does not pass while a goroutine waits on a socket.
func fallsSilent(data ...string) *http.Client {
	return &http.Client{Transport: wiretest.Transport(func(r *http.Request) (*http.Response, error) {
		if len(data) == 0 {
			<-r.Context().Done()
			return nil, r.Context().Err()
		}
		body, w := io.Pipe()
		context.AfterFunc(r.Context(), func() { w.CloseWithError(r.Context().Err()) })
		go func() {
			for _, datum := range data {
				_, _ = io.WriteString(w, "data: "+datum+"\n\n")
			}
		}()
		return &http.Response{StatusCode: http.StatusOK, Body: body}, nil
	})}
}

func TestSilentServerIsGivenUp(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		for _, sent := range [][]string{nil, f.hello[:2]} {
			synctest.Test(t, func(t *testing.T) {
				start := time.Now()
				got := wiretest.Failure(t, f.model("m", "http://memory.invalid", fallsSilent(sent...)), wiretest.Ask())
				if !got.Temporary || errors.Is(got, context.Canceled) || time.Since(start) != 10*time.Minute {
					t.Errorf("got %#v after %v", got, time.Since(start))
				}
			})
		}
	})
}

func TestNeitherASlowReaderNorALingeringServerIsAStall(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		synctest.Test(t, func(t *testing.T) {
			start, paused := time.Now(), time.Duration(0)
			for _, err := range f.model("m", "http://memory.invalid", fallsSilent(f.hello...)).Stream(t.Context(), wiretest.Ask()) {
				if err != nil {
					t.Fatal(err)
				}
				time.Sleep(time.Hour)
				paused += time.Hour
			}
			if waited := time.Since(start) - paused; waited > time.Second {
				t.Errorf("waited %v for the body to end", waited)
			}
		})
	})
}

func TestRedirectIsFollowedOnlyWithinTheServer(t *testing.T) {
	eachFormat(t, func(t *testing.T, f format) {
		other := wiretest.Serve(t, wiretest.Events(f.hello...))
		model, _ := f.serve(t,
			wiretest.Answer(http.StatusTemporaryRedirect, "", "Location", "/moved"), wiretest.Events(f.hello...),
			wiretest.Answer(http.StatusTemporaryRedirect, "", "Location", other.URL))
		wiretest.Reply(t, model, wiretest.Ask())
		got := wiretest.Failure(t, model, wiretest.Ask())
		if got.Temporary || !strings.Contains(got.Message, other.URL) || other.Connections.Load() != 0 {
			t.Errorf("got %#v, and the other server had %d connections", got, other.Connections.Load())
		}
	})
}

func TestWrongAddressIsNotTemporary(t *testing.T) {
	untrusted := httptest.NewUnstartedServer(http.NotFoundHandler())
	untrusted.Config.ErrorLog = log.New(io.Discard, "", 0)
	untrusted.StartTLS()
	defer untrusted.Close()
	plain := wiretest.Serve(t, http.NotFound)
	failing := func(err error) *http.Client {
		return &http.Client{Transport: wiretest.Transport(func(*http.Request) (*http.Response, error) {
			return nil, &net.OpError{Op: "dial", Err: err}
		})}
	}
	unused := failing(errors.New("nothing should be dialled"))
	tests := []struct {
		url       string
		client    *http.Client
		temporary bool
	}{
		{"name.invalid:8080", unused, false},
		{"ftp://name.invalid", unused, false},
		{"http://user:hunter22@name invalid", unused, false},
		{"http://user:hunter22@name.invalid", failing(&net.DNSError{IsNotFound: true}), false},
		{"http://name.invalid", failing(&net.DNSError{IsTimeout: true}), true},
		{"http://name.invalid", failing(errors.New("the proxy dislikes " + key)), true},
		{untrusted.URL, nil, false},
		{strings.Replace(plain.URL, "http:", "https:", 1), nil, false},
	}
	eachFormat(t, func(t *testing.T, f format) {
		for _, tt := range tests {
			got := wiretest.Failure(t, f.model("m", tt.url, tt.client), wiretest.Ask())
			if got.Temporary != tt.temporary || strings.Contains(got.Error(), "hunter22") || strings.Contains(got.Error(), key) {
				t.Errorf("%s: got %v, temporary: %t", tt.url, got, got.Temporary)
			}
		}
	})
}
