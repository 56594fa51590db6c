package tracing_test

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	common "go.opentelemetry.io/proto/otlp/common/v1"
	otlp "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/cli"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/sandbox"
	"github.com/steward/steward/internal/tracing"
)

const (
	captureVariable = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
	patient         = "OTEL_EXPORTER_OTLP_TIMEOUT=120000" // so that a busy machine loses no span
)

func TestMain(m *testing.M) {
	sandbox.Main()
	os.Exit(m.Run())
}

// setUp makes a home whose .env has the given lines, and scripts its model.
func setUp(t *testing.T, settings ...string) *testkit.API {
	t.Helper()
	api := testkit.NewAPI(t)
	testkit.Isolate(t, api.Env())
	t.Chdir(t.TempDir())
	testkit.WriteFile(t, os.Getenv("STEWARD_HOME")+"/.env", strings.Join(settings, "\n"))
	return api
}

func steward(t *testing.T, status int, args ...string) (output string) {
	t.Helper()
	var out, notes strings.Builder
	if got := cli.Run(t.Context(), args, cli.Streams{In: strings.NewReader(""), Out: &out, Err: &notes}); got != status {
		t.Fatalf("steward %q: exit status %d, want %d\n%s", args, got, status, &notes)
	}
	return out.String() + notes.String()
}

// delegation has a subagent read a file that is missing.
func delegation(r testkit.Request) testkit.Reply {
	if strings.Contains(r.Text, "You are a subagent") {
		return testkit.Steps(testkit.Use("read_file", `{"path":"walrus.txt"}`), testkit.Say("no walrus"))(r)
	}
	return testkit.Steps(testkit.Use("delegate", `{"tasks":["find the walrus"]}`), testkit.Say("the walrus is gone"))(r)
}

// A collector decodes what it is sent with OTLP's own definitions.
type collector struct {
	URL string

	mu       sync.Mutex
	busy     int // requests to turn away
	header   http.Header
	path     string
	raw      string
	resource map[string]string
	spans    []*otlp.Span
}

func newCollector(t *testing.T) *collector {
	t.Helper()
	c := &collector{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.busy--; c.busy >= 0 {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		var data otlp.TracesData
		body := testkit.Must(io.ReadAll(r.Body))
		if err := proto.Unmarshal(body, &data); err != nil {
			t.Error(err)
			return
		}
		c.header, c.path, c.raw = r.Header, r.URL.Path, c.raw+string(body)
		c.resource = attributes(data.ResourceSpans[0].Resource.Attributes)
		c.spans = append(c.spans, data.ResourceSpans[0].ScopeSpans[0].Spans...)
	}))
	t.Cleanup(server.Close)
	c.URL = server.URL
	return c
}

func attributes(list []*common.KeyValue) map[string]string {
	all := map[string]string{}
	for _, kv := range list {
		switch v := kv.Value.Value.(type) {
		case *common.AnyValue_IntValue:
			all[kv.Key] = fmt.Sprint(v.IntValue)
		case *common.AnyValue_BoolValue:
			all[kv.Key] = fmt.Sprint(v.BoolValue)
		case *common.AnyValue_DoubleValue:
			all[kv.Key] = fmt.Sprint("positive: ", v.DoubleValue > 0)
		case *common.AnyValue_ArrayValue:
			all[kv.Key] = "[" + v.ArrayValue.Values[0].GetStringValue() + "]"
		default:
			all[kv.Key] = kv.Value.GetStringValue()
		}
	}
	return all
}

// tree draws the spans under one, or all if parent is nil.
func (c *collector) tree(parent *otlp.Span, indent string) (drawn string) {
	slices.SortFunc(c.spans, func(a, b *otlp.Span) int { return int(int64(a.StartTimeUnixNano - b.StartTimeUnixNano)) })
	for _, s := range slices.Clone(c.spans) {
		if parent == nil && s.ParentSpanId == nil || parent != nil && slices.Equal(s.ParentSpanId, parent.SpanId) && slices.Equal(s.TraceId, parent.TraceId) {
			status := strings.TrimPrefix(s.Status.GetCode().String(), "STATUS_CODE_") + " " + s.Status.GetMessage()
			drawn += indent + s.Name + ": " + strings.TrimSpace(status) + "\n" + c.tree(s, indent+"  ")
		}
	}
	return drawn
}

