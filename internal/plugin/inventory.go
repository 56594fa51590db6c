// Package plugin installs skills, Claude Code plugins and marketplaces of them.
//
// An [Installer] copies a source into the home, shows the user a [Plan], and
// records what was confirmed. [Installed] reads the result back, offline.
//
// The package runs nothing that it installs, and gives the model no way to install.
package plugin

import (
	"context"
	"fmt"
	"slices"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/skill"
)

// An Inventory is what installed skills and plugins give the assistant.
type Inventory struct {
	// Skills has the installed skills, and plugins' skills and commands as
	// plugin:name. Their AllowedTools are only those that the user confirmed.
	Skills   []skill.Skill
	Servers  []Server // only those that the user confirmed, as they were then
	Plugins  []Plugin
	Problems []error

	sound [2]bool // whether Reread could read the records of skills, and of plugins
}

// A Plugin sums up an installed plugin.
type Plugin struct {
	Name        string   `json:"name"`
	Description string   `json:"description"`
	Source      string   `json:"source"`
	Marketplace string   `json:"marketplace,omitempty"`
	Pin         string   `json:"pin,omitempty"`
	Dir         string   `json:"dir"`
	Skills      []string `json:"skills"`
	Servers     []string `json:"servers"`
	Agents      []string `json:"agents,omitempty"` // their files
}

// Installed reads what is installed. Whatever is broken becomes a problem, and hides nothing else.
func Installed(h *home.Home) Inventory {
	skills, skillProblems := skillShelf.records(h)
	plugins, pluginProblems := pluginShelf.records(h)
	inv := Inventory{Problems: slices.Concat(skillProblems, pluginProblems)}
	for _, r := range skills {
		if s, err := readSkill(r); err != nil {
			inv.Problems = append(inv.Problems, fmt.Errorf("%w; run steward skill update %s", err, r.Name))
		} else {
			inv.addSkill(r, s)
		}
	}
	for _, r := range plugins {
		inv.addPlugin(h, r)
	}
	return inv
}

// Files names the files in the home that say what is installed.
func Files() []string { return []string{skillShelf.file, pluginShelf.file} }

// Reread is [Installed], except that a file of records that was sound when inv
// was read, and cannot be read now, takes nothing away.
func (inv Inventory) Reread(h *home.Home) Inventory {
	next := Installed(h)
	for i, s := range []shelf{skillShelf, pluginShelf} {
		_, err := s.entries(h)
		if next.sound[i] = err == nil; inv.sound[i] && err != nil {
			inv.Problems = next.Problems
			return inv
		}
	}
	return next
}

func (inv *Inventory) addSkill(r Record, s skill.Skill) {
	s.AllowedTools = r.confirmed(s.Name, s.AllowedTools)
	inv.Skills = append(inv.Skills, s)
}

func (inv *Inventory) addPlugin(h *home.Home, r Record) {
	has, err := readPlugin(r)
	p := Plugin{
		Name: r.Name, Description: has.description, Source: r.Source, Marketplace: r.Marketplace, Pin: r.Pin(), Dir: r.Dir,
		Skills: []string{}, Servers: []string{}, Agents: has.agents,
	}
	if err != nil {
		inv.Plugins, inv.Problems = append(inv.Plugins, p), append(inv.Problems, err)
		return
	}
	inv.Problems = append(inv.Problems, has.problems...)
	for _, s := range has.skills {
		inv.addSkill(r, s)
		p.Skills = append(p.Skills, s.Name)
	}
	for _, name := range sortedKeys(has.servers) {
		if _, confirmed := r.Servers[name]; !confirmed {
			inv.Problems = append(inv.Problems,
				fmt.Errorf("%s: server %s is off until you confirm it; run steward plugin update %s", r.Dir, name, r.Name))
		}
	}
	// These come from the record, so that no edit of the plugin's files can change a command line.
	for _, name := range sortedKeys(r.Servers) {
		s, err := r.Servers[name].server(h, name, r.Dir)
		if slices.ContainsFunc(inv.Servers, func(other Server) bool { return other.Name == name }) {
			err = fmt.Errorf("another plugin already has a server %s", name)
		}
		if err != nil {
			inv.Problems = append(inv.Problems, fmt.Errorf("%s: %w", r.Dir, err))
			continue
		}
		inv.Servers, p.Servers = append(inv.Servers, s), append(p.Servers, name)
	}
	inv.Plugins = append(inv.Plugins, p)
}

// Tool returns list_plugins.
func Tool(h *home.Home) access.Tool {
	type reply struct {
		Plugins  []Plugin `json:"plugins"`
		Problems []string `json:"problems,omitempty"`
	}
	return access.Tool{Tool: steward.Func("list_plugins",
		"List the installed plugins, with their skills and MCP servers. Only the user can install one.",
		func(context.Context, struct{}) (reply, error) {
			inv := Installed(h)
			out := reply{Plugins: append([]Plugin{}, inv.Plugins...)}
			for _, problem := range inv.Problems {
				out.Problems = append(out.Problems, problem.Error())
			}
			return out, nil
		}).ReadOnly()}
}
