package mcp_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/steward/steward/mcp"
)

// The servers in this file are written by hand, to do what no SDK would.

// A message is any JSON-RPC message, as a server sees it.
type message struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name            string
		Arguments       json.RawMessage
		Cursor          *string
		ProtocolVersion string
		Capabilities    json.RawMessage
		InputResponses  json.RawMessage
		RequestState    json.RawMessage
	}
	Result, Error json.RawMessage
}

func (m message) reply(result string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"result":%s}`, m.ID, result)
}

func (m message) say(text string) string {
	quoted, _ := json.Marshal(text)
	return m.reply(fmt.Sprintf(`{"content":[{"type":"text","text":%s}]}`, quoted))
}

func (m message) refuse(code int, data string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":"no","data":%s}}`, m.ID, code, cmp.Or(data, "null"))
}

// asLegacy is the answer of a plain legacy server, or "" to a notification.
func (m message) asLegacy() string {
	switch {
	case m.ID == nil:
		return ""
	case m.Method == "initialize":
		return m.reply(fmt.Sprintf(`{"protocolVersion":%q,"capabilities":{"tools":{},"prompts":{},"resources":{}},"instructions":"legacy"}`, m.Params.ProtocolVersion))
	case m.Method == "tools/call":
		return m.say(string(m.Params.Arguments))
	}
	return m.refuse(-32601, "")
}

