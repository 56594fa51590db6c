package backup

import (
	"context"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/goal"
	"github.com/steward/steward/internal/plugin"
	"github.com/steward/steward/internal/store"
)

func TestTheUsersFilesMoveToAnotherPath(t *testing.T) {
	w := newWorld(t)
	b, elsewhere := w.bot("old", ""), t.TempDir()
	own := []string{"SOUL.md", "agents/a.md", "goals/fit.awl", "state/projects.json", "skills/é x/SKILL.md"}
	for _, name := range append(own, "logs/today.log", "cache/x", "locks/x", "queue.db", "serve.json", "snapshots/old.db", ".git/config") {
		b.write(name, "text of "+name)
	}
	b.write(action.BookFile, fmt.Sprintf(`{"actions": [], "a": "%s/goals/fit.awl", "b": "%[1]s-other/x"}`, b.Dir))
	testkit.Check(t, b.open().Goals.Record(t.Context(), goal.Cycle{Goal: "fit", Script: b.Path("goals/fit.awl"), Run: "r"}))
	testkit.Check(t, os.Symlink(testkit.WriteFile(t, elsewhere+"/dotfiles/identity.yaml", "linked"), b.Path("identity.yaml")))
	testkit.Check(t, os.Symlink("nowhere", b.Path("dangling")))
	testkit.Check(t, os.Symlink("..", b.Path("skills/loop")))
	testkit.WriteFile(t, elsewhere+"/greet/SKILL.md", "---\nname: greet\ndescription: Greets\n---\nHello\n")
	testkit.Check(t, os.Chmod(testkit.WriteFile(t, elsewhere+"/greet/scripts/run.sh", "echo"), 0o755))
	testkit.Check(t, os.Symlink("scripts/run.sh", elsewhere+"/greet/run"))
	installer := plugin.Installer{Home: b.Home, Confirm: func(context.Context, plugin.Plan) error { return nil }, Notify: func(string) {}}
	testkit.Must(installer.InstallSkill(t.Context(), elsewhere+"/greet", ""))
	written := time.Date(2020, 2, 2, 0, 0, 0, 0, time.UTC)
	testkit.Check(t, os.Chtimes(testkit.WriteFile(t, b.report("week.md"), "A good week"), written, written))

	s := b.backup(Options{})
	testkit.Equal(t, testkit.Must(os.Stat(s.Path)).Mode(), 0o600)
	testkit.Equal(t, len(filesIn(t, filepath.Dir(s.Path))), 1)
	testkit.Equal(t, []int{s.Files, s.Reports, len(s.Notes)}, []int{10, 1, 2})
	b.restart()
	testkit.Check(t, os.RemoveAll(b.Dir))

	r := w.bot("new", "")
	r.restore(s.Path, RestoreOptions{})
	files := filesIn(t, r.Dir)
	for _, name := range own {
		testkit.Equal(t, files[name], "text of "+name)
	}
	testkit.Equal(t, files["identity.yaml"], "linked")
	testkit.Equal(t, len(files), s.Files+len([]string{"state.db", "the link"}))
	testkit.Equal(t, files[action.BookFile], fmt.Sprintf(`{"actions": [], "a": "%s/goals/fit.awl", "b": "%s-other/x"}`, r.Dir, b.Dir))
	testkit.Equal(t, testkit.Must(r.open().Goals.Get(t.Context(), "fit")).Script, r.Path("goals/fit.awl"))
	testkit.Equal(t, testkit.Must(os.Stat(r.report("week.md"))).ModTime().UTC(), written)

	installed := plugin.Installed(r.Home)
	testkit.Equal(t, len(installed.Problems), 0)
	testkit.Equal(t, testkit.Must(os.Stat(installed.Skills[0].Dir+"/run")).Mode()&0o100, 0o100)
	testkit.Equal(t, strings.Contains(files["installed-skills.json"], b.Dir), false)
}

func TestABackupReplacesNoFileUnasked(t *testing.T) {
	b := newWorld(t).bot("bot", "")
	file := testkit.WriteFile(t, t.TempDir()+"/mine", "mine")
	_, err := Create(t.Context(), b.Home, file, Options{})
	testkit.Fails(t, err, "exists already")
	testkit.Fails(t, publish(testkit.WriteFile(t, file+".draft", "late"), file, false), "exists already")
	testkit.Equal(t, testkit.ReadFile(t, file), "mine")
	testkit.Must(Create(t.Context(), b.Home, file, Options{Force: true}))
	testkit.Equal(t, testkit.Must(Check(t.Context(), file)).Bot, "bot")
}

