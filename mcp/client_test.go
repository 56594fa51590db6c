package mcp_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steward/steward"
	"github.com/steward/steward/mcp"
)

// onEachTransport runs a test against the SDK's server, reached in every way.
func onEachTransport(t *testing.T, test func(t *testing.T, server mcp.Server, revision string)) {
	const modern, legacy = "2026-07-28", "2025-11-25"
	t.Run("stdio", func(t *testing.T) { test(t, overStdio("sdk"), modern) })
	for _, tt := range []struct {
		name, revision string
		transport      mcp.Transport
		handler        http.Handler
	}{
		{"stateless", modern, "", streamable(newDesk(), sdk.StreamableHTTPOptions{Stateless: true})},
		{"session", legacy, mcp.StreamableHTTP, streamable(newDesk(), sdk.StreamableHTTPOptions{})},
		{"session with JSON", legacy, "", streamable(newDesk(), sdk.StreamableHTTPOptions{JSONResponse: true})},
		{"SSE found", legacy, "", legacySSE(newDesk())},
		{"SSE named", legacy, mcp.SSE, legacySSE(newDesk())},
	} {
		t.Run(tt.name, func(t *testing.T) {
			server := overHTTP(t, tt.handler)
			server.Transport = tt.transport
			test(t, server, tt.revision)
		})
	}
}

func TestEveryFeature(t *testing.T) {
	onEachTransport(t, func(t *testing.T, server mcp.Server, revision string) {
		client, ctx := connect(t, server), t.Context()
		check := func(got, want any, err error) {
			t.Helper()
			if diff := cmp.Diff(want, got); err != nil || diff != "" {
				t.Errorf("error %v, difference:\n%s", err, diff)
			}
		}
		wantEqual(t, client.Instructions(), "Be brief.")
		wantEqual(t, call(t, client, "revision", "").Text, `"`+revision+`"`)

		all := tools(t, client)
		wantEqual(t, names(all), "desk__cal_list desk__echo desk__grow desk__revision")
		wantText(t, string(all[0].Schema), "9223372036854775807")
		result, err := all[0].Run(ctx, []byte(`{"id": 9007199254740993}`))
		check(result, steward.Result{Text: `{"id":9007199254740993}`}, err)
		wantError(t, callError(t, client, "absent"), `"desk"`, "unknown tool", "!outcome")

		prompts, err := client.Prompts(ctx)
		check(prompts, []mcp.Prompt{{Name: "digest", Arguments: []mcp.Argument{{Name: "days", Required: true}}}}, err)
		messages, err := client.Prompt(ctx, "digest", map[string]string{"days": "7"})
		check(messages, []steward.Message{
			{Role: steward.RoleUser, Parts: []steward.Part{steward.TextPart("Last 7 days")}},
			{Role: steward.RoleAssistant, Parts: []steward.Part{steward.ImagePart("image/png", []byte(png))}},
		}, err)
		_, err = client.Prompt(ctx, "absent", nil)
		wantError(t, err, "prompt absent")

		resources, err := client.Resources(ctx)
		check(resources, []mcp.Resource{
			{URI: "desk://top", Name: "top", MediaType: "text/plain"},
			{URI: "desk://drawer/{n}", Name: "drawer", Template: true},
		}, err)
		result, err = client.ReadResource(ctx, "desk://drawer/2")
		check(result, steward.Result{Text: "in desk://drawer/2"}, err)
		_, err = client.ReadResource(ctx, "desk://floor")
		wantError(t, err, "reading desk://floor")
	})
}

func TestToolsChangeDuringACall(t *testing.T) {
	onEachTransport(t, func(t *testing.T, server mcp.Server, _ string) {
		var client atomic.Pointer[mcp.Client]
		listed := make(chan string, 10)
		server.OnToolsChanged = func() {
			if c := client.Load(); c != nil {
				all, _ := c.Tools(t.Context())
				listed <- names(all)
				_ = callError(t, c, "grown")
			}
		}
		client.Store(connect(t, server))
		tools(t, client.Load())
		if err := receive(t, callAside(t.Context(), client.Load(), "grow")); err != nil {
			t.Fatal(err)
		}
		wantText(t, receive(t, listed), "desk__grown")
	})
}