// asModern is the answer of a server that speaks only the modern revision.
func (m message) asModern() string {
	switch m.Method {
	case "server/discover":
		return m.reply(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}},"instructions":"modern"}`)
	case "initialize":
		return m.refuse(-32022, `{"supported":["2026-07-28"]}`)
	}
	return m.asLegacy()
}

// serveRough is a stdio server with a quirk. It logs each method to stderr.
func serveRough(quirk string) {
	fmt.Fprintln(os.Stderr, "started")
	switch quirk {
	case "broken":
		fmt.Fprintln(os.Stderr, strings.Repeat("chatter\n", 2000)+"fatal: bad key", os.Getenv("API_KEY"))
		os.Exit(3)
	case "cold", "cold modern":
		time.Sleep(3500 * time.Millisecond) // longer than the probe waits
	case "stubborn", "descendant":
		signal.Ignore(syscall.SIGTERM)
		defer time.Sleep(time.Minute)
	}
	s := &roughServer{quirk: quirk, lines: bufio.NewScanner(os.Stdin)}
	for m, ok := s.next(); ok; m, ok = s.next() {
		fmt.Fprintln(os.Stderr, "got", m.Method, m.Params.Name)
		if quirk == "noisy" {
			fmt.Print("Ready!\n\n{\"level\":\"info\",\"id\":1}\n[1,2]\n[info] {\nnull\n\xff\xfe\n\uFEFF")
		}
		if answer := s.answer(m); answer != "" {
			fmt.Print(answer + "\r\n")
		}
	}
}

type roughServer struct {
	quirk string
	lines *bufio.Scanner
	hello message
	upset bool
}

func (s *roughServer) next() (m message, ok bool) {
	return m, s.lines.Scan() && json.Unmarshal(s.lines.Bytes(), &m) == nil
}

func (s *roughServer) answer(m message) string {
	switch {
	case s.quirk == "mute", s.upset && s.quirk == "goes deaf":
		return ""
	case strings.HasSuffix(s.quirk, "modern"):
		return m.asModern()
	case s.upset && m.ID != nil:
		return m.refuse(-32600, "")
	case m.Method == "server/discover":
		return s.meetProbe(m)
	case m.Method == "initialize":
		s.hello = m
	case m.Method == "tools/call":
		return s.runTool(m)
	}
	return m.asLegacy()
}

func (s *roughServer) meetProbe(m message) string {
	switch s.quirk {
	case "exits":
		os.Exit(1)
	case "ignores":
		return ""
	case "goes deaf", "sulks":
		s.upset = true
	case "answers without id":
		return `{"jsonrpc":"2.0","id":null,"error":{"code":-32600,"message":"no"}}`
	case "answers emptily":
		return m.reply(`{}`)
	case "offers older":
		return m.refuse(-32022, `{"supported":["2025-06-18"]}`)
	case "offers newer":
		return m.refuse(-32022, `{"supported":["2099-01-01"]}`)
	}
	return m.asLegacy()
}

func (s *roughServer) runTool(m message) string {
	switch m.Params.Name {
	case "revision":
		return m.say(s.hello.Params.ProtocolVersion)
	case "capabilities":
		return m.say(string(s.hello.Params.Capabilities))
	case "pid":
		return m.say(fmt.Sprint(os.Getpid()))
	case "environment":
		dir, _ := os.Getwd()
		return m.say(strings.Join(append(os.Environ(), "dir="+dir), "\n"))
	case "big":
		return m.say(strings.Repeat("x", 6<<20))
	case "endless":
		for {
			fmt.Print(strings.Repeat("x", 1<<20))
		}
	case "deeper":
		return m.reply(nested(10_001))
	case "batch":
		return `[{"jsonrpc":"2.0","method":"notifications/odd"},` + m.say("batched") + `]`
	case "die":
		fmt.Fprintln(os.Stderr, "out of memory")
		os.Exit(9)
	case "last words":
		fmt.Println(m.say("farewell"))
		os.Exit(0)
	case "stall":
		return ""
	case "hang":
		time.Sleep(time.Minute)
	case "ask":
		fmt.Printf(`{"jsonrpc":"2.0","id":"q",%s`+"\n", m.Params.Arguments[1:])
		answer, _ := s.next()
		return m.say(string(answer.Result) + string(answer.Error))
	case "descend":
		return m.say(descend())
	}
	return m.asLegacy()
}

// descend starts a stubborn process that shares our output, and returns its id.
func descend() string {
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stdout = []string{serverVariable + "=descendant"}, os.Stdout
	ready, _ := cmd.StderrPipe()
	if err := cmd.Start(); err != nil {
		return err.Error()
	}
	_, _ = ready.Read(make([]byte, 100))
	return fmt.Sprint(cmd.Process.Pid)
}

// An exchange is a POST to a rough HTTP server.
type exchange struct {
	message
	w http.ResponseWriter
	r *http.Request
}

// respond sends a JSON body, or accepts a notification if there is none.
func (x exchange) respond(body string) {
	if body == "" {
		x.w.WriteHeader(http.StatusAccepted)
		return
	}
	x.fail(http.StatusOK, body)
}

func (x exchange) fail(status int, body string) {
	x.w.Header().Set("Content-Type", "application/json; charset=utf-8")
	x.w.WriteHeader(status)
	fmt.Fprint(x.w, body)
}

func stream(w http.ResponseWriter, text string) {
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprint(w, text)
	w.(http.Flusher).Flush()
}

// posts is a handler that takes nothing but POST.
type posts func(exchange)

func (handle posts) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	x := exchange{w: w, r: r}
	body, _ := io.ReadAll(r.Body)
	if r.Method != http.MethodPost || json.Unmarshal(body, &x.message) != nil {
		w.WriteHeader(http.StatusMethodNotAllowed)
		return
	}
	handle(x)
}

// answering is a legacy server that leaves one method to the test.
func answering(method string, answer func(message) string) posts {
	return func(x exchange) {
		if x.Method == method {
			x.respond(answer(x.message))
		} else {
			x.respond(x.asLegacy())
		}
	}
}

// replying is a legacy server with a fixed result for one method.
func replying(method, result string) posts {
	return answering(method, func(m message) string { return m.reply(result) })
}

func overHTTP(t *testing.T, handler http.Handler) mcp.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return mcp.Server{Name: "desk", URL: server.URL}
}

// A recorder collects what a server logs, and lets a test wait for some of it.
type recorder struct {
	mu      sync.Mutex
	text    strings.Builder
	written chan struct{}
}

func newRecorder() *recorder { return &recorder{written: make(chan struct{}, 1)} }

func (r *recorder) Write(p []byte) (int, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	select {
	case r.written <- struct{}{}:
	default:
	}
	return r.text.Write(p)
}

func (r *recorder) count(text string) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return strings.Count(r.text.String(), text)
}

func (r *recorder) await(t *testing.T, text string) {
	t.Helper()
	for r.count(text) == 0 {
		receive(t, r.written)
	}
}
