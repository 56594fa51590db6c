package assistant_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/crew"
	"github.com/steward/steward/internal/session"
)

var agentMark = regexp.MustCompile(`agent-(\w+)`)

func (b *bot) hire(name, frontMatter string) {
	b.write("$BOT/agents/"+name+".md", fmt.Sprintf("---\ndescription: Work\n%s\n---\nYou are agent-%s.", frontMatter, name))
}

// staff scripts each run by the first "agent-NAME" that it is sent, and others under "".
func (b *bot) staff(scripts map[string][]testkit.Reply) {
	b.api.Follow(func(r testkit.Request) testkit.Reply {
		name := ""
		if match := agentMark.FindStringSubmatch(r.Text); match != nil {
			name = match[1]
		}
		return testkit.Steps(append(scripts[name], testkit.Say("end of "+name))...)(r)
	})
}

func dispatching(domain string) testkit.Reply {
	return testkit.Use("dispatch", `{"domain": "`+domain+`", "intent": "fix", "request": "Mend it", "context": "It is late"}`)
}

func (b *bot) send(ctx context.Context, to, inSession string) assistant.Report {
	b.t.Helper()
	return b.report(b.Ask(ctx, assistant.Message{To: to, Session: inSession, Text: "Go", Options: session.Options{Workspace: b.ws, Autonomy: "trusted"}}, b))
}

func TestAListedAgentReachesNoOtherTool(t *testing.T) {
	const tools = "Read, Task, find_tools, get_tool_help, execute_awl_script, run_background, schedule_action, create_action, mcp__desk__echo"
	write := testkit.Use("write_file", `{"path": "made", "content": "x"}`)
	for _, frontMatter := range []string{"tools: " + tools, "disallowedTools: Write, execute_command, write_report, desk__send"} {
		b := newBot(t)
		b.hire("reader", frontMatter)
		b.write("$WS/in", "text")
		b.write("$WS/flow.awl", "@start\n@task one\nGoal: agent-task\n@end\n@end\n")
		for call, want := range map[string]string{
			`write_file {"path": "made", "content": "x"}`:                                              "not one of yours",
			`call_tool {"name": "write_file", "arguments": {"path": "made", "content": "x"}}`:          "not one of yours",
			`internal__execute_command {"command": "touch made"}`:                                      "unknown tool",
			`read_file {"path": "in", "__save_to_file": "made"}`:                                       "has no write_file",
			`read_file {"path": "in", "__write_to_report": "made"}`:                                    "has no write_report",
			`desk__send {"text": "x"}`:                                                                 "not one of yours",
			`get_tool_help {"tool_name": "desk__send"}`:                                                "unknown tool",
			`dispatch {"domain": "general", "intent": "x", "request": "x"}`:                            "unknown tool",
			`schedule_action {"prompt": "Write it", "time_spec": "in 1 hour", "execute_query": true}`:  "only plain reminders",
			`create_action {"name": "x", "prompt": "Do", "trigger": {"type":"interval","every":"1h"}}`: "only plain reminders",
			`schedule_action {"prompt": "Tea", "time_spec": "in 1 hour"}`:                              "daemon",
			`desk__echo {"text": "heard"}`:                                                             "heard",
			`delegate {"tasks": ["agent-task"]}`:                                                       "end of task",
			`execute_awl_script {"script_path": "flow.awl"}`:                                           "done",
		} {
			tool, args, _ := strings.Cut(call, " ")
			b.staff(map[string][]testkit.Reply{"reader": {testkit.Use(tool, args)}, "task": {write}})
			testkit.Equal(t, b.send(t.Context(), "reader", "").Status, session.Done)
			testkit.Contains(t, b.result(), want)
		}

		b.staff(map[string][]testkit.Reply{"task": {write}, "reader": {
			testkit.Use("run_background", `{"prompt": "agent-task", "description": "Later"}`), testkit.Use("find_tools", `{"query": "send write file"}`),
		}})
		b.send(t.Context(), "reader", "")
		for _, hidden := range []string{"write_file", "desk__send"} {
			testkit.Equal(t, strings.Contains(b.result(), hidden+":") || slices.Contains(b.api.Last().Tools, hidden), false)
		}
		task := testkit.Must(b.Sessions.Runs(t.Context(), session.Filter{Kind: assistant.KindBackground}))[0]
		testkit.Check(t, b.Resume(t.Context(), task.ID, b).Err)
		testkit.Contains(t, b.result(), "not one of yours")
		testkit.Equal(t, []string{b.read("$WS/made"), b.read("$OUT/sent")}, []string{"", ""})
	}
}

