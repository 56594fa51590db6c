package anthropic_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/anthropic"
	"github.com/steward/steward/provider/internal/wiretest"
)

const mark = `"cache_control":{"type":"ephemeral"}`

func start(index int, block string) string {
	return fmt.Sprintf(`{"type":"content_block_start","index":%d,"content_block":%s}`, index, block)
}

func delta(index int, fields string) string {
	return fmt.Sprintf(`{"type":"content_block_delta","index":%d,"delta":{%s}}`, index, fields)
}

// stream answers with the events, and ends for the given reason.
func stream(reason string, events ...string) http.HandlerFunc {
	return wiretest.Events(append(events, `{"type":"message_delta","delta":{"stop_reason":"`+reason+`"}}`, `{"type":"message_stop"}`)...)
}

var ok = stream("end_turn", start(0, `{"type":"text","text":"ok"}`))

func serve(t *testing.T, answers ...http.HandlerFunc) (*anthropic.Model, *wiretest.Server) {
	server := wiretest.Serve(t, answers...)
	return &anthropic.Model{Name: "claude-sonnet-5-5", BaseURL: server.URL}, server
}

func TestDefaultRequestHasNothingThatNewModelsReject(t *testing.T) {
	model, server := serve(t, ok)
	wiretest.Reply(t, model, wiretest.Ask())
	server.Last().Expect(t, "", `{"model":"claude-sonnet-5-5","max_tokens":64000,"stream":true,
		"thinking":{"type":"adaptive","display":"summarized"},
		"messages":[{"role":"user","content":[{"type":"text","text":"Hi",`+mark+`}]}]}`)
	if got := server.Last().Header.Get("Anthropic-Version"); got != "2023-06-01" {
		t.Errorf("sent version %q", got)
	}
}

func TestThinkingAndOutputLimitSuitTheModel(t *testing.T) {
	model, server := serve(t, ok)
	for name, want := range map[string]struct{ maxTokens, thinking string }{
		"claude-3-haiku-20240307":             {"4096", ""},
		"claude-3-5-haiku-latest":             {"8192", ""},
		"claude-opus-4-20250514":              {"32000", ""},
		"claude-opus-4-1@20250805":            {"32000", ""},
		"claude-haiku-4-5-20251001":           {"64000", ""},
		"claude-sonnet-4-5":                   {"64000", ""},
		"us.anthropic.claude-sonnet-4-6-v1:0": {"64000", `"adaptive"`},
		"anthropic/claude-opus-4.7":           {"64000", `"adaptive"`},
		"claude-fable-5-2":                    {"64000", `"adaptive"`},
		"claude-mythos-preview":               {"64000", `"adaptive"`},
		"claude-haiku-7":                      {"64000", `"adaptive"`},
		"qwen3-8b":                            {"8192", ""},
	} {
		t.Run(name, func(t *testing.T) {
			model.Name = name
			wiretest.Reply(t, model, wiretest.Ask())
			server.Last().Expect(t, "max_tokens", want.maxTokens)
			server.Last().Expect(t, "thinking.type", want.thinking)
		})
	}
}

func TestSettings(t *testing.T) {
	model, server := serve(t, ok)
	model.Effort, model.MaxTokens, model.NoCache = steward.EffortXHigh, 9, true
	model.BaseURL += "/gateway/v1/"
	model.Header = http.Header{"anthropic-version": {"2030-01-01"}}
	wiretest.Reply(t, model, wiretest.Ask())
	got := server.Last()
	got.Expect(t, "", `{"model":"claude-sonnet-5-5","max_tokens":9,"stream":true,"output_config":{"effort":"xhigh"},
		"thinking":{"type":"adaptive","display":"summarized"},
		"messages":[{"role":"user","content":[{"type":"text","text":"Hi"}]}]}`)
	if got.Path != "/gateway/v1/messages" || fmt.Sprint(got.Header["Anthropic-Version"]) != "[2030-01-01]" {
		t.Errorf("sent %s %v", got.Path, got.Header)
	}
}

func TestForcedCallDoesNotAskForThinking(t *testing.T) {
	model, server := serve(t, ok)
	req := wiretest.Ask()
	req.Tools, req.ToolChoice = []steward.Tool{{Name: "add"}}, steward.ToolChoiceRequired
	wiretest.Reply(t, model, req)
	server.Last().Expect(t, "thinking", "")
}

