package movein_test

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/txtar"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/movein"
	"github.com/steward/steward/internal/store"
)

const graphFile = "knowledge_graph.db"

func TestMain(m *testing.M) {
	time.Local = time.FixedZone("east", 9*60*60) // so that a local time taken for UTC shows
	// The store chooses SQLite's kind of lock, which must be done before the fixture opens a file.
	dir := testkit.Must(os.MkdirTemp("", "movein"))
	defer os.RemoveAll(dir)
	testkit.Must(store.Open(context.Background(), filepath.Join(dir, "first.db"))).Close()
	m.Run()
}

// A world is a user who has testdata/old.txtar, and no home in Steward yet.
type world struct {
	*testing.T
	user, old, home string
	recently        time.Time
}

func newWorld(t *testing.T) *world {
	w := &world{T: t, user: testkit.Must(filepath.EvalSymlinks(t.TempDir())), recently: time.Now().Add(-time.Hour).Truncate(time.Second)}
	w.old, w.home = filepath.Join(w.user, ".ai-assist"), filepath.Join(w.user, "bot")
	name, value := testkit.DatabaseOf(w.home)
	testkit.Isolate(t, map[string]string{"HOME": w.user, "STEWARD_HOME": w.home, "AI_ASSIST_CONFIG_DIR": "", name: value})
	const local = "2006-01-02T15:04:05"
	fill := strings.NewReplacer("$USERHOME", w.user, "$SLOT", w.recently.Format("15:04"),
		"$RECENTLY", w.recently.Format(local), "$SOON", w.recently.Add(2*time.Hour).Format(local))
	for _, file := range testkit.Must(txtar.ParseFile("testdata/old.txtar")).Files {
		if file.Name == "graph.sql" {
			w.changeGraph(string(file.Data))
		} else {
			w.write(file.Name, fill.Replace(string(file.Data)))
		}
	}
	return w
}

func (w *world) write(name, content string) {
	path := filepath.Join(w.user, name)
	testkit.Check(w, os.MkdirAll(filepath.Dir(path), 0o700))
	testkit.Check(w, os.WriteFile(path, []byte(content), 0o600))
}

// changeGraph leaves the file as a killed ai-assist would, with its last changes only in the WAL.
func (w *world) changeGraph(statements string) {
	live, kept := filepath.Join(w.TempDir(), graphFile), filepath.Join(w.old, graphFile)
	copyBoth := func(from, to string) {
		for _, suffix := range []string{"", "-wal"} {
			if content, err := os.ReadFile(from + suffix); err == nil {
				testkit.Check(w, os.WriteFile(to+suffix, content, 0o600))
			}
		}
	}
	copyBoth(kept, live)
	db := testkit.Must(sql.Open("sqlite", "file:"+live+"?_pragma=journal_mode(wal)&_pragma=wal_autocheckpoint(0)"))
	defer db.Close()
	testkit.Must(db.Exec(statements))
	copyBoth(live, kept)
}

func (w *world) open() *assistant.Assistant {
	a := testkit.Must(assistant.Open(w.Context(), testkit.Must(home.Open("")), slog.New(slog.DiscardHandler)))
	w.Cleanup(func() { testkit.Check(w, a.Close()) })
	return a
}

func (w *world) move(a *assistant.Assistant) movein.Result {
	w.Helper()
	result, err := testkit.Must(movein.Find(a.Home, "")).Import(w.Context(), a.Home, a.DB)
	testkit.Check(w, err)
	return result
}

func (w *world) rehearse() movein.Result {
	w.Helper()
	h := testkit.Must(home.Peek(""))
	result, err := testkit.Must(movein.Find(h, "")).Rehearse(w.Context(), h, nil)
	testkit.Check(w, err)
	return result
}

// tree describes all below a folder, so that any change shows.
func tree(t testing.TB, dir string) string {
	var out strings.Builder
	testkit.Check(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		info := testkit.Must(entry.Info())
		content, _ := os.ReadFile(path) // a folder has none
		fmt.Fprintf(&out, "%s %v %v %x\n", path, info.Mode(), info.ModTime(), sha256.Sum256(content))
		return nil
	}))
	return out.String()
}

func chmodAll(t testing.TB, dir string, mode fs.FileMode) {
	testkit.Check(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error { return os.Chmod(path, mode) }))
}

func summary(r movein.Result) string {
	var out strings.Builder
	for _, p := range r.Parts {
		fmt.Fprintf(&out, "%s: %d new, %d already, %d left\n", p.Name, p.Imported, p.Already, p.Left)
	}
	for _, remark := range r.Left {
		fmt.Fprintf(&out, "left %s %s: %s\n", remark.Part, remark.Item, remark.Why)
	}
	for _, remark := range r.Notes {
		fmt.Fprintf(&out, "note %s %s: %s\n", remark.Part, remark.Item, remark.Why)
	}
	return out.String()
}

func imported(r movein.Result) (n int) {
	for _, p := range r.Parts {
		n += p.Imported
	}
	return n
}
