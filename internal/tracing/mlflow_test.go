//go:build integration

package tracing_test

import (
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

// startMLflow returns the URL of a real server with an empty store.
func startMLflow(t *testing.T) string {
	t.Helper()
	probe := testkit.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	url, port := "http://"+probe.Addr().String(), strconv.Itoa(probe.Addr().(*net.TCPAddr).Port)
	testkit.Check(t, probe.Close())

	dir := t.TempDir()
	log := testkit.Must(os.Create(filepath.Join(dir, "log")))
	defer log.Close()
	server := exec.CommandContext(t.Context(), "mlflow", "server", "--host", "127.0.0.1", "--port", port, "--workers", "1", "--backend-store-uri", "sqlite:///"+dir+"/mlflow.db")
	server.Dir, server.Stdout, server.Stderr = dir, log, log
	// It must call nobody, and needs no workers for jobs.
	server.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir, "MLFLOW_DISABLE_TELEMETRY=true", "MLFLOW_MODEL_CATALOG_URI=", "MLFLOW_SERVER_ENABLE_JOB_EXECUTION=false"}
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	server.Cancel = func() error { return syscall.Kill(-server.Process.Pid, syscall.SIGKILL) } // with its worker
	if err := server.Start(); err != nil {
		t.Fatalf("%v; run .ci/install, and . .ci/env", err)
	}
	exited := make(chan struct{})
	go func() { _ = server.Wait(); close(exited) }()
	t.Cleanup(func() { <-exited })

	for deadline := time.After(10 * time.Minute); ; {
		if resp, err := http.DefaultClient.Do(testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/health", nil))); err == nil {
			resp.Body.Close()
			return url
		}
		select {
		case <-time.After(200 * time.Millisecond):
			continue
		case <-exited:
		case <-deadline:
		}
		t.Fatalf("MLflow did not start:\n%s", testkit.ReadFile(t, log.Name()))
	}
}

// fetch gets a URL, or posts to it if there is a body.
func fetch[T any](t *testing.T, url, body string) (answer T) {
	t.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	req := testkit.Must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))
	req.Header.Set("Content-Type", "application/json")
	resp := testkit.Must(http.DefaultClient.Do(req)) //nolint:bodyclose // it is, below
	defer resp.Body.Close()
	if text := testkit.Must(io.ReadAll(resp.Body)); resp.StatusCode != http.StatusOK || json.Unmarshal(text, &answer) != nil {
		t.Fatalf("%s: %s: %s", url, resp.Status, text)
	}
	return answer
}

type mlflowTrace struct {
	ID       string            `json:"trace_id"`
	State    string            `json:"state"`
	Request  string            `json:"request_preview"`
	Response string            `json:"response_preview"`
	Metadata map[string]string `json:"trace_metadata"`
}

type mlflowSpan struct {
	Name   string `json:"name"`
	ID     string `json:"span_id"`
	Parent string `json:"parent_span_id"`
	Status struct{ Code string }
}

func TestMLflow(t *testing.T) {
	url := startMLflow(t)
	setUp(t, patient, "STEWARD_ENABLE_MLFLOW=true", "MLFLOW_TRACKING_URI="+url, "MLFLOW_EXPERIMENT_NAME=zoo & co").Follow(delegation)
	notes := steward(t, 0, "ask", "--session", "first", "Where is the walrus?")

	type found struct {
		Experiment struct {
			ID string `json:"experiment_id"`
		}
	}
	id := fetch[found](t, url+"/api/2.0/mlflow/experiments/get-by-name?experiment_name=zoo+%26+co", "").Experiment.ID
	t.Setenv("MLFLOW_EXPERIMENT_ID", id)
	t.Setenv(captureVariable, "true")
	notes += steward(t, 0, "ask", "Where is the walrus?")

	traces := fetch[struct{ Traces []mlflowTrace }](t, url+"/api/3.0/mlflow/traces/search",
		`{"locations":[{"type":"MLFLOW_EXPERIMENT","mlflow_experiment":{"experiment_id":"`+id+`"}}],"order_by":["timestamp_ms ASC"]}`).Traces
	if len(traces) != 2 {
		t.Fatalf("got %+v after %s", traces, notes)
	}
	plain, captured := traces[0], traces[1]
	var tokens struct {
		Input  int `json:"input_tokens"`
		Output int `json:"output_tokens"`
	}
	testkit.Check(t, json.Unmarshal([]byte(plain.Metadata["mlflow.trace.tokenUsage"]), &tokens))
	if plain.State != "OK" || tokens.Input != 400 || tokens.Output != 40 || plain.Metadata["mlflow.trace.session"] != "first" || plain.Request != "" {
		t.Errorf("without content: %+v", plain)
	}
	if !strings.Contains(captured.Request, "Where is the walrus?") || !strings.Contains(captured.Response, "the walrus is gone") {
		t.Errorf("with content: %+v", captured)
	}

	spans := fetch[struct{ Trace struct{ Spans []mlflowSpan } }](t, url+"/api/3.0/mlflow/traces/get?trace_id="+plain.ID, "").Trace.Spans
	var lineage []string
	for i := slices.IndexFunc(spans, func(s mlflowSpan) bool { return s.Status.Code == "STATUS_CODE_ERROR" }); i >= 0; {
		lineage = append(lineage, spans[i].Name)
		i = slices.IndexFunc(spans, func(s mlflowSpan) bool { return s.ID == spans[i].Parent })
	}
	if want := []string{"execute_tool read_file", "invoke_agent subagent", "execute_tool delegate", "invoke_agent steward"}; len(spans) != 8 || !slices.Equal(lineage, want) {
		t.Errorf("the failed span's lineage is %q, among %+v", lineage, spans)
	}
}
