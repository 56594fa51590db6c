package plugin

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/steward/steward/skill"
)

// A Plan is what an installation would bring.
type Plan struct {
	Record
	Skills  []skill.Skill
	Agents  []string // their files
	Updates bool     // it replaces an installed version
	// Sensitive says that it has a server or an allowed tool that the user has
	// not confirmed before.
	Sensitive bool
}

// install puts d in the place of old, which may be the zero Record, if the user agrees.
func (c *change) install(ctx context.Context, d *draft, has contents, old Record) (Outcome, error) {
	d.Servers, d.AllowedTools = has.servers, map[string][]string{}
	for _, s := range has.skills {
		if len(s.AllowedTools) > 0 {
			d.AllowedTools[s.Name] = s.AllowedTools
		}
	}
	sensitive := d.exceeds(old)
	if !sensitive && d.upToDate(old) {
		return Outcome{Record: old}, nil
	}
	c.notify(d)
	if err := c.Confirm(ctx, Plan{Record: d.Record, Skills: has.skills, Agents: has.agents, Updates: old.Name != "", Sensitive: sensitive}); err != nil {
		return Outcome{}, err
	}
	return c.save(ctx, d)
}

// exceeds says whether r asks for more than was confirmed for old. A program
// runs in its plugin's folder, so it changes with the code there.
func (r Record) exceeds(old Record) bool {
	for name, server := range r.Servers {
		if !sameJSON(server, old.Servers[name]) || server.Command != "" && r.CodeHash != old.CodeHash {
			return true
		}
	}
	for name, tools := range r.AllowedTools {
		if len(old.confirmed(name, tools)) < len(tools) {
			return true
		}
	}
	return false
}

// confirmed returns those of a skill's allowed tools that the user has agreed to.
func (r Record) confirmed(skillName string, tools []string) []string {
	return slices.DeleteFunc(slices.Clone(tools), func(tool string) bool {
		return !slices.Contains(r.AllowedTools[skillName], tool)
	})
}

// sameJSON compares values as a record stores them, where empty is the same as absent.
func sameJSON[T any](a, b T) bool {
	x, errA := json.Marshal(a)
	y, errB := json.Marshal(b)
	return errA == nil && errB == nil && bytes.Equal(x, y)
}

func sortedKeys[V any](m map[string]V) []string { return slices.Sorted(maps.Keys(m)) }
