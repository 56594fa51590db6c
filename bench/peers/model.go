package main

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
)

const (
	question = "What do my notes say about the garden?"
	answer   = "The beans need water."
)

// A script is some rounds of reading notes, and then the answer.
type script struct {
	rounds, calls int  // calls in each round
	keep          bool // the requests
}

// A model is a Chat Completions server that answers at once. It parses no
// request, so that its own work is no part of what is measured.
type model struct {
	*httptest.Server

	mu       sync.Mutex
	script   script
	replies  int // to the current script
	serial   int // of all calls
	requests [][]byte
	fault    error
}

func newModel() *model {
	m := &model{}
	m.Server = httptest.NewServer(m)
	return m
}

func (m *model) follow(s script) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.script, m.replies, m.requests, m.fault = s, 0, nil, nil
}

// finish returns the kept requests, unless the client strayed from the script.
func (m *model) finish() ([][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if want := m.script.rounds + 1; m.replies != want {
		return nil, cmp.Or(m.fault, fmt.Errorf("it made %d requests, and not %d", m.replies, want))
	}
	return m.requests, m.fault
}

func (m *model) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	// The programs have this server as their proxy too, so nothing of theirs goes further.
	if r.URL.Host != "" || r.URL.Path != "/v1/chat/completions" {
		m.fault = fmt.Errorf("it asked for %s, which was refused", r.RequestURI)
		http.Error(w, "only the model is served", http.StatusForbidden)
		return
	}
	buffer := bytes.NewBuffer(make([]byte, 0, max(r.ContentLength, 0)+bytes.MinRead))
	if _, err := io.Copy(buffer, r.Body); err != nil {
		m.fault = err
		return
	}
	body := buffer.Bytes()
	message, stop := m.reply(body)
	usage := fmt.Sprintf(`"usage":{"prompt_tokens":%d,"completion_tokens":10,"total_tokens":%d}`, len(body)/4, len(body)/4+10)
	const head = `{"id":"reply","created":0,"model":"gpt-4o",`
	if !bytes.Contains(body, []byte(`"stream":true`)) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, head+`"object":"chat.completion","choices":[{"index":0,"message":%s,"finish_reason":%q}],%s}`, message, stop, usage)
		return
	}
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: "+head+`"object":"chat.completion.chunk","choices":[{"index":0,"delta":%s,"finish_reason":%q}],%s}`+"\n\ndata: [DONE]\n\n",
		message, stop, usage)
}

func (m *model) reply(body []byte) (message, stop string) {
	if !bytes.Contains(body, []byte(`"tools":`)) { // housekeeping, such as a summary
		return `{"role":"assistant","content":"The user asked about the garden, and the notes were read."}`, "stop"
	}
	if m.script.keep {
		m.requests = append(m.requests, body)
	}
	if m.replies > 0 && !bytes.Contains(body, []byte(noteTitle(m.serial))) {
		m.fault = fmt.Errorf("request %d lacks the note that was to be read", m.replies+1)
	}
	if m.replies++; m.replies > m.script.rounds {
		return fmt.Sprintf(`{"role":"assistant","content":%q}`, answer), "stop"
	}
	calls := make([]string, m.script.calls)
	for i := range calls {
		m.serial++
		calls[i] = fmt.Sprintf(`{"index":%d,"id":"call_%d","type":"function","function":{"name":"read_file","arguments":"{\"path\":\"%s\"}"}}`,
			i, m.serial, noteFile(m.serial))
	}
	return `{"role":"assistant","content":null,"tool_calls":[` + strings.Join(calls, ",") + `]}`, "tool_calls"
}

// No run reads a note twice, so none is served from a cache or taken for a loop.
const notes = 64

func noteFile(n int) string  { return fmt.Sprintf("note-%d.txt", n%notes) }
func noteTitle(n int) string { return fmt.Sprintf("Garden note %d.", n%notes) }

func noteText(n int) string {
	return noteTitle(n) + "\n" + strings.Repeat("The beans by the south wall were dry again this morning.\n", 9)
}
