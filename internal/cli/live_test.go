//go:build live

package cli_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

// The whole command, with the first of STEWARD_LIVE_MODELS, a real file and a real MCP server.
func TestLiveAsk(t *testing.T) {
	models := strings.Fields(os.Getenv("STEWARD_LIVE_MODELS"))
	if len(models) == 0 {
		t.Fatal("set STEWARD_LIVE_MODELS")
	}
	t.Setenv("STEWARD_HOME", t.TempDir())
	t.Setenv(testkit.NoDesktop(t.TempDir()))
	t.Setenv("STEWARD_MODEL", strings.Replace(models[0], "openai-responses/", "openai/", 1))
	steward := func(args ...string) string {
		cmd := exec.CommandContext(t.Context(), "steward", args...)
		cmd.Dir, cmd.Stderr = "../..", t.Output()
		out, err := cmd.Output()
		t.Logf("steward %q: %v\n%s", args, err, out)
		return string(out)
	}
	steward("mcp", "add", "time", "--", "mcp-server-time", "--local-timezone", "UTC")

	for _, c := range []struct{ tool, parameter, value, result string }{
		{"read_file", "path", "go.mod", "module github.com"},
		{"time__get_current_time", "timezone", "UTC", `"datetime"`},
	} {
		t.Run(c.tool, func(t *testing.T) {
			if os.Getenv("STEWARD_LIVE_FORCE_TOOL") != "" {
				t.Setenv("LLAMACPP_BASE_URL", forcing(t, os.Getenv("LLAMACPP_BASE_URL"), c.tool, c.parameter, c.value))
			}
			var run struct{ Answer string }
			out := steward("ask", "--json", "--session", c.tool, "Use "+c.tool+" with "+c.parameter+" "+c.value+". What does it say?")
			testkit.Check(t, json.Unmarshal([]byte(out), &run))
			if run.Answer == "" {
				t.Error("there is no answer")
			}
			testkit.Contains(t, steward("sessions", "export", c.tool), c.result)
		})
	}
}

// forcing returns a proxy that leaves a weak model one call to make, and then
// none. The server still writes and streams both replies.
func forcing(t *testing.T, baseURL, tool, parameter, value string) string {
	t.Helper()
	target := testkit.Must(url.Parse(baseURL))
	only := `[{"type":"function","function":{"name":"` + tool + `","parameters":{"type":"object","additionalProperties":false,` +
		`"properties":{"` + parameter + `":{"enum":["` + value + `"]}},"required":["` + parameter + `"]}}}]`
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(r *httputil.ProxyRequest) {
		var request map[string]json.RawMessage
		if err := json.NewDecoder(r.In.Body).Decode(&request); err != nil {
			t.Error(err)
			return
		}
		request["tools"], request["tool_choice"] = []byte(only), []byte(`"required"`)
		if bytes.Contains(request["messages"], []byte(`"tool_call_id"`)) {
			request["tool_choice"] = []byte(`"none"`)
		}
		body := testkit.Must(json.Marshal(request))
		r.Out.Body, r.Out.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		r.Out.URL = target.JoinPath("chat/completions")
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL
}
