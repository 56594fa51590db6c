package models_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/models"
)

// open makes a home with the given models.yaml and "NAME=value" words.
func open(t *testing.T, variables, yaml string, warnings *[]string) (*models.Models, error) {
	t.Helper()
	env := map[string]string{}
	for word := range strings.FieldsSeq(variables) {
		name, value, _ := strings.Cut(word, "=")
		env[name] = value
	}
	testkit.Isolate(t, env)
	testkit.WriteFile(t, filepath.Join(os.Getenv("STEWARD_HOME"), "models.yaml"), yaml)
	h := testkit.Must(home.Open(""))
	return models.New(h, testkit.Must(h.Logger(func(line string) { *warnings = append(*warnings, line) })))
}

func TestWhichModel(t *testing.T) {
	for variables, want := range map[string]string{
		"ANTHROPIC_API_KEY=k OPENAI_API_KEY=k":                         "anthropic/claude-sonnet-4-6",
		"ANTHROPIC_API_KEY=k OPENAI_API_KEY=k STEWARD_MODEL=gpt-4o":    "openai/gpt-4o",
		"ANTHROPIC_VERTEX_PROJECT_ID=p":                                "vertex/claude-sonnet-4-6",
		"ANTHROPIC_VERTEX_PROJECT_ID=p ANTHROPIC_API_KEY=k":            "anthropic/claude-sonnet-4-6",
		"ANTHROPIC_VERTEX_PROJECT_ID=p ANTHROPIC_BASE_URL=u":           "anthropic/claude-sonnet-4-6",
		"OPENAI_BASE_URL=u STEWARD_MODEL=meta-llama/llama-4:MAX":       "openai/meta-llama/llama-4:max",
		"STEWARD_MODEL=Ollama/qwen3:8b":                                "ollama/qwen3:8b",
		"STEWARD_MODEL=openrouter/anthropic/x:free STEWARD_EFFORT=low": "openrouter/anthropic/x:free:low",
		"STEWARD_MODEL_HIGH=gemini/g:no STEWARD_EFFORT=low":            "gemini/g",
		"STEWARD_MODEL=gpt-4o":                                         "no model is set up",
		"OLLAMA_HOST=0.0.0.0":                                          "no model is set up",
		"STEWARD_MODEL=openai/":                                        "must be [provider/]model",
		"STEWARD_MODEL=openai/x STEWARD_EFFORT=huge":                   "STEWARD_EFFORT",
	} {
		spec, err := testkit.Must(open(t, variables, "", nil)).Main("")
		if err != nil {
			testkit.Fails(t, err, want)
		} else {
			testkit.Equal(t, spec.String(), want)
		}
	}
}

func TestPricesAndWindows(t *testing.T) {
	m := testkit.Must(open(t, "STEWARD_MODEL_CONTEXT_WINDOW=4096", `
models:
  openai/gpt-4o: {input: 1, output: 2, cache_read: 0.5}
  bare: {input: 0, output: 0, context_window: 99}
  claude-sonnet-4-6: {max_tokens: 5}
`, nil))
	for label, want := range map[string]string{
		"anthropic/claude-sonnet-4-6":      "3 15 0.3 3.75 200000",
		"anthropic/claude-haiku-4-5":       "1 5 0.1 1.25 200000",
		"vertex/claude-haiku-4-5@20251001": "1 5 0.1 1.25 200000",
		"openai/gpt-4o":                    "1 2 0.5 1 128000",
		"openai/bare":                      "0 0 0 0 99",
		"ollama/anything":                  "0 0 0 0 4096",
		"openai/unheard-of":                "? ? ? ? 4096",
	} {
		var got strings.Builder
		for _, million := range []steward.Usage{{Input: 1e6}, {Output: 1e6}, {CacheRead: 1e6}, {CacheWrite: 1e6}} {
			if usd, known := m.Cost(label, million); known {
				fmt.Fprintf(&got, "%.4g ", usd)
			} else {
				got.WriteString("? ")
			}
		}
		testkit.Equal(t, got.String()+fmt.Sprint(testkit.Must(m.Window(testkit.Must(m.Main(label))))), want)
	}
	for _, p := range models.Providers() {
		if usd, _ := m.Cost(p.Name+"/"+p.DefaultModel, steward.Usage{CacheRead: 1}); usd == 0 && !p.Local() {
			t.Errorf("the default model of %s has no price", p.Name)
		}
	}
}

func TestAFaultInModelsYAMLHasItsLine(t *testing.T) {
	for _, entry := range []string{"{input: 1}", "{input: -1, output: 1}", "{input: 1, ouput: 1}", "{input: cheap}", "{context_window: -1}", "3", strings.Repeat("[", 50_000)} {
		_, err := open(t, "", "models:\n  m: "+entry, nil)
		testkit.Fails(t, err, "models.yaml:2: ")
	}
}

func TestAServerThatCutsThePromptIsReportedOnce(t *testing.T) {
	api := testkit.NewAPI(t)
	api.Follow(testkit.Steps(testkit.Reply{Text: "ok", Input: 4096}))
	var warnings []string
	m := testkit.Must(open(t, "STEWARD_MODEL=ollama/m OLLAMA_HOST="+api.URL, "models: {m: {max_tokens: 77}}", &warnings))
	agent := &steward.Agent{Model: testkit.Must(m.Open(testkit.Must(m.Main("")), func(m steward.Model) steward.Model { return m }))}
	for i, words := range []int{4000, 20_000, 20_000} {
		testkit.Must(agent.Ask(t.Context(), strings.Repeat("word ", words)))
		testkit.Equal(t, len(warnings), min(i, 1))
	}
	testkit.Contains(t, warnings[0], "OLLAMA_CONTEXT_LENGTH")
	testkit.Contains(t, api.Last().Body, `"max_tokens":77`)
}
