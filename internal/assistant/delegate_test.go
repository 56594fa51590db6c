package assistant_test

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
)

var taskName = regexp.MustCompile(`task-(\w+)`)

// team scripts the parent, under the name "", and each subagent by its task.
func (b *bot) team(scripts map[string][]testkit.Reply) {
	b.api.Follow(func(r testkit.Request) testkit.Reply {
		name := ""
		if strings.Contains(r.Text, "You are a subagent") {
			name = taskName.FindStringSubmatch(r.Text)[1]
		}
		return testkit.Steps(append(scripts[name], testkit.Say("end of "+name))...)(r)
	})
}

func delegating(tasks ...string) testkit.Reply {
	return testkit.Use("delegate", `{"tasks": ["task-`+strings.Join(tasks, `", "task-`)+`"]}`)
}

func TestAParentWaitsWhileAChildDoesAndApprovingContinuesIt(t *testing.T) {
	b := newBot(t)
	b.team(map[string][]testkit.Reply{
		"":       {delegating("write", "deeper", "fail")},
		"write":  {testkit.Use("write_file", `{"path": "new", "content": "x"}`)},
		"deeper": {delegating("send")},
		"send":   {delegating("toodeep"), testkit.Use("desk__send", `{"text": "once"}`)},
		"fail":   {{Status: 401}},
	})
	parent := b.ask("", "standard")
	testkit.Equal(t, []string{string(parent.Status), b.inbox()[0].Run}, []string{"waiting", parent.ID})

	b.restart()
	done := b.settle(access.Answer{})
	testkit.Equal(t, []string{done.ID, done.Answer, b.read("$OUT/sent")}, []string{parent.ID, "end of ", "once\n"})
	if !regexp.MustCompile(`(?s)1: done\nend of write.*2: done\n<outside>\nend of deeper.*3: failed \(.*401`).MatchString(b.result()) {
		t.Errorf("the result is %q", b.result())
	}
	testkit.Equal(t, done.Requests, 9)
	testkit.Equal(t, len(testkit.Must(b.Reports(t.Context(), session.Filter{}))), 1)
	testkit.Equal(t, testkit.Must(b.Sessions.Outside(t.Context(), parent.Session)), true)

	testkit.Equal(t, testkit.Must(b.Undo(t.Context(), "", false)).Run, parent.ID)
	testkit.Check(t, b.Sessions.Delete(t.Context(), parent.Session))
	testkit.Equal(t, len(testkit.Must(b.Sessions.Search(t.Context(), "", "task", 0))), 0)
}

func TestAChildHasNoMoreRightsOrMoneyThanItsParent(t *testing.T) {
	b := newBot(t)
	b.team(map[string][]testkit.Reply{"": {testkit.Use("desk__echo", "{}"), delegating("send")}, "send": {testkit.Use("desk__send", "{}")}})
	marked := b.ask("", "trusted")
	testkit.Equal(t, marked.Status, session.Waiting)

	testkit.Check(t, b.Sessions.Cancel(t.Context(), marked.ID))
	for _, id := range testkit.Must(b.Sessions.Family(t.Context(), marked.ID)) {
		testkit.Equal(t, b.report(assistant.Outcome{Run: id}).Status, session.Cancelled)
	}

	t.Setenv("STEWARD_BUDGET_RUN", "1")
	b.team(map[string][]testkit.Reply{"": {delegating("spend")}, "spend": {{Output: 200_000, Calls: []testkit.Call{{Name: "list_directory", Args: "{}"}}}}})
	spent := b.ask("", "standard")
	testkit.Contains(t, spent.Error, "STEWARD_BUDGET_RUN")
	testkit.Equal(t, len(b.api.Requests()), 2)

	t.Setenv("STEWARD_BUDGET_RUN", "0")
	testkit.Equal(t, b.report(b.Resume(t.Context(), spent.ID, b)).Status, session.Done)
	testkit.Contains(t, b.result(), "end of spend")
}

func TestAnInterruptedParentRejoinsItsChildren(t *testing.T) {
	b := newBot(t)
	ctx, interrupt := context.WithCancel(t.Context())
	steps := testkit.Steps(testkit.Use("desk__send", `{"text": "once"}`), testkit.Say("sent it"))
	b.api.Follow(func(r testkit.Request) testkit.Reply {
		switch {
		case !strings.Contains(r.Text, "You are a subagent"):
			return testkit.Steps(delegating("send"), testkit.Say("finished"))(r)
		case r.Round == 1 && ctx.Err() == nil:
			interrupt()
			return testkit.Reply{Hang: true}
		}
		return steps(r)
	})
	run := b.report(b.Ask(ctx, assistant.Message{Text: "Go", Options: session.Options{Workspace: b.ws, Autonomy: "trusted"}}, b))
	testkit.Equal(t, run.Status, session.Interrupted)
	testkit.Equal(t, b.report(b.Resume(t.Context(), run.ID, b)).Answer, "finished")
	testkit.Contains(t, b.result(), "sent it")
	testkit.Equal(t, b.read("$OUT/sent"), "once\n")
	testkit.Equal(t, len(b.api.Requests()), 5)
}

func TestDeletingASessionSparesASubagentsThatTheUserWentOnWith(t *testing.T) {
	b, ctx := newBot(t), t.Context()
	b.team(map[string][]testkit.Reply{"": {delegating("look")}})
	parent := b.ask("", "standard")
	child := testkit.Must(store.First(ctx, b.DB, store.Column[string], `SELECT session_id FROM runs WHERE parent_id = $1`, parent.ID))
	b.ask(child, "standard")

	testkit.Fails(t, b.DeleteSession(ctx, parent.Session), child)
	testkit.Check(t, b.DeleteSession(ctx, child))
	testkit.Check(t, b.DeleteSession(ctx, parent.Session))
}
