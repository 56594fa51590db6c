package action_test

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
)

// An office is a book with a run and a scheduler around it. The usual budget is $1.
type office struct {
	*action.Book
	t                *testing.T
	workspace        string
	now              time.Time
	serving, outside bool
	status           action.Status
}

func newOffice(t *testing.T, entries ...string) *office {
	return &office{Book: newBook(t, entries...), t: t, workspace: t.TempDir(), now: noon, serving: true}
}

func vet(_ context.Context, a action.Action) (action.Vetting, error) {
	v := action.Vetting{BudgetUSD: 1}
	if a.BudgetUSD != nil {
		v.BudgetUSD = *a.BudgetUSD
	}
	if a.Kind() != action.Workflow {
		return v, nil
	}
	source, err := os.ReadFile(a.Prompt)
	v.Script, v.ScriptHash = a.Prompt, hash(string(source))
	if parts := strings.Split(string(source), "`"); len(parts) > 1 {
		v.Commands = parts[1:2]
	}
	return v, err
}

func hash(text string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(text))) }

func (o *office) tool(name string) access.Tool {
	tools := o.Tools(action.Desk{
		Workspace: o.workspace, Vet: vet,
		Now:         func() time.Time { return o.now },
		Status:      func(context.Context, action.Action, int) (action.Status, error) { return o.status, nil },
		Serving:     func() bool { return o.serving },
		Outside:     func(context.Context) (bool, error) { return o.outside, nil },
		MarkOutside: func(context.Context) error { o.outside = true; return nil },
	})
	return tools[slices.IndexFunc(tools, func(tool access.Tool) bool { return tool.Name == name })]
}

// A pass is a gate that has let a call through.
type pass struct {
	access.Desk
	need     access.Need
	bookmark string
}

func (p pass) Granted() access.Need                     { return p.need }
func (p pass) Bookmark(context.Context) (string, error) { return p.bookmark, nil }

func (o *office) need(name, args string) (access.Need, error) {
	if tool := o.tool(name); tool.Need != nil {
		return tool.Need(o.t.Context(), json.RawMessage(args))
	}
	return access.Need{Effect: o.tool(name).Effect}, nil
}

func (o *office) run(p pass, name, args string) (string, error) {
	result, err := o.tool(name).Run(access.WithDesk(o.t.Context(), p), json.RawMessage(args))
	return result.Text, err
}

func (o *office) call(name, args string) string {
	o.t.Helper()
	need, err := o.need(name, args)
	testkit.Check(o.t, err)
	text, err := o.run(pass{need: need}, name, args)
	testkit.Check(o.t, err)
	return text
}

func (o *office) script(source string) string {
	return testkit.WriteFile(o.t, filepath.Join(o.workspace, "flow.awl"), source)
}

func TestWhoIsAsked(t *testing.T) {
	o := newOffice(t, job("plain"), job("granted", `"allow": ["x"]`), job("off", `"allow": ["x"], "enabled": false`),
		job("cheap", `"budget_usd": 0.1`), job("lost", `"prompt": "/gone.awl"`))
	o.script("Run `make`")
	testkit.WriteFile(t, filepath.Join(o.workspace, "quiet.awl"), "Think")
	const never, asks, insists = "never", "asks", "insists"
	for _, c := range []struct{ tool, args, want string }{
		{"schedule_action", `{"prompt": "Tea", "time_spec": "in 5 minutes"}`, never},
		{"schedule_action", `{"prompt": "Tea", "time_spec": "in 5 minutes", "execute_query": true}`, asks},
		{"schedule_action", `{"prompt": "flow.awl", "time_spec": "in 5 minutes", "execute_query": true}`, insists},
		{"create_action", job("a", `"reminder": true`), never},
		{"create_action", job("a", `"reminder": true, "notification_channels": ["webhook"]`), asks},
		{"create_action", job("a", `"reminder": true, "watch": {"tool": "feed"}`), asks},
		{"create_action", job("a", `"reminder": true, "trigger": {"type": "webhook"}`), asks},
		{"create_action", job("a", `"reminder": true, "allow": ["*"]`), insists},
		{"create_action", job("a"), asks},
		{"create_action", job("plain"), never}, // it is there already
		{"create_action", job("a", `"budget_usd": 0.5`), asks},
		{"create_action", job("a", `"budget_usd": 2`), insists},
		{"create_action", job("a", `"budget_usd": 0`), insists},
		{"create_action", job("a", `"workspace": "."`), asks},
		{"create_action", job("a", `"workspace": ".."`), insists},
		{"create_action", job("a", `"prompt": "quiet.awl"`), asks},
		{"create_action", job("a", `"prompt": "flow.awl"`), insists},
		{"update_action", `{"name": "plain", "prompt": "New"}`, asks},
		{"update_action", `{"name": "plain", "enabled": true}`, never},
		{"update_action", `{"name": "granted", "prompt": "New"}`, insists},
		{"update_action", `{"name": "granted", "enabled": false}`, asks},
		{"update_action", `{"name": "granted", "enabled": false, "prompt": "New"}`, insists},
		{"update_action", `{"name": "granted", "allow": []}`, asks},
		{"update_action", `{"name": "off", "enabled": true}`, insists},
		{"update_action", `{"name": "cheap", "budget_usd": 0.2}`, insists},
		{"update_action", `{"name": "cheap", "unset": ["budget_usd"]}`, insists},
		{"update_action", `{"name": "lost", "enabled": false}`, asks},
		{"delete_action", `{"name": "granted"}`, asks},
		{"list_actions", `{}`, never},
		{"get_action", `{"name": "plain"}`, never},
	} {
		need, err := o.need(c.tool, c.args)
		testkit.Check(t, err)
		got := asks
		if need.Insist {
			got = insists
		} else if need.Effect == steward.EffectRead {
			got = never
		}
		if got != c.want {
			t.Errorf("%s %s: %s, want %s", c.tool, c.args, got, c.want)
		}
	}
}