func TestWhatIsThereIsRefusedOrSaved(t *testing.T) {
	w := newWorld(t)
	source := w.bot("source", "")
	source.write("SOUL.md", "theirs")
	testkit.WriteFile(t, source.report("week.md"), "theirs")
	file := source.backup(Options{}).Path

	for name, fill := range map[string]func(*bot){
		"file":   func(b *bot) { b.write("skills/mine/SKILL.md", "mine") },
		"row":    func(b *bot) { testkit.Check(t, b.open().DB.SetMetadata(t.Context(), "key", "mine")) },
		"report": func(b *bot) { testkit.WriteFile(t, b.report("week.md"), "mine") },
	} {
		b := w.bot(name, "")
		fill(b)
		state := func() []string {
			return []string{b.read("skills/mine/SKILL.md"), testkit.Must(b.open().DB.Metadata(t.Context(), "key")), testkit.ReadFile(t, b.report("week.md")), b.read("SOUL.md")}
		}
		before := state()
		_, err := b.tryRestore(file, RestoreOptions{})
		testkit.Fails(t, err, "add --force")
		testkit.Equal(t, state(), before)
		saved := b.restore(file, RestoreOptions{Force: true}).Saved
		testkit.Equal(t, state(), []string{"", "", "theirs", "theirs"})
		b.restore(saved, RestoreOptions{Force: true})
		testkit.Equal(t, slices.Index(state(), "mine"), slices.Index(before, "mine"))
	}

	b := w.bot("serving", "")
	daemon := flock.New(b.Path(assistant.ServeLock))
	testkit.Check(t, daemon.Lock())
	defer daemon.Close()
	_, err := b.tryRestore(file, RestoreOptions{Force: true})
	testkit.Fails(t, err, "a daemon is running")

	b = w.bot("damaged", "")
	b.write(databaseName, strings.Repeat("no database ", 100))
	_, err = b.tryRestore(file, RestoreOptions{})
	testkit.Fails(t, err, "With --force")
	b.restore(file, RestoreOptions{Force: true})
	testkit.Contains(t, testkit.ReadFile(t, testkit.Must(filepath.Glob(b.Path("snapshots/*/state.db")))[0]), "no database")
}

func TestARestoreThatStopsHalfWayLosesNothing(t *testing.T) {
	w := newWorld(t)
	source, b := w.bot("source", ""), w.bot("target", "")
	source.write("SOUL.md", "theirs")
	testkit.WriteFile(t, source.report("week/1.md"), "theirs")
	file := source.backup(Options{}).Path
	b.write("SOUL.md", "mine")
	obstacle := b.report("week")
	testkit.Check(t, os.MkdirAll(b.report(""), 0o700))
	testkit.Check(t, os.Symlink(t.TempDir(), obstacle)) // which a report is not written through

	stopped, err := b.tryRestore(file, RestoreOptions{Force: true})
	testkit.Fails(t, err, "has not finished")
	_, err = assistant.Open(t.Context(), b.Home, slog.Default())
	testkit.Fails(t, err, "run steward restore --force")
	earlier := w.bot("earlier", "")
	earlier.restore(stopped.Saved, RestoreOptions{})
	testkit.Equal(t, earlier.read("SOUL.md"), "mine")

	testkit.Check(t, os.Remove(obstacle))
	b.write(workName+"/in/home/SOUL.md", "left by a process that was killed")
	b.restore(file, RestoreOptions{Force: true})
	testkit.Check(t, b.open().DB.Check(t.Context()))
	testkit.Equal(t, []string{b.read("SOUL.md"), testkit.ReadFile(t, b.report("week/1.md"))}, []string{"theirs", "theirs"})
}

func TestAnOlderArchiveIsMigratedAndANewerOneRefused(t *testing.T) {
	w := newWorld(t)
	archiveOf := func(name string, schemas []store.Schema, statement string) string {
		path := t.TempDir() + "/state.db"
		db := testkit.Must(store.Open(t.Context(), path, schemas...))
		testkit.Must(db.Exec(t.Context(), statement))
		testkit.Check(t, db.Close())
		return forge(t, func(m *manifest) { m.Version = name }, member{name: databaseName, text: testkit.ReadFile(t, path)})
	}
	b := w.bot("bot", "")
	for _, scope := range []string{"session", "dreams"} {
		_, err := b.tryRestore(archiveOf("v9", assistant.Schemas(), `INSERT INTO schema_migrations VALUES ('`+scope+`', 99, '')`), RestoreOptions{})
		testkit.Fails(t, err, "made by a newer Steward (v9)")
	}
	testkit.Equal(t, slices.Collect(maps.Keys(filesIn(t, b.Dir))), nil)

	b.restore(archiveOf("v0", assistant.Schemas()[:1], `INSERT INTO metadata VALUES ('key', 'old', '', '')`), RestoreOptions{})
	testkit.Equal(t, testkit.Must(b.open().DB.Metadata(t.Context(), "key")), "old")
	testkit.Equal(t, len(testkit.Must(b.open().Goals.List(t.Context()))), 0)
	testkit.Equal(t, testkit.Must(os.Stat(b.Path(databaseName))).Mode(), fs.FileMode(0o600))
}
