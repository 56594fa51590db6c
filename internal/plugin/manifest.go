package plugin

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/skill"
)

const (
	manifestFile = ".claude-plugin/plugin.json"
	rootVariable = "CLAUDE_PLUGIN_ROOT"
)

// A manifest is a plugin's description of itself. Each of its components is a
// path, an inline object, or a list of these.
type manifest struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Skills      json.RawMessage `json:"skills,omitempty"`
	Commands    json.RawMessage `json:"commands,omitempty"`
	Servers     json.RawMessage `json:"mcpServers,omitempty"`
	Hooks       json.RawMessage `json:"hooks,omitempty"`
	Agents      json.RawMessage `json:"agents,omitempty"`
	LSPServers  json.RawMessage `json:"lspServers,omitempty"`
}

// A listing is a marketplace's description of a plugin.
type listing struct {
	manifest
	Strict *bool `json:"strict,omitempty"` // if false, the plugin's own manifest does not count
}

// contents is what a skill or plugin has.
type contents struct {
	description string
	skills      []skill.Skill
	agents      []string // their files
	servers     map[string]Definition
	unsupported []string
	problems    []error
}

// A reader gathers the contents of one plugin.
type reader struct {
	name, root string
	contents
}

// readJSON refuses a pipe or a device, which could block for ever.
func readJSON(path string, into any) error {
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", path)
	}
	return userfile.ReadJSON(path, into)
}

// readPlugin fails only if the plugin as a whole is unusable.
func readPlugin(record Record) (contents, error) {
	if !isDir(record.Dir) {
		return contents{}, fmt.Errorf("%s is missing; run steward plugin update %s", record.Dir, record.Name)
	}
	r := &reader{name: record.Name, root: record.Dir, contents: contents{servers: map[string]Definition{}}}
	entry := cmp.Or(record.Listing, &listing{})
	ownCounts := exists(r.path(manifestFile)) && (entry.Strict == nil || *entry.Strict)
	if ownCounts {
		var own manifest
		if err := readJSON(r.path(manifestFile), &own); err != nil {
			return contents{}, err
		}
		r.addListed(own)
	}
	r.addListed(entry.manifest)
	// Several entries may share one folder, each listing its own part of it.
	if ownCounts || entry.Skills == nil && entry.Commands == nil && entry.Servers == nil {
		r.addConventional()
	}
	return r.contents, nil
}

func (r *reader) path(name string) string { return filepath.Join(r.root, name) }

func (r *reader) report(err error) {
	if err != nil {
		r.problems = append(r.problems, err)
	}
}

func (r *reader) addListed(m manifest) {
	r.description = cmp.Or(r.description, m.Description)
	r.each("skills", m.Skills, r.addSkills, nil)
	r.each("commands", m.Commands, r.addCommands, nil)
	r.each("agents", m.Agents, r.addAgents, nil)
	r.each("mcpServers", m.Servers, r.addServerFile, func(inline object) { r.addServers(r.path(manifestFile), inline) })
	r.lacksSupport("hooks", m.Hooks != nil)
	r.lacksSupport("language servers", m.LSPServers != nil)
}

// addConventional adds what lies in the usual places.
func (r *reader) addConventional() {
	if isDir(r.path("skills")) {
		r.addSkills(r.path("skills"))
	} else if exists(r.path(skillFile)) {
		r.addSkills(r.root)
	}
	if isDir(r.path("commands")) {
		r.addCommands(r.path("commands"))
	}
	if isDir(r.path("agents")) {
		r.addAgents(r.path("agents"))
	}
	r.addServerFile(r.path(".mcp.json"))
	r.lacksSupport("hooks", exists(r.path("hooks/hooks.json")))
	r.lacksSupport("language servers", exists(r.path(".lsp.json")))
}

func (r *reader) lacksSupport(what string, present bool) {
	if present && !slices.Contains(r.unsupported, what) {
		r.unsupported = append(r.unsupported, what)
	}
}

// each hands the items of a manifest's component to addPath, or to addInline if that is not nil.
func (r *reader) each(key string, component json.RawMessage, addPath func(string), addInline func(object)) {
	var items []json.RawMessage
	if component != nil && json.Unmarshal(component, &items) != nil {
		items = []json.RawMessage{component}
	}
	for _, item := range items {
		var inline object
		if addInline != nil && json.Unmarshal(item, &inline) == nil {
			addInline(inline)
		} else if path, err := r.listedPath(item); err != nil {
			r.report(fmt.Errorf("%s: %s: %w", r.path(manifestFile), key, err))
		} else {
			addPath(path)
		}
	}
}

func (r *reader) listedPath(item json.RawMessage) (string, error) {
	var name string
	if json.Unmarshal(item, &name) != nil {
		return "", errors.New("expected a path")
	}
	name = strings.TrimPrefix(name, "${"+rootVariable+"}/")
	switch {
	case !filepath.IsLocal(name):
		return "", fmt.Errorf("%q is outside the plugin", name)
	case !exists(r.path(name)):
		return "", fmt.Errorf("there is no %q", name)
	}
	return r.path(name), nil
}

// addSkills takes a skill's folder, or a folder of those.
func (r *reader) addSkills(dir string) {
	if path := filepath.Join(dir, skillFile); exists(path) {
		r.addSkill(skill.Read(path))
		return
	}
	entries, err := os.ReadDir(dir)
	r.report(err)
	for _, entry := range entries {
		if path := filepath.Join(dir, entry.Name(), skillFile); exists(path) {
			r.addSkill(skill.Read(path))
		}
	}
}

func (r *reader) addCommands(path string) {
	r.eachMarkdown(path, func(file string) { r.addSkill(skill.ReadCommand(file)) })
}

func (r *reader) addAgents(path string) {
	r.eachMarkdown(path, func(file string) {
		if !slices.Contains(r.agents, file) && !strings.EqualFold(filepath.Base(file), "README.md") {
			r.agents = append(r.agents, file)
		}
	})
}

// eachMarkdown takes a Markdown file, or a folder of those.
func (r *reader) eachMarkdown(path string, add func(file string)) {
	if !isDir(path) {
		add(path)
		return
	}
	r.report(fs.WalkDir(os.DirFS(path), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && userfile.HasExt(name, ".md") {
			add(filepath.Join(path, name))
		}
		return err
	}))
}

func (r *reader) addSkill(s skill.Skill, err error) {
	if err != nil {
		r.report(err)
		return
	}
	s.Name = r.name + ":" + strings.TrimPrefix(s.Name, r.name+":")
	s.Body = strings.ReplaceAll(s.Body, "${"+rootVariable+"}", r.root)
	if i := slices.IndexFunc(r.skills, func(other skill.Skill) bool { return other.Name == s.Name }); i < 0 {
		r.skills = append(r.skills, s)
	} else if r.skills[i].Path != s.Path {
		r.report(fmt.Errorf("%s: the name %s is taken by %s", s.Path, s.Name, r.skills[i].Path))
	}
}
