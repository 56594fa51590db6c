package crew

import (
	"cmp"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/clip"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

//go:embed agents
var builtIn embed.FS

const (
	// FrontDoor is the agent that routes requests, and its domain.
	FrontDoor = "personal-assistant"
	// Programmer is the domain that is told about projects.
	Programmer = "programmer"

	folder = "agents"
)

// A Plugin is one that brings agents. Each is named plugin:name.
type Plugin struct {
	Name, Dir string
	Files     []string
}

// A Roster is a bot's agents, with the user's policies applied to them.
type Roster struct {
	Agents   []Agent  // by name
	Warnings []string // besides each agent's own
}

// Load reads the agents. Canonical gives the real name of a tool that has others.
//
// A fault in the home is an error, which comes with all that could be read: a
// broken file may be meant to restrict a built-in agent, so that one must not
// run in its place. A fault in a plugin is a warning.
func Load(h *home.Home, plugins []Plugin, canonical func(tool string) string) (*Roster, error) {
	l := &loader{canonical: canonical}
	err := errors.Join(l.addBuiltIn(), l.addHome(h.Path(folder)))
	for _, p := range plugins {
		for _, path := range p.Files {
			if err := l.addFile(path, FromPlugin, p); err != nil {
				l.Warnings = append(l.Warnings, err.Error())
			}
		}
	}
	slices.SortFunc(l.Agents, func(a, b Agent) int { return strings.Compare(a.Name, b.Name) })
	l.link()
	return &l.Roster, errors.Join(err, l.applyPolicies(h))
}

type loader struct {
	Roster
	canonical func(tool string) string
}

func (l *loader) addBuiltIn() error {
	return fs.WalkDir(builtIn, folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := builtIn.ReadFile(path)
		if err != nil {
			return err
		}
		agent, err := (&reader{Agent: Agent{Path: path, Source: BuiltIn}, canonical: l.canonical}).read(string(text))
		agent.Path = ""
		l.Agents = append(l.Agents, agent)
		return err
	})
}

func (l *loader) addHome(dir string) error {
	var faults []error
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == "." && errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return fmt.Errorf("reading %s: %w", dir, err)
		case name != "." && strings.HasPrefix(entry.Name(), "."): // a checkout's, or an editor's
			if entry.IsDir() {
				return fs.SkipDir
			}
		case !entry.IsDir() && userfile.HasExt(name, ".md"):
			faults = append(faults, l.addFile(filepath.Join(dir, name), FromHome, Plugin{}))
		}
		return nil
	})
	return errors.Join(append(faults, err)...)
}

func (l *loader) addFile(path string, source Source, p Plugin) error {
	if strings.EqualFold(filepath.Base(path), "README.md") {
		return nil
	}
	text, err := userfile.ReadExisting(path)
	if err != nil {
		return err
	}
	agent, err := (&reader{Agent: Agent{Path: path, Source: source}, plugin: p.Name, canonical: l.canonical}).read(text)
	if err != nil {
		return err
	}
	if source == FromPlugin { // the prefix keeps it from taking another's place
		prefix := strings.ToLower(p.Name) + ":"
		agent.Name, agent.Domain = prefix+agent.Name, prefix+cmp.Or(agent.Domain, agent.Name)
		agent.Prompt = strings.ReplaceAll(agent.Prompt, "${CLAUDE_PLUGIN_ROOT}", p.Dir)
	}
	switch old := l.named(agent.Name); {
	case old == nil:
		agent.Domain = cmp.Or(agent.Domain, agent.Name)
		l.Agents = append(l.Agents, agent)
	case old.Source == BuiltIn:
		agent.Domain = cmp.Or(agent.Domain, old.Domain)
		*old = agent
	default:
		return userfile.Errorf(path, 1, "the name %s is taken by %s; rename one of them", agent.Name, old.Path)
	}
	return nil
}

// link replaces each entry of "agents" with the name of the agent that it means.
func (l *loader) link() {
	for i := range l.Agents {
		agent := &l.Agents[i]
		var names []string
		for _, entry := range agent.Agents {
			if plugin, _, ok := strings.Cut(agent.Name, ":"); ok && l.named(plugin+":"+entry) != nil {
				entry = plugin + ":" + entry
			}
			if l.named(entry) != nil && entry != FrontDoor {
				names = append(names, entry)
			} else if other, err := l.Find(entry); err == nil {
				names = append(names, other.Name)
			} else {
				agent.Warnings = append(agent.Warnings, fmt.Sprintf("%s: there is no specialist %q to dispatch to", agent.Path, entry))
			}
		}
		agent.Agents = names
	}

	// Its prompt and its model are the user's to change. What it can do is not.
	door := l.named(FrontDoor)
	door.Domain, door.Tools, door.Agents = FrontDoor, access.Kit{Only: []string{"ask_user"}}, nil
	for _, lead := range l.leads() {
		door.Agents = append(door.Agents, lead.Name)
	}
}

