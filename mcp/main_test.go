package mcp_test

import (
	"context"
	"encoding/json"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"go.uber.org/goleak"

	"github.com/steward/steward"
	"github.com/steward/steward/mcp"
)

// serverVariable turns the test binary into a stdio server: "sdk" for the
// SDK's, or the quirk of a rough one.
const serverVariable = "STEWARD_TEST_SERVER"

func TestMain(m *testing.M) {
	switch kind := os.Getenv(serverVariable); kind {
	case "":
		goleak.VerifyTestMain(m)
	case "sdk":
		_ = newDesk().Run(context.Background(), &sdk.StdioTransport{})
	default:
		serveRough(kind)
	}
}

func overStdio(kind string) mcp.Server {
	program, _ := os.Executable()
	return mcp.Server{Name: "desk", Command: program, Env: map[string]string{
		serverVariable: kind,
		"GORACE":       "atexit_sleep_ms=0",
		"GOCOVERDIR":   os.Getenv("GOCOVERDIR"),
	}}
}

// newDesk makes a well-behaved server with a little of everything.
func newDesk() *sdk.Server {
	s := sdk.NewServer(&sdk.Implementation{Name: "desk"}, &sdk.ServerOptions{Instructions: "Be brief.", PageSize: 2})
	add := func(name string, run func(context.Context, *sdk.CallToolRequest) string) {
		s.AddTool(&sdk.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object","properties":{"id":{"maximum":9223372036854775807}}}`)},
			func(ctx context.Context, req *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				return &sdk.CallToolResult{StructuredContent: json.RawMessage(run(ctx, req))}, nil
			})
	}
	echo := func(_ context.Context, req *sdk.CallToolRequest) string { return string(req.Params.Arguments) }
	add("echo", echo)
	add("cal.list", echo)
	add("revision", func(_ context.Context, req *sdk.CallToolRequest) string {
		return `"` + req.Session.InitializeParams().ProtocolVersion + `"`
	})
	// grow adds a tool, and does not return until the client has called it.
	add("grow", func(ctx context.Context, _ *sdk.CallToolRequest) string {
		used, use := context.WithCancel(ctx)
		add("grown", func(context.Context, *sdk.CallToolRequest) string { use(); return "{}" })
		<-used.Done()
		return "{}"
	})
	s.AddPrompt(&sdk.Prompt{Name: "digest", Arguments: []*sdk.PromptArgument{{Name: "days", Required: true}}},
		func(_ context.Context, req *sdk.GetPromptRequest) (*sdk.GetPromptResult, error) {
			return &sdk.GetPromptResult{Messages: []*sdk.PromptMessage{
				{Role: "user", Content: &sdk.TextContent{Text: "Last " + req.Params.Arguments["days"] + " days"}},
				{Role: "assistant", Content: &sdk.ImageContent{MIMEType: "image/png", Data: []byte(png)}},
			}}, nil
		})
	read := func(_ context.Context, req *sdk.ReadResourceRequest) (*sdk.ReadResourceResult, error) {
		return &sdk.ReadResourceResult{Contents: []*sdk.ResourceContents{{Text: "in " + req.Params.URI}}}, nil
	}
	s.AddResource(&sdk.Resource{URI: "desk://top", Name: "top", MIMEType: "text/plain"}, read)
	s.AddResourceTemplate(&sdk.ResourceTemplate{URITemplate: "desk://drawer/{n}", Name: "drawer"}, read)
	return s
}

const png = "\x89PNG\r\n\x1a\n..."

func streamable(s *sdk.Server, options sdk.StreamableHTTPOptions) http.Handler {
	return sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return s }, &options)
}

func legacySSE(s *sdk.Server) http.Handler {
	return sdk.NewSSEHandler(func(*http.Request) *sdk.Server { return s }, nil)
}

func connect(t *testing.T, server mcp.Server) *mcp.Client {
	t.Helper()
	// Ending the context shows, in every test, that it bounds only the connecting.
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	client, err := mcp.Connect(ctx, server)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { client.Close() })
	return client
}

func connectError(t *testing.T, server mcp.Server) error {
	t.Helper()
	client, err := mcp.Connect(t.Context(), server)
	if err == nil {
		client.Close()
		t.Fatal("connected, want an error")
	}
	return err
}

func call(t *testing.T, client *mcp.Client, name, args string) steward.Result {
	t.Helper()
	result, err := client.Call(t.Context(), name, json.RawMessage(args))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func callError(t *testing.T, client *mcp.Client, name string) error {
	_, err := client.Call(t.Context(), name, nil)
	return err
}

// callAside starts a call, and delivers its error when it is over.
func callAside(ctx context.Context, client *mcp.Client, name string) <-chan error {
	done := make(chan error, 1)
	go func() {
		_, err := client.Call(ctx, name, nil)
		done <- err
	}()
	return done
}

func tools(t *testing.T, client *mcp.Client) []steward.Tool {
	t.Helper()
	tools, err := client.Tools(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return tools
}

func names(tools []steward.Tool) string {
	var names []string
	for _, tool := range tools {
		names = append(names, tool.Name)
	}
	return strings.Join(names, " ")
}

func receive[T any](t *testing.T, ch <-chan T) T {
	t.Helper()
	select {
	case v := <-ch:
		return v
	case <-time.After(30 * time.Second):
		t.Fatal("nothing happened")
		panic("unreachable")
	}
}

func wantEqual[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

// wantError checks that err says each phrase, except those that start with "!".
func wantError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one with %q", phrases)
	}
	t.Log(err)
	wantText(t, err.Error(), phrases...)
}

func wantText(t *testing.T, text string, phrases ...string) {
	t.Helper()
	for _, want := range phrases {
		if phrase, absent := strings.CutPrefix(want, "!"); strings.Contains(text, phrase) == absent {
			t.Errorf("want %q in:\n%s", want, text)
		}
	}
}