func (c *collector) wantTree(t *testing.T, want string) {
	t.Helper()
	model := attributes(c.spans[slices.IndexFunc(c.spans, func(s *otlp.Span) bool { return s.Kind == otlp.Span_SPAN_KIND_CLIENT })].Attributes)["gen_ai.request.model"]
	if diff := cmp.Diff(want, "\n"+strings.ReplaceAll(c.tree(nil, ""), " "+model, "")); diff != "" {
		t.Error(diff)
	}
}

func wantAll(t *testing.T, got, want map[string]string) {
	t.Helper()
	for name, value := range want {
		if got[name] != value {
			t.Errorf("%s is %q, want %q", name, got[name], value)
		}
	}
}

func TestSpansNestAndHoldNoText(t *testing.T) {
	c := newCollector(t)
	setUp(t, patient, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.URL+"/base/", "OTEL_EXPORTER_OTLP_HEADERS=authorization=Basic%20c2VzYW1l==, x-team=a",
		"OTEL_SERVICE_NAME=butler", "OTEL_RESOURCE_ATTRIBUTES=service.name=other,room=a%2Cb").Follow(delegation)
	steward(t, 0, "ask", "--session", "zoo", "Where is the walrus?")

	c.wantTree(t, `
invoke_agent steward: OK
  chat: OK
  execute_tool delegate: OK
    invoke_agent subagent: OK
      chat: OK
      execute_tool read_file: ERROR _OTHER
      chat: OK
  chat: OK
`)
	wantAll(t, attributes(c.spans[0].Attributes), map[string]string{"gen_ai.operation.name": "invoke_agent", "steward.run.status": "done"})
	wantAll(t, attributes(c.spans[1].Attributes), map[string]string{
		"gen_ai.operation.name": "chat", "gen_ai.provider.name": "openai", "gen_ai.conversation.id": "zoo", "gen_ai.request.stream": "true",
		"gen_ai.usage.input_tokens": "100", "gen_ai.usage.output_tokens": "10", "gen_ai.response.finish_reasons": "[tool_call]",
		"gen_ai.response.time_to_first_chunk": "positive: true",
	})
	wantAll(t, c.resource, map[string]string{"service.name": "butler", "room": "a,b"})
	wantAll(t, map[string]string{"path": c.path, "key": c.header.Get("Authorization"), "team": c.header.Get("X-Team")},
		map[string]string{"path": "/base/v1/traces", "key": "Basic c2VzYW1l==", "team": "a"})
	if strings.Contains(c.raw, "walrus") {
		t.Errorf("content was sent: %q", c.raw)
	}
	if listed := steward(t, 0, "config", "list"); strings.Contains(listed, "c2VzYW1l") {
		t.Errorf("the receiver's key is shown:\n%s", listed)
	}
}

