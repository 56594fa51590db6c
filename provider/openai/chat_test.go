package openai_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/internal/wiretest"
	"github.com/steward/steward/provider/openai"
)

// chunks answers with one chunk for each delta, and ends for the given reason.
func chunks(reason string, deltas ...string) http.HandlerFunc {
	var events []string
	for _, delta := range deltas {
		events = append(events, `{"choices":[{"delta":{`+delta+`}}]}`)
	}
	return wiretest.Events(append(events, `{"choices":[{"finish_reason":"`+reason+`"}]}`, "[DONE]")...)
}

const addCall = `"tool_calls":[{"id":"c1","type":"function","function":{"name":"add","arguments":"{}"}}]`

var ok = chunks("stop", `"content":"ok"`)

func serve(t *testing.T, answers ...http.HandlerFunc) (*openai.Model, *wiretest.Server) {
	server := wiretest.Serve(t, answers...)
	return &openai.Model{Name: "m", BaseURL: server.URL}, server
}

// roundTrip gets a reply, stores it, and sends it back with results for its calls.
func roundTrip(t *testing.T, model *openai.Model) steward.Message {
	t.Helper()
	reply := wiretest.Stored(t, wiretest.Reply(t, model, wiretest.Ask()))
	wiretest.Reply(t, model, wiretest.Ask(reply, wiretest.Results(reply, steward.Result{Text: "ok"})))
	return reply
}

func rejects(message string) http.HandlerFunc {
	return wiretest.Answer(400, `{"error":{"message":"`+message+`"}}`)
}

func TestDefaultChatRequestIsPlainAndAsksForUsage(t *testing.T) {
	model, server := serve(t, ok)
	req := wiretest.Ask()
	req.System, req.Tools = "Be brief.", []steward.Tool{{Name: "add", Description: "Adds.", Schema: []byte(`{"type":"object"}`)}}
	wiretest.Reply(t, model, req)
	server.Last().Expect(t, "", `{"model":"m","stream":true,"stream_options":{"include_usage":true},
		"tools":[{"type":"function","function":{"name":"add","description":"Adds.","parameters":{"type":"object"}}}],
		"messages":[{"role":"system","content":"Be brief."},{"role":"user","content":"Hi"}]}`)
}

// Each stream ends with "stop", as many servers' do even when there are calls.
func TestCallsAreAssembledWhateverTheServersHabits(t *testing.T) {
	piece := func(fields, name, args string) string {
		return fmt.Sprintf(`"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]`, fields, name, args)
	}
	const one, two = `{"a":1}`, `{"a":2}`
	for name, tt := range map[string]struct {
		pieces []string
		want   string
	}{
		"no index": {
			[]string{piece(`"id":"x",`, "f", `{"a"`), piece(``, "", `:1}`), piece(`"id":"y",`, "f", ``), piece(``, "", two)},
			`x f {"a":1}; y f {"a":2}; `,
		},
		"every index is 0": {
			[]string{piece(`"index":0,"id":"x",`, "f", one), piece(`"index":0,"id":"y",`, "f", ``), piece(`"index":0,`, "", two)},
			`x f {"a":1}; y f {"a":2}; `,
		},
		"an absent index is not 0": {
			[]string{piece(`"index":0,"id":"x",`, "f", one), piece(`"index":1,"id":"y",`, "f", ``), piece(``, "", two)},
			`x f {"a":1}; y f {"a":2}; `,
		},
		"neither index nor id": {[]string{piece(``, "f", one), piece(``, "f", two), piece(``, "g", ``)}, ` f {"a":1};  f {"a":2};  g {}; `},
		"one id for all":       {[]string{piece(`"index":0,"id":"x",`, "f", ``), piece(`"index":1,"id":"x",`, "f", two)}, `x f {}; x f {"a":2}; `},
		"id and name repeat":   {[]string{piece(`"id":"x",`, "f", `{"a"`), piece(`"id":"x",`, "f", `:1}`), piece(`"id":"x",`, "f", ``)}, `x f {"a":1}; `},
		"the id comes late":    {[]string{piece(`"index":0,`, "f", ``), piece(`"index":0,"id":"x",`, "", one)}, `x f {"a":1}; `},
		"an empty piece":       {[]string{piece(`"index":0,"id":"x",`, "f", one), piece(`"index":1,`, "", ``)}, `x f {"a":1}; `},
		"an object":            {[]string{`"tool_calls":[{"id":"x","function":{"name":"f","arguments":{"a": 1}}}]`}, `x f {"a":1}; `},
		"null":                 {[]string{`"tool_calls":[{"id":"x","function":{"name":"f","arguments":null}}]`}, `x f {}; `},
		"encoded twice":        {[]string{piece(`"id":"x",`, "f", `"{\"a\":1}"`)}, `x f {"a":1}; `},
	} {
		model, _ := serve(t, chunks("stop", tt.pieces...))
		var got strings.Builder
		for _, call := range wiretest.Reply(t, model, wiretest.Ask()).Calls() {
			fmt.Fprintf(&got, "%s %s %s%s; ", call.ID, call.Name, call.Args, call.Fault)
		}
		if got.String() != tt.want {
			t.Errorf("%s: got %q, want %q", name, &got, tt.want)
		}
	}
}

