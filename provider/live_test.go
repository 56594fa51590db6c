//go:build live

package provider_test

import (
	"cmp"
	"context"
	"iter"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/anthropic"
	"github.com/steward/steward/provider/openai"
)

// liveMaxTokens leaves room to think, and still stops a small model that rambles.
const liveMaxTokens = 2048

// TestLive talks to real models, with keys and URLs from the usual variables:
//
//	STEWARD_LIVE_MODELS="anthropic/claude-haiku-4-5 ollama/qwen3" go test -tags live -run Live ./provider
//
// The provider "openai-responses" is "openai" held to the Responses API. Set
// STEWARD_LIVE_FORCE_TOOL=1 for a model that is too weak to choose a tool.
func TestLive(t *testing.T) {
	names := strings.Fields(os.Getenv("STEWARD_LIVE_MODELS"))
	if len(names) == 0 {
		t.Fatal("set STEWARD_LIVE_MODELS to a space-separated list of provider/name")
	}
	t.Cleanup(http.DefaultClient.CloseIdleConnections)
	for _, name := range names {
		t.Run(name+"/text", func(t *testing.T) { liveText(t, liveModel(t, name)) })
		t.Run(name+"/tool", func(t *testing.T) { liveTool(t, liveModel(t, name)) })
	}
}

func liveModel(t *testing.T, label string) steward.Model {
	provider, name, _ := strings.Cut(label, "/")
	var api openai.API
	switch provider {
	case "anthropic":
		m := anthropic.New(name)
		m.MaxTokens = liveMaxTokens
		return m
	case "vertex":
		return &anthropic.Model{Name: name, MaxTokens: liveMaxTokens, Vertex: &anthropic.Vertex{
			Project: cmp.Or(os.Getenv("ANTHROPIC_VERTEX_PROJECT_ID"), os.Getenv("GOOGLE_CLOUD_PROJECT")),
			Region:  os.Getenv("CLOUD_ML_REGION"),
		}}
	case "openai-responses":
		provider, api = "openai", openai.Responses
	}
	for _, preset := range openai.Presets() {
		if preset.Name == provider {
			m := preset.New(name, os.Getenv)
			m.API, m.MaxTokens = api, liveMaxTokens
			return m
		}
	}
	t.Fatalf("unknown provider %q", provider)
	return nil
}

func liveText(t *testing.T, model steward.Model) {
	agent := &steward.Agent{Model: model, System: "Answer in one short sentence."}
	var streamed string
	var answer steward.Answer
	for ev, err := range agent.Stream(t.Context(), "What is the capital of France?") {
		switch {
		case err != nil:
			t.Fatal(err)
		case ev.Kind == steward.EventText:
			streamed += ev.Text
		case ev.Kind == steward.EventRetry:
			t.Log(ev.Text)
			streamed = ""
		case ev.Kind == steward.EventDone:
			answer = *ev.Answer
		}
	}
	t.Logf("%q, %+v", answer.Text, answer.Usage)
	if !strings.Contains(answer.Text, "Paris") || strings.TrimSpace(streamed) != strings.TrimSpace(answer.Text) {
		t.Errorf("streamed %q, and answered %q", streamed, answer.Text)
	}
	if u := answer.Usage; u.Input+u.CacheRead+u.CacheWrite == 0 || u.Output == 0 {
		t.Error("no usage was reported")
	}
}

func liveTool(t *testing.T, model steward.Model) {
	type args struct {
		City string `json:"city" jsonschema:"the name of a city"`
	}
	var called atomic.Bool
	weather := steward.Func("get_weather", "Get the weather in a city.", func(_ context.Context, in args) (string, error) {
		called.Store(true)
		return "It is 17 degrees and sunny in " + in.City + ".", nil
	})
	forced := os.Getenv("STEWARD_LIVE_FORCE_TOOL") == "1"
	if forced {
		model = forceOneCall(model)
	}
	agent := &steward.Agent{Model: model, Tools: []steward.Tool{weather}, MaxTurns: 4}
	var answer steward.Answer
	for ev, err := range agent.Stream(t.Context(), "What is the weather in Paris?") {
		switch {
		case err != nil:
			t.Fatal(err)
		case ev.Kind == steward.EventToolResult:
			t.Logf("%s(%s) = %q", ev.Call.Name, ev.Call.Args, ev.Result.Text)
		case ev.Kind == steward.EventReply && ev.Message.Trimmed > 0:
			t.Error("the server rejected its own reply when that was sent back")
		case ev.Kind == steward.EventDone:
			answer = *ev.Answer
		}
	}
	t.Logf("%q, %+v", answer.Text, answer.Usage)
	if !called.Load() || answer.Text == "" {
		t.Errorf("tool called: %t; answer: %q", called.Load(), answer.Text)
	}
	// A model that has to be forced cannot be relied on to read the result.
	if !forced && !strings.Contains(answer.Text, "17") {
		t.Error("the answer ignores the tool's result")
	}
}

// forceOneCall demands a call in the first reply, and forbids any after it.
func forceOneCall(model steward.Model) steward.Model {
	return steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		req.ToolChoice = steward.ToolChoiceNone
		if len(req.Messages) == 1 {
			req.ToolChoice = steward.ToolChoiceRequired
		}
		return model.Stream(ctx, req)
	})
}
