package daemon_test

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/daemon"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/sandbox"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/web"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	if len(os.Args) > 1 && os.Args[1] == "desk" {
		testkit.Desk()
		return
	}
	goleak.VerifyTestMain(m)
}

const patience = 30 * time.Second

// Triggers, as members of an action.
const (
	atOnce = `"trigger": {"type": "interval", "every": "1h"}`
	hooked = `"trigger": {"type": "webhook", "debounce": "1s"}`
)

// job returns an action that notifies the console of its results.
func job(name, prompt string, members ...string) string {
	return fmt.Sprintf(`{"name": %q, "prompt": %q, "notify": true, %s}`, name, prompt, strings.Join(members, ", "))
}

// A rig is a home with a scripted model, a daemon, and the assistant of a
// command that the user types meanwhile. In texts that are given to it, $WS and
// $BOT are the daemon's workspace and the home.
type rig struct {
	*assistant.Assistant
	t       *testing.T
	api     *testkit.API
	ws      string
	sources string // the JSON of event_sources
	address web.Address
	client  *http.Client

	info daemon.Info
	stop func()

	mu      sync.Mutex
	console []string
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t, api: testkit.NewAPI(t), client: &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}}
	testkit.Isolate(t, r.api.Env())
	r.ws = filepath.Join(testkit.Must(filepath.EvalSymlinks(os.Getenv("HOME"))), "steward", "default", "workspace")
	testkit.Check(t, os.MkdirAll(r.ws, 0o700))
	r.Assistant, r.sources = open(t), `{"file": {"debounce_seconds": 0.05}}`
	t.Cleanup(func() { testkit.Check(t, r.Close()) })
	r.actions()
	return r
}

func open(t *testing.T) *assistant.Assistant {
	h := testkit.Must(home.Open(""))
	return testkit.Must(assistant.Open(t.Context(), h, testkit.Must(h.Logger(func(line string) { t.Log(line) }))))
}

func (r *rig) expand(text string) string {
	return strings.NewReplacer("$WS", r.ws, "$BOT", r.Home.Dir).Replace(text)
}

func (r *rig) write(path, content string) {
	testkit.Check(r.t, os.MkdirAll(filepath.Dir(r.expand(path)), 0o700))
	testkit.Check(r.t, userfile.Write(r.expand(path), []byte(r.expand(content))))
}

func (r *rig) read(path string) string { return testkit.ReadFile(r.t, r.expand(path)) }

func (r *rig) script(name, body string) { r.write("$WS/"+name, "@start\n"+body+"\n@end\n") }

// withDesk adds the MCP server of that name, whose folder is the workspace.
func (r *rig) withDesk() {
	r.write("$BOT/mcp_servers.yaml", fmt.Sprintf("servers: {desk: {command: %q, args: [desk, $WS]}}", testkit.Must(os.Executable())))
}

func (r *rig) actions(list ...string) {
	list = append(list, job("kg-synthesis", "-", hooked, `"enabled": false`)) // or it would run in a test at night
	r.write("$BOT/event-schedules.json", `{"event_sources": `+r.sources+`, "actions": [`+strings.Join(list, ",\n")+`]}`)
}

// try starts a daemon, and returns when it is ready or has failed.
func (r *rig) try() error {
	a, ready, ended := open(r.t), make(chan daemon.Info), make(chan error)
	ctx, cancel := context.WithCancel(r.t.Context())
	go func() {
		defer cancel()
		err := daemon.Serve(ctx, a, daemon.Config{Listen: r.address, Ready: func(info daemon.Info) { ready <- info }, Console: r.print})
		if err := a.Close(); err != nil {
			r.t.Error(err)
		}
		ended <- err
	}()
	select {
	case r.info = <-ready:
		r.stop = sync.OnceFunc(func() { cancel(); testkit.Check(r.t, <-ended) })
		r.t.Cleanup(r.stop)
		return nil
	case err := <-ended:
		return err
	}
}

// serve starts a daemon, with new actions if there are any.
func (r *rig) serve(actions ...string) {
	r.t.Helper()
	if len(actions) > 0 {
		r.actions(actions...)
	}
	testkit.Check(r.t, r.try())
}

func (r *rig) print(n notify.Notification) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.console = append(r.console, n.Title+": "+n.Message)
}

func (r *rig) await(what string, condition func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !condition(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.mu.Lock()
			defer r.mu.Unlock()
			r.t.Fatalf("waited in vain for %s; the console has %q", what, r.console)
		}
	}
}

// expect waits for a notification that starts so, as "TITLE: MESSAGE", and takes it off the console.
func (r *rig) expect(start string) (whole string) {
	r.t.Helper()
	r.await(start, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		i := slices.IndexFunc(r.console, func(line string) bool { return strings.HasPrefix(line, r.expand(start)) })
		if i >= 0 {
			whole = r.console[i]
			r.console = slices.Delete(r.console, i, i+1)
		}
		return i >= 0
	})
	return whole
}

func (r *rig) awaitRequests(n int) {
	r.t.Helper()
	r.await(fmt.Sprint(n, " requests"), func() bool { return len(r.api.Requests()) >= n })
}

func (r *rig) runs(status session.Status) []session.Run {
	return testkit.Must(r.Sessions.Runs(r.t.Context(), session.Filter{Status: status}))
}

func (r *rig) awaitRuns(n int, status session.Status) (runs []session.Run) {
	r.t.Helper()
	r.await(fmt.Sprint(n, " ", status), func() bool { runs = r.runs(status); return len(runs) == n })
	return runs
}

func (r *rig) status(name string) action.Status {
	return testkit.Must(r.ActionStatus(r.t.Context(), testkit.Must(r.Actions.Get(name)), 100))
}

// request sends "METHOD PATH" with headers written as "Name: value", and returns the status.
func (r *rig) request(route, body string, headers ...string) int {
	r.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	request := testkit.Must(http.NewRequestWithContext(r.t.Context(), method, r.info.URL+path, strings.NewReader(body)))
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if request.Header.Set(name, value); name == "Host" {
			request.Host = value
		}
	}
	response, err := r.client.Do(request)
	testkit.Check(r.t, err)
	defer response.Body.Close()
	testkit.Must(io.Copy(io.Discard, response.Body))
	return response.StatusCode
}

func (r *rig) token() string { return "Authorization: Bearer " + r.info.Token }

func (r *rig) fire(name, body string) {
	r.t.Helper()
	testkit.Equal(r.t, r.request("POST /hooks/"+name, body, r.token()), http.StatusAccepted)
}

// gated makes the model wait with its replies until open is called.
func (r *rig) gated(script testkit.Script) (open func()) {
	gate := make(chan struct{})
	r.api.Follow(func(request testkit.Request) testkit.Reply { <-gate; return script(request) })
	open = sync.OnceFunc(func() { close(gate) })
	r.t.Cleanup(open)
	return open
}

func (r *rig) ask(text string) assistant.Outcome {
	return r.Ask(r.t.Context(), assistant.Message{Text: text, Options: session.Options{Workspace: r.ws}}, nobody{})
}

type nobody struct{}

func (nobody) Begin(session.Run)          {}
func (nobody) Show(steward.Event)         {}
func (nobody) Step(assistant.Progress)    {}
func (nobody) Note(string)                {}
func (nobody) Prompter() session.Prompter { return nil }
