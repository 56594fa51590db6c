package steward_test

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/steward/steward"
	"github.com/steward/steward/stewardtest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	say    = stewardtest.Say
	call   = stewardtest.Call
	script = stewardtest.Script
)

func stopping(step stewardtest.Step, reason steward.StopReason) stewardtest.Step {
	step.Reply.Stop = reason
	return step
}

// distinctCalls returns n steps that call tool without looping.
func distinctCalls(tool string, n int) []stewardtest.Step {
	var steps []stewardtest.Step
	for i := range n {
		steps = append(steps, call(tool, fmt.Sprintf(`{"n":%d}`, i)))
	}
	return steps
}

func tool(name string, run func(ctx context.Context) (string, error)) steward.Tool {
	return steward.Tool{Name: name, Run: func(ctx context.Context, _ json.RawMessage) (steward.Result, error) {
		text, err := run(ctx)
		return steward.Result{Text: text}, err
	}}
}

// counter returns a tool that answers with how often it has run.
func counter(name string) steward.Tool {
	n := 0
	return tool(name, func(context.Context) (string, error) { n++; return fmt.Sprint(name, n), nil })
}

func last(model *stewardtest.Model) steward.Request {
	requests := model.Requests()
	return requests[len(requests)-1]
}

func results(req steward.Request) []string {
	var texts []string
	for _, m := range req.Messages {
		for _, p := range m.Parts {
			if p.Result != nil {
				texts = append(texts, p.Result.Text)
			}
		}
	}
	return texts
}

func notices(req steward.Request) []string {
	var names []string
	for _, m := range req.Messages {
		if m.Notice != "" {
			names = append(names, m.Notice)
		}
	}
	return names
}

func kinds(t *testing.T, events iter.Seq2[steward.Event, error]) []steward.EventKind {
	t.Helper()
	var seen []steward.EventKind
	for event, err := range events {
		if err != nil {
			t.Fatal(err)
		}
		seen = append(seen, event.Kind)
	}
	return seen
}

func mustAsk(t *testing.T, asker steward.Asker, prompt string, attachments ...steward.Part) steward.Answer {
	t.Helper()
	answer, err := asker.Ask(t.Context(), prompt, attachments...)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func equal[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got)\n%s", diff)
	}
}
