package models

import (
	"cmp"
	"math"
	"reflect"
	"strings"

	"github.com/steward/steward"
)

// File holds the user's own prices and limits, in the home.
const File = "models.yaml"

// ownFacts is an entry of models.yaml. Prices are US dollars for a million tokens.
type ownFacts struct {
	Input         *float64 `yaml:"input"`
	Output        *float64 `yaml:"output"`
	CacheRead     *float64 `yaml:"cache_read"`
	CacheWrite    *float64 `yaml:"cache_write"`
	ContextWindow uint32   `yaml:"context_window"`
	MaxTokens     uint32   `yaml:"max_tokens"`
}

// Reload reads models.yaml again. If it is broken, nothing changes.
func (m *Models) Reload() (changed bool, err error) {
	own := map[string]ownFacts{}
	if err := m.readOwnFacts(own); err != nil {
		return false, err
	}
	return !reflect.DeepEqual(m.own.Swap(&own), &own), nil
}

func (m *Models) readOwnFacts(own map[string]ownFacts) error {
	table, err := m.home.ReadTable(File, "models")
	if err != nil {
		return err
	}
	for _, entry := range table.Entries {
		var facts ownFacts
		// A price that is misspelt and ignored would quietly defeat the budget.
		if warning, err := entry.Decode(&facts); warning != nil || err != nil {
			return cmp.Or(err, warning)
		}
		if (facts.Input == nil) != (facts.Output == nil) || facts.Input == nil && cmp.Or(facts.CacheRead, facts.CacheWrite) != nil {
			return entry.Errorf("a price needs both input and output")
		}
		for _, price := range []*float64{facts.Input, facts.Output, facts.CacheRead, facts.CacheWrite} {
			if price != nil && (*price < 0 || math.IsNaN(*price) || math.IsInf(*price, 0)) {
				return entry.Errorf("a price must be 0 or more")
			}
		}
		own[entry.Name] = facts
	}
	return nil
}

func (m *Models) ownFactsOf(spec Spec) ownFacts {
	own := *m.own.Load()
	if facts, ok := own[spec.Label()]; ok {
		return facts
	}
	return own[spec.Name]
}

type price struct{ input, output, cacheRead, cacheWrite float64 }

func (m *Models) priceOf(spec Spec) (price, bool) {
	if own := m.ownFactsOf(spec); own.Input != nil {
		return price{*own.Input, *own.Output, *cmp.Or(own.CacheRead, own.Input), *cmp.Or(own.CacheWrite, own.Input)}, true
	}
	if p := providerNamed(spec.Provider); p != nil && p.Local() {
		return price{}, true
	}
	model, ok := m.listed(spec)
	// The list's two cache prices do not mean the same for every provider, but
	// a read is always cheaper than plain input, and a write never is.
	p := price{model.Input, model.Output, model.Input, max(model.Input, model.Cached[0])}
	for _, cached := range model.Cached {
		if cached > 0 {
			p.cacheRead = min(p.cacheRead, cached)
		}
	}
	return p, ok
}

// Cost returns what tokens of the model with that label cost, in US dollars.
func (m *Models) Cost(label string, tokens steward.Usage) (usd float64, known bool) {
	provider, name, _ := strings.Cut(label, "/")
	p, known := m.priceOf(Spec{Provider: provider, Name: name})
	return (p.input*float64(tokens.Input) + p.output*float64(tokens.Output) +
		p.cacheRead*float64(tokens.CacheRead) + p.cacheWrite*float64(tokens.CacheWrite)) / 1e6, known
}

// Window returns how many tokens a model can hold, or 0 if that is not known.
func (m *Models) Window(spec Spec) (int, error) {
	if own := m.ownFactsOf(spec).ContextWindow; own > 0 {
		return int(own), nil
	}
	if model, ok := m.listed(spec); ok {
		return model.ContextWindow, nil
	}
	return contextWindow.Get(m.home)
}

// maxTokens returns the limit on a reply, or 0 for the provider's default.
func (m *Models) maxTokens(spec Spec, ifUnknown int) int {
	if own := m.ownFactsOf(spec).MaxTokens; own > 0 || ifUnknown == 0 {
		return int(own)
	}
	if _, ok := m.listed(spec); ok {
		return 0
	}
	return ifUnknown
}