func TestRejectedEffortIsExplainedAndNotDropped(t *testing.T) {
	model, server := serve(t, wiretest.Answer(400, `{"error":{"message":"This model does not support the effort parameter."}}`))
	model.Name, model.Effort = "claude-haiku-4-5", steward.EffortHigh
	if got := wiretest.Failure(t, model, wiretest.Ask()); !strings.Contains(got.Message, "set to high") || len(server.Requests()) != 1 {
		t.Errorf("got %v after %d requests", got, len(server.Requests()))
	}
}

func TestOnlyNewReadsTheEnvironment(t *testing.T) {
	literal, server := serve(t, ok)
	t.Setenv("ANTHROPIC_BASE_URL", server.URL)
	t.Setenv("ANTHROPIC_AUTH_TOKEN", "token")
	t.Setenv("ANTHROPIC_API_KEY", "")
	withToken := anthropic.New("m")
	t.Setenv("ANTHROPIC_API_KEY", "key\n")
	for want, model := range map[string]*anthropic.Model{"|": literal, "|Bearer token": withToken, "key|": anthropic.New("m")} {
		wiretest.Reply(t, model, wiretest.Ask())
		if h := server.Last().Header; h.Get("X-Api-Key")+"|"+h.Get("Authorization") != want {
			t.Errorf("sent %v, want %s", h, want)
		}
	}
}

func TestMalformedKeyIsNeitherRetriedNorShown(t *testing.T) {
	model, _ := serve(t, ok)
	model.APIKey = "first\nsecond"
	if got := wiretest.Failure(t, model, wiretest.Ask()); got.Temporary || strings.Contains(got.Error(), "second") {
		t.Errorf("got %#v", got)
	}
}

var thoughtful = stream("tool_use",
	start(0, `{"type":"thinking","thinking":"","signature":""}`), delta(0, `"signature":"s1"`),
	start(1, `{"type":"text","text":""}`), delta(1, `"text":"One"`),
	start(2, `{"type":"redacted_thinking","data":"hidden"}`),
	start(3, `{"type":"server_tool_use","id":"srv","input":{}}`), delta(3, `"partial_json":"{\"q\":"`), delta(3, `"partial_json":"1}"`),
	start(4, `{"type":"thinking","thinking":""}`), delta(4, `"thinking":" a <b>\n"`), delta(4, `"signature":"s2"`),
	start(5, `{"type":"text","text":"Two"}`),
	start(6, `{"type":"tool_use","id":"c1","name":"add","input":{}}`))

func TestThinkingAndUnknownBlocksGoBackUnchangedAndInPlace(t *testing.T) {
	model, server := serve(t, thoughtful)
	o := wiretest.Run(t, model, wiretest.Ask())
	if o.Text != "One\n\nTwo" || o.Reply.Text() != o.Text {
		t.Errorf("streamed %q for %q", o.Text, o.Reply.Text())
	}
	reply := wiretest.Stored(t, *o.Reply)
	wiretest.Reply(t, model, wiretest.Ask(reply, wiretest.Results(reply, steward.Result{Text: "ok"})))
	server.Last().Expect(t, "messages.1.content", `[
		{"type":"thinking","thinking":"","signature":"s1"},
		{"type":"text","text":"One"},
		{"type":"redacted_thinking","data":"hidden"},
		{"type":"server_tool_use","id":"srv","input":{"q":1}},
		{"type":"thinking","thinking":" a <b>\n","signature":"s2"},
		{"type":"text","text":"Two"},
		{"type":"tool_use","id":"c1","name":"add","input":{}}]`)
}

func TestThinkingIsLeftOutOnceThePromptOrToolsChange(t *testing.T) {
	model, server := serve(t, thoughtful)
	reply := wiretest.Reply(t, model, wiretest.Ask())
	newSystem := wiretest.Ask(reply, wiretest.Results(reply, steward.Result{Text: "ok"}))
	newTools := newSystem
	newSystem.System, newTools.Tools = "Be brief.", []steward.Tool{{Name: "add"}}
	for _, req := range []steward.Request{newSystem, newTools} {
		wiretest.Reply(t, model, req)
		server.Last().Expect(t, "messages.1.content",
			`[{"type":"text","text":"One"},{"type":"text","text":"Two"},{"type":"tool_use","id":"c1","name":"add","input":{}}]`)
	}
}

func TestThinkingCutOffBeforeItsSignatureIsNotSentBack(t *testing.T) {
	model, server := serve(t, stream("max_tokens", start(0, `{"type":"thinking","thinking":"Let me"}`)))
	reply := wiretest.Reply(t, model, wiretest.Ask())
	wiretest.Reply(t, model, wiretest.Ask(reply, wiretest.User("Go on")))
	server.Last().Expect(t, "messages.1.role", `"user"`)
}

