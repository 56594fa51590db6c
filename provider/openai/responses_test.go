package openai_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/internal/wiretest"
	"github.com/steward/steward/provider/openai"
)

const (
	reasoningItem = `{"type":"reasoning","id":"rs_1","summary":[],"encrypted_content":"sealed"}`
	messageItem   = `{"type":"message","id":"msg_1","role":"assistant","status":"completed","phase":"commentary",
		"content":[{"type":"output_text","text":"Adding.","annotations":[]}]}`
	callItem = `{"type":"function_call","id":"fc_1","call_id":"c1","name":"add","arguments":"{}"}`
)

// items answers with a response that is complete and has the given output.
func items(output ...string) http.HandlerFunc {
	var events []string
	for _, item := range output {
		events = append(events, `{"type":"response.output_item.done","item":`+item+`}`)
	}
	return wiretest.Events(append(events, `{"type":"response.completed","response":{}}`)...)
}

func serveResponses(t *testing.T, answers ...http.HandlerFunc) (*openai.Model, *wiretest.Server) {
	model, server := serve(t, answers...)
	model.API = openai.Responses
	return model, server
}

func TestResponsesRequestStoresNothing(t *testing.T) {
	model, server := serveResponses(t, items())
	model.Name, model.Effort, model.MaxTokens = "gpt-5", steward.EffortHigh, 99
	req := wiretest.Ask()
	req.System, req.Tools = "Be brief.", []steward.Tool{{Name: "add", Description: "Adds.", Schema: []byte(`{"type":"object"}`)}}
	wiretest.Reply(t, model, req)
	server.Last().Expect(t, "", `{"model":"gpt-5","stream":true,"store":false,"include":["reasoning.encrypted_content"],
		"max_output_tokens":99,"reasoning":{"effort":"high","summary":"auto"},"instructions":"Be brief.",
		"tools":[{"type":"function","name":"add","description":"Adds.","parameters":{"type":"object"},"strict":false}],
		"input":[{"type":"message","role":"user","content":[{"type":"input_text","text":"Hi"}]}]}`)
}

func TestModelThatCannotReasonIsNotAskedTo(t *testing.T) {
	model, server := serveResponses(t, items())
	model.Name = "gpt-4o"
	wiretest.Reply(t, model, wiretest.Ask())
	server.Last().Expect(t, "include", "")
	server.Last().Expect(t, "reasoning", "")
}

func TestEncryptedReasoningGoesBackWithWhatItLedTo(t *testing.T) {
	// The last item led to nothing, so the API would reject it.
	model, server := serveResponses(t, items(reasoningItem, messageItem, callItem, reasoningItem))
	roundTrip(t, model)
	server.Last().Expect(t, "input.1", reasoningItem)
	server.Last().Expect(t, "input.2", messageItem)
	server.Last().Expect(t, "input.3", callItem)
	server.Last().Expect(t, "input.4", `{"type":"function_call_output","call_id":"c1","output":"ok"}`)
}

func TestNothingRefersToReasoningThatWasNotKept(t *testing.T) {
	model, server := serveResponses(t, items(`{"type":"reasoning","id":"rs_1","summary":[]}`, messageItem, callItem))
	roundTrip(t, model)
	server.Last().Expect(t, "input.1", `{"type":"message","role":"assistant","phase":"commentary","content":"Adding."}`)
	server.Last().Expect(t, "input.2", `{"type":"function_call","call_id":"c1","name":"add","arguments":"{}"}`)
}

func TestUnverifiedOrganisationKeepsItsEffortAndLosesOnlyTheSummary(t *testing.T) {
	model, server := serveResponses(t, rejects("Your organization must be verified to generate reasoning summaries."), items())
	model.Effort = steward.EffortLow
	wiretest.Reply(t, model, wiretest.Ask())
	server.Last().Expect(t, "reasoning", `{"effort":"low"}`)
}

func TestHowAResponseEnds(t *testing.T) {
	incomplete := func(reason string) http.HandlerFunc {
		return wiretest.Events(`{"type":"response.incomplete","response":{"incomplete_details":{"reason":"` + reason + `"},"output":[` + messageItem + `]}}`)
	}
	for _, tt := range []struct {
		answer http.HandlerFunc
		stop   steward.StopReason
		says   string
	}{
		{incomplete("max_output_tokens"), steward.StopLength, "Adding."},
		{incomplete("content_filter"), steward.StopRefusal, "content filter"},
		{items(`{"type":"message","content":[{"type":"refusal","refusal":"Not that."}]}`), steward.StopRefusal, "Not that."},
	} {
		model, _ := serveResponses(t, tt.answer)
		if got := wiretest.Reply(t, model, wiretest.Ask()); got.Stop != tt.stop || !strings.Contains(got.Text()+got.Detail, tt.says) {
			t.Errorf("got %s, want %s and %q", wiretest.JSON(got), tt.stop, tt.says)
		}
	}
}

func TestErrorEventOfResponses(t *testing.T) {
	model, _ := serveResponses(t, wiretest.Events(`{"type":"error","code":"invalid_prompt","message":"No"}`))
	if got := wiretest.Failure(t, model, wiretest.Ask()); got.Temporary || got.Code != "invalid_prompt" || got.Message != "No" {
		t.Errorf("got %#v", got)
	}
}