func (r *Roster) named(name string) *Agent {
	if i := slices.IndexFunc(r.Agents, func(a Agent) bool { return a.Name == name }); i >= 0 {
		return &r.Agents[i]
	}
	return nil
}

// Named returns the agent of that name, which may be the front door.
func (r *Roster) Named(name string) (Agent, bool) {
	if agent := r.named(strings.ToLower(name)); agent != nil {
		return *agent, true
	}
	return Agent{}, false
}

// leads returns the specialist that takes each domain's requests. Of several, that
// is one that works for none of the others, then the home's, then the one named after it.
func (r *Roster) leads() []Agent {
	rank := func(a Agent) (rank int) {
		serves := slices.ContainsFunc(r.Agents, func(b Agent) bool {
			return b.Domain == a.Domain && b.Name != a.Name && slices.Contains(b.Agents, a.Name)
		})
		for _, worse := range []bool{serves, a.Source != FromHome, a.Name != a.Domain} {
			if rank *= 2; worse {
				rank++
			}
		}
		return rank
	}
	leads := slices.DeleteFunc(slices.Clone(r.Agents), func(a Agent) bool { return a.Domain == FrontDoor || a.Name == FrontDoor })
	slices.SortStableFunc(leads, func(a, b Agent) int { return cmp.Or(strings.Compare(a.Domain, b.Domain), rank(a)-rank(b)) })
	return slices.CompactFunc(leads, func(a, b Agent) bool { return a.Domain == b.Domain })
}

// Domains lists the specialists' domains.
func (r *Roster) Domains() (domains []string) {
	for _, lead := range r.leads() {
		domains = append(domains, lead.Domain)
	}
	return domains
}

// Find returns the specialist for a domain.
func (r *Roster) Find(domain string) (Agent, error) { return Team(r.leads()).Find(domain) }

// Team returns those of the named agents that exist.
func (r *Roster) Team(names []string) (team Team) {
	for _, name := range names {
		if agent, ok := r.Named(name); ok {
			team = append(team, agent)
		}
	}
	return team
}

// A Team is the agents that one may dispatch to.
type Team []Agent

// address is what a member goes by: its domain, unless another has that too.
func (t Team) address(member Agent) string {
	if slices.ContainsFunc(t, func(a Agent) bool { return a.Domain == member.Domain && a.Name != member.Name }) {
		return member.Name
	}
	return member.Domain
}

// Find returns a member by its domain or its name. A plugin's needs its prefix only to tell it from another.
func (t Team) Find(domain string) (Agent, error) {
	want := strings.ToLower(strings.TrimSpace(domain))
	for _, matches := range []func(Agent) bool{
		func(a Agent) bool { return a.Domain == want },
		func(a Agent) bool { return a.Name == want },
		func(a Agent) bool { return strings.HasSuffix(a.Domain, ":"+want) },
	} {
		if found := slices.DeleteFunc(slices.Clone(t), func(a Agent) bool { return !matches(a) }); len(found) == 1 {
			return found[0], nil
		}
	}
	known := make([]string, len(t))
	for i, member := range t {
		known[i] = t.address(member)
	}
	return Agent{}, fmt.Errorf("unknown domain %q; the known ones are %s", domain, cmp.Or(strings.Join(known, ", "), "none"))
}

// Prompt tells a model whom it may dispatch to.
func (t Team) Prompt() string {
	if len(t) == 0 {
		return ""
	}
	lines := []string{"The domains that you can dispatch to:"}
	for _, member := range t {
		lines = append(lines, "- "+t.address(member)+": "+member.Summary())
	}
	return strings.Join(lines, "\n")
}

// Summary is the description on one line, without the pages of examples that some have.
func (a Agent) Summary() string {
	const limit = 400
	text, _, _ := strings.Cut(a.Description, "<example>")
	text = strings.TrimSuffix(strings.Join(strings.Fields(strings.ReplaceAll(text, `\n`, " ")), " "), " Examples:")
	return clip.To(text, limit)
}
