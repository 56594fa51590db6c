package steward_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/stewardtest"
)

func TestEventsComeInOrderAndUsageAddsUp(t *testing.T) {
	first, second := call("a", ""), say("done")
	first.Reply.Usage = steward.Usage{Input: 1, Output: 2, CacheWrite: 3}
	second.Reply.Usage = steward.Usage{Input: 10, Output: 20, CacheRead: 3}
	agent := &steward.Agent{Model: script(first, second, first, second), Tools: []steward.Tool{counter("a")}}

	equal(t, kinds(t, agent.Stream(t.Context(), "go")),
		[]steward.EventKind{"reply", "tool_call", "tool_result", "text", "reply", "done"})
	equal(t, mustAsk(t, agent, "go"),
		steward.Answer{Text: "done", Turns: 2, Usage: steward.Usage{Input: 11, Output: 22, CacheRead: 3, CacheWrite: 3}})
}

func TestAskRemembersNothingAndAConversationDoes(t *testing.T) {
	model := script(say("1"), say("2"), say("3"), say("4"), say("5"))
	agent := &steward.Agent{Model: model}
	for _, asker := range []steward.Asker{agent, agent, agent.Conversation("a"), agent.Conversation("b"), agent.Conversation("a")} {
		mustAsk(t, asker, "hi")
	}
	var sizes []int
	for _, req := range model.Requests() {
		sizes = append(sizes, len(req.Messages))
	}
	equal(t, sizes, []int{1, 1, 1, 1, 3})
}

