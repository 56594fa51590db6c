package models

import (
	"encoding/json"
	"os"
	"path/filepath"
	"runtime/debug"
	"strings"
	"sync"

	"charm.land/catwalk/pkg/embedded"

	"github.com/steward/steward/internal/base/lazy"
)

// A listing is what the embedded list says of a model. Prices are US dollars for a million tokens.
type listing struct {
	ID            string     `json:"id"`
	Input         float64    `json:"input"`
	Output        float64    `json:"output"`
	Cached        [2]float64 `json:"cached"` // of input, and of output; see priceOf
	ContextWindow int        `json:"context_window"`
}

// wholeList is by provider. It can only be parsed whole, which takes longer than all the rest of a question.
var wholeList = sync.OnceValue(func() map[string][]listing {
	list := map[string][]listing{}
	for _, provider := range embedded.GetAll() {
		for _, m := range provider.Models {
			entry := listing{m.ID, m.CostPer1MIn, m.CostPer1MOut, [2]float64{m.CostPer1MInCached, m.CostPer1MOutCached}, int(m.ContextWindow)}
			list[string(provider.ID)] = append(list[string(provider.ID)], entry)
		}
	}
	return list
})

// listVersion is "" if the build does not tell.
func listVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "charm.land/catwalk" && module.Replace == nil {
				return module.Version
			}
		}
	}
	return ""
}

// listOf returns one provider's models, from a copy in the home that is made on first use.
func (m *Models) listOf(provider, version string) (list []listing) {
	if version == "" {
		return wholeList()[provider]
	}
	path := m.home.Path("cache", "prices", provider+"-"+version+".json")
	// A copy that is missing, damaged or half written is simply made again.
	if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &list) == nil && len(list) > 0 {
		return list
	}
	list = wholeList()[provider]
	data, err := json.Marshal(list)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o700)
	}
	if err == nil {
		err = os.WriteFile(path, data, 0o600)
	}
	if err != nil {
		m.log.Debug("the price list was not cached", "error", err)
	}
	return list
}

// listed finds a model in the embedded list.
func (m *Models) listed(spec Spec) (listing, bool) {
	entry, _ := m.found.Load(spec.Label())
	model, known := entry.(listing)
	if !known {
		if p := providerNamed(spec.Provider); p != nil && !p.Local() {
			model = search(m.listOf(p.catalogue, listVersion()), spec.Name)
		}
		m.found.Store(spec.Label(), model)
	}
	return model, model.ID != ""
}

var dateSuffix = lazy.Regexp(`[-@](\d{8}|\d{4}-\d\d-\d\d|latest)$`)

// search returns the zero value if it finds nothing. If a model is not there
// under its very name, an alias and its dated snapshots stand for each other.
func search(list []listing, name string) (model listing) {
	undated := dateSuffix().ReplaceAllString(name, "")
	for _, candidate := range list {
		if candidate.ID == name {
			return candidate
		}
		if model.ID == "" && strings.HasPrefix(candidate.ID, undated) && dateSuffix().ReplaceAllString(candidate.ID, "") == undated {
			model = candidate
		}
	}
	return model
}
