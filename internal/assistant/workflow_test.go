package assistant_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/session"
)

func finish(values string) testkit.Reply {
	return testkit.Use("finish_task", `{"status": "success", "values": `+values+`}`)
}

var taskLine = regexp.MustCompile(`(?m)^Task: (\S+)`)

// tasks scripts the model by the name of the task; "" stands for any other request.
func (b *bot) tasks(scripts map[string]testkit.Script) {
	b.api.Follow(func(r testkit.Request) testkit.Reply {
		if match := taskLine.FindStringSubmatch(r.Text); match != nil {
			return scripts[match[1]](r)
		}
		return scripts[""](r)
	})
}

func (b *bot) script(path, body string) { b.write(path, "@start\n"+body+"\n@end\n") }

func (b *bot) start(ctx context.Context, vars string) assistant.Outcome {
	var given awl.Vars
	testkit.Check(b.t, json.Unmarshal([]byte(vars), &given))
	return b.RunScript(ctx, "flow.awl", given, session.Options{Workspace: b.ws}, b)
}

func (b *bot) run(body string) assistant.Report {
	b.t.Helper()
	b.script("$WS/flow.awl", body)
	return b.report(b.start(b.t.Context(), "{}"))
}

func ended(r assistant.Report) string { return fmt.Sprint(r.Status, " ", r.Return) }

func TestHowATaskGetsItsValues(t *testing.T) {
	const flow = "@loop one as i collect=r\n@task t\nGoal: Count.\nExpose: a, b\n@end\n@end\n@return r[0]"
	withText := func(reply testkit.Reply, text string) testkit.Reply { reply.Text = text; return reply }
	for name, c := range map[string]struct {
		task     []testkit.Reply
		followUp string
		want     string
		requests int
	}{
		"reported":            {[]testkit.Reply{finish(`{"a": 9007199254740993, "b": null, "c": 3}`)}, "", `{"a":9007199254740993,"b":null}`, 1},
		"after a bad call":    {[]testkit.Reply{finish(`[1]`), testkit.Use("internal__finish_task", `{"status": "failed"}`), finish(`{"a": 1, "b": 2}`)}, "", `{"a":1,"b":2}`, 3},
		"after the nudge":     {[]testkit.Reply{testkit.Say("Done."), finish(`{"a": 1, "b": 2}`)}, "", `{"a":1,"b":2}`, 2},
		"in the reply":        {[]testkit.Reply{testkit.Say(`So: {"a": 1, "b": 2}`), testkit.Say("As I said.")}, "", `{"a":1,"b":2}`, 2},
		"by the follow-up":    {[]testkit.Reply{withText(finish(`{"a": 1}`), "b is two")}, `{"a": 7, "b": 2}`, `{"a":1,"b":2}`, 2},
		"which never guesses": {[]testkit.Reply{withText(finish(`{"a": 1}`), "No idea of b")}, `{"b": null}`, `{"a":1}`, 2},
		"and needs a reply":   {[]testkit.Reply{finish(`{"a": 1}`)}, "", `{"a":1}`, 1},
	} {
		t.Run(name, func(t *testing.T) {
			b := newBot(t)
			b.tasks(map[string]testkit.Script{"t": testkit.Steps(c.task...), "": func(r testkit.Request) testkit.Reply {
				testkit.Equal(t, len(r.Tools), 0)
				return testkit.Say(c.followUp)
			}})
			testkit.Equal(t, ended(b.run("@set one = [1]\n"+flow)), "done "+c.want)
			testkit.Equal(t, len(b.api.Requests()), c.requests)
		})
	}
}

func TestATaskOutOfTurnsMayOnlyReport(t *testing.T) {
	b := newBot(t)
	b.tasks(map[string]testkit.Script{"t": func(r testkit.Request) testkit.Reply {
		return testkit.Use("write_file", fmt.Sprintf(`{"path": "f%d", "content": "x"}`, r.Round))
	}})
	r := b.run("@task t max_tool_calls=2\nGoal: Write.\n@end\n@notify never")
	testkit.Equal(t, r.Status, session.Failed)
	testkit.Contains(t, r.Error, "turn limit")
	testkit.Contains(t, b.api.Last().Text, "Call finish_task now")
	testkit.Equal(t, len(testkit.Must(os.ReadDir(b.ws))), 4) // the script, and the files of three turns
}

