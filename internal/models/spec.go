// Package models turns settings into models, and knows their prices and limits.
package models

import (
	"cmp"
	"errors"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/home"
)

// ErrNotSetUp says that there are no credentials for any provider.
var ErrNotSetUp = errors.New("no model is set up: set ANTHROPIC_API_KEY, OPENAI_API_KEY, OPENROUTER_API_KEY, " +
	"GEMINI_API_KEY or DEEPSEEK_API_KEY, or name a local model as in STEWARD_MODEL=ollama/qwen3:8b. " +
	"Export the variable, or save it with steward config set NAME VALUE; on a terminal, steward setup guides you")

// Models makes the models of one home.
type Models struct {
	// Trace, unless it is nil, is put round each single attempt, inside the meter.
	Trace func(model steward.Model, provider, name string) steward.Model

	home *home.Home
	log  *slog.Logger
	own  atomic.Pointer[map[string]ownFacts] // from models.yaml
	// found holds the listing of each label, since a list of runs prices the same few models over and over.
	found sync.Map
}

// New reads the home's models.yaml.
func New(h *home.Home, log *slog.Logger) (*Models, error) {
	m := &Models{home: h, log: log}
	_, err := m.Reload()
	return m, err
}

// A Spec names a model. It is written "[provider/]model[:effort]".
type Spec struct {
	Provider, Name string
	Effort         steward.Effort
}

// Label is the model's name in replies, as in [steward.Message.Model].
func (s Spec) Label() string { return s.Provider + "/" + s.Name }

func (s Spec) String() string {
	if s.Effort == "" {
		return s.Label()
	}
	return s.Label() + ":" + string(s.Effort)
}

// parse splits off only a known provider and a known effort, since slashes
// and colons also occur in names: "meta-llama/llama-4", "qwen3:8b".
func parse(text string) (spec Spec, hasEffort bool) {
	spec.Name = text
	if prefix, rest, ok := strings.Cut(text, "/"); ok && providerNamed(strings.ToLower(prefix)) != nil {
		spec.Provider, spec.Name = strings.ToLower(prefix), rest
	}
	if colon := strings.LastIndexByte(spec.Name, ':'); colon >= 0 {
		if spec.Effort, hasEffort = effortKind.Parse(spec.Name[colon+1:]); hasEffort {
			spec.Name = spec.Name[:colon]
		}
	}
	return spec, hasEffort
}

// Main returns the model that answers the user. Chosen, if it is not empty,
// overrides the settings.
func (m *Models) Main(chosen string) (Spec, error) {
	sessionEffort, err := effort.Get(m.home)
	if err != nil {
		return Spec{}, err
	}
	return m.resolve(cmp.Or(chosen, m.home.Getenv(Main.Name), m.home.Getenv(High.Name)), sessionEffort)
}

// For returns the model for a role, which is main unless the role has one of
// its own. That one inherits main's effort unless it names its own too.
func (m *Models) For(role home.Setting[string], main Spec) (Spec, error) {
	text, err := role.Get(m.home)
	if err != nil || text == "" {
		return main, err
	}
	return m.resolve(text, main.Effort)
}

// Level returns the model of a level (low, medium or high; main for any other),
// with the effort that a word names, unless that is "".
func (m *Models) Level(level, effortWord string, main Spec) (spec Spec, err error) {
	spec = main
	if role, ok := map[string]home.Setting[string]{"low": Low, "medium": Medium, "high": High}[level]; ok {
		spec, err = m.For(role, main)
	}
	if chosen, ok := effortKind.Parse(effortWord); ok {
		spec.Effort = chosen
	}
	return spec, err
}

func (m *Models) resolve(text string, inherited steward.Effort) (Spec, error) {
	if _, ok := specKind.Parse(text); !ok && text != "" {
		return Spec{}, &home.SettingError{Name: "the model", Value: text, Want: specKind.Want}
	}
	spec, hasEffort := parse(text)
	if !hasEffort {
		spec.Effort = inherited
	}
	if spec.Provider == "" {
		p := m.providerFor(spec.Name)
		if p == nil {
			return Spec{}, ErrNotSetUp
		}
		spec.Provider, spec.Name = p.Name, cmp.Or(spec.Name, p.DefaultModel)
	}
	if spec.Name == "" {
		return Spec{}, ErrNotSetUp // a local server has no default
	}
	return spec, nil
}

// providerFor lets the credentials decide. If there are several, the maker of
// the named model is preferred.
func (m *Models) providerFor(name string) *Provider {
	var configured []*Provider
	for _, p := range Providers() {
		if p.configured(m.home.Getenv) {
			configured = append(configured, p)
		}
	}
	if len(configured) == 0 {
		return nil
	}
	maker := slices.IndexFunc(configured, func(p *Provider) bool {
		return p.names != "" && regexp.MustCompile(p.names).MatchString(name)
	})
	return configured[max(0, maker)]
}
