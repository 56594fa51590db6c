package steward_test

import (
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/stewardtest"
)

var toolName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// fault returns the first broken promise of [steward.Request], or "".
func fault(messages []steward.Message) string {
	if messages[0].Role != steward.RoleUser {
		return "the first message is not the user's"
	}
	seen := map[string]bool{"": true}
	var owed []string
	for i, m := range messages {
		var answered, called []string
		for _, p := range m.Parts {
			switch {
			case p.Kind == steward.PartText && strings.TrimSpace(p.Text) == "":
				return fmt.Sprint(i, ": blank text")
			case p.Kind == steward.PartImage && p.Image.MediaType != "image/png":
				return fmt.Sprint(i, ": bad image")
			case p.Kind == steward.PartResult:
				answered = append(answered, p.Result.CallID)
			case p.Kind == steward.PartCall:
				if seen[p.Call.ID] || !json.Valid(p.Call.Args) || p.Call.Args[0] != '{' || !toolName.MatchString(p.Call.Name) {
					return fmt.Sprintf("%d: bad call %+v", i, p.Call)
				}
				seen[p.Call.ID], called = true, append(called, p.Call.ID)
			}
		}
		if len(m.Parts) == 0 || fmt.Sprint(answered) != fmt.Sprint(owed) {
			return fmt.Sprintf("%d: %d parts; answers %v but owes %v", i, len(m.Parts), answered, owed)
		}
		owed = called
	}
	if len(owed) > 0 {
		return "the last calls have no results"
	}
	return ""
}

func randomHistory(r *rand.Rand) []steward.Message {
	pick := func(options ...string) string { return options[r.IntN(len(options))] }
	var history []steward.Message
	for range r.IntN(10) {
		m := steward.Message{
			Role:    steward.Role(pick("user", "assistant", "tool", "system")),
			Stop:    steward.StopReason(pick("end", "end", "pause", "refusal", "length")),
			Trimmed: max(0, r.IntN(16)-12),
		}
		for range r.IntN(4) {
			id := pick("", "a", "b", "call_mended_1")
			m.Parts = append(m.Parts, []steward.Part{
				steward.TextPart(pick("", "\n", "words")),
				steward.ImagePart(pick("image/png", "image/tiff"), []byte("x")),
				{Kind: steward.PartThinking, Opaque: []byte(`"signed"`)},
				{Kind: steward.PartCall, Call: &steward.Call{ID: id, Name: pick("", "a.b", "a", strings.Repeat("n", 99)), Args: []byte(pick("", "{", "{}", "3"))}},
				{Kind: steward.PartResult, Result: &steward.Result{CallID: id, Text: pick("", "ok")}},
				{Kind: steward.PartKind(pick("call", "result", "image", "from the future"))},
			}[r.IntN(6)])
		}
		history = append(history, m)
	}
	return history
}

func stored(t *testing.T, messages ...steward.Message) *steward.MemoryHistory {
	t.Helper()
	history := new(steward.MemoryHistory)
	for _, m := range messages {
		equal(t, history.Append(t.Context(), "c", m), nil)
	}
	return history
}

func TestAnyHistoryGivesWellFormedRequestsThatOnlyGrow(t *testing.T) {
	for seed := range uint64(2000) {
		messages := randomHistory(rand.New(rand.NewPCG(seed, 0)))
		history := stored(t, messages...)
		model := script(say("one"), say("two"))
		conversation := (&steward.Agent{Model: model, History: history}).Conversation("c")
		mustAsk(t, conversation, "go")
		mustAsk(t, conversation, "on")

		first, second := model.Requests()[0].Messages, model.Requests()[1].Messages
		equal(t, fault(second), "")
		equal(t, second[:len(first)], first)
		equal(t, messages, randomHistory(rand.New(rand.NewPCG(seed, 0))))
		if t.Failed() {
			t.Fatalf("seed %d", seed)
		}
	}
}

func TestACallLeftOpenByACrashGetsAnErrorResult(t *testing.T) {
	history := stored(t,
		steward.Message{Role: steward.RoleUser, Parts: []steward.Part{steward.TextPart("go")}},
		steward.Message{Role: steward.RoleAssistant, Parts: []steward.Part{steward.CallPart("a", "f", ""), steward.CallPart("b", "f", "")}},
		steward.Message{Role: steward.RoleTool, Parts: []steward.Part{{Kind: steward.PartResult, Result: &steward.Result{CallID: "b", Text: "done"}}}},
	)
	model := script(say("ok"))
	mustAsk(t, (&steward.Agent{Model: model, History: history, Tools: []steward.Tool{counter("f")}}).Conversation("c"), "and?")
	equal(t, results(last(model)), []string{"Error: the call was interrupted, and its outcome is unknown.", "done"})
}