func TestFailedResultWithAnImageSaysSoInWords(t *testing.T) {
	model, server := serve(t, thoughtful)
	reply := wiretest.Reply(t, model, wiretest.Ask())
	result := steward.Result{Text: "no button", IsError: true, Images: []steward.Image{{MediaType: "image/png", Data: []byte("x")}}}
	wiretest.Reply(t, model, wiretest.Ask(reply, wiretest.Results(reply, result)))
	server.Last().Expect(t, "messages.2.content.0.is_error", "")
	server.Last().Expect(t, "messages.2.content.0.content.0.text", `"Error: no button"`)
}

func TestStopReasons(t *testing.T) {
	for reason, want := range map[string]steward.StopReason{
		"end_turn": steward.StopEnd, "tool_use": steward.StopEnd, "something_new": steward.StopEnd,
		"max_tokens": steward.StopLength, "pause_turn": steward.StopPause, "refusal": steward.StopRefusal,
		"model_context_window_exceeded": steward.StopWindow,
	} {
		model, _ := serve(t, stream(reason))
		if got := wiretest.Reply(t, model, wiretest.Ask()).Stop; got != want {
			t.Errorf("%s became %s, want %s", reason, got, want)
		}
	}
}

func TestRefusalWithNoContentHasItsExplanation(t *testing.T) {
	const ending = `"stop_reason":"refusal","stop_details":{"category":"cyber","explanation":"Not that."}`
	model, _ := serve(t,
		wiretest.Events(`{"type":"message_delta","delta":{`+ending+`}}`, `{"type":"message_stop"}`),
		wiretest.Answer(200, `{"content":[],`+ending+`}`))
	for range 2 {
		if got := wiretest.Reply(t, model, wiretest.Ask()); got.Stop != steward.StopRefusal || got.Detail != "Not that." {
			t.Errorf("got %+v", got)
		}
	}
}

func TestStreamNeedsItsLastEvent(t *testing.T) {
	model, _ := serve(t, wiretest.Events(start(0, `{"type":"text","text":"ok"}`), `{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`))
	if got := wiretest.Failure(t, model, wiretest.Ask()); !got.Temporary {
		t.Errorf("got %#v", got)
	}
}

func TestUsageIsOverwrittenAndNeverAdded(t *testing.T) {
	model, _ := serve(t, stream("end_turn",
		`{"type":"message_start","message":{"usage":{"input_tokens":20,"cache_read_input_tokens":70,"cache_creation_input_tokens":10,"output_tokens":1}}}`,
		`{"type":"message_delta","usage":{"input_tokens":21,"cache_read_input_tokens":null,"output_tokens":4}}`,
		`{"type":"message_delta","usage":null}`,
		`{"type":"message_delta","usage":{"output_tokens":9}}`))
	if got, want := wiretest.Reply(t, model, wiretest.Ask()).Usage, (steward.Usage{Input: 21, Output: 9, CacheRead: 70, CacheWrite: 10}); got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

// The API looks back only 20 blocks from a mark, so each request must mark
// the place where the one before it ended.
func TestCacheMarksStayFewAndBridgeALongRound(t *testing.T) {
	model, server := serve(t, ok)
	req := wiretest.Ask()
	req.System, req.Tools = "Be brief.", []steward.Tool{{Name: "add"}}
	for round := range 5 {
		reply := steward.Message{Role: steward.RoleAssistant}
		for i := range 30 {
			reply.Parts = append(reply.Parts, steward.CallPart(fmt.Sprintf("c%d_%d", round, i), "add", ""))
		}
		req.Messages = append(req.Messages, reply, wiretest.Results(reply, steward.Result{Text: "ok"}))
	}
	wiretest.Reply(t, model, req)
	for _, path := range []string{"system.0", "messages.8.content.29", "messages.10.content.29"} {
		server.Last().Expect(t, path+".cache_control", `{"type":"ephemeral"}`)
	}
	if n := strings.Count(server.Last().Body, mark); n != 3 {
		t.Errorf("sent %d marks, want 3", n)
	}
}

func TestCacheMarkIsNeverOnThinking(t *testing.T) {
	model, server := serve(t, stream("pause_turn", start(0, `{"type":"text","text":"Wait"}`), start(1, `{"type":"thinking","signature":"s"}`)))
	wiretest.Reply(t, model, wiretest.Ask(wiretest.Reply(t, model, wiretest.Ask())))
	server.Last().Expect(t, "messages.1.content", `[{"type":"text","text":"Wait",`+mark+`},{"type":"thinking","thinking":"","signature":"s"}]`)
}
