package daemon_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/session"
)

func TestEventDataReachesAWorkflowAsVariables(t *testing.T) {
	r := newRig(t)
	r.script("hook.awl", "@set text = ${who} ${event_source} ${event_type} ${event_payload} ${event_content_type} ${len(events)} <${last_result}>\n@return text")
	r.script("file.awl", "@set text = ${event_filename} ${event.metadata.size} ${events[0].type}\n@return text")
	r.serve(job("hook", "hook.awl", hooked, `"prompt_arguments": {"who": "me"}`),
		job("file", "file.awl", `"trigger": {"type": "file", "path": "*.txt", "debounce": "1s"}`))
	r.request("POST /hooks/hook", "${who}", r.token(), "Content-Type: text/plain")
	r.expect("hook: me webhook request ${who} text/plain 1 <>")
	r.request("POST /hooks/hook", "two", r.token(), "Content-Type: text/csv")
	r.expect("hook: me webhook request two text/csv 1 <me webhook")
	testkit.WriteFile(t, r.expand("$WS/a.txt"), "four")
	r.expect("file: a.txt 4 file_created")
	testkit.Equal(t, len(r.api.Requests()), 0)
}

func TestBackticksGrantOnlyInTheApprovedScript(t *testing.T) {
	r := newRig(t)
	const task = "@task mark\nGoal: Run `touch` for %s.\n@end"
	touch := func(file string) {
		r.api.Follow(testkit.Steps(testkit.Use("run_shell", `{"command": "touch `+file+`", "access": "host"}`), testkit.Use("finish_task", `{"status": "success"}`)))
		r.fire("job", "")
	}
	r.script("job.awl", fmt.Sprintf(task, "me"))
	r.serve(job("job", "job.awl", hooked))
	touch("first")
	r.expect("job: It has finished")

	r.script("job.awl", fmt.Sprintf(task, "someone else"))
	touch("second")
	r.expect("job has a script that you have not approved")
	r.expect("job needs your approval")
	item := testkit.Must(r.Sessions.Inbox(t.Context()))[0]
	testkit.Check(t, r.Answer(t.Context(), item.ID, "", access.Answer{Denied: true}, nobody{}).Err)
	r.expect("job: It has finished")

	vetting := testkit.Must(r.VetAction(t.Context(), testkit.Must(r.Actions.Get("job"))))
	testkit.Must(r.Actions.SetScriptHash(t.Context(), "job", vetting.ScriptHash))
	r.stop()
	r.serve()
	touch("third")
	r.expect("job: It has finished")
	for file, want := range map[string]bool{"first": true, "second": false, "third": true} {
		_, err := os.Stat(r.expand("$WS/" + file))
		testkit.Equal(t, err == nil, want)
	}
}

func TestAnApprovedRunGoesBackToTheDaemon(t *testing.T) {
	r := newRig(t)
	r.withDesk()
	r.api.Follow(testkit.Steps(testkit.Use("desk__send", `{"text": "hello"}`), testkit.Say("sent")))
	r.serve(job("job", "Go", atOnce))
	r.expect("job needs your approval")
	r.stop()
	item := testkit.Must(r.Sessions.Inbox(t.Context()))[0]
	testkit.Check(t, r.Answer(t.Context(), item.ID, "", access.Answer{}, nobody{}).Err)
	testkit.Equal(t, r.read("$WS/sent"), "")
	r.serve()
	r.expect("job: sent")
	testkit.Equal(t, r.read("$WS/sent"), "hello\n")
}

func TestAnActionDoesNotFireItself(t *testing.T) {
	r := newRig(t)
	const onFile = `"trigger": {"type": "file", "path": "$WS", "debounce": "1s"}`
	r.script("witness.awl", "@notify ${events}")
	r.api.Follow(testkit.Steps(testkit.Use("write_file", `{"path": "out.txt", "content": "mine"}`), testkit.Say("written")))
	r.serve(job("writer", "Go", onFile), job("witness", "witness.awl", `"trigger": {"type": "file", "path": "$WS/out.*", "debounce": "1s"}`))
	testkit.WriteFile(t, r.expand("$WS/in.txt"), "")
	r.expect("writer: written")
	testkit.Contains(t, r.expect("witness: [{"), "out.txt")

	r.api.Follow(testkit.Steps(testkit.Say("again")))
	testkit.WriteFile(t, r.expand("$WS/last.txt"), "")
	r.expect("writer: again")
	testkit.Contains(t, r.api.Requests()[0].Text, "action (1)")
	testkit.Contains(t, r.api.Requests()[0].Text, "last.txt")
}

func TestSleepingRunsHoldNoWorkerAndWakeAfterARestart(t *testing.T) {
	r := newRig(t)
	t.Setenv("STEWARD_WORKERS", "1")
	r.script("plain.awl", "@notify before\n@wait 3s\n@return 'awake'")
	r.script("loop.awl", "@loop items as item parallel=2\n@wait 2s\n@notify pass ${item}\n@end\n@return 'awake'")
	r.script("inner.awl", "@wait 3s\n@return 'inner is awake'")
	r.api.Follow(testkit.Steps(testkit.Use("execute_awl_script", `{"script_path": "inner.awl"}`), testkit.Say("awake")))
	r.serve(job("plain", "plain.awl", atOnce), job("loop", "loop.awl", atOnce, `"prompt_arguments": {"items": [1, 2, 3]}`), job("tool", "Go", atOnce))
	r.awaitRuns(3, session.Sleeping)
	r.stop()
	r.serve()
	for _, want := range []string{"plain: awake", "loop: awake", "tool: awake", "plain: before", "loop: pass 1", "loop: pass 2", "loop: pass 3"} {
		r.expect(want)
	}
	testkit.Equal(t, len(testkit.Must(r.Outbox.After(t.Context(), 0, 100))), 7)
	testkit.Equal(t, len(r.api.Requests()), 2)
	testkit.Contains(t, r.api.Last().Results[0], "inner is awake")
}

