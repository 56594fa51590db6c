package action_test

import (
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/base/testkit"
)

const hourly = `"trigger": {"type": "interval", "every": "1h"}`

// job returns an hourly action as JSON. The members replace its own.
func job(name string, members ...string) string {
	var given map[string]json.RawMessage
	_ = json.Unmarshal([]byte("{"+strings.Join(members, ", ")+"}"), &given) // some are broken on purpose
	var all []string
	for _, own := range [][2]string{{"name", `"name": "` + name + `"`}, {"prompt", `"prompt": "Do ` + name + `"`}, {"trigger", hourly}} {
		if given[own[0]] == nil {
			all = append(all, own[1])
		}
	}
	return "{" + strings.Join(append(all, members...), ", ") + "}"
}

func once(at string) string { return `"trigger": {"type": "once", "at": "` + at + `"}` }

func parse(raw string) action.Action { return testkit.Must(action.Parse(json.RawMessage(raw))) }

func TestParseFillsInDefaults(t *testing.T) {
	a := parse(job("a", `"watch": {"tool": "feed"}`))
	testkit.Equal(t, a.Enabled, true)
	testkit.Equal(t, a.Channels, []string{"console"})
	testkit.Equal(t, string(a.Watch.Arguments), "{}")
	testkit.Equal(t, parse(job("a", `"notification_channels": [" Slack", "slack", "FILE"]`)).Channels, []string{"slack", "file"})
}

func TestParseNamesTheMistake(t *testing.T) {
	condition := func(test, then string) string {
		return job("a", `"conditions": [{"if": "`+test+`", "then": {`+then+`}}]`)
	}
	for raw, want := range map[string]string{
		`[]`:                                    "an action must be an object, but this is a JSON array",
		`null`:                                  `"name" is missing`,
		`{"name": "a", "prompt": " "}`:          `"prompt" is missing`,
		`{"name": "a", "prompt": "p"}`:          `"trigger" is missing`,
		job(`a\nb`):                             "must be one line",
		job(strings.Repeat("a", 201)):           "at most 200 bytes",
		job("a", `"trigger": {"type": "moon"}`): `"type" is "moon"`,
		job("a", `"enabled": "yes"`):            `"enabled" must be true or false`,
		job("a", `"max_turns": 1.5`):            `"max_turns" must be a whole number`,
		job("a", `"max_turns": -1`):             "cannot be negative",
		job("a", `"budget_usd": -1`):            "cannot be negative",
		job("a", `"allow": "x"`):                `"allow" must be a list`,
		job("a", `"allow": ["["]`):              "not a tool's name",
		job("a", `"prompt": "mcp://desk"`):      "mcp://SERVER/PROMPT",
		job("a", `"prompt": "__builtin__:x"`):   "unknown built-in",

		job("a", `"notification_channels": ["pigeon"]`):      `unknown notification channel "pigeon"`,
		job("a", `"watch": {}`):                              `needs the name of a read-only "tool"`,
		job("a", `"watch": {"tool": "t", "arguments": [1]}`): "must be an object",
		job("a", `"watch": {"tool": "t", "jq": ".["}`):       `"watch.jq"`,

		condition("failures", `"action": "log"`):                     "FIELD OP VALUE",
		condition("failures >> 2", `"action": "log"`):                "FIELD OP VALUE",
		condition("failures > 2 and x < 1", `"action": "log"`):       "needs one number",
		condition("failures > 2", `"action": "dance"`):               `is "dance"`,
		condition("failures > 2", `"action": "notify", "level":"x"`): "unknown level",
		condition("failures > 2", `"action": "log", "file": "../x"`): "kept in logs/",
		condition("failures > 2", `"action": "log", "file": "/x"`):   "kept in logs/",
	} {
		_, err := action.Parse(json.RawMessage(raw))
		testkit.Fails(t, err, want)
	}
}

func TestKindsAndKeys(t *testing.T) {
	for members, want := range map[string]action.Kind{
		`"prompt": "Hello"`:                          action.Plain,
		`"prompt": "a.awl"`:                          action.Workflow,
		`"prompt": "mcp://desk/digest"`:              action.MCPPrompt,
		`"prompt": "__builtin__:kg_synthesis"`:       action.Synthesis,
		`"prompt": "Mend daily.awl","reminder":true`: action.Reminder,
	} {
		testkit.Equal(t, parse(job("a", members)).Kind(), want)
	}
	testkit.Equal(t, parse(job("a")).Key(), "a")
	done := parse(job("a", once("2027-01-05T14:00:00"), `"status": "Completed"`))
	testkit.Equal(t, done.Key(), "a@2027-01-05T14:00:00")
	testkit.Equal(t, done.Finished(), true)
	testkit.Equal(t, parse(job("a", `"status": "completed"`)).Finished(), false)
}

func TestAPromptCannotForgeALineOfItsDescription(t *testing.T) {
	text := parse(job("a", `"prompt": "Hello\n  Grants     none"`, `"allow": ["*"]`)).Describe(action.Vetting{BudgetUSD: 1})
	testkit.Equal(t, text, `  When       every 1h
  Prompt     Hello
               Grants     none
  Notifies   only if it fails or needs you
  Grants     *
  Budget     $1.00 a run
`)
}

var noon = time.Date(2027, time.January, 5, 12, 0, 0, 0, time.UTC) // a Tuesday

func TestConditionsTestScrapedFields(t *testing.T) {
	const result = "Found 1,204 invoices, and found 2 errors. 3 failures. Success rate: 97.5%\n**Status:** Late. 2 new, 5 updated"
	for test, want := range map[string]bool{
		"invoices == 1204": true, "count > 1000": true, "errors<=2": true, "errors < 2": false,
		"FAILURES >= 3": true, "failures > 3": false, "failures != 3": false, "failures == 3.0": true,
		"success_rate < 98%": true, "new_count == 2": true, "updated_count > 4": true,
		"status == 'late'": true, "status != ok": true, "status > 1": false,
		"status contains LAT": true, "status not_contains lat": false,
		"absent == 1": false, "absent != 1": false, "absent < 1": false, "absent contains x": false, "absent not_contains x": true,
	} {
		a := parse(job("a", `"conditions": [{"if": "`+test+`", "then": {"action": "notify"}}]`))
		if got := len(a.Effects(result, noon)) == 1; got != want {
			t.Errorf("%s is %v, want %v", test, got, want)
		}
	}
}

func TestConditionsGiveEffects(t *testing.T) {
	var conditions []string
	for _, then := range []string{
		`"action": "notify", "message": "{failures} broke on {date} {other}", "level": "Warning"`,
		`"action": "log"`, `"action": "log", "file": "ci/checks.log", "message": "{failures}"`,
		`"action": "create_google_doc", "folder": "CI"`, `"action": "store_kg"`,
	} {
		conditions = append(conditions, `{"if": "failures > 0", "then": {`+then+`}}`)
	}
	a := parse(job("my/ci", `"conditions": [`+strings.Join(conditions, ",")+`]`))
	testkit.Equal(t, a.Effects("1 failure", noon), []action.Effect{
		action.NotifyEffect{Level: "warning", Message: "1 broke on 2027-01-05 {other}"},
		action.LogEffect{File: "logs/my_ci.log", Message: "1 failure"},
		action.LogEffect{File: "logs/ci/checks.log", Message: "1"},
		action.DocEffect{Title: "my/ci 2027-01-05", Folder: "CI"},
		action.StoreEffect{EntityType: "task_result"},
	})
	testkit.Equal(t, len(a.Effects("0 failures", noon)), 0)
}
