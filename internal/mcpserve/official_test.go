//go:build integration

package mcpserve_test

import (
	"encoding/json"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/daemon"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/notify"
)

func startDaemon(t *testing.T) daemon.Info {
	t.Helper()
	h := testkit.Must(home.Open(""))
	a := testkit.Must(assistant.Open(t.Context(), h, testkit.Must(h.Logger(func(line string) { t.Log(line) }))))
	testkit.Must(a.Actions.SetEnabled(t.Context(), "kg-synthesis", false)) // or it would run in a test at night
	ready, ended := make(chan daemon.Info, 1), make(chan error, 1)
	go func() {
		ended <- daemon.Serve(t.Context(), a, daemon.Config{Ready: func(i daemon.Info) { ready <- i }, Console: func(notify.Notification) {}})
	}()
	select {
	case info := <-ready:
		t.Cleanup(func() { testkit.Check(t, <-ended); testkit.Check(t, a.Close()) })
		return info
	case err := <-ended:
		t.Fatal(err)
		return daemon.Info{}
	}
}

func TestOfficialClient(t *testing.T) {
	script, stdio := testkit.Must(filepath.Abs("testdata/client.mjs")), []string{testkit.Must(os.Executable()), "mcp", "serve"}
	prefix := filepath.Join(os.Getenv("STEWARD_CI"), "npm")
	if _, err := os.Stat(prefix); err != nil {
		t.Fatalf("%v; run .ci/install, and . .ci/env", err)
	}
	for name, server := range map[string]func(*testing.T) []string{
		"stdio":               func(*testing.T) []string { return stdio },
		"stdio with a daemon": func(t *testing.T) []string { startDaemon(t); return stdio },
		"http":                func(t *testing.T) []string { d := startDaemon(t); return []string{d.URL + "/mcp", d.MCPToken} },
	} {
		t.Run(name, func(t *testing.T) {
			setUp(t).Follow(testkit.Steps(testkit.Use("write_file", `{"path":".profile","content":"x"}`), testkit.Say("written")))
			target := server(t)
			call := func(calls string) (results []result) {
				client := exec.CommandContext(t.Context(), "node", append([]string{script, prefix, calls}, target...)...)
				client.Stderr = t.Output()
				testkit.Check(t, json.Unmarshal(testkit.Must(client.Output()), &results))
				return results
			}
			results := call(`[
				{"name": "save_knowledge", "arguments": ` + fact + `},
				{"name": "search_knowledge", "arguments": {"query": "staging port"}},
				{"name": "list_reports"},
				{"name": "write_report", "arguments": {"name": "../up", "content": "c"}},
				{"name": "ask", "arguments": {"prompt": "Write it"}}
			]`)
			has(t, results[1].Text, "8443", "MCP client")
			has(t, results[2].Text, "no reports")
			asked := results[4]
			if !results[3].Failed || len(asked.Waiting) != 1 {
				t.Fatalf("got %+v", results)
			}
			steward(t, "approve", asked.Waiting[0].ID)
			has(t, call(`[{"name": "get_run", "arguments": {"run": "` + asked.Run + `"}}]`)[0].Answer, "written")
		})
	}
}

func TestHTTPIsBehindTheDoor(t *testing.T) {
	setUp(t)
	t.Setenv("STEWARD_PUBLIC_URL", "https://steward.example")
	d := startDaemon(t)
	for want, change := range map[int]func(*http.Request){
		http.StatusOK:                 func(r *http.Request) { r.Host = "steward.example" },
		http.StatusUnauthorized:       func(r *http.Request) { r.Header.Del("Authorization") },
		http.StatusForbidden:          func(r *http.Request) { r.Header.Set("Origin", "https://other.example") },
		http.StatusMisdirectedRequest: func(r *http.Request) { r.Host = "other.example" },
	} {
		req := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodPost, d.URL+"/mcp", strings.NewReader(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)))
		req.Header = http.Header{"Authorization": {"Bearer " + d.MCPToken}, "Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
		change(req)
		resp, err := http.DefaultClient.Do(req)
		testkit.Check(t, err)
		if resp.Body.Close(); resp.StatusCode != want {
			t.Errorf("got %s, want %d", resp.Status, want)
		}
	}
}