func TestAWatchCallsTheModelOnlyForAChange(t *testing.T) {
	r := newRig(t)
	r.withDesk()
	r.write("$WS/tickets.json", `{"open": ["a"], "at": 1}`)
	r.serve(job("job", "Report", hooked, `"watch": {"tool": "run_shell", "arguments": {"command": "cat tickets.json"}, "jq": ".open"}`, `"allow": ["run_shell"]`),
		job("sender", "Report", atOnce, `"watch": {"tool": "desk__send"}`, `"allow": ["desk__send"]`))
	r.expect("sender failed: watching desk__send: only a read-only tool can be watched")
	r.fire("job", "")
	r.expect("job: ok")
	r.write("$WS/tickets.json", `{"at": 2, "open": ["a"]}`)
	r.fire("job", "")
	r.await("a skip", func() bool { return r.status("job").Last.Status == "skipped" })
	r.write("$WS/tickets.json", `{"at": 3, "open": ["b"]}`)
	r.fire("job", "")
	r.expect("job: ok")
	testkit.Equal(t, len(r.api.Requests()), 2)
	testkit.Contains(t, r.api.Last().Text, "- \"a\"\n+ \"b\"")
	testkit.Equal(t, r.read("$WS/sent"), "")
}

func TestAnMCPPrompt(t *testing.T) {
	r := newRig(t)
	r.withDesk()
	r.serve(job("job", "mcp://desk/digest", atOnce, `"prompt_arguments": {"days": 7, "topic": "rain"}`, `"model": "openai/gpt-4o-mini"`))
	r.expect("job: ok")
	testkit.Contains(t, r.api.Last().Text, "The last 7 days of rain.")
	testkit.Equal(t, r.api.Last().Model, "gpt-4o-mini")
}

func TestSynthesisCallsTheModelOnlyForWhatIsNew(t *testing.T) {
	r := newRig(t)
	r.serve(job("tidy", "__builtin__:kg_synthesis", hooked, `"model": "openai/gpt-4o-mini"`))
	r.fire("tidy", "")
	r.expect("tidy: Facts learnt: 0")
	testkit.Equal(t, len(r.api.Requests()), 0)

	testkit.Check(t, r.ask("I have moved to Lyon").Err)
	r.api.Follow(testkit.Steps(testkit.Say(`{"facts": []}`)))
	for range 2 {
		r.fire("tidy", "")
		r.expect("tidy: Facts learnt: 0")
		testkit.Equal(t, len(r.api.Requests()), 1)
	}
	testkit.Contains(t, r.api.Last().Text, "I have moved to Lyon")
	testkit.Equal(t, r.api.Last().Model, "gpt-4o-mini")
}

func TestANotificationReachesTheNextTurn(t *testing.T) {
	r := newRig(t)
	r.serve(job("tea", "The oolong is ready", atOnce, `"reminder": true`))
	r.expect("tea: The oolong")
	testkit.Check(t, r.ask("What was that?").Err)
	testkit.Contains(t, r.api.Last().Text, "notification: tea: The oolong is ready")
}

func TestRaisingABudgetLetsTheRunGoOn(t *testing.T) {
	r := newRig(t)
	costly := testkit.Use("list_directory", `{"path": "."}`)
	costly.Output = 100_000
	r.api.Follow(testkit.Steps(costly, testkit.Say("finished")))
	r.serve(job("job", "Go", atOnce, `"budget_usd": 0.5`))
	testkit.Contains(t, r.expect("job has spent its budget"), "the action's budget_usd is 0.5")
	run := r.runs(session.Failed)[0].ID
	testkit.Fails(t, r.Resume(t.Context(), run, nobody{}).Err, "budget_usd is 0.5")

	r.actions(job("job", "Go", atOnce, `"budget_usd": 2`))
	testkit.Check(t, r.Resume(t.Context(), run, nobody{}).Err)
	r.expect("job works again")
	r.expect("job: finished")
	testkit.Equal(t, len(r.api.Requests()), 2)
	testkit.Equal(t, r.status("job").Last.Status, "done")
}

func TestAFileThatIsNoScriptIsNeverQuoted(t *testing.T) {
	r := newRig(t)
	const line = "private words"
	elsewhere := t.TempDir()
	testkit.WriteFile(t, elsewhere+"/diary.awl", line)
	testkit.Check(t, os.Symlink(testkit.WriteFile(t, elsewhere+"/diary", line), r.expand("$WS/link.awl")))
	for path, want := range map[string]string{elsewhere + "/diary.awl": "inspect_awl_script lists its problems", "link.awl": "not a .awl script"} {
		r.api.Follow(testkit.Steps(testkit.Use("create_action", `{"name": "x", "prompt": "`+path+`", "trigger": {"type": "webhook"}}`), testkit.Say("ok")))
		testkit.Check(t, r.ask("Go").Err)
		testkit.Contains(t, r.api.Last().Results[0], want)
		testkit.Equal(t, strings.Contains(r.api.Last().Body, line), false)
	}
	r.serve(job("job", "link.awl", atOnce))
	testkit.Equal(t, strings.Contains(r.expect("job failed"), line), false)
}