func TestBadCallsAreRefusedBeforeAnyoneIsAsked(t *testing.T) {
	o := newOffice(t, job("a"))
	for _, c := range []struct{ tool, args, want string }{
		{"create_action", job("b", `"script_sha256": "x"`), "invalid arguments"},
		{"create_action", job("b", `"outside": false`), "invalid arguments"},
		{"create_action", job("b", `"status": "completed"`), "invalid arguments"},
		{"create_action", job("b", `"trigger": {"type": "webhook", "secret": "x"}`), "invalid arguments"},
		{"create_action", job("b", once("2026-01-05T14:00:00Z")), "has passed, since it is now 2027-01-05T12:00:00Z"},
		{"create_action", job("b", `"prompt": "gone.awl"`), "gone.awl"},
		{"create_action", job("a", `"prompt": "Other"`), "already called"},
		{"update_action", `{"name": "a", "Outside": false}`, "invalid arguments"},
		{"update_action", `{"name": "a", "unset": ["outside"]}`, "cannot be unset"},
		{"update_action", `{"name": "a", "trigger": {"type": "cron"}}`, `"expr" is missing`},
		{"update_action", `{"name": "b", "enabled": false}`, `there is no action called "b"`},
		{"delete_action", `{"name": "kg-synthesis"}`, "disable it instead"},
		{"schedule_action", `{"prompt": "Tea", "time_spec": "whenever"}`, "whenever"},
		{"schedule_action", `{"prompt": "", "time_spec": "in 1 hour"}`, `"prompt" is missing`},
	} {
		_, err := o.need(c.tool, c.args)
		testkit.Fails(t, err, c.want)
	}
}

func TestAReminderRepeatsItsTimeAndIsSetOnce(t *testing.T) {
	o := newOffice(t)
	o.serving = false
	const args = `{"prompt": "Take the tea out", "time_spec": "in 2 hours"}`
	reply := o.call("schedule_action", args)
	testkit.Contains(t, reply, "on Tuesday 5 January 2027 at 14:00:00 UTC")
	testkit.Contains(t, reply, "`steward serve`, or for good with `steward service install`")
	tea := testkit.Must(o.Get("Take the tea out"))
	testkit.Equal(t, tea.Kind(), action.Reminder)
	testkit.Equal(t, tea.Channels, []string{"desktop", "file"})

	o.now = noon.Add(5 * time.Second)
	testkit.Contains(t, o.call("schedule_action", args), "Nothing was added")
	o.now, o.serving = noon.Add(time.Hour), true
	testkit.Equal(t, o.call("schedule_action", args),
		`Created "Take the tea out@2027-01-05T15:00:00Z". It reminds the user on Tuesday 5 January 2027 at 15:00:00 UTC (+00:00).`)
}

func TestATimeCountsFromWhenTheUserWasAsked(t *testing.T) {
	const args = `{"prompt": "Check the build", "time_spec": "in 2 hours", "execute_query": true}`
	for delay, want := range map[time.Duration]string{
		time.Hour:      "It runs on Tuesday 5 January 2027 at 14:00:00",
		3 * time.Hour:  "as soon as it can",
		30 * time.Hour: "nothing was saved",
	} {
		o := newOffice(t)
		first := testkit.Must(o.need("schedule_action", args))
		o.now = noon.Add(delay)
		resumed := testkit.Must(o.need("schedule_action", args))
		testkit.Equal(t, resumed.Show(), first.Show())
		reply, err := o.run(pass{need: resumed, bookmark: first.Bookmark}, "schedule_action", args)
		testkit.Contains(t, fmt.Sprint(reply, err), want)
	}
}