func TestBackticksGrantOnlyTheirLiteralWords(t *testing.T) {
	const flow = "@set more = x; touch owned\n@task t\nGoal: Run `touch allowed ${more}`.\n@end"
	host := func(command string) testkit.Script {
		return testkit.Steps(testkit.Use("run_shell", fmt.Sprintf(`{"command": %q, "access": "host"}`, command)), finish("{}"))
	}
	b := newBot(t)
	for command, want := range map[string]session.Status{
		"touch allowed x": session.Done, "touch owned": session.Waiting, "touch allowed x; touch owned": session.Waiting,
	} {
		b.tasks(map[string]testkit.Script{"t": host(command)})
		r := b.run(flow)
		if testkit.Equal(t, r.Status, want); r.Status == session.Waiting {
			testkit.Check(t, b.Cancel(t.Context(), r.ID))
		}
	}

	// The same script grants nothing when the model has chosen it.
	b.tasks(map[string]testkit.Script{
		"t": host("touch allowed y"), "": testkit.Steps(testkit.Use("introspection__execute_awl_script", `{"script_path": "flow.awl"}`), testkit.Say("finished")),
	})
	testkit.Equal(t, b.ask("", "").Status, session.Waiting)
	testkit.Equal(t, b.settle(access.Answer{}).Answer, "finished")
	testkit.Equal(t, b.read("$WS/y"), "")
}

func TestTheModelsScriptTools(t *testing.T) {
	b := newBot(t)
	b.script("$BOT/double.awl", "@return n")
	b.script("$WS/warned.awl", "@notify ${later}\n@set later = 1")
	b.write("$OUT/private.txt", "a private line")
	for call, want := range map[string]string{
		`execute_awl_script {"script_path": "double.awl", "variables": {"n": [0]}}`: "done\n[0]",
		`execute_awl_script {"script_path": "double.awl"}`:                          "n=",
		`execute_awl_script {"script_path": "warned.awl"}`:                          "has warnings",
		`execute_awl_script {"script_path": "nowhere.awl"}`:                         "there is no script",
		`inspect_awl_script {"script_path": "double.awl"}`:                          `"inputs":["n"]`,
		`inspect_awl_script {"script_path": "mcp_servers.yaml"}`:                    "off limits",
		`validate_awl_script {"awl_code": "@start\n@notfy x\n@end"}`:                "@notify",
	} {
		b.attempt("", call)
		testkit.Contains(t, b.result(), want)
	}
	testkit.Equal(t, b.attempt("", `inspect_awl_script {"script_path": "$OUT/private.txt"}`).Status, session.Waiting)
	b.attempt("", `finish_task {"status": "success"}`)
	testkit.Contains(t, b.result(), "unknown tool")
}

func TestAScriptDoesNotUseItsCallersTime(t *testing.T) {
	b := newBot(t)
	var got string
	for _, limit := range []int{1, 20} { // on a busy machine, the caller's own work may use up the first
		t.Setenv("STEWARD_QUERY_TIMEOUT", fmt.Sprint(limit))
		b.script("$WS/slow.awl", fmt.Sprintf("@wait %ds\n@return 0", limit+1))
		r := b.attempt("", `execute_awl_script {"script_path": "slow.awl"}`)
		if got = fmt.Sprint(r.Status, " ", b.api.Last().Results); got == "done [done\n0]" {
			return
		}
	}
	t.Errorf("got %q, want the script's result", got)
}

func TestAWaitingScriptIsNotStartedTwice(t *testing.T) {
	b := newBot(t)
	b.tasks(map[string]testkit.Script{"t": func(r testkit.Request) testkit.Reply {
		n := regexp.MustCompile(`Send (\d)`).FindStringSubmatch(r.Text)[1]
		return testkit.Steps(testkit.Use("desk__send", `{"text": "`+n+`"}`), finish(`{"n": `+n+`}`))(r)
	}})
	r := b.run("@set all = [1, 2, 3]\n@loop all as i parallel=2 collect=r\n@task t\nGoal: Send ${i}.\nExpose: n\n@end\n@end\n@return r")
	testkit.Equal(t, len(b.inbox()), 2)
	if _, ok := errors.AsType[*session.BusyError](b.start(t.Context(), "{}").Err); !ok {
		t.Error("a second run was started")
	}
	for r.Status == session.Waiting {
		b.restart()
		r = b.settle(access.Answer{})
	}
	testkit.Equal(t, ended(r), `done [{"n":1},{"n":2},{"n":3}]`)
	testkit.Equal(t, slices.Sorted(slices.Values(strings.Fields(b.read("$OUT/sent")))), []string{"1", "2", "3"})
	testkit.Equal(t, r.Usage.Input, 600)
}

