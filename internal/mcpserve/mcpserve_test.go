package mcpserve_test

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/cli"
	"github.com/steward/steward/internal/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	if len(os.Args) > 1 && os.Args[1] == "mcp" {
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

// setUp makes a home, and a workspace that is the current folder.
func setUp(t *testing.T) *testkit.API {
	t.Helper()
	api := testkit.NewAPI(t)
	testkit.Isolate(t, api.Env())
	t.Chdir(t.TempDir())
	return api
}

// steward runs a command as the user.
func steward(t *testing.T, args ...string) string {
	t.Helper()
	var out, notes strings.Builder
	cli.Run(t.Context(), args, cli.Streams{In: strings.NewReader(""), Out: &out, Err: &notes})
	return out.String() + notes.String()
}

// A guest is a client of steward mcp serve.
type guest struct {
	*mcp.ClientSession
	t     *testing.T
	leave func()
}

func connect(t *testing.T, flags ...string) guest {
	t.Helper()
	in, requests := io.Pipe()
	answers, out := io.Pipe()
	status := make(chan int)
	go func() {
		code := cli.Run(context.WithoutCancel(t.Context()), append([]string{"mcp", "serve"}, flags...), cli.Streams{In: in, Out: out, Err: t.Output()})
		out.Close()
		status <- code
	}()
	client := mcp.NewClient(&mcp.Implementation{Name: "Desk <app>\n"}, nil)
	g := guest{testkit.Must(client.Connect(t.Context(), &mcp.IOTransport{Reader: answers, Writer: requests}, nil)), t, sync.OnceFunc(func() {
		requests.Close()
		if code := <-status; code != 0 {
			t.Errorf("the server exited with %d", code)
		}
	})}
	t.Cleanup(g.leave)
	return g
}

type result struct {
	Text                         string
	Failed                       bool
	Run, Session, Status, Answer string
	Notifications                []string
	Waiting                      []struct{ ID string }
}

func (g guest) call(tool, args string) (r result) {
	g.t.Helper()
	answer := testkit.Must(g.CallTool(g.t.Context(), &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args)}))
	testkit.Check(g.t, json.Unmarshal(testkit.Must(json.Marshal(answer.StructuredContent)), &r))
	r.Text, r.Failed = answer.Content[0].(*mcp.TextContent).Text, answer.IsError
	return r
}

func (g guest) waits(tool, args string) result {
	g.t.Helper()
	r := g.call(tool, args)
	if r.Failed || r.Status != "waiting" || len(r.Waiting) != 1 {
		g.t.Fatalf("%s does not wait: %+v", tool, r)
	}
	has(g.t, r.Text, "inbox", r.Waiting[0].ID, "get_run", r.Run)
	return r
}

func (g guest) refused(tool, args, why string) {
	g.t.Helper()
	if r := g.call(tool, args); !r.Failed || !strings.Contains(r.Text, why) {
		g.t.Errorf("%s %s: got %+v, want an error with %q", tool, args, r, why)
	}
}

func (g guest) outcome(r result) result { return g.call("get_run", `{"run":"`+r.Run+`"}`) }

