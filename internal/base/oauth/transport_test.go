package oauth_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/steward/steward/internal/base/oauth"
	"github.com/steward/steward/internal/base/testkit"
)

func TestARefusedLegacyGreetingDoesNotHideThe401(t *testing.T) {
	url := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Method") == "server/discover" {
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			w.WriteHeader(http.StatusBadRequest)
		}
	}))
	_, err := dial(t.Context(), oauth.Account{URL: url})
	wantLoginNeeded(t, err)
}

func TestAnOpenServerNeedsNoFile(t *testing.T) {
	s := newSite(t)
	open := strings.Replace(s.account.URL, "/mcp", "/open", 1)
	connect(t, oauth.Account{URL: open})
	connect(t, oauth.Account{URL: open, File: s.account.File})
	_, err := os.Stat(s.account.File + ".lock")
	testkit.Equal(t, errors.Is(err, os.ErrNotExist), true)
}

func TestTheTokenStaysWithItsServer(t *testing.T) {
	s := newSite(t)
	s.login(t)
	elsewhere := serve(t, http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		testkit.Equal(t, r.Header.Get("Authorization"), "")
	}))
	s.routes.Handle("/mcp/away", http.RedirectHandler(elsewhere, http.StatusTemporaryRedirect))
	for _, a := range []oauth.Account{
		{URL: s.account.URL, File: s.account.File}, // redirected
		{URL: elsewhere, File: s.account.File},     // configured anew
	} {
		resp, err := a.Client().Get(a.URL + "/away")
		testkit.Check(t, err)
		resp.Body.Close()
	}
}

func TestAnExpiredTokenIsRefreshedBeforeUse(t *testing.T) {
	s := newSite(t)
	s.lifetime = 1 // within the margin for slow requests
	s.login(t)
	s.with(func() { s.lifetime = 3600 })
	connect(t, s.account)
	testkit.Equal(t, s.state().refreshes, 1)
	s.wantSaved(t)
}

func TestAPassingFailureKeepsTheLogin(t *testing.T) {
	for name, fail := range map[string]func(http.ResponseWriter){
		"down":       func(w http.ResponseWriter) { reply(w, 503, object{"error": "invalid_grant"}) },
		"busy":       func(w http.ResponseWriter) { reply(w, 429, object{"error": "slow_down"}) },
		"a firewall": func(w http.ResponseWriter) { http.Error(w, "<html>", http.StatusForbidden) },
		"cut off":    func(http.ResponseWriter) { panic(http.ErrAbortHandler) },
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.login(t)
			client := connect(t, s.account)
			s.revoke()
			s.with(func() { s.onToken = func(w http.ResponseWriter) bool { fail(w); return true } })
			err := work(t.Context(), client)
			testkit.Fails(t, err, "work: the login could not be refreshed just now")
			testkit.Equal(t, errors.Is(err, oauth.ErrLoginNeeded), false)

			s.with(func() { s.onToken = nil })
			testkit.Check(t, work(t.Context(), client))
		})
	}
}

func TestARefusedRefreshIsNotRepeated(t *testing.T) {
	s := newSite(t)
	s.login(t)
	client := connect(t, s.account)
	s.with(func() { s.access, s.refresh = "", "revoked" })
	wantLoginNeeded(t, work(t.Context(), client))
	wantLoginNeeded(t, work(t.Context(), client))
	testkit.Equal(t, s.state().refreshes, 1)
}

func TestARefreshOutlivesItsRequest(t *testing.T) {
	s := newSite(t)
	s.login(t)
	client := connect(t, s.account)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	s.revoke()
	s.with(func() { s.onToken = func(http.ResponseWriter) bool { cancel(); return false } })
	testkit.Equal(t, errors.Is(work(ctx, client), context.Canceled), true)
	testkit.Equal(t, s.state().refreshes, 1)
	s.wantSaved(t)
}

// These turn the test binary into a racer.
const urlVariable, fileVariable = "STEWARD_TEST_URL", "STEWARD_TEST_FILE"

func TestMain(m *testing.M) {
	if url := os.Getenv(urlVariable); url != "" {
		race(oauth.Account{URL: url, File: os.Getenv(fileVariable)})
		return
	}
	m.Run()
}

// race makes several calls at once for each line that it reads, and reports in one line.
func race(a oauth.Account) {
	client := testkit.Must(dial(context.Background(), a))
	defer client.Close()
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		var calls sync.WaitGroup
		failures := make([]error, 4)
		for i := range failures {
			calls.Go(func() { failures[i] = work(context.Background(), client) })
		}
		calls.Wait()
		fmt.Printf("%q\n", fmt.Sprint(errors.Join(failures...)))
	}
}

func TestProcessesShareOneRotatingToken(t *testing.T) {
	s := newSite(t)
	s.login(t)
	var starts []io.Writer
	var reports []*bufio.Scanner
	for range 4 {
		cmd := exec.CommandContext(t.Context(), testkit.Must(os.Executable()))
		cmd.Env = append(os.Environ(), urlVariable+"="+s.account.URL, fileVariable+"="+s.account.File)
		cmd.Stderr = os.Stderr
		starts = append(starts, testkit.Must(cmd.StdinPipe()))
		reports = append(reports, bufio.NewScanner(testkit.Must(cmd.StdoutPipe())))
		testkit.Check(t, cmd.Start())
		t.Cleanup(func() { _ = cmd.Wait() }) // it has been killed
	}
	for round := range 10 {
		for _, start := range starts {
			fmt.Fprintln(start)
		}
		for _, report := range reports {
			report.Scan()
			testkit.Equal(t, report.Text(), `"<nil>"`)
		}
		testkit.Equal(t, s.state().refreshes, round)
		s.wantSaved(t)
		s.revoke()
	}
}