func TestBrokenArgumentsGoBackAsValidJSON(t *testing.T) {
	model, server := serve(t, chunks("length", `"tool_calls":[{"id":"functions.f:0","function":{"name":"f","arguments":"{\"path\":\"a"}}]`))
	if reply := roundTrip(t, model); reply.Stop != steward.StopLength || reply.Calls()[0].Fault == "" {
		t.Errorf("got %s", wiretest.JSON(reply))
	}
	server.Last().Expect(t, "messages.1",
		`{"role":"assistant","content":null,"tool_calls":[{"id":"functions.f:0","type":"function","function":{"name":"f","arguments":"{}"}}]}`)
	server.Last().Expect(t, "messages.2", `{"role":"tool","tool_call_id":"functions.f:0","content":"ok"}`)
}

func TestUsageIsReadPastTheFinishAndCountedOnce(t *testing.T) {
	const counts = `"prompt_tokens":100,"completion_tokens":5`
	for usage, want := range map[string]steward.Usage{
		`null`: {},
		`{` + counts + `,"prompt_tokens_details":null}`:                                              {Input: 100, Output: 5},
		`{` + counts + `,"total_tokens":130}`:                                                        {Input: 100, Output: 30},
		`{` + counts + `,"prompt_cache_hit_tokens":80}`:                                              {Input: 20, Output: 5, CacheRead: 80},
		`{` + counts + `,"prompt_cache_hit_tokens":80,"prompt_tokens_details":{"cached_tokens":80}}`: {Input: 20, Output: 5, CacheRead: 80},
	} {
		model, _ := serve(t, wiretest.Events(`{"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}]}`, `{"choices":[],"usage":`+usage+`}`))
		if got := wiretest.Reply(t, model, wiretest.Ask()).Usage; got != want {
			t.Errorf("%s became %+v, want %+v", usage, got, want)
		}
	}
}

func TestCommentsAndLongOrSplitLinesInAStream(t *testing.T) {
	long := strings.Repeat("x", 200_000)
	model, _ := serve(t, wiretest.Answer(200, ": waiting\r\n\r\ndata: {\"choices\":[{\"delta\":\r\n"+
		`data: {"content":[{"type":"text","text":"`+long+`"}]}}]}`+"\r\n\r\ndata: [DONE]"))
	if got := wiretest.Reply(t, model, wiretest.Ask()).Text(); got != long {
		t.Errorf("got %d bytes, want %d", len(got), len(long))
	}
}

func TestErrorInsideAStreamFailsTheTurn(t *testing.T) {
	for event, temporary := range map[string]bool{
		`{"error":{"message":"boom"}}`:                                                  true,
		`{"error":"boom"}`:                                                              true,
		`{"object":"error","message":"boom","code":400}`:                                false,
		`[{"error":{"message":"boom","code":503}}]`:                                     true,
		`{"choices":[{"finish_reason":"error","error":{"message":"boom","code":502}}]}`: true,
	} {
		model, _ := serve(t, wiretest.Events(`{"choices":[{"delta":{"content":"Hal"}}]}`, event, "[DONE]"))
		if got := wiretest.Failure(t, model, wiretest.Ask()); got.Message != "boom" || got.Temporary != temporary {
			t.Errorf("%s became %#v", event, got)
		}
	}
}

func TestChatRefusals(t *testing.T) {
	model, _ := serve(t, chunks("stop", `"refusal":"Not "`, `"refusal":"that."`), chunks("content_filter"))
	for _, want := range []string{"Not that.", "content filter"} {
		if got := wiretest.Reply(t, model, wiretest.Ask()); got.Stop != steward.StopRefusal || !strings.Contains(got.Detail, want) {
			t.Errorf("got %+v, want a refusal with %q", got, want)
		}
	}
}

func TestReasoningGoesBackUnderTheNameItCameIn(t *testing.T) {
	for _, tt := range []struct{ came, goes string }{
		{`"reasoning_content":"Hmm."`, `"reasoning_content":"Hmm.",`},
		{`"reasoning_content":""`, `"reasoning_content":"",`},
		{`"reasoning":"Hmm."`, `"reasoning":"Hmm.",`},
		{`"reasoning":"Hmm.","reasoning_content":"Hmm."`, `"reasoning_content":"Hmm.",`},
		{`"reasoning":null,"reasoning_content":null`, ``},
	} {
		model, server := serve(t, chunks("tool_calls", tt.came, addCall))
		reply := roundTrip(t, model)
		server.Last().Expect(t, "messages.1", `{"role":"assistant","content":null,`+tt.goes+addCall+`}`)

		other := &openai.Model{Name: "m", Provider: "groq", BaseURL: server.URL}
		wiretest.Reply(t, other, wiretest.Ask(reply, wiretest.Results(reply, steward.Result{Text: "ok"})))
		server.Last().Expect(t, "messages.1", `{"role":"assistant","content":null,`+addCall+`}`)
	}
}

