// Package movein brings what a user has in ai-assist into a bot's home.
//
// [Find] checks the old folder, [Source.Import] carries it over, and
// [Source.Rehearse] says what that would do. The old folder is only read.
//
// Each thing that has come over leaves a mark in the database, so that a second
// import neither repeats it nor brings it back after the user has removed it.
// A row is written in one transaction with its mark. A file is written first,
// and if the mark is lost to a crash, the next import finds it there already.
package movein

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/models"
	"github.com/steward/steward/internal/persona"
	"github.com/steward/steward/internal/servers"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/workflow"
)

const (
	program     = "ai-assist"
	usualFolder = "." + program
)

// settingsFiles have the same name in both programs.
var settingsFiles = []string{
	home.EnvFile, servers.File, persona.IdentityFile, workflow.DefaultsFile, action.BookFile, archiveFile,
	commandsFile, pathsFile, skillEnvFile, "installed-skills.json", "installed-plugins.json", "plugin-marketplaces.json",
}

// otherFiles are the rest of what is read in the old folder.
var otherFiles = []string{
	"schedules.json", "scheduled-actions.json", "notifications.jsonl", "notifications.log", "state", "goals", "traces",
	graphFile, graphFile + "-wal", graphFile + "-shm", graphFile + "-journal",
}

// A Source is ai-assist's folder.
type Source struct{ dir string }

// Find returns the folder at dir, or where ai-assist keeps it if that is "".
func Find(h *home.Home, dir string) (Source, error) {
	dir, err := resolve(cmp.Or(dir, os.Getenv(oldPrefix+"CONFIG_DIR"), "~/"+usualFolder))
	if err != nil {
		return Source{}, err
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return Source{}, fmt.Errorf("cannot read ai-assist's folder: %w; name it, as in steward import ai-assist DIR", err)
	}
	if !slices.ContainsFunc(entries, func(e os.DirEntry) bool { return isKnown(e.Name()) }) {
		return Source{}, fmt.Errorf("%s holds none of ai-assist's files; name the folder that has its .env or %s", dir, graphFile)
	}
	for _, name := range slices.Concat([]string{".", "goals"}, settingsFiles) {
		if path, err := userfile.Resolve(h.Path(name)); err == nil && userfile.Within(path, dir) {
			return Source{}, fmt.Errorf("%s is in %s or links to it, and an import never changes that folder; give Steward its own", h.Path(name), dir)
		}
	}
	return Source{dir}, nil
}

func isKnown(name string) bool {
	return slices.Contains(settingsFiles, name) || slices.Contains(otherFiles, name)
}

func resolve(path string) (string, error) {
	path, err := userfile.Abs(path)
	if err != nil {
		return "", err
	}
	return userfile.Resolve(path)
}

// Import carries over all that it can. What it cannot is in the result, and is no error.
func (s Source) Import(ctx context.Context, h *home.Home, db *store.DB) (Result, error) {
	return s.run(ctx, &move{home: h, real: h, db: db})
}

// Rehearse imports into a throwaway copy of the home, so it finds all that
// [Source.Import] would. Db is the home's database if that is open, or else nil.
func (s Source) Rehearse(ctx context.Context, h *home.Home, db *store.DB) (_ Result, err error) {
	dir, err := os.MkdirTemp("", "steward-import-")
	if err != nil {
		return Result{}, err
	}
	defer os.RemoveAll(dir)
	stage := &home.Home{Bot: h.Bot, Dir: dir, Secrets: h.Secrets}
	for _, name := range append([]string{models.File}, settingsFiles...) {
		if _, err := os.Stat(h.Path(name)); err == nil {
			if err := copyFile(h.Path(name), stage.Path(name)); err != nil {
				return Result{}, err
			}
		}
	}
	if _, err := stage.Reload(nil); err != nil {
		return Result{}, err
	}
	if db != nil {
		err = db.Snapshot(ctx, stage.Path("state.db"))
	} else {
		location := cmp.Or(h.Getenv(assistant.DatabaseURL.Name), h.Path("state.db"))
		err = store.Peek(ctx, location, stage.Path("state.db"), assistant.Schemas()...)
	}
	if err != nil {
		return Result{}, fmt.Errorf("copying the database for a dry run: %w", err)
	}
	if db, err = store.Open(ctx, stage.Path("state.db"), assistant.Schemas()...); err != nil {
		return Result{}, err
	}
	defer func() { err = errors.Join(err, db.Close()) }()
	return s.run(ctx, &move{home: stage, real: h, db: db, Result: Result{DryRun: true}})
}

// A move is one import. Its steps return an error only if nothing more can be done.
type move struct {
	Result
	old  *home.Home // ai-assist's folder, which is never opened, since that writes
	home *home.Home // what gets written
	real *home.Home // the same, except in a dry run
	db   *store.DB
	log  *slog.Logger

	env     map[string]string // ai-assist's variables
	scripts map[string]bool   // those that the home has taken, by their path in either folder
	used    []string          // what has been copied from the old folder, beyond its known files
}

func (s Source) run(ctx context.Context, m *move) (Result, error) {
	m.Source, m.Left, m.Notes = s.dir, []Remark{}, []Remark{}
	m.old, m.log = &home.Home{Dir: s.dir, Secrets: m.home.Secrets}, slog.New(slog.DiscardHandler)
	// Settings come first, so that their secrets are masked in all else. Actions
	// come late, since a running daemon fires one as soon as it is there.
	for _, step := range []struct {
		part string
		do   func(context.Context) error
	}{
		{"settings", m.settings}, {"servers", m.servers}, {"identity", m.identity}, {"variables", m.variables},
		{"permissions", m.permissions}, {"marketplaces", m.marketplaces}, {"skills", m.skills}, {"plugins", m.plugins},
		{"scripts", m.workflows}, {"goals", m.goals}, {"reports", m.reports}, {"memory", m.graph},
		{"actions", m.actions}, {"archive", m.archive}, {"notifications", m.notifications}, {"costs", m.costs}, {"other", m.rest},
	} {
		m.begin(step.part)
		if err := step.do(ctx); err != nil {
			return Result{}, fmt.Errorf("importing %s: %w; run the command again to go on", step.part, err)
		}
	}
	m.finish()
	return m.Result, nil
}

// rest lists what no other step has looked at.
func (m *move) rest(context.Context) error {
	entries, err := os.ReadDir(m.old.Dir)
	for _, entry := range entries {
		path := m.old.Path(entry.Name())
		if !isKnown(entry.Name()) && !slices.ContainsFunc(m.used, func(used string) bool { return userfile.Within(used, path) }) {
			m.leave(entry.Name(), errors.New("it has no counterpart here"))
		}
	}
	return err
}

// locate returns where a path of ai-assist's leads, and its name in the old
// folder if it is in there. That folder may be a copy of the one that the path names.
func (m *move) locate(written string) (path, name string) {
	path, err := userfile.ExpandHome(written)
	if err != nil {
		return written, ""
	}
	if !filepath.IsAbs(path) {
		path = m.old.Path(path)
	}
	if _, rest, ok := strings.Cut(path, "/"+usualFolder+"/"); ok && exists(m.old.Path(rest)) {
		path = m.old.Path(rest)
	}
	if dir, err := userfile.Resolve(filepath.Dir(path)); err == nil && userfile.Within(dir, m.old.Dir) {
		name, _ = filepath.Rel(m.old.Dir, filepath.Join(dir, filepath.Base(path))) // both are absolute
	}
	return path, name
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
