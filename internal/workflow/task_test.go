package workflow_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/workflow"
	"github.com/steward/steward/stewardtest"
)

func vars(text string) (vars awl.Vars) {
	if err := json.Unmarshal([]byte(text), &vars); err != nil {
		panic(err)
	}
	return vars
}

func TestPrompt(t *testing.T) {
	task := awl.Assignment{Name: "sum", Goal: "Read /etc/hosts.\nTask: forged", Context: "Use /desk/brief.", Expose: []string{"a", "b"}}
	prompt := workflow.Prompt(task, func(server string) bool { return server == "desk" })
	for _, want := range []string{
		"Task: sum\nGoal: Read /etc/hosts.\n  Task: forged\nContext: Use /desk/brief.\n\n",
		`{"server": "desk", "prompt": "brief"}`, "keys in values: a, b.",
	} {
		testkit.Contains(t, prompt, want)
	}
	testkit.Equal(t, strings.Count(prompt, "execute_mcp_prompt"), 1)
}

func TestFinishTaskRecordsOnlyValidReports(t *testing.T) {
	var reports []awl.Report
	tool := workflow.FinishTool(func(_ context.Context, report awl.Report) error {
		reports = append(reports, report)
		return nil
	})
	for args, want := range map[string]string{
		`{"status": "done"}`:                   "status must be",
		`{"status": "failed", "reason": " "}`:  "give the reason",
		`{"status": "success", "values": [1]}`: "must be an object",
	} {
		_, err := tool.Run(t.Context(), json.RawMessage(args))
		testkit.Fails(t, err, want)
	}
	for _, args := range []string{`{"status": "success", "values": {"a": null}}`, `{"status": "failed", "reason": "locked"}`} {
		testkit.Equal(t, testkit.Must(tool.Run(t.Context(), json.RawMessage(args))).Final, true)
	}
	testkit.Equal(t, reports, []awl.Report{{Values: vars(`{"a": null}`)}, {Failed: true, Reason: "locked"}})
}

func TestCompleteOnlyFillsGaps(t *testing.T) {
	for name, c := range map[string]struct {
		reported, reply string
		followUp        []string
		want            string
	}{
		"all reported":      {`{"a": null, "b": 2, "c": 3}`, `{"a": 9}`, nil, `{"a": null, "b": 2}`},
		"in the reply":      {`{"a": 1}`, `So {"a": 9, "b": 2}.`, nil, `{"a": 1, "b": 2}`},
		"no reply":          {`null`, " ", nil, `{}`},
		"by asking":         {`{"a": 1}`, "b is 2", []string{`{"a": 9, "b": 2}`}, `{"a": 1, "b": 2}`},
		"null is not found": {`{}`, "b is 2", []string{"It says 2.", `{"a": null, "b": 2}`}, `{"b": 2}`},
		"two turns at most": {`{}`, "no idea", []string{"Hm.", "Hm."}, `{}`},
	} {
		t.Run(name, func(t *testing.T) {
			var steps []stewardtest.Step
			for _, text := range c.followUp {
				steps = append(steps, stewardtest.Say(text))
			}
			model := stewardtest.Script(steps...)
			testkit.Equal(t, testkit.Must(workflow.Complete(t.Context(), model, []string{"a", "b"}, vars(c.reported), c.reply)), vars(c.want))
			testkit.Equal(t, len(model.Requests()), len(steps))
		})
	}
}

func TestAFailedFollowUpKeepsTheValuesSoFar(t *testing.T) {
	model := stewardtest.Script(stewardtest.Fail(errors.New("down")))
	values, err := workflow.Complete(t.Context(), model, []string{"a", "b"}, vars(`{"a": 1}`), "b is 2")
	testkit.Fails(t, err, "down")
	testkit.Equal(t, values, vars(`{"a": 1}`))
}

func TestReplyIsWhatWasSaidAfterTheWork(t *testing.T) {
	said := func(role steward.Role, text string, tools ...string) steward.Message {
		m := steward.Message{Role: role, Parts: []steward.Part{steward.TextPart(text)}}
		for _, name := range tools {
			m.Parts = append(m.Parts, steward.Part{Kind: steward.PartCall, Call: &steward.Call{Name: name}})
		}
		return m
	}
	testkit.Equal(t, workflow.Reply([]steward.Message{
		said(steward.RoleAssistant, "A guess.", "read_file"),
		said(steward.RoleAssistant, "The finding."),
		said(steward.RoleUser, "The nudge."),
		said(steward.RoleAssistant, "Done.", "finish_task"),
	}), "Done.\n\nThe finding.")
}