func TestCloseFailsCallsInFlight(t *testing.T) {
	onEachTransport(t, func(t *testing.T, server mcp.Server, _ string) {
		running := make(chan struct{}, 10)
		server.OnToolsChanged = func() { running <- struct{}{} }
		client := connect(t, server)
		tools(t, client)
		done := callAside(t.Context(), client, "grow")
		receive(t, running)
		call(t, client, "echo", "") // calls overlap

		client.Close()
		wantError(t, receive(t, done), "closed", "outcome is unknown")
		wantError(t, callError(t, client, "echo"), "closed", "!unknown")
		if server.URL != "" { // release the handler, which may not have been told
			server.OnToolsChanged = nil
			call(t, connect(t, server), "grown", "")
		}
	})
}

func TestBadServers(t *testing.T) {
	const url = "http://127.0.0.1:0"
	for want, server := range map[string]mcp.Server{
		"no command and no URL": {},
		"only one":              {Command: "x", URL: url},
		"needs a URL":           {Command: "x", Transport: mcp.SSE},
		"needs a command":       {URL: url, Transport: mcp.Stdio},
		"unknown transport":     {URL: url, Transport: "pigeon"},
		"syntax error":          {Command: "x", ReadOnlyTools: []string{"get_["}},
		"negative":              {Command: "x", StartTimeout: -1},
		"not valid":             {URL: "http://me:hunter2@bad host/?key=hunter2"},
		"write it like":         {URL: "localhost:8000/mcp"},
	} {
		wantError(t, connectError(t, server), want, "!hunter2")
	}
}

// A flakyNetwork serves a handler with no sockets, so that time can be faked.
type flakyNetwork struct {
	handler http.Handler
	down    atomic.Bool
	starts  atomic.Int32
}

func (n *flakyNetwork) RoundTrip(req *http.Request) (*http.Response, error) {
	if req.Header.Get("Mcp-Method") == "server/discover" {
		n.starts.Add(1)
	}
	if n.down.Load() {
		return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
	}
	if req.Body == nil {
		req.Body = http.NoBody
	}
	w := httptest.NewRecorder()
	n.handler.ServeHTTP(w, req)
	if err := req.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func (n *flakyNetwork) server() mcp.Server {
	return mcp.Server{URL: "http://desk.invalid/mcp", HTTPClient: &http.Client{Transport: n}}
}

func TestRestartsBackOff(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		network := &flakyNetwork{handler: posts(func(x exchange) { x.respond(x.asLegacy()) })}
		client := connect(t, network.server())

		network.down.Store(true)
		for start := time.Now(); time.Since(start) < 2*time.Minute; time.Sleep(100 * time.Millisecond) {
			before := time.Now()
			wantText(t, callError(t, client, "echo").Error(), "connection refused", "!unknown")
			if took := time.Since(before); took > 2*time.Second {
				t.Fatalf("a call waited %s", took)
			}
		}
		if n := network.starts.Load(); n < 8 || n > 14 {
			t.Errorf("%d starts in two minutes, want about 11", n)
		}
		wantError(t, callError(t, client, "echo"), "try again in")

		network.down.Store(false)
		time.Sleep(30 * time.Second)
		call(t, client, "echo", "")
	})
}

func TestARestartOutlivesTheCallThatBeganIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var forgotten atomic.Bool
		network := &flakyNetwork{handler: posts(func(x exchange) {
			if x.Method == "initialize" {
				time.Sleep(time.Minute)
				x.w.Header().Set("Mcp-Session-Id", "s")
			} else if forgotten.Swap(false) {
				x.fail(http.StatusNotFound, "")
				return
			}
			x.respond(x.asLegacy())
		})}
		client := connect(t, network.server())
		forgotten.Store(true)

		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		_, err := client.Call(ctx, "echo", nil)
		wantError(t, err, "still restarting", "!unknown")
		call(t, client, "echo", "")
		wantEqual(t, network.starts.Load(), 2)
	})
}