func TestOpenRoutersSignedReasoningIsJoinedAndSentBack(t *testing.T) {
	model, server := serve(t, chunks("tool_calls",
		`"reasoning":"Let ","reasoning_details":[{"type":"reasoning.text","text":"Let ","format":"f","index":0}]`,
		`"reasoning":"me","reasoning_details":[{"type":"reasoning.text","text":"me","index":0}]`,
		`"reasoning_details":[{"type":"reasoning.text","signature":"s","index":0},{"type":"reasoning.encrypted","data":"d","index":1}]`,
		addCall))
	roundTrip(t, model)
	server.Last().Expect(t, "messages.1.reasoning_details",
		`[{"type":"reasoning.text","text":"Let me","signature":"s","format":"f","index":0},{"type":"reasoning.encrypted","data":"d","index":1}]`)
}

func TestGeminiGetsItsThoughtSignatureBack(t *testing.T) {
	const extra = `{"google":{"thought_signature":"s"}}`
	model, server := serve(t, chunks("stop", `"tool_calls":[{"id":"c1","extra_content":`+extra+`,"function":{"name":"add"}}]`))
	model.Provider = "gemini"
	reply := roundTrip(t, model)
	server.Last().Expect(t, "messages.1.tool_calls.0.extra_content", extra)

	reply.Model = "elsewhere/m"
	wiretest.Reply(t, model, wiretest.Ask(reply, wiretest.Results(reply, steward.Result{Text: "ok"})))
	server.Last().Expect(t, "messages.1.tool_calls.0.extra_content.google.thought_signature", `"skip_thought_signature_validator"`)
}

func TestOnlyClaudeOnOpenRouterGetsCacheMarks(t *testing.T) {
	model, server := serve(t, chunks("tool_calls", addCall))
	model.Provider, model.Effort = "openrouter", steward.EffortLow
	reply := wiretest.Reply(t, model, wiretest.Ask())
	results := wiretest.Results(reply, steward.Result{Text: "ok"})
	req := wiretest.Ask(reply, results, reply, results)
	req.System = "Be brief."
	wiretest.Reply(t, model, req)
	server.Last().Expect(t, "messages.0.content", `"Be brief."`)
	server.Last().Expect(t, "reasoning", `{"effort":"low"}`)

	model.Name = "anthropic/claude-sonnet-5.5"
	wiretest.Reply(t, model, req)
	server.Last().Expect(t, "messages.1.content", `[{"type":"text","text":"Hi"}]`)
	for _, i := range []string{"0", "3", "5"} {
		server.Last().Expect(t, "messages."+i+".content.0.cache_control", `{"type":"ephemeral"}`)
	}
}

func TestOutputLimitFieldIsSwappedOnceAndRemembered(t *testing.T) {
	for baseURL, fields := range map[string][2]string{
		"":                     {"max_completion_tokens", "max_tokens"},
		"http://other.invalid": {"max_tokens", "max_completion_tokens"},
	} {
		server := wiretest.Serve(t, rejects("Unsupported parameter: '"+fields[0]+"'"), ok)
		model := &openai.Model{Name: "m", BaseURL: baseURL, API: openai.ChatCompletions, MaxTokens: 9, HTTPClient: server.Intercept(new(string))}
		for range 2 {
			wiretest.Reply(t, model, wiretest.Ask())
		}
		for i, sent := range []int{0, 1, 1} {
			server.Requests()[i].Expect(t, fields[sent], "9")
			server.Requests()[i].Expect(t, fields[1-sent], "")
		}
	}
}

func TestSwapThatDoesNotHelpIsForgotten(t *testing.T) {
	model, server := serve(t, rejects("max_tokens is too large"))
	model.MaxTokens = 9
	for range 2 {
		_ = wiretest.Failure(t, model, wiretest.Ask())
	}
	if n := len(server.Requests()); n != 4 {
		t.Fatalf("two failures took %d requests, want 4", n)
	}
	server.Requests()[2].Expect(t, "max_tokens", "9")
}

func TestServerThatRejectsStreamOptionsIsSentNone(t *testing.T) {
	model, server := serve(t, wiretest.Answer(422, `{"detail":[{"loc":["body","stream_options"],"msg":"Extra inputs are not permitted"}]}`), ok)
	wiretest.Reply(t, model, wiretest.Ask())
	server.Last().Expect(t, "stream_options", "")
}

func TestModelThatNeedsResponsesIsExplainedAndNotDowngraded(t *testing.T) {
	for _, answer := range []http.HandlerFunc{
		wiretest.Answer(404, `{"error":{"message":"This model is only supported in v1/responses."}}`),
		rejects("Function tools with reasoning_effort are not supported here. Please use /v1/responses instead."),
	} {
		model, server := serve(t, answer)
		model.Effort = steward.EffortHigh
		got := wiretest.Failure(t, model, wiretest.Ask())
		if got.Temporary || !strings.Contains(got.Message, "use the Responses API") || len(server.Requests()) != 1 {
			t.Errorf("got %v after %d requests", got, len(server.Requests()))
		}
		server.Last().Expect(t, "reasoning_effort", `"high"`)
	}
}