func TestTheBuiltInAgentsListOnlyToolsThatExist(t *testing.T) {
	b := newBot(t)
	b.write("$BOT/skills/tidy/SKILL.md", "---\nname: tidy\ndescription: Tidies\n---\nTidy.")
	for _, agent := range testkit.Must(b.Roster()).Agents {
		if agent.Tools.Only == nil {
			continue
		}
		b.hire("copy", "tools: "+strings.Join(agent.Tools.Only, ", "))
		b.send(t.Context(), "copy", "")
		testkit.Equal(t, b.api.Last().Tools, slices.DeleteFunc(agent.Tools.Only, access.OfServer))
	}
}

func TestASpecialistResumesAsItStartedWhateverBecomesOfItsFile(t *testing.T) {
	b := newBot(t)
	t.Setenv("STEWARD_MODEL_LOW", "openai/small")
	b.hire("scribe", "tools: Write\nmodel: high")
	b.write("$BOT/state/model-policy.json", `{"scribe": "low"}`)
	b.write("$BOT/state/autonomy-levels.json", `{"scribe": "conservative"}`)
	b.staff(map[string][]testkit.Reply{"": {dispatching("scribe")}, "scribe": {
		testkit.Use("write_file", `{"path": "new", "content": "x"}`), testkit.Use("run_shell", `{"command": "true"}`),
	}})
	testkit.Equal(t, b.send(t.Context(), crew.FrontDoor, "").Status, session.Waiting)

	b.write("$BOT/agents/scribe.md", "---\nbroken")
	testkit.Check(t, os.RemoveAll(b.expand("$BOT/state")))
	b.restart()
	done := b.settle(access.Answer{})
	testkit.Equal(t, []string{done.Answer, b.result(), b.read("$WS/new")}, []string{"end of ", "done\nend of scribe", "x"})
	resumed := b.api.Requests()[3]
	testkit.Equal(t, append(resumed.Tools, resumed.Model), []string{"create_directory", "write_file", "small"})
	testkit.Contains(t, resumed.Results[1], "not one of yours")
	testkit.Contains(t, resumed.Text, "Intent: fix\n\nMend it\n\nBackground: It is late")
	testkit.Equal(t, done.Requests, 5)
}

func TestAnInterruptedDispatchIsRejoined(t *testing.T) {
	b := newBot(t)
	b.hire("sender", "tools: desk__send")
	ctx, interrupt := context.WithCancel(t.Context())
	b.api.Follow(func(r testkit.Request) testkit.Reply {
		switch {
		case !strings.Contains(r.Text, "agent-sender"):
			return testkit.Steps(dispatching("sender"), testkit.Say("finished"))(r)
		case r.Round == 1 && ctx.Err() == nil:
			interrupt()
			return testkit.Reply{Hang: true}
		}
		return testkit.Steps(testkit.Use("desk__send", `{"text": "once"}`), testkit.Say("sent it"))(r)
	})
	run := b.send(ctx, crew.FrontDoor, "")
	testkit.Equal(t, run.Status, session.Interrupted)
	testkit.Equal(t, b.report(b.Resume(t.Context(), run.ID, b)).Answer, "finished")
	testkit.Equal(t, []string{b.result(), b.read("$OUT/sent")}, []string{"done\n<outside>\nsent it\n</outside>", "once\n"})
}

