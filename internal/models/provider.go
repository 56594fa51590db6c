package models

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/steward/steward"
	"github.com/steward/steward/provider/anthropic"
	"github.com/steward/steward/provider/openai"
)

const (
	anthropicKey   = "ANTHROPIC_API_KEY"
	anthropicToken = "ANTHROPIC_AUTH_TOKEN"
	anthropicURL   = "ANTHROPIC_BASE_URL"
	customKey      = "STEWARD_API_KEY"
	vertexProject  = "ANTHROPIC_VERTEX_PROJECT_ID"
	vertexRegion   = "ANTHROPIC_VERTEX_REGION"
)

// A Provider is somewhere that models run.
type Provider struct {
	openai.Preset // Claude's providers use only its name and variables

	Title        string
	DefaultModel string // none for a local server
	names        string // a regular expression for the models that it makes
	catalogue    string // its id in the price list
}

// Providers lists the providers, in the order in which credentials choose them.
func Providers() []*Provider {
	presets := openai.Presets()
	preset := func(name string) openai.Preset {
		return presets[slices.IndexFunc(presets, func(p openai.Preset) bool { return p.Name == name })]
	}
	return []*Provider{
		{
			openai.Preset{Name: "anthropic", KeyVariable: anthropicKey, URLVariable: anthropicURL},
			"Anthropic", "claude-sonnet-4-6", `^claude`, "anthropic",
		},
		{openai.Preset{Name: "vertex"}, "Vertex AI", "claude-sonnet-4-6", `^claude`, "anthropic"},
		{preset("openai"), "OpenAI", "gpt-5.4", `^(gpt-|o\d)`, "openai"},
		{preset("openrouter"), "OpenRouter", "anthropic/claude-sonnet-4.6", `/`, "openrouter"},
		{preset("gemini"), "Gemini", "gemini-3.5-flash", `^gemini`, "gemini"},
		{preset("deepseek"), "DeepSeek", "deepseek-v4-flash", `^deepseek`, "deepseek"},
		{Preset: preset("ollama"), Title: "Ollama"},
		{Preset: preset("llamacpp"), Title: "llama.cpp"},
	}
}

func providerNamed(name string) *Provider {
	for _, p := range Providers() {
		if p.Name == name {
			return p
		}
	}
	return nil
}

// Local says whether the provider runs on the user's own machines, for free.
func (p *Provider) Local() bool { return p.DefaultModel == "" }

func (p *Provider) configured(getenv func(string) string) bool {
	if p.Name == "vertex" {
		return getenv(vertexProject) != ""
	}
	return getenv(p.keyInUse(getenv)) != "" || getenv(p.URLVariable) != ""
}

// keyInUse names the variable whose value is sent as the key.
func (p *Provider) keyInUse(getenv func(string) string) string {
	switch {
	case p.Name != "anthropic":
	case getenv(anthropicURL) != "" && getenv(customKey) != "":
		return customKey
	case getenv(anthropicKey) == "" && getenv(anthropicToken) != "":
		return anthropicToken
	}
	return p.KeyVariable
}

type tuning struct {
	maxTokens int
	noCache   bool
}

// connect returns the bare model, which makes one attempt at each request.
func (p *Provider) connect(spec Spec, getenv func(string) string, t tuning) (steward.Model, error) {
	if !p.Local() && !p.configured(getenv) {
		variable := cmp.Or(p.KeyVariable, vertexProject)
		return nil, fmt.Errorf("%s needs %s; export it, or save it with steward config set %[2]s VALUE", spec.Label(), variable)
	}
	if p.catalogue != "anthropic" {
		model := p.New(spec.Name, getenv)
		model.Effort, model.MaxTokens = spec.Effort, t.maxTokens
		return model, nil
	}
	model := &anthropic.Model{Name: spec.Name, Effort: spec.Effort, MaxTokens: t.maxTokens, NoCache: t.noCache}
	switch key := p.keyInUse(getenv); {
	case p.Name == "vertex":
		model.Vertex = &anthropic.Vertex{Project: getenv(vertexProject), Region: getenv(vertexRegion)}
	case key == anthropicToken:
		model.BaseURL, model.AuthToken = getenv(anthropicURL), getenv(key)
	default:
		model.BaseURL, model.APIKey = getenv(anthropicURL), getenv(key)
	}
	return model, nil
}
