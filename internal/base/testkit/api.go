// Package testkit has what the tests share: assertions, a scripted model behind
// a real HTTP API, a small real MCP server, and ways to start the installed
// PostgreSQL, Mosquitto and D-Bus.
package testkit

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// An API is a Chat Completions server on loopback that follows a script. A
// request that OpenAI would refuse fails the test.
type API struct {
	URL string // the base URL

	mu       sync.Mutex
	script   Script
	requests []Request
}

// A Script answers a request.
type Script func(Request) Reply

// A Reply is a scripted answer.
type Reply struct {
	Text          string // or the error's message
	Calls         []Call
	Status        int  // an HTTP error; a 429 or 5xx may be retried at once
	Hang          bool // until the client gives up
	Input, Output int  // tokens; 100 and 10 by default

	// Pieces are streamed before the rest, as they come, until it is closed.
	Pieces <-chan string
}

// A Call is a tool's name and its arguments as JSON.
type Call struct{ Name, Args string }

// Say returns a reply of text.
func Say(text string) Reply { return Reply{Text: text} }

// Use returns a reply that calls one tool.
func Use(tool, args string) Reply { return Reply{Calls: []Call{{tool, args}}} }

// Steps answers by the number of replies that a request holds, so a repeated
// request gets the same reply. The last step repeats.
func Steps(replies ...Reply) Script {
	return func(r Request) Reply { return replies[min(r.Round, len(replies)-1)] }
}

// A Request is what the API was sent.
type Request struct {
	Model   string
	Key     string
	Round   int      // the replies in it
	Tools   []string // as declared
	Results []string // of calls
	Text    string   // of all messages
	Body    string
}

// NewAPI starts a server that says "ok" until it is given a script.
func NewAPI(t interface {
	Errorf(format string, args ...any)
	Cleanup(func())
},
) *API {
	api := &API{script: Steps(Say("ok"))}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /v1/models", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, `{"data":[{"id":"tiny"}]}`) })
	mux.HandleFunc("POST /v1/chat/completions", func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(r.Body)
		if err != nil {
			return // tests kill clients on purpose
		}
		request, err := readRequest(body)
		if err != nil {
			t.Errorf("the API refuses a request: %v\n%s", err, body)
			Reply{Status: http.StatusBadRequest, Text: err.Error()}.write(w, r, 0)
			return
		}
		request.Key = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		api.mu.Lock()
		api.requests = append(api.requests, request)
		script := api.script
		api.mu.Unlock()
		script(request).write(w, r, request.Round)
	})
	server := httptest.NewServer(mux)
	t.Cleanup(func() { server.CloseClientConnections(); server.Close() })
	api.URL = server.URL + "/v1"
	return api
}

// Follow starts a new script, and forgets the requests so far.
func (a *API) Follow(script Script) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.script, a.requests = script, nil
}

// Requests returns the requests of the current script.
func (a *API) Requests() []Request {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.Clone(a.requests)
}

// Last returns the latest request.
func (a *API) Last() Request {
	requests := a.Requests()
	return requests[len(requests)-1]
}

// Env returns the variables that make Steward use the API, and no other.
func (a *API) Env() map[string]string {
	return map[string]string{
		"STEWARD_MODEL": "openai/gpt-4o", "OPENAI_BASE_URL": a.URL, "OPENAI_API_KEY": "key-for-tests", "STEWARD_EMBEDDING_MODEL": "none",
	}
}

type function struct {
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
}

type toolCall struct {
	ID       string   `json:"id"`
	Function function `json:"function"`
}

func readRequest(body []byte) (Request, error) {
	var wire struct {
		Model    string
		Tools    []toolCall
		Messages []struct {
			Role    string
			Content json.RawMessage
			Calls   []toolCall `json:"tool_calls"`
			CallID  string     `json:"tool_call_id"`
		}
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Request{}, err
	}
	r := Request{Model: wire.Model, Body: string(body)}
	for _, tool := range wire.Tools {
		r.Tools = append(r.Tools, tool.Function.Name)
	}
	var owed []toolCall
	for _, m := range wire.Messages {
		text := textOf(m.Content)
		r.Text += text + "\n"
		switch {
		case m.Role == "tool" && len(owed) > 0 && owed[0].ID == m.CallID:
			owed, r.Results = owed[1:], append(r.Results, text)
		case m.Role == "tool" || len(owed) > 0:
			return r, fmt.Errorf("a %s message stands where the results of %v belong", m.Role, owed)
		case m.Role == "assistant":
			owed, r.Round = m.Calls, r.Round+1
		}
	}
	if len(owed) > 0 || len(r.Tools) > 128 {
		return r, fmt.Errorf("%d tools, and no results for %v", len(r.Tools), owed)
	}
	return r, nil
}

func textOf(content json.RawMessage) (text string) {
	var parts []struct{ Text string }
	if json.Unmarshal(content, &text) != nil && json.Unmarshal(content, &parts) == nil {
		for _, part := range parts {
			text += part.Text + "\n"
		}
	}
	return text
}

func (reply Reply) write(w http.ResponseWriter, r *http.Request, round int) {
	if reply.Hang {
		<-r.Context().Done()
		return
	}
	text, _ := json.Marshal(reply.Text) // strings always encode
	if reply.Status != 0 {
		w.Header().Set("Retry-After-Ms", "1")
		w.WriteHeader(reply.Status)
		fmt.Fprintf(w, `{"error":{"message":%s}}`, text)
		return
	}
	var calls []toolCall
	for i, call := range reply.Calls {
		calls = append(calls, toolCall{fmt.Sprintf("call_%d_%d", round, i), function{call.Name, call.Args}})
	}
	encoded, _ := json.Marshal(calls) // as above
	w.Header().Set("Content-Type", "text/event-stream")
	for more := reply.Pieces != nil; more; {
		var piece string
		select {
		case piece, more = <-reply.Pieces:
		case <-r.Context().Done():
			return
		}
		text, _ := json.Marshal(piece) // as above
		fmt.Fprintf(w, "data: "+`{"choices":[{"delta":{"content":%s}}]}`+"\n\n", text)
		_ = http.NewResponseController(w).Flush() // a client that has gone ends the loop
	}
	fmt.Fprintf(w, "data: "+`{"choices":[{"delta":{"content":%s,"tool_calls":%s},"finish_reason":"stop"}],`+
		`"usage":{"prompt_tokens":%d,"completion_tokens":%d}}`+"\n\ndata: [DONE]\n\n",
		text, encoded, cmp.Or(reply.Input, 100), cmp.Or(reply.Output, 10))
}