func TestCapturedContentIsMasked(t *testing.T) {
	const secret = "hunter2-hunter2"
	c := newCollector(t)
	setUp(t, patient, "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+c.URL+"/exact", captureVariable+"=SPAN_ONLY", "ZOO_TOKEN="+secret).
		Follow(testkit.Steps(testkit.Use("read_file", `{"path":"`+secret+`"}`), testkit.Use("list_directory", `{"path":"."}`), testkit.Say("it is "+secret)))
	testkit.WriteFile(t, "walrus.txt", "")
	steward(t, 0, "ask", "Is it "+secret+"?")

	if tree := c.tree(nil, ""); strings.Contains(c.raw, secret) || c.path != "/exact" {
		t.Errorf("at %s:\n%s%q", c.path, tree, c.raw)
	}
	wantAll(t, attributes(c.spans[0].Attributes), map[string]string{
		"gen_ai.input.messages":  `[{"role":"user","parts":[{"type":"text","content":"Is it [secret]?"}]}]`,
		"gen_ai.output.messages": `[{"role":"assistant","parts":[{"type":"text","content":"it is [secret]"}],"finish_reason":"stop"}]`,
	})
	wantAll(t, attributes(c.spans[2].Attributes), map[string]string{"gen_ai.tool.call.arguments": `{"path":"[secret]"}`})
	for _, want := range []string{"walrus.txt", `"type":"tool_call_response"`, "You are Steward"} {
		if !strings.Contains(c.raw, want) {
			t.Errorf("%s was not sent", want)
		}
	}
}

func TestFailuresAndWaiting(t *testing.T) {
	c := newCollector(t)
	c.busy = 1
	api := setUp(t, patient, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.URL, "STEWARD_MAX_RETRIES=1", "STEWARD_AUTONOMY=conservative")
	api.Follow(testkit.Steps(testkit.Reply{Status: http.StatusInternalServerError, Text: "walrus"}))
	steward(t, 1, "ask", "Go")
	api.Follow(testkit.Steps(testkit.Use("write_file", `{"path":"a","content":"b"}`)))
	testkit.WriteFile(t, "flow.awl", "@start\n@task write\nGoal: Write.\n@end\n@end\n")
	steward(t, 3, "run", "flow.awl")

	c.wantTree(t, `
invoke_agent steward: ERROR 500
  chat: ERROR 500
  chat: ERROR 500
invoke_workflow flow.awl: UNSET
  invoke_agent task: UNSET
    chat: OK
    execute_tool write_file: UNSET
`)
}

func TestNoReceiverFailsARun(t *testing.T) {
	listen := func() net.Listener {
		return testkit.Must(new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0"))
	}
	silent, closed := listen(), listen()
	defer silent.Close()
	testkit.Check(t, closed.Close())
	for settings, warning := range map[string]string{
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + silent.Addr().String():                                    "had not answered when Steward exited",
		"OTEL_EXPORTER_OTLP_ENDPOINT=http://" + closed.Addr().String():                                    "traces could not be sent",
		"OTEL_EXPORTER_OTLP_PROTOCOL=grpc\nOTEL_EXPORTER_OTLP_ENDPOINT=http://" + silent.Addr().String():  "must be http/protobuf",
		"OTEL_EXPORTER_OTLP_HEADERS=sesame\nOTEL_EXPORTER_OTLP_ENDPOINT=http://" + silent.Addr().String(): "must be name=value",
		"OTEL_EXPORTER_OTLP_ENDPOINT=nonsense":                                                            "must be an http or https URL",
		"STEWARD_ENABLE_MLFLOW=true\nMLFLOW_TRACKING_URI=sqlite:///mlflow.db":                             "running mlflow server",
	} {
		t.Run(warning, func(t *testing.T) {
			setUp(t, settings)
			if output := steward(t, 0, "ask", "Go"); !strings.HasPrefix(output, "ok") || strings.Count(output, warning) != 1 {
				t.Errorf("got %q", output)
			}
		})
	}
}

func TestOff(t *testing.T) {
	named := "OTEL_EXPORTER_OTLP_ENDPOINT=" + newCollector(t).URL
	for _, settings := range [][]string{
		{}, {"OTEL_SERVICE_NAME=butler", captureVariable + "=true"}, {named, "OTEL_SDK_DISABLED=TRUE"}, {named, "OTEL_TRACES_EXPORTER=none"},
		{"MLFLOW_TRACKING_URI=" + newCollector(t).URL},
	} {
		setUp(t, settings...)
		h := testkit.Must(home.Open(""))
		if tracing.Open(h, testkit.Must(h.Logger(func(warning string) { t.Error(warning) }))) != nil {
			t.Errorf("%q turns tracing on", settings)
		}
	}
}
