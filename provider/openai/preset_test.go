package openai_test

import (
	"strings"
	"testing"

	"github.com/steward/steward/provider/internal/wiretest"
	"github.com/steward/steward/provider/openai"
)

func TestEachPresetSendsOnlyItsOwnKeyToItsOwnURL(t *testing.T) {
	want := map[string]string{
		"openai":     "https://api.openai.com/v1/responses Bearer OPENAI_API_KEY",
		"openrouter": "https://openrouter.ai/api/v1/chat/completions Bearer OPENROUTER_API_KEY",
		"gemini":     "https://generativelanguage.googleapis.com/v1beta/openai/chat/completions Bearer GEMINI_API_KEY",
		"deepseek":   "https://api.deepseek.com/v1/chat/completions Bearer DEEPSEEK_API_KEY",
		"ollama":     "http://127.0.0.1:11434/v1/chat/completions ",
		"llamacpp":   "http://127.0.0.1:8080/v1/chat/completions ",
	}
	server := wiretest.Serve(t, wiretest.Answer(401, "{}"))
	for _, preset := range openai.Presets() {
		model := preset.New("m", func(name string) string {
			if name == preset.URLVariable {
				return ""
			}
			return name
		})
		var meant string
		model.HTTPClient = server.Intercept(&meant)
		failure := wiretest.Failure(t, model, wiretest.Ask())
		if got := meant + " " + server.Last().Header.Get("Authorization"); got != want[preset.Name] || failure.Model != preset.Name+"/m" {
			t.Errorf("%s sent %q, want %q", failure.Model, got, want[preset.Name])
		}
	}
}

func TestAnotherProvidersKeyNeverFallsThroughToOpenAI(t *testing.T) {
	var meant string
	model := &openai.Model{Name: "m", Provider: "groq", APIKey: "key", HTTPClient: wiretest.Serve(t, ok).Intercept(&meant)}
	if got := wiretest.Failure(t, model, wiretest.Ask()); got.Temporary || !strings.Contains(got.Error(), "base URL") || meant != "" {
		t.Errorf("got %v after posting to %q", got, meant)
	}
}

func TestNewReadsTheEnvironment(t *testing.T) {
	server := wiretest.Serve(t, ok)
	t.Setenv("OPENAI_API_KEY", "key")
	t.Setenv("OPENAI_BASE_URL", server.URL+"/deployment/?api-version=1")
	wiretest.Reply(t, openai.New("m"), wiretest.Ask())
	if got := server.Last(); got.Path != "/deployment/chat/completions?api-version=1" || got.Header.Get("Authorization") != "Bearer key" {
		t.Errorf("sent %s %v", got.Path, got.Header)
	}
}

func TestLocalAddressMayBeShort(t *testing.T) {
	ollama := openai.Preset{Name: "ollama", BaseURL: "http://127.0.0.1:11434/v1", URLVariable: "OLLAMA_HOST"}
	for address, want := range map[string]string{
		"":                      "http://127.0.0.1:11434/v1",
		"box":                   "http://box:11434/v1",
		"box:1":                 "http://box:1/v1",
		"box:1/llm/":            "http://box:1/llm/v1",
		":1":                    "http://127.0.0.1:1/v1",
		"0.0.0.0":               "http://127.0.0.1:11434/v1",
		"[::]:1":                "http://127.0.0.1:1/v1",
		"::1":                   "http://[::1]:11434/v1",
		"https://box":           "https://box/v1",
		"http://0.0.0.0:1/v1/":  "http://127.0.0.1:1/v1",
		"http://box:not-a-port": "http://box:not-a-port",
	} {
		if got := ollama.New("m", func(string) string { return address }).BaseURL; got != want {
			t.Errorf("%q became %s, want %s", address, got, want)
		}
	}
}
