// Package wiretest is a scripted HTTP server and a few helpers, for the providers' tests.
package wiretest

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/steward/steward"
)

// A Server answers from a script, on loopback, and records what it was sent.
type Server struct {
	URL         string
	Connections atomic.Int32

	mu       sync.Mutex
	requests []Request
}

// A Request is what a [Server] was sent.
type Request struct {
	Path   string
	Header http.Header
	Body   string
}

// Serve starts a server that gives the answers in order, and repeats the last.
func Serve(t testing.TB, answers ...http.HandlerFunc) *Server {
	s := new(Server)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		answer := answers[min(len(s.requests), len(answers)-1)]
		s.requests = append(s.requests, Request{r.URL.RequestURI(), r.Header, string(body)})
		s.mu.Unlock()
		answer(w, r)
	}))
	server.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			s.Connections.Add(1)
		}
	}
	server.Start()
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

// Requests returns the requests so far.
func (s *Server) Requests() []Request {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

// Last returns the latest request.
func (s *Server) Last() Request {
	requests := s.Requests()
	return requests[len(requests)-1]
}

// Expect checks the JSON at a path such as "messages.0.content" in the body.
// An empty want means that nothing may be there.
func (r Request) Expect(t testing.TB, path, want string) {
	t.Helper()
	var got, wanted any
	if err := json.Unmarshal([]byte(r.Body), &got); err != nil {
		t.Fatal(err)
	}
	found := true
	for key := range strings.FieldsFuncSeq(path, func(r rune) bool { return r == '.' }) {
		list, _ := got.([]any)
		if i, err := strconv.Atoi(key); err == nil && i < len(list) {
			got = list[i]
			continue
		}
		object, _ := got.(map[string]any)
		got, found = object[key]
	}
	if err := json.Unmarshal([]byte(want), &wanted); err != nil && want != "" {
		t.Fatalf("bad JSON in the test: %v", err)
	}
	if found == (want == "") || !reflect.DeepEqual(got, wanted) {
		t.Errorf("%s:\n got %s\nwant %s", path, JSON(got), want)
	}
}

// Events answers with a stream that has one event for each datum.
func Events(data ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for _, datum := range data {
			_, _ = io.WriteString(w, "data: "+strings.ReplaceAll(datum, "\n", "\ndata: ")+"\n\n")
			_ = http.NewResponseController(w).Flush()
		}
	}
}

// Answer answers with a status, a body, and pairs of header names and values.
func Answer(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

// A Transport is an [http.RoundTripper] that needs no network.
type Transport func(*http.Request) (*http.Response, error)

// RoundTrip calls f.
func (f Transport) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// Intercept returns a client that sends to s whatever is meant for any host,
// and stores the URL that was meant.
func (s *Server) Intercept(meant *string) *http.Client {
	return &http.Client{Transport: Transport(func(r *http.Request) (*http.Response, error) {
		*meant = r.URL.String()
		r = r.Clone(r.Context())
		r.URL.Scheme, r.URL.Host = "http", strings.TrimPrefix(s.URL, "http://")
		return http.DefaultTransport.RoundTrip(r)
	})}
}

// An Outcome is all that one stream yielded.
type Outcome struct {
	Text, Thinking string // the pieces, joined
	Reply          *steward.Message
	Err            error
}

// Run streams one request, and checks that a reply or an error ends it.
func Run(t testing.TB, m steward.Model, req steward.Request) Outcome {
	t.Helper()
	var o Outcome
	for ev, err := range m.Stream(t.Context(), req) {
		if o.Reply != nil || o.Err != nil {
			t.Fatalf("the stream went on after its end: %v, %v", ev, err)
		}
		o.Reply, o.Err = ev.Message, err
		if ev.Kind == steward.EventThinking {
			o.Thinking += ev.Text
		} else {
			o.Text += ev.Text
		}
	}
	if o.Reply == nil && o.Err == nil {
		t.Fatal("the stream ended with neither a reply nor an error")
	}
	return o
}

// Reply returns the reply to a request that must succeed.
func Reply(t testing.TB, m steward.Model, req steward.Request) steward.Message {
	t.Helper()
	o := Run(t, m, req)
	if o.Err != nil {
		t.Fatal(o.Err)
	}
	return *o.Reply
}

// Failure returns the error from a request that must fail.
func Failure(t testing.TB, m steward.Model, req steward.Request) *steward.APIError {
	t.Helper()
	o := Run(t, m, req)
	failure, ok := errors.AsType[*steward.APIError](o.Err)
	if !ok {
		t.Fatalf("got %s, %v; want an APIError", JSON(o.Reply), o.Err)
	}
	return failure
}

// Ask returns a request in which the user says "Hi" and the messages follow.
func Ask(messages ...steward.Message) steward.Request {
	return steward.Request{Messages: append([]steward.Message{User("Hi")}, messages...)}
}

// User returns a user's message.
func User(text string) steward.Message {
	return steward.Message{Role: steward.RoleUser, Parts: []steward.Part{steward.TextPart(text)}}
}

// Results returns a message that answers each of reply's calls with result.
func Results(reply steward.Message, result steward.Result) steward.Message {
	m := steward.Message{Role: steward.RoleTool}
	for _, call := range reply.Calls() {
		result.CallID = call.ID
		m.Parts = append(m.Parts, steward.Part{Kind: steward.PartResult, Result: new(result)})
	}
	return m
}

// Stored returns v as it comes back from storage.
func Stored[T any](t testing.TB, v T) T {
	t.Helper()
	var back T
	data, err := json.MarshalIndent(v, "", "  ")
	if err = errors.Join(err, json.Unmarshal(data, &back)); err != nil {
		t.Fatal(err)
	}
	return back
}

// JSON encodes v, for comparing and for showing.
func JSON(v any) string {
	data, err := json.Marshal(v)
	if err != nil {
		return err.Error()
	}
	return string(data)
}
