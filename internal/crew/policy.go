package crew

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/steward/steward/internal/home"
)

const (
	modelsFile   = "state/model-policy.json"
	autonomyFile = "state/autonomy-levels.json"
)

// autonomies are the levels of autonomy, from the lowest.
var autonomies = []string{"conservative", "standard", "trusted"}

// Capped returns the autonomy that the agent has in a run whose own is given.
func (a Agent) Capped(autonomy string) string {
	if a.Autonomy != "" && slices.Index(autonomies, a.Autonomy) < slices.Index(autonomies, autonomy) {
		return a.Autonomy
	}
	return autonomy
}

// A policy is a file that gives some agents a word each.
type policy struct {
	file, of, want string
	parse          func(word string) (string, bool)
	// field returns the key by which the file knows an agent, and what it sets.
	field func(*Agent) (key string, value *string)
}

func (r *Roster) applyPolicies(h *home.Home) error {
	return errors.Join(
		r.apply(h, policy{
			file: modelsFile, of: "agent", want: "low, medium, high or inherit", parse: levelOf,
			field: func(a *Agent) (string, *string) { return a.Name, &a.Level },
		}),
		r.apply(h, policy{
			file: autonomyFile, of: "domain", want: "conservative, standard or trusted",
			parse: func(word string) (string, bool) { return word, slices.Contains(autonomies, word) },
			field: func(a *Agent) (string, *string) { return a.Domain, &a.Autonomy },
		}))
}

func (r *Roster) apply(h *home.Home, p policy) error {
	var entries map[string]json.RawMessage
	f, err := State{h}.read(p.file, &entries)
	if err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(entries)) {
		if key == "version" || key == "description" {
			continue
		}
		var word string
		err := json.Unmarshal(entries[key], &word)
		value, ok := p.parse(strings.ToLower(word))
		if err != nil || !ok {
			return f.errorAt(key, fmt.Errorf("%s is %s, but must be %s", key, entries[key], p.want))
		}
		used := false
		for i := range r.Agents {
			if name, field := p.field(&r.Agents[i]); strings.EqualFold(name, key) {
				*field, used = value, true
			}
		}
		if !used {
			r.Warnings = append(r.Warnings, f.errorAt(key, fmt.Errorf("there is no %s %q; see steward agents list", p.of, key)).Error())
		}
	}
	return nil
}