func TestRunsOfOneConversationTakeTurns(t *testing.T) {
	const n = 20
	var steps []stewardtest.Step
	for range n {
		steps = append(steps, say("ok"))
	}
	history := new(steward.MemoryHistory)
	agent := &steward.Agent{Model: script(steps...), History: history}
	var wg sync.WaitGroup
	for range n {
		wg.Go(func() {
			if _, err := agent.Conversation("c").Ask(t.Context(), "hi"); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	messages, _ := history.Load(t.Context(), "c")
	var roles strings.Builder
	for _, m := range messages {
		roles.WriteByte(m.Role[0])
	}
	equal(t, roles.String(), strings.Repeat("ua", n))
}

func TestMisuseIsExplained(t *testing.T) {
	for want, agent := range map[string]*steward.Agent{
		"no Model":            {},
		"two tools are named": {Model: script(), Tools: []steward.Tool{counter("a"), counter("a")}},
		"letters, digits":     {Model: script(), Tools: []steward.Tool{counter("a.b")}},
		"no Run":              {Model: script(), Tools: []steward.Tool{{Name: "a"}}},
		"not a JSON object":   {Model: script(), Tools: []steward.Tool{{Name: "a", Run: counter("a").Run, Schema: []byte("[")}}},
	} {
		if _, err := agent.Ask(t.Context(), "hi"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
	agent := &steward.Agent{Model: script()}
	if _, err := agent.Ask(t.Context(), " \n"); err == nil || !strings.Contains(err.Error(), "empty") {
		t.Errorf("blank prompt: %v", err)
	}
	if _, err := steward.Collect(agent.Conversation("new").Resume(t.Context())); err == nil {
		t.Error("resumed a conversation that has no prompt")
	}
}

func TestBreakAtAnyEventCancelsTheRunAndLeaksNothing(t *testing.T) {
	for stopAt := range 6 {
		synctest.Test(t, func(t *testing.T) {
			slow := tool("slow", func(ctx context.Context) (string, error) {
				<-ctx.Done()
				return "", ctx.Err()
			}).ReadOnly()
			model := script(say("a b").AndCall("slow", "").AndCall("quick", ""), say("next"))
			agent := &steward.Agent{Model: model, Tools: []steward.Tool{slow, counter("quick").ReadOnly()}}
			start, seen := time.Now(), 0
			for _, err := range agent.Conversation("c").Stream(t.Context(), "go") {
				equal(t, err, nil)
				if seen++; seen > stopAt {
					break
				}
			}
			equal(t, len(model.Requests()), 1)
			equal(t, time.Since(start), 0)
			equal(t, mustAsk(t, agent.Conversation("c"), "again").Text, "next")
		})
	}
}

func TestASuspendedRunResumesInAnotherAgentWithoutRepeatingAnything(t *testing.T) {
	history, approved := new(steward.MemoryHistory), false
	var ids []string
	send := tool("send", func(ctx context.Context) (string, error) {
		if ids = append(ids, steward.CallID(ctx)); !approved {
			return "", fmt.Errorf("needs approval: %w", steward.ErrSuspended)
		}
		return "sent", nil
	})
	tools := []steward.Tool{counter("a"), send}
	first := &steward.Agent{Model: script(call("a", "").AndCall("send", "").AndCall("a", `{"x":1}`)), Tools: tools, History: history}
	if _, err := first.Conversation("c").Ask(t.Context(), "go"); !errors.Is(err, steward.ErrSuspended) {
		t.Fatalf("got %v", err)
	}

	approved = true
	model := script(say("done"))
	second := &steward.Agent{Model: model, Tools: tools, History: history}
	for range 2 { // the second time finds it finished
		answer, err := steward.Collect(second.Conversation("c").Resume(t.Context()))
		if err != nil {
			t.Fatal(err)
		}
		equal(t, answer, steward.Answer{Text: "done", Turns: 2})
	}
	equal(t, results(last(model)), []string{"a1", "sent", "a2"})
	if len(ids) != 2 || ids[0] == "" || ids[0] != ids[1] {
		t.Errorf("call ids %q, want the same one twice", ids)
	}
}

// A failingHistory refuses every append after the first few.
type failingHistory struct {
	steward.MemoryHistory
	room int
}

var errFull = errors.New("disk full")

func (h *failingHistory) Append(ctx context.Context, id string, m steward.Message) error {
	if h.room--; h.room < 0 {
		return errFull
	}
	return h.MemoryHistory.Append(ctx, id, m)
}

func TestAFailedAppendStopsTheLoop(t *testing.T) {
	for room, want := range []struct{ requests, ran int }{{0, 0}, {1, 0}, {1, 1}, {1, 2}} {
		ran := 0
		model := script(call("a", "").AndCall("a", `{"x":1}`), say("done"))
		agent := &steward.Agent{Model: model, History: &failingHistory{room: room}, Tools: []steward.Tool{
			tool("a", func(context.Context) (string, error) { ran++; return "ok", nil }),
		}}
		if _, err := agent.Conversation("c").Ask(t.Context(), "go"); !errors.Is(err, errFull) {
			t.Errorf("room %d: got %v", room, err)
		}
		equal(t, []int{len(model.Requests()), ran}, []int{want.requests, want.ran})
	}
}

func TestAFinalResultEndsTheRun(t *testing.T) {
	finish := steward.Tool{Name: "finish", Run: func(context.Context, json.RawMessage) (steward.Result, error) {
		return steward.Result{Text: "42", Final: true}, nil
	}}
	model := script(call("finish", "").AndCall("a", ""), say("hello"))
	conversation := (&steward.Agent{Model: model, Tools: []steward.Tool{finish, counter("a")}}).Conversation("c")
	equal(t, mustAsk(t, conversation, "go"), steward.Answer{Text: "42", Turns: 1})
	mustAsk(t, conversation, "more")
	equal(t, results(last(model)), []string{"42", "Error: not run, because the run has ended"})
}

func TestAskFor(t *testing.T) {
	type city struct {
		Name   string `json:"name"`
		People int64  `json:"people"`
	}
	const good = `{"name": "Lyon", "people": 9007199254740993}`
	for name, replies := range map[string][]string{
		"plain":         {good},
		"fenced":        {"Here:\n```json\n" + good + "\n```\nUse {this}."},
		"in prose":      {"As {asked}, it is " + good + " [1]."},
		"missing field": {`{"name": "Lyon"}`, good},
		"not JSON":      {"Lyon", good},
	} {
		t.Run(name, func(t *testing.T) {
			var steps []stewardtest.Step
			for _, reply := range replies {
				steps = append(steps, say(reply))
			}
			model := script(steps...)
			got, answer, err := steward.AskFor[city](t.Context(), &steward.Agent{Model: model}, "Which?")
			if err != nil {
				t.Fatal(err)
			}
			equal(t, got, city{"Lyon", 9007199254740993})
			equal(t, answer.Turns, len(replies))
			equal(t, len(last(model).Messages), 2*len(replies)-1)
		})
	}

	model := script(say("no"), say(`["still", 1]`), say(`["unreached"]`))
	if _, _, err := steward.AskFor[[]string](t.Context(), &steward.Agent{Model: model}, "Which?"); !errors.Is(err, steward.ErrBadAnswer) {
		t.Errorf("got %v", err)
	}
}
