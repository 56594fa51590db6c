package web_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/web"
)

// sameAs checks that the API and a command give the same JSON.
func (c *client) sameAs(path string, args ...string) {
	c.t.Helper()
	text, _ := c.call(200, "GET "+path, "")
	_, out, _ := c.command(append(args, "--json")...)
	var got, want any
	testkit.Check(c.t, json.Unmarshal([]byte(text), &got))
	testkit.Check(c.t, json.Unmarshal([]byte(out), &want))
	testkit.Equal(c.t, got, want)
}

// waitingItem starts a run that comes to wait.
func (c *client) waitingItem(replies ...testkit.Reply) (run, item string) {
	c.t.Helper()
	c.api.Follow(testkit.Steps(replies...))
	run = c.field("run", 202, "POST /api/runs", `{"prompt": "Go", "autonomy": "conservative", "model": "openai/gpt-4o"}`)
	c.reaches(run, session.Waiting)
	return run, c.field("id", 200, "GET /api/inbox", "")
}

var writeNote = testkit.Use("write_file", `{"path": "note.txt", "content": "hello"}`)

func TestEveryOperationDoesWhatIsDescribed(t *testing.T) {
	c := newSite(t).client()
	for _, path := range []string{"runs", "sessions", "inbox", "actions", "memory", "reports", "notifications", "usage"} {
		c.call(200, "GET /api/"+path, "")
	}

	run, item := c.waitingItem(writeNote, testkit.Say("Written."))
	c.sameAs("/api/inbox", "inbox")
	c.call(409, "POST /api/inbox/"+item+"/answer", `{"text": "yes"}`)
	c.call(202, "POST /api/inbox/"+item+"/approve", `{"always": false}`)
	c.call(404, "POST /api/inbox/"+item+"/approve", "")
	c.reaches(run, session.Done)
	c.call(200, "GET /api/runs/"+run+"/events", "")
	c.sameAs("/api/runs/"+run, "runs", "show", run)
	note := filepath.Join(c.field("workspace", 200, "GET /api/runs/"+run, ""), "note.txt")
	testkit.Equal(t, testkit.ReadFile(t, note), "hello")
	c.call(200, "POST /api/runs/"+run+"/undo", `{"force": false}`)
	testkit.Equal(t, testkit.ReadFile(t, note), "")
	c.call(409, "POST /api/runs/"+run+"/cancel", "")
	c.call(409, "POST /api/runs/"+run+"/resume", "")

	id := c.field("session", 200, "GET /api/runs?status=done&kind=ask", "")
	testkit.Equal(t, c.field("title", 200, "GET /api/sessions/"+id, ""), "Go")
	testkit.Contains(t, c.field("kind", 200, "GET /api/sessions/"+id+"/items?after=1", ""), "asked answered started message")

	run, item = c.waitingItem(writeNote, testkit.Say("Not written."))
	c.call(202, "POST /api/inbox/"+item+"/deny", `{"reason": "not today"}`)
	c.reaches(run, session.Done)
	testkit.Contains(t, c.api.Last().Results[0], "not today")

	run, item = c.waitingItem(testkit.Use("ask_user", `{"question": "Which?", "choices": ["Lyon", "Porto"]}`), testkit.Say("Fine."))
	c.call(202, "POST /api/inbox/"+item+"/answer", `{"text": "2"}`)
	c.reaches(run, session.Done)
	testkit.Contains(t, c.api.Last().Results[0], "Porto")

	run, _ = c.waitingItem(writeNote)
	testkit.Equal(t, c.field("status", 200, "POST /api/runs/"+run+"/cancel", ""), "cancelled")

	run = c.ask("standard", "From a terminal", testkit.Reply{Status: 400, Text: "no"})
	c.api.Follow(testkit.Steps(testkit.Use("write_report", `{"name": "week", "content": "# Quiet"}`), testkit.Say("Saved.")))
	c.call(202, "POST /api/runs/"+run+"/resume", "")
	c.reaches(run, session.Done)
	c.sameAs("/api/reports", "reports", "list")
	c.sameAs("/api/reports/week", "reports", "show", "week")
	c.sameAs("/api/sessions", "sessions", "list")

	testkit.WriteFile(t, filepath.Join(filepath.Dir(note), "flow.awl"), "@start\n@notify Hello\n@end\n")
	c.addAction(`{"name": "flow", "prompt": "flow.awl", "trigger": {"type": "webhook", "secret": "a-long-secret"}}`)
	run = c.field("run", 202, "POST /api/actions/flow/run", "")
	events, _ := c.call(200, "GET /api/runs/"+run+"/events", "")
	testkit.Contains(t, events, "event: step\n")
	c.until("the firing to be settled", func() bool { return c.field("running", 200, "GET /api/actions/flow", "") == "" })
	c.call(200, "POST /api/actions/flow/disable", "")
	testkit.Equal(t, testkit.Must(c.Actions.Get("flow")).Enabled, false)
	text, _ := c.call(200, "POST /api/actions/flow/enable", "")
	testkit.Equal(t, strings.Contains(text, "a-long-secret"), false)
	c.sameAs("/api/actions", "actions", "list")
	c.sameAs("/api/actions/flow?history=10", "actions", "show", "flow")
	testkit.Contains(t, c.field("message", 200, "GET /api/notifications?limit=5", ""), "Hello")
	c.sameAs("/api/runs", "runs", "list")
	c.sameAs("/api/usage?period=week", "cost", "week")

	c.call(201, "POST /api/memory", `{"key": "office", "text": "The office is in Lyon", "valid_from": "2020-01-01", "tags": ["work"]}`)
	c.call(201, "POST /api/memory", `{"key": "office", "text": "The office is in Porto", "valid_from": "2024-01-01"}`)
	testkit.Equal(t, c.field("text", 200, "GET /api/memory?q=office&valid_at=2022-01-01&tag=work", ""), "The office is in Lyon")
	c.sameAs("/api/memory?q=office", "memory", "search", "office")

	testkit.Equal(t, slices.Sorted(maps.Keys(c.succeeded)), slices.Sorted(slices.Values(web.Endpoints())))
}

