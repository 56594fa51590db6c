package steward_test

import (
	"context"
	"encoding/json"
	"errors"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward"
)

// answerTo makes one call, and returns the result that the model got.
func answerTo(t *testing.T, tool steward.Tool, name, arguments string) steward.Result {
	t.Helper()
	model := script(call(name, arguments), say("ok"))
	mustAsk(t, &steward.Agent{Model: model, Tools: []steward.Tool{tool}}, "go")
	messages := last(model).Messages
	if args := messages[1].Calls()[0].Args; !json.Valid(args) || args[0] != '{' {
		t.Errorf("replayed arguments %s", args)
	}
	return *messages[2].Parts[0].Result
}

func TestTypedToolArguments(t *testing.T) {
	type args struct {
		ID   int64  `json:"id"`
		Note string `json:"note,omitempty"`
	}
	echo := steward.Func("echo", "", func(_ context.Context, in args) (args, error) { return in, nil })
	for _, c := range []struct {
		arguments, want string
		isError         bool
	}{
		{`{"id": 9007199254740993, "note": "<b>"}`, `{"id":9007199254740993,"note":"<b>"}`, false},
		{`{"id": 1, "note": null}`, `{"id":1}`, false},
		{`"{\"id\": 1}"`, `{"id":1}`, false},
		{`{"id": 1e3, "note": "2.0"}`, `{"id":1000,"note":"2.0"}`, false},
		{``, `"id"`, true},
		{`null`, `"id"`, true},
		{`{"id": "one"}`, `integer`, true},
		{`{"id": 1, "nope": 2}`, `nope`, true},
		{`{"id": 1`, `not a valid JSON object`, true},
		{`[1]`, `not a valid JSON object`, true},
		{`{"id":1}{"id":2}`, `not a valid JSON object`, true},
	} {
		got := answerTo(t, echo, "echo", c.arguments)
		if got.IsError != c.isError || !strings.Contains(got.Text, c.want) {
			t.Errorf("%s: got %+v, want %q", c.arguments, got, c.want)
		}
	}
}

func TestFuncRefusesAnArgumentThatIsNotAStruct(t *testing.T) {
	defer func() {
		if text, _ := recover().(string); !strings.Contains(text, "must be a struct") {
			t.Errorf("panic %q", text)
		}
	}()
	steward.Func("f", "", func(context.Context, int) (string, error) { return "", nil })
}

func TestAToolsFailureGoesToTheModel(t *testing.T) {
	for want, run := range map[string]func(context.Context) (string, error){
		"no such city":        func(context.Context) (string, error) { return "", errors.New("no such city") },
		"panicked: boom":      func(context.Context) (string, error) { panic("boom") },
		"goroutine exited":    func(context.Context) (string, error) { runtime.Goexit(); return "", nil },
		"timed out after 30s": func(ctx context.Context) (string, error) { <-ctx.Done(); return "", ctx.Err() },
		"effect is unknown":   func(context.Context) (string, error) { time.Sleep(time.Hour); return "late", nil },
	} {
		synctest.Test(t, func(t *testing.T) {
			if got := answerTo(t, tool("f", run), "f", ""); !got.IsError || !strings.Contains(got.Text, want) {
				t.Errorf("got %+v, want an error with %q", got, want)
			}
			time.Sleep(time.Hour) // lets the tool that was left behind end
		})
	}
	equal(t, answerTo(t, counter("f"), "no.such tool", "").Text, `Error: "no.such tool": unknown tool`)
}

func TestResolveServesUndeclaredToolsAndBareDeclarations(t *testing.T) {
	model := script(call("hidden", "").AndCall("lazy", ""), say("ok"))
	mustAsk(t, &steward.Agent{Model: model, Tools: []steward.Tool{{Name: "lazy"}}, Resolve: func(_ context.Context, call steward.Call) (steward.Tool, error) {
		return counter(call.Name), nil
	}}, "go")
	equal(t, results(last(model)), []string{"hidden1", "lazy1"})
	equal(t, len(last(model).Tools), 1)
}

