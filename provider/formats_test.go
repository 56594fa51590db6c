package provider_test

import (
	"net/http"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/anthropic"
	"github.com/steward/steward/provider/openai"
)

const key = "sk-secret-0123456789"

// A format is one wire format's way of saying what the suite needs said.
type format struct {
	name, label, path string
	model             func(name, url string, client *http.Client) steward.Model

	// hello streams "Hel" in its second event and "lo" in its third, for 20
	// fresh, 70 cached, 10 newly cached and 5 output tokens.
	hello []string
	// calls thinks "Hmm.", signs that "SIGNED", and calls add twice.
	calls []string
	// whole is a body that says "Hello" and makes the same calls.
	whole      string
	overloaded string

	// These are parts of a request.
	userImage, resultImage, failedResult, noCalls, someCall string
}

func openAI(api openai.API) func(name, url string, client *http.Client) steward.Model {
	return func(name, url string, client *http.Client) steward.Model {
		return &openai.Model{Name: name, APIKey: key, BaseURL: url + "/v1", API: api, HTTPClient: client}
	}
}

var formats = []format{{
	name: "messages", label: "anthropic/m", path: "/v1/messages",
	model: func(name, url string, client *http.Client) steward.Model {
		return &anthropic.Model{Name: name, APIKey: key, BaseURL: url, HTTPClient: client}
	},
	hello: []string{
		`{"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"Hel"}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"lo"}}`,
		`{"type":"something_new"}`,
		`{"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"input_tokens":20,"cache_read_input_tokens":70,"cache_creation_input_tokens":10,"output_tokens":5}}`,
		`{"type":"message_stop"}`,
	},
	calls: []string{
		`{"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":""}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"thinking_delta","thinking":"Hmm."}}`,
		`{"type":"content_block_delta","index":0,"delta":{"type":"signature_delta","signature":"SIGNED"}}`,
		`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"c1","name":"add","input":{}}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"{\"a\": "}}`,
		`{"type":"content_block_delta","index":1,"delta":{"type":"input_json_delta","partial_json":"1}"}}`,
		`{"type":"content_block_start","index":2,"content_block":{"type":"tool_use","id":"c2","name":"add","input":{}}}`,
		`{"type":"message_delta","delta":{"stop_reason":"tool_use"}}`,
		`{"type":"message_stop"}`,
	},
	whole: `{"type":"message","stop_reason":"tool_use","usage":{"input_tokens":3,"output_tokens":4},"content":[{"type":"text","text":"Hello"},
		{"type":"tool_use","id":"c1","name":"add","input":{"a":1}},{"type":"tool_use","id":"c2","name":"add","input":{}}]}`,
	overloaded:   `{"type":"error","error":{"type":"overloaded_error","message":"Overloaded"}}`,
	userImage:    `{"type":"image","source":{"type":"base64","media_type":"image/png","data":"dXNlcg=="}`,
	resultImage:  `{"type":"image","source":{"type":"base64","media_type":"image/gif","data":"dG9vbA=="}}]`,
	failedResult: `"content":[{"type":"text","text":"no such file"}],"is_error":true`,
	noCalls:      `"tool_choice":{"type":"none"}`,
	someCall:     `"tool_choice":{"type":"any"}`,
}, {
	name: "chat", label: "openai/m", path: "/v1/chat/completions", model: openAI(""),
	hello: []string{
		`{"choices":[{"delta":{"role":"assistant","content":null}}],"usage":null,"error":null}`,
		`{"choices":[{"delta":{"content":"Hel"}}]}`,
		`{"choices":[{"delta":{"content":"lo"}}]}`,
		`{"choices":[{"delta":{},"finish_reason":"stop"}]}`,
		`{"choices":[],"usage":{"prompt_tokens":100,"completion_tokens":5,"prompt_tokens_details":{"cached_tokens":70,"cache_write_tokens":10}}}`,
		`[DONE]`,
	},
	calls: []string{
		`{"choices":[{"delta":{"reasoning_content":"Hmm."}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"id":"c1","extra_content":"SIGNED","function":{"name":"add","arguments":"{\"a\": "}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":1,"id":"c2","function":{"name":"add","arguments":""}}]}}]}`,
		`{"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":"1}"}}]},"finish_reason":"tool_calls"}]}`,
		`[DONE]`,
	},
	whole: `{"usage":{"prompt_tokens":3,"completion_tokens":4},"choices":[{"finish_reason":"tool_calls","message":{"content":"Hello","tool_calls":[
		{"id":"c1","function":{"name":"add","arguments":"{\"a\":1}"}},{"id":"c2","function":{"name":"add","arguments":"{}"}}]}}]}`,
	overloaded:   `{"error":{"code":503,"message":"Overloaded"}}`,
	userImage:    `{"type":"image_url","image_url":{"url":"data:image/png;base64,dXNlcg=="}}`,
	resultImage:  `{"role":"user","content":[{"type":"text","text":"An image from the result of tool call c1:"},{"type":"image_url","image_url":{"url":"data:image/gif;base64,dG9vbA=="}}`,
	failedResult: `"content":"Error: no such file"`,
	noCalls:      `"tool_choice":"none"`,
	someCall:     `"tool_choice":"required"`,
}, {
	name: "responses", label: "openai/m", path: "/v1/responses", model: openAI(openai.Responses),
	hello: []string{
		`{"type":"response.created","response":{"status":"in_progress","error":null,"output":[],"usage":null}}`,
		`{"type":"response.output_text.delta","output_index":0,"delta":"Hel"}`,
		`{"type":"response.output_text.delta","output_index":0,"delta":"lo"}`,
		`{"type":"response.output_item.done","item":{"type":"message","id":"msg_1","content":[{"type":"output_text","text":"Hello"}]}}`,
		`{"type":"response.completed","response":{"status":"completed","usage":{"input_tokens":100,"output_tokens":5,"input_tokens_details":{"cached_tokens":70,"cache_write_tokens":10}}}}`,
	},
	calls: []string{
		`{"type":"response.reasoning_summary_text.delta","delta":"Hmm."}`,
		`{"type":"response.output_item.done","item":{"type":"reasoning","id":"rs_1","summary":[{"type":"summary_text","text":"Hmm."}],"encrypted_content":"SIGNED"}}`,
		`{"type":"response.function_call_arguments.delta","delta":"{\"a\": 1}"}`,
		`{"type":"response.output_item.done","item":{"type":"function_call","id":"fc_1","call_id":"c1","name":"add","arguments":"{\"a\": 1}"}}`,
		`{"type":"response.output_item.done","item":{"type":"function_call","id":"fc_2","call_id":"c2","name":"add","arguments":""}}`,
		`{"type":"response.completed","response":{"status":"completed"}}`,
	},
	whole: `{"status":"completed","usage":{"input_tokens":3,"output_tokens":4},"output":[{"type":"message","content":[{"type":"output_text","text":"Hello"}]},
		{"type":"function_call","call_id":"c1","name":"add","arguments":"{\"a\":1}"},{"type":"function_call","call_id":"c2","name":"add","arguments":"{}"}]}`,
	overloaded:   `{"type":"response.failed","response":{"status":"failed","error":{"code":"server_error","message":"Overloaded"}}}`,
	userImage:    `{"type":"input_image","image_url":"data:image/png;base64,dXNlcg==","detail":"auto"}`,
	resultImage:  `"output":[{"type":"input_text","text":"(see the image)"},{"type":"input_image","image_url":"data:image/gif;base64,dG9vbA==","detail":"auto"}]`,
	failedResult: `"output":"Error: no such file"`,
	noCalls:      `"tool_choice":"none"`,
	someCall:     `"tool_choice":"required"`,
}}

func eachFormat(t *testing.T, test func(*testing.T, format)) {
	for _, f := range formats {
		t.Run(f.name, func(t *testing.T) { test(t, f) })
	}
}
