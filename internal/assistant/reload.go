package assistant

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/models"
	"github.com/steward/steward/internal/persona"
	"github.com/steward/steward/internal/plugin"
	"github.com/steward/steward/internal/servers"
	"github.com/steward/steward/internal/skills"
	"github.com/steward/steward/internal/workflow"
)

// settleTime is how long files must stay as they are before they are read. An
// editor may empty a file before it writes it, and an empty file is a valid one.
const settleTime = 100 * time.Millisecond

// A source is something that [Assistant.Reload] keeps up to date.
type source struct {
	name  string
	files []string // in the home; a change to any of them calls for a load
	// load must leave the last good version in place of whatever is broken.
	load func() (changed bool, problems []error)
}

// sources are loaded in order. Those that expand variables come after .env, and list it.
func (a *Assistant) sources() []source {
	return []source{
		{home.EnvFile, []string{home.EnvFile}, whole(func() (bool, error) { return a.Home.Reload(Settings()) })},
		{models.File, []string{models.File}, whole(a.Models.Reload)},
		{servers.File, append(plugin.Files(), servers.File, servers.RestartsFolder, home.EnvFile), a.reloadServers},
		{skillsSource, append(plugin.Files(), skills.Files(a.Home)...), a.reloadSkills},
		{workflow.DefaultsFile, []string{workflow.DefaultsFile, home.EnvFile}, whole(a.reloadVariables)},
		{persona.IdentityFile, []string{persona.IdentityFile}, a.reloadIdentity},
	}
}

// whole is for a file that is taken or refused as a whole.
func whole(load func() (changed bool, err error)) func() (bool, []error) {
	return func() (bool, []error) {
		changed, err := load()
		if err != nil {
			return false, []error{err}
		}
		return changed, nil
	}
}

// live is what an assistant remembers of its files.
type live struct {
	reloading sync.Mutex
	loaded    map[string][]stamp // by source; nil before the first reload

	mu        sync.Mutex
	reported  map[string][]string // the problems of each source's last load
	watched   bool                // Reload is being called, so problems wait for it
	pending   []error
	inventory plugin.Inventory
	shelf     *skills.Shelf
	identity  persona.Identity
}

// unreported returns those of a source's problems that it did not have the last
// time. Once files are watched it keeps them for [Assistant.Reload] instead, so
// that they reach its caller even if a run is the first to find them.
func (l *live) unreported(source string, problems []error) (fresh []error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	var texts []string
	for _, problem := range problems {
		if texts = append(texts, problem.Error()); !slices.Contains(l.reported[source], problem.Error()) {
			fresh = append(fresh, problem)
		}
	}
	if l.reported == nil {
		l.reported = map[string][]string{}
	}
	if l.reported[source] = texts; l.watched {
		l.pending = append(l.pending, fresh...)
		return nil
	}
	return fresh
}

// watch forgets what has only been logged so far.
func (l *live) watch() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.watched, l.reported = true, nil
}

func (l *live) takePending() (problems []error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	problems, l.pending = l.pending, nil
	return problems
}

// Reload takes up the edits to the home's files, for the runs that start from
// now on. It names what has changed, and returns each problem only once; what
// is broken keeps its last good version. The first call reads everything, and
// names nothing. After that, files that have not changed cost a stat each.
func (a *Assistant) Reload(ctx context.Context) (changed []string, problems []error) {
	a.live.reloading.Lock()
	defer a.live.reloading.Unlock()
	first := a.live.loaded == nil
	if first {
		a.live.loaded = map[string][]stamp{}
		a.live.watch()
	}
	// Sources that share a file are judged by the same look at it. Otherwise one
	// could count a version of .env as loaded that the home has yet to read.
	sources := a.sources()
	seen := a.survey(sources)
	sources = slices.DeleteFunc(sources, func(s source) bool { return sameStamps(seen.of(s), a.live.loaded[s.name]) })
	if !first && len(sources) > 0 {
		sources = a.settled(ctx, sources, seen)
	}
	for _, s := range sources {
		a.live.loaded[s.name] = seen.of(s)
		differs, faults := s.load()
		if differs && !first {
			changed = append(changed, s.name)
		}
		a.live.unreported(s.name, faults)
	}
	return changed, a.live.takePending()
}

// settled waits, and returns the sources whose files are still as they were seen.
func (a *Assistant) settled(ctx context.Context, sources []source, seen survey) []source {
	select {
	case <-ctx.Done():
		return nil
	case <-time.After(settleTime):
	}
	now := a.survey(sources)
	return slices.DeleteFunc(sources, func(s source) bool { return !sameStamps(seen.of(s), now.of(s)) })
}

// A stamp tells the versions of a file apart. It is nil if the file cannot be found.
type stamp = os.FileInfo

// A survey is one look at each of some files.
type survey map[string]stamp

func (a *Assistant) survey(sources []source) survey {
	seen := survey{}
	for _, s := range sources {
		for _, name := range s.files {
			if _, done := seen[name]; !done {
				seen[name], _ = os.Stat(a.Home.Path(name)) // the load reports what matters
			}
		}
	}
	return seen
}

func (seen survey) of(s source) []stamp {
	stamps := make([]stamp, len(s.files))
	for i, name := range s.files {
		stamps[i] = seen[name]
	}
	return stamps
}

func sameStamps(a, b []stamp) bool { return slices.EqualFunc(a, b, userfile.SameVersion) }

func (a *Assistant) reloadServers() (changed bool, problems []error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	entries, err := a.ServerEntries()
	switch {
	case err != nil && a.pool == nil:
		return false, []error{err}
	case err != nil:
		return a.pool.Refresh(), []error{err}
	}
	for _, entry := range entries {
		if entry.Err != nil {
			problems = append(problems, entry.Err)
		}
	}
	if a.pool == nil {
		a.openPool(entries)
		return true, problems
	}
	return a.pool.Update(entries), problems
}

// openPool needs a.mu.
func (a *Assistant) openPool(entries []servers.Entry) {
	a.pool = servers.NewPool(a.Home, a.Log, entries, a.Policy.Vet)
	if a.warmth != nil {
		a.pool.Warm(a.warmth)
	}
}

// Warm starts the enabled MCP servers in the background, and those that
// [Assistant.Reload] adds. Until ctx ends, one that fails or dies is started
// again, at growing intervals. Call it once.
func (a *Assistant) Warm(ctx context.Context) {
	_, _ = a.Servers() // Reload reports a broken file, and opens the pool once it is mended
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.warmth = ctx; a.pool != nil {
		a.pool.Warm(ctx)
	}
}

func (a *Assistant) reloadSkills() (changed bool, problems []error) {
	_, changed, problems = a.readSkills()
	return changed, problems
}

func (a *Assistant) reloadVariables() (changed bool, err error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	vars, err := workflow.Defaults(a.Home)
	if err != nil {
		return false, err
	}
	changed = !maps.EqualFunc(vars, a.variables, func(a, b awl.Value) bool { return a.String() == b.String() })
	a.variables = vars
	return changed, nil
}