func TestAMistakeIsExplainedAndStoresNothing(t *testing.T) {
	c := newSite(t).client()
	for _, m := range []struct {
		status              int
		request, body, want string
	}{
		{400, "POST /api/runs", ``, "prompt is empty"},
		{400, "POST /api/runs", `{"promt": "Hi"}`, "promt"},
		{400, "POST /api/runs", `{"prompt": 1}`, "not the JSON object"},
		{400, "POST /api/runs", `{"prompt": "Hi"} {}`, "nothing after it"},
		{400, "POST /api/runs", `{"prompt": "Hi", "autonomy": "total"}`, "conservative"},
		{400, "POST /api/runs", `{"prompt": "/nosuch"}`, "/nosuch"},
		{400, "GET /api/runs?limit=0", "", "from 1 to 500"},
		{400, "GET /api/runs?status=finished", "", "queued"},
		{400, "GET /api/memory?valid_at=soon", "", "valid_at"},
		{400, "POST /api/memory", `{"text": "No key"}`, "key"},
		{400, "GET /api/usage?period=ever", "", "today"},
		{404, "GET /api/runs/none", "", "none"},
		{404, "GET /api/runs/none/events", "", "none"},
		{404, "GET /api/sessions/none/items", "", "none"},
		{404, "GET /api/actions/none", "", "none"},
		{404, "GET /api/reports/..%2Fserve.token", "", ""},
		{404, "GET /api/none", "", "openapi.yaml"},
		{405, "DELETE /api/runs", "", "GET or POST"},
	} {
		testkit.Contains(t, c.field("error", m.status, m.request, m.body), m.want)
	}
	testkit.Equal(t, c.field("run", 200, "GET /api/runs", ""), "")
}

func TestMessagesOfOneSessionRunInOrderAndArePaged(t *testing.T) {
	c := newSite(t).client()
	held := make(chan string)
	c.api.Follow(testkit.Steps(testkit.Reply{Pieces: held, Text: "ok"}))
	var runs []string
	for i := range 7 { // more than there are workers
		runs = append(runs, c.field("run", 202, "POST /api/runs", fmt.Sprintf(`{"prompt": "message %d", "session": "one"}`, i)))
	}
	close(held)
	for _, run := range runs {
		c.reaches(run, session.Done)
	}
	for i, request := range c.api.Requests() {
		if request.Round != i || !strings.HasSuffix(strings.TrimSpace(request.Text), fmt.Sprint("message ", i)) {
			t.Errorf("request %d is %s", i, request.Text)
		}
	}

	var listed []string
	for next := "/api/runs?session=one&limit=3"; next != ""; {
		text, header := c.call(200, "GET "+next, "")
		listed = append(listed, pick(text, "run")...)
		next, _, _ = strings.Cut(strings.TrimPrefix(header.Get("Link"), "<"), ">")
	}
	slices.Reverse(listed)
	testkit.Equal(t, listed, runs)

	for _, name := range []string{"two", "three", "one"} {
		c.call(202, "POST /api/runs", `{"prompt": "Hi", "session": "`+name+`"}`)
	}
	testkit.Equal(t, c.field("session", 200, "GET /api/sessions?limit=2", ""), "one three")
	testkit.Equal(t, c.field("session", 200, "GET /api/sessions?limit=2&before=three", ""), "two")
}

func TestARepeatedKeyGetsTheSameRun(t *testing.T) {
	c := newSite(t).client()
	c.api.Follow(testkit.Steps(testkit.Use("ask_user", `{"question": "Where?"}`), testkit.Say("Fine.")))
	var twins sync.WaitGroup
	answers := make([]string, 8)
	for i := range answers {
		twins.Go(func() {
			_, text := c.fetch("POST", "/api/runs", `{"prompt": "Hi", "session": "s"}`, "Idempotency-Key", "first")
			answers[i] = pick(text, "run")[0]
		})
	}
	twins.Wait()
	run := c.field("run", 200, "GET /api/runs", "")
	testkit.Equal(t, slices.Compact(answers), []string{run})
	c.call(409, "POST /api/runs", `{"prompt": "Something else"}`, "Idempotency-Key", "first")

	c.reaches(run, session.Waiting)
	for range 2 {
		testkit.Equal(t, c.field("run", 202, "POST /api/runs", `{"prompt": "Lyon", "session": "s"}`, "Idempotency-Key", "second"), run)
		c.reaches(run, session.Done)
	}
	testkit.Equal(t, len(c.api.Requests()), 2)
}
