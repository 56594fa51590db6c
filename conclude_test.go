package steward_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/stewardtest"
)

func TestAConcludingTool(t *testing.T) {
	report := steward.Tool{Name: "report", Concludes: true, Run: func(_ context.Context, args json.RawMessage) (steward.Result, error) {
		return steward.Result{Text: string(args), Final: true}, nil
	}}
	for name, c := range map[string]struct {
		steps   []stewardtest.Step
		text    string
		err     error
		notices []string
		worked  int
	}{
		"ends the run":          {[]stewardtest.Step{call("report", `{"n":1}`)}, `{"n":1}`, nil, nil, 0},
		"may be corrected":      {[]stewardtest.Step{call("report", `{"n":1}`).AndCall("work", "").AndCall("report", `{"n":2}`)}, `{"n":2}`, nil, nil, 0},
		"is asked for once":     {[]stewardtest.Step{say("done"), say("really")}, "really", nil, []string{"conclude"}, 0},
		"work may still follow": {[]stewardtest.Step{say("next"), call("work", ""), call("report", `{}`)}, `{}`, nil, []string{"conclude"}, 1},
		"alone runs on the last turn": {
			append(distinctCalls("work", 6), call("work", "").AndCall("report", `{}`)), `{}`, nil, []string{"wrap_up", "turn_limit"}, 6,
		},
		"is required on the last turn": {
			append(distinctCalls("work", 6), say("sorry")), "sorry", steward.ErrTurnLimit, []string{"wrap_up", "turn_limit"}, 6,
		},
	} {
		t.Run(name, func(t *testing.T) {
			worked, model := 0, script(c.steps...)
			work := tool("work", func(context.Context) (string, error) { worked++; return "ok", nil })
			conversation := (&steward.Agent{Model: model, MaxTurns: 4, Tools: []steward.Tool{work, report}}).Conversation("c")
			first, err := conversation.Ask(t.Context(), "go")
			resumed, again := steward.Collect(conversation.Resume(t.Context()))
			if !errors.Is(err, c.err) || !errors.Is(again, c.err) {
				t.Fatalf("got %v, and on resuming %v; want %v", err, again, c.err)
			}
			equal(t, first.Text, c.text)
			if c.err == nil {
				equal(t, resumed.Text, c.text)
			}
			equal(t, notices(last(model)), c.notices)
			equal(t, []int{worked, len(model.Requests())}, []int{c.worked, len(c.steps)})
			equal(t, last(model).ToolChoice, "")
		})
	}
}
