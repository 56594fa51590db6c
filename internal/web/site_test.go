package web_test

import (
	"context"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/daemon"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/sandbox"
	"github.com/steward/steward/internal/session"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	os.Exit(m.Run())
}

// A site is a real daemon with a scripted model, on a home of its own.
type site struct {
	*assistant.Assistant
	daemon.Info
	t    *testing.T
	api  *testkit.API
	ws   string // a workspace
	stop func()
}

// newSite starts a daemon on an empty home. Each setting is NAME=VALUE.
func newSite(t *testing.T, settings ...string) *site {
	t.Helper()
	s := &site{t: t, api: testkit.NewAPI(t), ws: testkit.Must(filepath.EvalSymlinks(t.TempDir()))}
	env := s.api.Env()
	for _, setting := range settings {
		name, value, _ := strings.Cut(setting, "=")
		env[name] = value
	}
	testkit.Isolate(t, env)
	h := testkit.Must(home.Open(""))
	s.Assistant = testkit.Must(assistant.Open(t.Context(), h, testkit.Must(h.Logger(func(line string) { t.Log(line) }))))
	t.Cleanup(func() { testkit.Check(t, s.Close()) })
	testkit.Must(s.Actions.SetEnabled(t.Context(), "kg-synthesis", false)) // or it would run in a test at night
	s.start()
	t.Cleanup(func() { s.stop() })
	return s
}

// start starts the daemon, which after a stop has its old address.
func (s *site) start() {
	ctx, cancel := context.WithCancel(s.t.Context())
	ready, ended := make(chan daemon.Info, 1), make(chan error, 1)
	go func() {
		ended <- daemon.Serve(ctx, s.Assistant, daemon.Config{Ready: func(i daemon.Info) { ready <- i }, Console: func(notify.Notification) {}})
	}()
	select {
	case s.Info = <-ready:
	case err := <-ended:
		s.t.Fatal(err)
	}
	s.stop = func() {
		s.stop = func() {}
		http.DefaultClient.CloseIdleConnections() // the server would wait for one that was dialled and never used
		cancel()
		testkit.Check(s.t, <-ended)
	}
}

// ask drives a run in the foreground, as steward ask does with no terminal, and returns its id.
func (s *site) ask(autonomy, prompt string, replies ...testkit.Reply) string {
	s.t.Helper()
	s.api.Follow(testkit.Steps(replies...))
	outcome := s.Ask(s.t.Context(), assistant.Message{Text: prompt, Options: session.Options{Workspace: s.ws, Autonomy: autonomy}}, nobody{})
	if outcome.Run == "" {
		s.t.Fatal(outcome.Err)
	}
	return outcome.Run
}

// nobody is the face of a run that nobody watches.
type nobody struct{}

func (nobody) Begin(session.Run)          {}
func (nobody) Show(steward.Event)         {}
func (nobody) Step(assistant.Progress)    {}
func (nobody) Note(string)                {}
func (nobody) Prompter() session.Prompter { return nil }

// get returns the status and the body of a page.
func (s *site) get(path string) (int, string) { return s.fetch(http.MethodGet, path, "") }

// post sends a form as live.js does. The fields are a name, a value, a name and so on.
func (s *site) post(path string, fields ...string) (int, string) {
	form := url.Values{}
	for i := 0; i < len(fields); i += 2 {
		form.Add(fields[i], fields[i+1])
	}
	return s.fetch(http.MethodPost, path, form.Encode(), "Accept", "application/json")
}

func (s *site) fetch(method, path, body string, headers ...string) (int, string) {
	s.t.Helper()
	response := s.send(method, path, body, headers...)
	defer response.Body.Close()
	return response.StatusCode, string(testkit.Must(io.ReadAll(response.Body)))
}

// send makes a request with the token, and follows no redirect.
func (s *site) send(method, path, body string, headers ...string) *http.Response {
	request := testkit.Must(http.NewRequestWithContext(s.t.Context(), method, s.URL+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+s.Token)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	return testkit.Must(http.DefaultTransport.RoundTrip(request))
}

// until waits for what the daemon does in its own time.
func (s *site) until(what string, holds func() bool) {
	s.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// reaches waits until a run has a status.
func (s *site) reaches(run string, status session.Status) {
	s.t.Helper()
	s.until("run "+run+" to be "+string(status), func() bool { return testkit.Must(s.Sessions.Run(s.t.Context(), run)).Status == status })
}