func TestWhatWasShownIsWhatIsSaved(t *testing.T) {
	o := newOffice(t)
	path, args := o.script("Run `make`"), job("a", `"prompt": "flow.awl", "allow": ["jira__*"], "budget_usd": 2.5`)
	need := testkit.Must(o.need("create_action", args))
	for _, want := range []string{"every 1h", path, hash("Run `make`"), "jira__*", "the command `make`", "$2.50 a run"} {
		testkit.Contains(t, need.Show(), want)
	}
	o.script("Run `make`, twice")
	_, err := o.run(pass{need: need}, "create_action", args)
	testkit.Fails(t, err, "changed while this call was being approved")
	testkit.Equal(t, keys(o.Book), "kg-synthesis")

	o.call("create_action", args)
	a := testkit.Must(o.Get("a"))
	testkit.Equal(t, []string{a.Prompt, a.ScriptHash}, []string{path, hash("Run `make`, twice")})

	const change = `{"name": "a", "prompt": "Think", "unset": ["allow", "budget_usd"]}`
	need = testkit.Must(o.need("update_action", change))
	testkit.Must(o.Update(t.Context(), "a", json.RawMessage(`{"workspace": "/"}`)))
	_, err = o.run(pass{need: need}, "update_action", change)
	testkit.Fails(t, err, "changed while")
	o.call("update_action", change)
	testkit.Equal(t, testkit.Must(o.Get("a")).ScriptHash, "")
}

func TestDisablingApprovesNoScript(t *testing.T) {
	o := newOffice(t)
	testkit.WriteFile(t, o.Path(), fileOf(job("a", `"prompt": "`+o.script("Run `make`")+`", "script_sha256": "older"`)))
	o.call("update_action", `{"name": "a", "enabled": false}`)
	testkit.Equal(t, testkit.Must(o.Get("a")).ScriptHash, "older")
}

func TestUpdateChangesOnlyWhatIsGiven(t *testing.T) {
	o := newOffice(t, job("a", once("2027-01-05T11:00:00Z"), `"status": "failed", "mine": 1, "notify": true`), job("odd", `"trigger": 7`))
	o.call("update_action", `{"name": "a", "prompt_arguments": {"id": 9007199254740993}, "model": null, `+once("2027-01-06T11:00:00Z")+`}`)
	a := testkit.Must(o.Get("a"))
	testkit.Equal(t, []bool{a.Finished(), a.Notify}, []bool{false, true})
	testkit.Equal(t, string(a.Arguments["id"]), "9007199254740993")
	testkit.Contains(t, testkit.ReadFile(t, o.Path()), `"mine": 1`)

	testkit.Contains(t, o.call("list_actions", `{"trigger_type": "cron"}`), `action "odd" is skipped`)
	o.call("update_action", `{"name": "odd", "trigger": {"type": "file", "path": "inbox/*.pdf"}}`)
	testkit.Equal(t, testkit.Must(o.Get("odd")).Trigger.Path, o.workspace+"/inbox/*.pdf")
	o.call("update_action", `{"name": "kg-synthesis", "enabled": false}`)
	o.call("delete_action", `{"name": "a"}`)
	testkit.Equal(t, keys(o.Book), "odd kg-synthesis")
	testkit.Equal(t, o.call("list_actions", `{"trigger_type": "file"}`), "odd: when "+o.workspace+"/inbox/*.pdf changes\n  plain: Do odd")
}

func TestARunThatWaitsIsNotListedAsRunning(t *testing.T) {
	o := newOffice(t, job("a"))
	for status, want := range map[string]string{"running": "; running;", "waiting": "; waits for the user;"} {
		o.status = action.Status{Running: "r", Last: &action.Firing{Status: status}}
		testkit.Contains(t, o.call("list_actions", `{}`), want)
	}
}

func TestAWebhooksSecretIsKeptAndNeverShown(t *testing.T) {
	o := newOffice(t, job("hook", `"trigger": {"type": "webhook", "secret": "hunter2"}`))
	const change = `{"name": "hook", "trigger": {"type": "webhook", "payload_contains": "main"}}`
	shown := testkit.Must(o.need("update_action", change)).Show() + o.call("update_action", change) +
		o.call("list_actions", `{}`) + o.call("get_action", `{"name": "hook"}`)
	testkit.Equal(t, strings.Contains(shown, "hunter2"), false)
	trigger := testkit.Must(o.Get("hook")).Trigger
	testkit.Equal(t, []string{trigger.Secret, trigger.PayloadContains}, []string{"hunter2", "main"})
}

func TestOutsideContentFollowsAnAction(t *testing.T) {
	o := newOffice(t, job("clean"), job("changed"))
	o.outside = true
	o.call("create_action", job("made"))
	o.call("update_action", `{"name": "changed", "prompt": "New"}`)
	o.outside = false
	o.call("update_action", `{"name": "made", "notify": true}`)
	for name, want := range map[string]bool{"clean": false, "changed": true, "made": true} {
		testkit.Equal(t, testkit.Must(o.Get(name)).Outside, want)
	}

	marks := func(tool, args string) bool {
		o.outside = false
		_, fenced := access.Unfence(o.call(tool, args))
		testkit.Equal(t, fenced, o.outside)
		return o.outside
	}
	testkit.Equal(t, marks("get_action", `{"name": "clean"}`), false)
	testkit.Equal(t, marks("get_action", `{"name": "made"}`), true)
	testkit.Equal(t, marks("list_actions", `{}`), true)
	testkit.Equal(t, marks("list_actions", `{"trigger_type": "schedule"}`), false)
	testkit.Equal(t, marks("create_action", job("twin", `"prompt": "Do made"`)), true)
	o.status.History = []action.Firing{{Result: "A stranger's words", Outside: true}}
	testkit.Equal(t, marks("get_action", `{"name": "clean"}`), true)
}
