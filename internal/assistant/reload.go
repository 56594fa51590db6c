package assistant

import (
	"context"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/models"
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
	inventory plugin.Inventory
	shelf     *skills.Shelf
}

// unreported returns those of a source's problems that it did not have the last time.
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
	l.reported[source] = texts
	return fresh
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
	}
	for _, s := range a.sources() {
		stamps := a.stamps(s.files)
		if sameStamps(stamps, a.live.loaded[s.name]) || !first && !a.settled(ctx, s.files, stamps) {
			continue
		}
		a.live.loaded[s.name] = stamps
		differs, faults := s.load()
		if differs && !first {
			changed = append(changed, s.name)
		}
		problems = append(problems, a.live.unreported(s.name, faults)...)
	}
	return changed, problems
}

func (a *Assistant) settled(ctx context.Context, files []string, stamps []stamp) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(settleTime):
		return sameStamps(stamps, a.stamps(files))
	}
}

// A stamp tells the versions of a file apart. It is nil if the file cannot be found.
type stamp = os.FileInfo

func (a *Assistant) stamps(files []string) []stamp {
	stamps := make([]stamp, len(files))
	for i, name := range files {
		stamps[i], _ = os.Stat(a.Home.Path(name)) // the load reports what matters
	}
	return stamps
}

func sameStamps(a, b []stamp) bool {
	return slices.EqualFunc(a, b, func(a, b stamp) bool {
		if a == nil || b == nil {
			return a == b
		}
		return os.SameFile(a, b) && a.Size() == b.Size() && a.Mode() == b.Mode() && a.ModTime().Equal(b.ModTime())
	})
}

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
