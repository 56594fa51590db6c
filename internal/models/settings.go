package models

import (
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/home"
)

var (
	effortKind = home.Choice("low, medium, high, xhigh, max or no", map[string]steward.Effort{
		"low": steward.EffortLow, "medium": steward.EffortMedium, "high": steward.EffortHigh,
		"xhigh": steward.EffortXHigh, "max": steward.EffortMax, "no": "",
	})

	specKind = home.Kind[string]{
		Want: "[provider/]model[:effort], such as anthropic/claude-sonnet-4-6:high",
		Parse: func(text string) (string, bool) {
			spec, _ := parse(text)
			return text, spec.Name != "" && !strings.ContainsAny(text, "\t\n")
		},
	}
)

func role(name, help string) home.Setting[string] {
	return home.Setting[string]{Name: name, Help: help, Kind: specKind}
}

// The settings that name a model.
var (
	Main       = role("STEWARD_MODEL", "The model, as [provider/]model[:effort]")
	Fallback   = role("STEWARD_FALLBACK_MODEL", "Takes over when retries are spent")
	Low        = role("STEWARD_MODEL_LOW", "The model of level low")
	Medium     = role("STEWARD_MODEL_MEDIUM", "The model of level medium")
	High       = role("STEWARD_MODEL_HIGH", "The model of level high, and the default of STEWARD_MODEL")
	Synthesis  = role("STEWARD_SYNTHESIS_MODEL", "The model for housekeeping")
	Compaction = role("STEWARD_COMPACTION_MODEL", "The model for summaries")

	// Roles lists them all.
	Roles = []home.Setting[string]{Main, Fallback, Low, Medium, High, Synthesis, Compaction}
)

var (
	effort = home.Setting[steward.Effort]{
		Name: "STEWARD_EFFORT", Kind: effortKind, Help: "The effort of a model that names none",
	}
	maxRetries = home.Setting[int]{
		Name: "STEWARD_MAX_RETRIES", Default: "2", Kind: home.Count, Help: "Retries of a request that failed for a passing reason",
	}
	enableCache = home.Setting[bool]{
		Name: "STEWARD_ENABLE_CACHE", Default: "true", Kind: home.Switch, Help: "Prompt caching on Anthropic's API",
	}
	maxTokens = home.Setting[int]{
		Name: "STEWARD_MODEL_MAX_TOKENS", Kind: home.Positive, Help: "The longest reply of a model that is not known",
	}
	contextWindow = home.Setting[int]{
		Name: "STEWARD_MODEL_CONTEXT_WINDOW", Kind: home.Positive, Help: "The context window of a model that is not known",
	}
)

// Settings describes this package's settings.
func Settings() []home.Info {
	var infos []home.Info
	for _, role := range Roles {
		infos = append(infos, role.Info())
	}
	infos = append(infos, effort.Info(), maxRetries.Info(), enableCache.Info(), maxTokens.Info(), contextWindow.Info())
	text := func(name, help string) {
		if name != "" {
			infos = append(infos, home.Setting[string]{Name: name, Help: help, Kind: home.Text}.Info())
		}
	}
	for _, p := range Providers() {
		text(p.KeyVariable, "The key for "+p.Title)
		text(p.URLVariable, "The address of "+p.Title)
	}
	text(anthropicToken, "A bearer token, in place of ANTHROPIC_API_KEY")
	text(customKey, "The key for ANTHROPIC_BASE_URL, in place of ANTHROPIC_API_KEY")
	text(vertexProject, "The Google Cloud project for Claude on Vertex AI")
	text(vertexRegion, "Its region, if that is not global")
	return infos
}