func TestNeighbouringReadsOverlapAndOtherCallsKeepTheirOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		nap := func(name string) steward.Tool {
			return steward.Func(name, "", func(_ context.Context, in struct{ S int }) (string, error) {
				began := time.Since(start)
				time.Sleep(time.Duration(in.S) * time.Second)
				return began.String(), nil
			})
		}
		model := script(call("read", `{"S":3}`).AndCall("read", `{"S":1}`).
			AndCall("write", `{"S":1}`).AndCall("write", `{"S":2}`).AndCall("read", `{"S":2}`), say("ok"))
		mustAsk(t, &steward.Agent{Model: model, Tools: []steward.Tool{nap("read").ReadOnly(), nap("write")}}, "go")
		equal(t, results(last(model)), []string{"0s", "0s", "3s", "4s", "6s"})
	})
}

func TestAReadIsReusedUntilSomethingElseRuns(t *testing.T) {
	poll := counter("poll").ReadOnly()
	poll.Repeatable = true
	failures := 0
	flaky := tool("flaky", func(context.Context) (string, error) {
		if failures++; failures == 1 {
			return "", errors.New("busy")
		}
		return "fine", nil
	}).ReadOnly()
	model := script(
		call("read", `{"a":1,"b":2}`).AndCall("read", `{"b":2, "a":1}`), call("poll", ""), call("poll", ""),
		call("flaky", ""), call("flaky", ""), call("read", `{"a":1,"b":2}`),
		call("write", ""), call("read", `{"a":1,"b":2}`), say("ok"))
	mustAsk(t, &steward.Agent{Model: model, Tools: []steward.Tool{counter("read").ReadOnly(), counter("write"), poll, flaky}}, "go")
	equal(t, results(last(model)),
		[]string{"read1", "read1", "poll1", "poll2", "Error: busy", "fine", "read1", "write1", "read2"})
}

func TestCallsGetIDsOfTheirOwn(t *testing.T) {
	step := call("a", "").AndCall("a", `{"x":1}`).AndCall("a", `{"x":2}`)
	step.Reply.Parts[0].Call.ID, step.Reply.Parts[1].Call.ID = "call_0", "call_0"
	model := script(step, step, say("ok"))
	mustAsk(t, &steward.Agent{Model: model, Tools: []steward.Tool{counter("a")}}, "go")
	equal(t, fault(last(model).Messages), "")
	equal(t, results(last(model)), []string{"a1", "a2", "a3", "a4", "a5", "a6"})
	equal(t, last(model).Messages[1].Calls()[0].ID, "call_0")
}

func TestSchemasAreMadeAcceptable(t *testing.T) {
	for _, c := range [][2]string{
		{``, `{"properties":{},"type":"object"}`},
		{`{"type":"object","required":null,"$schema":"x"}`, `{"properties":{},"type":"object"}`},
		{
			`{"type":"object","properties":{"z":{"$ref":"#/$defs/n"},"a":{"maximum":9007199254740993}},"$defs":{"n":{"$ref":"#/$defs/n"}}}`,
			`{"$defs":{"n":{"$ref":"#/$defs/n"}},"properties":{"z":{"$ref":"#/$defs/n"},"a":{"maximum":9007199254740993}},"type":"object"}`,
		},
		{
			`{"oneOf":[{"properties":{"k":{"const":1},"a":{}},"required":["k","a"]},{"properties":{"k":{"const":2}},"required":["k"]}]}`,
			`{"properties":{"a":{},"k":{"anyOf":[{"const":1},{"const":2}]}},"required":["k"],"type":"object"}`,
		},
		{
			`{"allOf":[{"$ref":"#/$defs/a"},{"$ref":"https://example.com/s"}],"$defs":{"a":{"$ref":"#/$defs/a","properties":{"x":{}},"required":["x"]}}}`,
			`{"$defs":{"a":{"$ref":"#/$defs/a","properties":{"x":{}},"required":["x"]}},"properties":{"x":{}},"required":["x"],"type":"object"}`,
		},
		{`{"properties":{"l":{"type":["array","null"]}}}`, `{"properties":{"l":{"items":{},"type":["array","null"]}},"type":"object"}`},
	} {
		odd := counter("b")
		odd.Schema = []byte(c[0])
		model := script(say("ok"))
		mustAsk(t, &steward.Agent{Model: model, Tools: []steward.Tool{odd, counter("a")}}, "go")
		equal(t, string(last(model).Tools[1].Schema), c[1])
	}
}