func has(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

const fact = `{"entity_type":"project_context","key":"port","content":"The staging port is 8443"}`

func TestAnnotations(t *testing.T) {
	setUp(t)
	var readOnly, openWorld []string
	for tool, err := range connect(t).Tools(t.Context(), nil) {
		testkit.Check(t, err)
		if tool.Annotations.ReadOnlyHint {
			readOnly = append(readOnly, tool.Name)
		} else if *tool.Annotations.OpenWorldHint {
			openWorld = append(openWorld, tool.Name)
		}
	}
	if !slices.Equal(readOnly, []string{"get_kg_entity", "get_run", "list_reports", "list_workflows", "read_report", "search_knowledge"}) ||
		!slices.Equal(openWorld, []string{"ask", "run_workflow"}) {
		t.Errorf("read-only: %q; open world: %q", readOnly, openWorld)
	}
}

func TestMemoryNeedsNoModelAndCanBeUndone(t *testing.T) {
	testkit.Isolate(t, nil)
	t.Chdir(t.TempDir())
	g := connect(t)
	saved := g.call("save_knowledge", fact)
	has(t, saved.Text, "Saved project_context:port")
	has(t, g.call("search_knowledge", `{"query":"staging port"}`).Text, "8443", "<outside>", "MCP client Desk-app", saved.Run)
	has(t, g.call("get_kg_entity", `{"entity_id":"port"}`).Text, "8443")
	has(t, g.call("search_knowledge", `{"query":"staging port","known_at":"2020-01-01"}`).Text, "Nothing")
	has(t, steward(t, "audit"), "save_knowledge", "it can be undone", "search_knowledge", "mcp:Desk-app")

	steward(t, "undo")
	has(t, g.call("search_knowledge", `{}`).Text, "Nothing")
}

func TestPreferenceWaitsEvenWhenTrusted(t *testing.T) {
	setUp(t)
	t.Setenv("STEWARD_AUTONOMY", "trusted")
	g := connect(t)
	r := g.waits("save_knowledge", `{"entity_type":"user_preference","key":"tone","content":"Be terse"}`)
	has(t, g.call("search_knowledge", `{}`).Text, "Nothing")
	g.leave()

	has(t, steward(t, "inbox"), "Be terse", "from the MCP client Desk-app")
	steward(t, "approve", r.Waiting[0].ID)
	has(t, connect(t).outcome(r).Text, "Saved user_preference:tone")
}

func TestReports(t *testing.T) {
	setUp(t)
	t.Setenv("ZOO_TOKEN", "hunter2-hunter2")
	g := connect(t)
	g.call("write_report", `{"name":"notes","content":"one hunter2-hunter2"}`)
	g.call("append_to_report", `{"name":"notes","content":"two","section":"More"}`)
	has(t, g.call("list_reports", `{}`).Text, "notes.md")
	has(t, g.call("read_report", `{"name":"notes"}`).Text, "<outside>", "one [secret]", "two")

	steward(t, "config", "set", "STEWARD_AUTONOMY", "conservative")
	r := g.waits("write_report", `{"name":"notes","content":"three"}`)
	steward(t, "deny", r.Waiting[0].ID)
	g.refused("get_run", `{"run":"`+r.Run+`"}`, "denied")
	has(t, g.call("read_report", `{"name":"notes"}`).Text, "two")
}

func TestBadCalls(t *testing.T) {
	setUp(t)
	g := connect(t)
	g.refused("save_knowledge", `{"entity_type":"gossip","key":"k","content":"c"}`, "entity_type must be")
	g.refused("read_report", `{"name":"missing"}`, "missing")
	g.refused("write_report", `{"name":"../up","content":"c"}`, "../up")
	g.refused("write_report", `{"name":"n","content":"c","__save_to_file":"a"}`, "__save_to_file")
	g.refused("ask", `{"prompt":"Go","autonomy":"trusted"}`, "autonomy")
	g.refused("ask", `{"prompt":" "}`, "empty")
	g.refused("run_workflow", `{"script_path":"missing.awl"}`, "no script")
	has(t, steward(t, "mcp", "serve", "--workspace", "missing"), "is not a folder")
}

func TestAskIsNotTheUser(t *testing.T) {
	api := setUp(t)
	t.Setenv("STEWARD_AUTONOMY", "trusted")
	var users result
	testkit.Check(t, json.Unmarshal([]byte(steward(t, "ask", "--json", "Hello")), &users))
	g := connect(t)
	g.refused("get_run", `{"run":"`+users.Run+`"}`, "no run of yours")
	g.refused("ask", `{"prompt":"Go","session":"`+users.Session+`"}`, "no session of yours")

	first := g.call("ask", `{"prompt":"/walrus likes herring"}`)
	has(t, api.Last().Text, "<outside>\n/walrus likes herring", "Desk-app")
	has(t, g.call("search_knowledge", `{"query":"walrus herring"}`).Text, "<outside>\n- guest said")

	api.Follow(testkit.Steps(testkit.Say("ok"), testkit.Use("write_file", `{"path":".profile","content":"x"}`), testkit.Say("written")))
	followUp := `{"prompt":"Write it","session":"` + first.Session + `"}`
	r := g.waits("ask", followUp)
	g.refused("ask", followUp, "waiting for the user")
	steward(t, "approve", r.Waiting[0].ID)
	if r = g.outcome(r); first.Text != "ok" || r.Answer != "written" || testkit.ReadFile(t, ".profile") != "x" {
		t.Errorf("got %+v, and then %+v", first, r)
	}
}

func TestWorkflows(t *testing.T) {
	api := setUp(t)
	testkit.WriteFile(t, os.Getenv("STEWARD_HOME")+"/workflows/greet.awl", "@start\n@notify Hello, ${name}\n@return name\n@end\n")
	testkit.WriteFile(t, "touch.awl", "@start\n@task touch\nGoal: Run `touch made`.\n@end\n@end\n")
	testkit.WriteFile(t, "broken.awl", "@nonsense")
	g := connect(t)
	has(t, g.call("list_workflows", `{}`).Text, `"workflows/greet.awl"`, `"inputs":["name"]`, `"touch.awl"`, `"broken.awl","ok":false`)

	r := g.call("run_workflow", `{"script_path":"workflows/greet.awl","variables":{"name":9007199254740993}}`)
	if r.Text != "9007199254740993" || !slices.Equal(r.Notifications, []string{"Hello, 9007199254740993"}) {
		t.Errorf("got %+v", r)
	}

	api.Follow(testkit.Steps(testkit.Use("run_shell", `{"command":"touch made","access":"host"}`), testkit.Use("finish_task", `{"status":"success"}`)))
	r = g.waits("run_workflow", `{"script_path":"touch.awl"}`) // its backticks grant nothing
	steward(t, "approve", r.Waiting[0].ID)
	if r = g.outcome(r); r.Status != "done" || testkit.ReadFile(t, "made") != "" {
		t.Errorf("got %+v", r)
	}
}

func TestLeavingInterruptsARun(t *testing.T) {
	api := setUp(t)
	g := connect(t)
	asked := make(chan struct{})
	api.Follow(func(testkit.Request) testkit.Reply { close(asked); return testkit.Reply{Hang: true} })
	go func() { <-asked; g.leave() }()
	_, _ = g.CallTool(t.Context(), &mcp.CallToolParams{Name: "ask", Arguments: json.RawMessage(`{"prompt":"Go"}`)}) // which gets no answer
	g.leave()

	var runs []result
	testkit.Check(t, json.Unmarshal([]byte(steward(t, "runs", "list", "--json")), &runs))
	has(t, connect(t).outcome(runs[0]).Text, "steward runs resume "+runs[0].Run)
}

func TestTheUsersFolderIsNoWorkspace(t *testing.T) {
	api := setUp(t)
	t.Chdir(os.Getenv("HOME"))
	connect(t).call("ask", `{"prompt":"Go"}`)
	has(t, api.Last().Text, "steward/default/workspace\n")
	connect(t, "--workspace", "~").call("ask", `{"prompt":"Go"}`)
	has(t, api.Last().Text, "Workspace: "+os.Getenv("HOME")+"\n")
}