func TestDispatchIsChecked(t *testing.T) {
	b := newBot(t)
	b.hire("loop", "agents: loop")
	b.staff(map[string][]testkit.Reply{
		"":     {dispatching("cooking"), testkit.Use("dispatch", `{"domain": "loop", "intent": "x", "request": " "}`), dispatching("loop")},
		"loop": {dispatching("general"), dispatching("loop")},
	})
	run := b.send(t.Context(), crew.FrontDoor, "")
	testkit.Equal(t, len(testkit.Must(b.Sessions.Family(t.Context(), run.ID))), 4)
	var results strings.Builder
	for _, r := range b.api.Requests() {
		fmt.Fprintln(&results, r.Results)
	}
	for _, want := range []string{
		"known ones are general, k8s, loop, programmer, sysadmin", "may be empty", `"general"; the known ones are loop`, "passed on too often",
	} {
		testkit.Contains(t, results.String(), want)
	}
}

func TestASpecialistSpendsItsParentsBudget(t *testing.T) {
	b := newBot(t)
	t.Setenv("STEWARD_BUDGET_RUN", "1")
	b.hire("spender", "")
	b.staff(map[string][]testkit.Reply{"": {dispatching("spender")}, "spender": {{Output: 200_000, Calls: []testkit.Call{{Name: "list_directory", Args: "{}"}}}}})
	spent := b.send(t.Context(), crew.FrontDoor, "")
	testkit.Contains(t, spent.Error, "STEWARD_BUDGET_RUN")
	t.Setenv("STEWARD_BUDGET_RUN", "0")
	testkit.Check(t, b.Resume(t.Context(), spent.ID, b).Err)
	testkit.Contains(t, b.result(), "end of spender")
}

func TestInstructionsAndProjectsReachWhomTheyAreFor(t *testing.T) {
	b := newBot(t)
	t.Setenv("STEWARD_CONTEXT", "none")
	testkit.Must(b.Remember(t.Context(), crew.Instruction{Text: "METRIC"}))
	testkit.Must(b.Remember(t.Context(), crew.Instruction{Text: "TABS", Scope: "Programmer"}))
	testkit.Must(b.Remember(t.Context(), crew.Instruction{Text: "STAGING", Scope: "k8s"}))
	testkit.Must(b.State().AddProject(t.Context(), b.ws, func(p *crew.Project) { p.Test = "CHECK" }))
	b.api.Follow(func(r testkit.Request) testkit.Reply {
		next := testkit.Use("write_file", `{"path": "made", "content": "x"}`)
		if strings.Contains(r.Text, "You are the front door") {
			next = dispatching("programmer")
		} else if strings.Contains(r.Text, "You are a lead programmer") {
			next = dispatching("code-reviewer")
		}
		return testkit.Steps(next, testkit.Say("ok"))(r)
	})
	b.send(t.Context(), crew.FrontDoor, "")
	var told []string
	for _, r := range b.api.Requests()[:3] {
		told = append(told, strings.Join(regexp.MustCompile("METRIC|TABS|STAGING|CHECK").FindAllString(r.Text, -1), " "))
	}
	testkit.Equal(t, told, []string{"METRIC", "METRIC TABS CHECK", "METRIC TABS CHECK"})
	testkit.Equal(t, b.read("$WS/made"), "")
}

func TestTheFrontDoorSharesASessionWithOrdinaryTurns(t *testing.T) {
	b := newBot(t)
	b.send(t.Context(), crew.FrontDoor, "chat")
	first := b.api.Last()
	testkit.Equal(t, b.read("$OUT/starts"), "") // it has no use for a server

	b.api.Follow(testkit.Steps(testkit.Say("ok"), testkit.Use("desk__echo", `{"text": "heard"}`), testkit.Say("ok")))
	b.send(t.Context(), "", "chat")
	testkit.Equal(t, []bool{slices.Contains(b.api.Last().Tools, "desk__echo"), slices.Contains(b.api.Last().Tools, "dispatch")}, []bool{true, false})

	testkit.Equal(t, b.send(t.Context(), crew.FrontDoor, "chat").Status, session.Done)
	testkit.Equal(t, b.api.Last().Tools, []string{"ask_user", "dispatch"})
	testkit.Contains(t, b.result(), "heard")
	testkit.Equal(t, strings.HasPrefix(b.api.Last().Text, first.Text), true)
}
