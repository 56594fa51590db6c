package undo_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/undo"
	"github.com/steward/steward/toolbox"
)

const run = "r"

// A folder is a journal, and a place for the files of one run.
type folder struct {
	undo.Journal
	t   *testing.T
	dir string
}

func newFolder(t *testing.T) folder {
	db := testkit.Must(store.Open(t.Context(), testkit.Database(filepath.Join(t.TempDir(), "state.db")), undo.Schema))
	t.Cleanup(func() { testkit.Check(t, db.Close()) })
	return folder{undo.Journal{DB: db, Displaced: t.TempDir()}, t, testkit.Must(filepath.EvalSymlinks(t.TempDir()))}
}

func (f folder) path(name string) string { return filepath.Join(f.dir, name) }

// announce records a write, and does not make it.
func (f folder) announce(path, content string, newDirs ...string) {
	before, err := os.ReadFile(path)
	testkit.Check(f.t, f.Record(f.t.Context(), run, toolbox.Change{
		Path: path, Existed: err == nil, Before: before, After: []byte(content), Mode: 0o644, NewDirs: newDirs,
	}))
}

func (f folder) write(path, content string, newDirs ...string) string {
	f.announce(path, content, newDirs...)
	return testkit.WriteFile(f.t, path, content)
}

func (f folder) undo(force bool) []undo.Step { return testkit.Must(f.Undo(f.t.Context(), run, force)) }

func TestUndoTakesBackEachChangeOnce(t *testing.T) {
	f := newFolder(t)
	old := testkit.WriteFile(t, f.path("old"), "first")
	f.write(old, "second")
	f.write(old, "third")
	fresh := f.write(f.path("new/file"), "text", f.path("new"))
	f.announce(old, "lost to a crash")

	testkit.Equal(t, f.undo(false), []undo.Step{{Path: old, Outcome: undo.Restored}, {Path: fresh, Outcome: undo.Removed}})
	testkit.Equal(t, testkit.ReadFile(t, old), "first")
	testkit.Equal(t, len(testkit.Must(os.ReadDir(f.dir))), 1)
	testkit.Equal(t, f.undo(false), []undo.Step{})
}

func TestALaterEditIsSparedOrKept(t *testing.T) {
	f := newFolder(t)
	path := f.write(testkit.WriteFile(t, f.path("notes"), "first"), "the run's")
	testkit.WriteFile(t, path, "the user's")

	step := f.undo(false)[0]
	testkit.Equal(t, []string{step.Outcome, testkit.ReadFile(t, path)}, []string{undo.Skipped, "the user's"})
	testkit.Contains(t, step.Reason, "--force")

	step = f.undo(true)[0]
	testkit.Equal(t, []string{step.Outcome, testkit.ReadFile(t, path), testkit.ReadFile(t, step.Copy)}, []string{undo.Restored, "first", "the user's"})
}

func TestNotEvenForceWritesThroughALink(t *testing.T) {
	f := newFolder(t)
	path := f.write(testkit.WriteFile(t, f.path("notes"), "first"), "second")
	testkit.Check(t, os.Rename(path, f.path("moved")))
	testkit.Check(t, os.Symlink("moved", path))

	testkit.Contains(t, f.undo(true)[0].Reason, "symbolic link")
	testkit.Equal(t, testkit.ReadFile(t, f.path("moved")), "second")
}

func TestAFolderThatHasBeenFilledStays(t *testing.T) {
	f := newFolder(t)
	dir := f.path("new")
	testkit.Check(t, f.Record(t.Context(), run, toolbox.Change{Path: dir + "/", NewDirs: []string{dir}}))
	kept := testkit.WriteFile(t, f.path("new/notes"), "the user's")

	f.undo(true)
	testkit.Equal(t, testkit.ReadFile(t, kept), "the user's")
	testkit.Equal(t, len(testkit.Must(f.Paths(t.Context(), run))), 0)
}