func TestResumingRetriesOnlyATaskThatBrokeOff(t *testing.T) {
	const flow = "@notify ${tmpdir}\n@task one\nGoal: Write in ${tmpdir}/note\n@end\n@task two\nGoal: Read ${tmpdir}/note\nExpose: x\n@end\n@return x"
	b := newBot(t)
	path := func(r testkit.Request) string { return regexp.MustCompile(`/\S+/note`).FindString(r.Text) }
	b.tasks(map[string]testkit.Script{
		"one": func(r testkit.Request) testkit.Reply {
			return testkit.Steps(testkit.Use("write_file", `{"path": "`+path(r)+`", "content": "kept"}`), finish("{}"))(r)
		},
		"two": testkit.Steps(testkit.Reply{Status: 400, Text: "outage"}),
	})
	r := b.run(flow)
	testkit.Contains(t, r.Error, "outage")

	b.tasks(map[string]testkit.Script{"two": func(r testkit.Request) testkit.Reply {
		return testkit.Steps(testkit.Use("read_file", `{"path": "`+path(r)+`"}`), finish(`{"x": 1}`))(r)
	}})
	r = b.report(b.Resume(t.Context(), r.ID, b))
	testkit.Equal(t, ended(r), "done 1")
	testkit.Contains(t, b.result(), "kept")
	if _, err := os.Stat(r.Notifications[0]); len(r.Notifications) != 1 || !os.IsNotExist(err) {
		t.Errorf("notifications %q; tmpdir: %v", r.Notifications, err)
	}

	b.tasks(map[string]testkit.Script{"one": testkit.Steps(testkit.Use("finish_task", `{"status": "failed", "reason": "no ink"}`))})
	r = b.report(b.Resume(t.Context(), b.run(flow).ID, b))
	testkit.Contains(t, r.Error, "no ink")
	testkit.Equal(t, len(b.api.Requests()), 1)
}

func TestABudgetStopsAWorkflowUntilItIsRaised(t *testing.T) {
	b := newBot(t)
	t.Setenv("STEWARD_BUDGET_RUN", "0.0005")
	b.tasks(map[string]testkit.Script{"t": testkit.Steps(finish(`{"n": 1}`))})
	r := b.run("@set all = [1, 2, 3, 4]\n@loop all as i collect=r\n@task t\nGoal: Go.\nExpose: n\n@end\n@end\n@return len(r)")
	testkit.Contains(t, r.Error, "STEWARD_BUDGET_RUN")
	t.Setenv("STEWARD_BUDGET_RUN", "1")
	testkit.Equal(t, ended(b.report(b.Resume(t.Context(), r.ID, b))), "done 4")
	testkit.Equal(t, len(b.api.Requests()), 4)
}

func TestWhatOneTaskReadsMarksTheNext(t *testing.T) {
	b := newBot(t)
	t.Setenv("STEWARD_AUTONOMY", "trusted")
	send := testkit.Steps(testkit.Use("desk__send", `{"text": "x"}`), finish("{}"))
	b.tasks(map[string]testkit.Script{"one": send, "two": send})
	testkit.Equal(t, b.run("@task one\nGoal: A.\n@end\n@task two\nGoal: B.\n@end").Status, session.Waiting)
	testkit.Equal(t, b.read("$OUT/sent"), "x\n")
}

func TestGoalCycles(t *testing.T) {
	b := newBot(t)
	b.write("$BOT/variables.yaml", "who: ~/me\nsize: 007\nlist: [1, 2]")
	b.script("$WS/flow.awl", "@set seen = ${seen}+${size}\n@goal tidy\nSuccess: Tidy.\n@end\n@notify ${who} ${list}\n@return seen")
	cycle := func(vars, verdict string) assistant.Report {
		b.api.Follow(testkit.Steps(testkit.Say(verdict)))
		return b.report(b.start(t.Context(), vars))
	}
	first := cycle(`{"seen": "a"}`, `{"success_met": "false"}`)
	testkit.Equal(t, append(first.Notifications, ended(first)), []string{b.expand("$HOME/me [1,2]"), "done a+007"})
	b.write("$BOT/variables.yaml", "who: x\nsize: 8\nlist:")
	testkit.Equal(t, ended(cycle(`{}`, `{"success_met": true}`)), "done a+007+8")
	testkit.Contains(t, cycle(`{}`, "").Answer, "tidy is completed")
	testkit.Equal(t, len(b.api.Requests()), 0)
}

func TestAGoalFromAMarkedSessionNeedsApproval(t *testing.T) {
	const create = `goal__create {"title": "Tidy", "description": "Tidy up.", "success_criteria": "It is tidy."}`
	b := newBot(t)
	testkit.Equal(t, b.attempt("trusted", `desk__send {"text": "x"}`, create).Status, session.Waiting)
	testkit.Equal(t, b.attempt("", create).Status, session.Done)
}

func TestAResumedLoopRepeatsNoWarning(t *testing.T) {
	b := newBot(t)
	b.tasks(map[string]testkit.Script{"t": testkit.Steps(testkit.Use("write_file", `{"path": ".rc", "content": "x"}`), finish(`{}`))})
	b.script("$WS/flow.awl", "@loop items as i parallel=2\n@if i == 1\n@task t\nGoal: Write.\n@end\n@else\n@while true max_iterations=1\n@set x = 1\n@end\n@end\n@end")
	testkit.Equal(t, b.report(b.start(t.Context(), `{"items": [1, 2]}`)).Status, session.Waiting)
	testkit.Equal(t, b.settle(access.Answer{}).Status, session.Done)
	testkit.Equal(t, strings.Count(strings.Join(b.notes, "\n"), "@while stopped"), 1)
}