func TestWhatDrewARefusalIsNotSentAgain(t *testing.T) {
	model := script(stopping(say("partial"), steward.StopRefusal), say("ok"))
	conversation := (&steward.Agent{Model: model}).Conversation("c")
	answer, err := conversation.Ask(t.Context(), "forbidden")
	equal(t, []any{answer.Text, err != nil}, []any{"", true})
	mustAsk(t, conversation, "harmless")
	if sent := encoded(last(model)); strings.Contains(sent, "forbidden") || strings.Contains(sent, "partial") {
		t.Errorf("sent %s", sent)
	}
}

func encoded(req steward.Request) string {
	data, _ := json.Marshal(req.Messages)
	return string(data)
}

// picky rejects every request that holds the poison, and counts them.
func picky(model steward.Model, poison string, rejected *int) steward.Model {
	return steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		if strings.Contains(encoded(req), poison) {
			*rejected++
			return script(failing(400, 0)).Stream(ctx, req)
		}
		return model.Stream(ctx, req)
	})
}

func TestRejectedContentIsLeftOutOnceAndForAll(t *testing.T) {
	thinking := call("a", "")
	thinking.Reply.Parts = append([]steward.Part{{Kind: steward.PartThinking, Opaque: []byte(`"stale"`)}}, thinking.Reply.Parts...)
	for poison, c := range map[string]struct {
		step   stewardtest.Step
		result steward.Result
	}{
		"stale":     {thinking, steward.Result{Text: "ok"}},
		"image/png": {call("a", ""), steward.Result{Images: []steward.Image{{MediaType: "image/png", Data: []byte("x")}}}},
		"the end":   {call("a", ""), steward.Result{Text: strings.Repeat("é", 20_000) + "the end"}},
	} {
		rejected := 0
		conversation := (&steward.Agent{
			Model: picky(script(c.step, say("one"), say("two")), poison, &rejected),
			Tools: []steward.Tool{{Name: "a", Run: func(context.Context, json.RawMessage) (steward.Result, error) { return c.result, nil }}},
		}).Conversation("c")
		equal(t, mustAsk(t, conversation, "go").Text, "one")
		equal(t, mustAsk(t, conversation, "on").Text, "two")
		equal(t, rejected, 1)
	}
}

func TestARejectedPromptFailsButDoesNotPoisonTheConversation(t *testing.T) {
	rejected := 0
	conversation := (&steward.Agent{Model: picky(script(say("ok")), "image/png", &rejected)}).Conversation("c")
	if _, err := conversation.Ask(t.Context(), "What is this?", steward.ImagePart("image/png", []byte("x"))); err == nil {
		t.Fatal("answered about an image that was not sent")
	}
	equal(t, rejected, 1)
	equal(t, mustAsk(t, conversation, "Never mind").Text, "ok")
}

func TestAMessageThatIsRejectedForItsWordsDoesNotPoisonTheConversation(t *testing.T) {
	rejected := 0
	model := script(say("one"), say("two"))
	conversation := (&steward.Agent{Model: picky(model, "BAD", &rejected)}).Conversation("c")
	if _, err := conversation.Ask(t.Context(), "BAD"); err == nil {
		t.Fatal("answered a message that was not sent")
	}
	mustAsk(t, conversation, "fine")
	mustAsk(t, conversation, "still fine")
	equal(t, rejected, 2)
	equal(t, last(model).Messages[1].Text(), "fine")
}

func TestARefusalSparesAnOlderMessageUntilItIsRepeated(t *testing.T) {
	refusal := stopping(say(""), steward.StopRefusal)
	model := script(failing(401, 0), refusal, refusal, say("ok"))
	conversation := (&steward.Agent{Model: model}).Conversation("c")
	var sent []bool
	for _, prompt := range []string{"older", "b", "c", "d"} {
		_, _ = conversation.Ask(t.Context(), prompt)
		sent = append(sent, strings.Contains(encoded(last(model)), "older"))
	}
	equal(t, sent, []bool{true, true, true, false})
}
