package store_test

import (
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"testing/fstest"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/store"
)

func schema(scope string, statements ...string) store.Schema {
	files := fstest.MapFS{}
	for i, statement := range statements {
		files[fmt.Sprintf("migrations/%03d_step.sql", i+1)] = &fstest.MapFile{Data: []byte(statement + ";\n")}
	}
	return store.Schema{Scope: scope, Files: files}
}

func open(t *testing.T, path string, schemas ...store.Schema) *store.DB {
	t.Helper()
	db := testkit.Must(store.Open(t.Context(), path, schemas...))
	t.Cleanup(func() { testkit.Check(t, db.Close()) })
	return db
}

func texts(t *testing.T, db *store.DB, query string) []string {
	t.Helper()
	return testkit.Must(store.All(t.Context(), db, store.Column[string], query))
}

const notes = `CREATE TABLE notes (text TEXT)`

func TestEachSubsystemMigratesByItself(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd ?#% name.db")
	testkit.Must(open(t, path, schema("a", notes)).Exec(t.Context(), `INSERT INTO notes VALUES ('kept')`))
	newer := []store.Schema{schema("a", notes, `ALTER TABLE notes ADD tag TEXT DEFAULT 'new'`), schema("b", `CREATE TABLE b (x TEXT)`)}
	db := open(t, path, newer...)
	testkit.Equal(t, texts(t, db, `SELECT text || tag FROM notes`), []string{"keptnew"})
	testkit.Equal(t, texts(t, db, `SELECT scope || version FROM schema_migrations ORDER BY 1`), []string{"a1", "a2", "b1", "store1"})
	testkit.Equal(t, testkit.Must(os.Stat(path)).Mode().Perm(), 0o600)

	_, err := store.Open(t.Context(), path, schema("a", notes))
	testkit.Fails(t, err, "upgrade Steward")
}

func TestAFailedMigrationLeavesNoTrace(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	_, err := store.Open(t.Context(), path, schema("a", notes+";\nnot sql"))
	testkit.Fails(t, err, "migrating a")
	testkit.Equal(t, texts(t, open(t, path, schema("a", notes)), `SELECT text FROM notes`), []string{})
}

func TestManyCanOpenANewDatabaseAndWriteAtOnce(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	var wg sync.WaitGroup
	for range 12 {
		wg.Go(func() {
			db := testkit.Must(store.Open(t.Context(), path, schema("a", notes)))
			defer db.Close()
			if err := db.WriteDurably(t.Context(), func(tx *sql.Tx) error {
				n := testkit.Must(store.First(t.Context(), tx, store.Column[int], `SELECT count(*) FROM notes`))
				_, err := tx.ExecContext(t.Context(), `INSERT INTO notes VALUES ($1)`, n)
				return err
			}); err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	db := open(t, path)
	testkit.Equal(t, len(texts(t, db, `SELECT DISTINCT text FROM notes`)), 12)
	testkit.Check(t, db.Check(t.Context()))
}

func TestAFailedWriteIsRolledBack(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "state.db"), schema("a", notes))
	testkit.Fails(t, db.Write(t.Context(), func(tx *sql.Tx) error {
		testkit.Must(store.Exec(t.Context(), tx, `INSERT INTO notes VALUES ('x')`))
		return errors.New("second thoughts")
	}), "second thoughts")
	testkit.Equal(t, texts(t, db, `SELECT text FROM notes`), []string{})
}

func TestFailuresComeWithARemedy(t *testing.T) {
	path := testkit.WriteFile(t, filepath.Join(t.TempDir(), "state.db"), "This is not a database, but it is long enough to be taken for one.")
	_, err := store.Open(t.Context(), path)
	testkit.Fails(t, err, "restore it from a backup")
	testkit.Contains(t, testkit.ReadFile(t, path), "not a database")

	db := open(t, filepath.Join(t.TempDir(), "state.db"), schema("a", notes))
	testkit.Must(db.Exec(t.Context(), `PRAGMA max_page_count = 20`))
	_, err = db.Exec(t.Context(), `INSERT INTO notes VALUES (zeroblob(1000000))`)
	testkit.Fails(t, err, "the disk is full")
}

func TestMetadata(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "state.db"))
	for _, value := range []string{"", "one", "two"} {
		if value != "" {
			testkit.Check(t, db.SetMetadata(t.Context(), "k", value))
		}
		testkit.Equal(t, testkit.Must(db.Metadata(t.Context(), "k")), value)
	}
}

func TestAnUpgradeTakesASnapshotFirst(t *testing.T) {
	checkSnapshot(t, filepath.Join(t.TempDir(), "state.db"))
}

func TestThereIsNoUpgradeWithoutACopy(t *testing.T) {
	location, blocked := filepath.Join(t.TempDir(), "state.db"), testkit.WriteFile(t, filepath.Join(t.TempDir(), "snapshots"), "a file")
	testkit.Check(t, testkit.Must(store.Open(t.Context(), location, schema("a", notes))).Close())
	_, err := store.Options{Schemas: []store.Schema{schema("a", notes, `DROP TABLE notes`)}, Snapshots: blocked}.Open(t.Context(), location)
	testkit.Fails(t, err, "no copy of it could be made")
	testkit.Equal(t, texts(t, open(t, location, schema("a", notes)), `SELECT text FROM notes`), []string{})
}

func TestManyCanUpgradeAtOnce(t *testing.T) {
	checkUpgradingAtOnce(t, filepath.Join(t.TempDir(), "state.db"))
}

// checkUpgradingAtOnce wants all to succeed, and to leave one copy: that of the tables before.
func checkUpgradingAtOnce(t *testing.T, location string) {
	t.Helper()
	dir, older := t.TempDir(), schema("a", notes, `INSERT INTO notes VALUES ('x')`)
	testkit.Check(t, testkit.Must(store.Open(t.Context(), location, older)).Close())
	newer := store.Options{Schemas: []store.Schema{schema("a", notes, `INSERT INTO notes VALUES ('x')`, `DELETE FROM notes`)}, Snapshots: dir}
	var wg sync.WaitGroup
	for range 12 {
		wg.Go(func() {
			db, err := newer.Open(t.Context(), location)
			if err == nil {
				err = db.Close()
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	wg.Wait()
	copies := testkit.Must(filepath.Glob(dir + "/*"))
	if len(copies) != 1 {
		t.Fatalf("the copies are %q", copies)
	}
	testkit.Equal(t, texts(t, open(t, copies[0], older), `SELECT text FROM notes`), []string{"x"})
}

func TestOnlyTheLatestSnapshotsAreKept(t *testing.T) {
	dir, location := t.TempDir(), filepath.Join(t.TempDir(), "state.db")
	upgrade := func(steps ...string) error {
		db, err := store.Options{Schemas: []store.Schema{schema("a", steps...)}, Snapshots: dir}.Open(t.Context(), location)
		if err != nil {
			return err
		}
		return db.Close()
	}
	there := func(name string) bool { return testkit.ReadFile(t, filepath.Join(dir, name)) != "" }
	testkit.Check(t, upgrade(notes))
	const oldest, old = "state-19990101-000000-aaaa.db", "state-19990102-000000-aaaa.db"
	kept := []string{"state-19990103-000000-aaaa.db", "state-19990104-000000-aaaa.db", "state-0-mine.db", "before-restore-19980101-000000-aaaa.tar.gz"}
	for _, name := range append(kept, oldest, old) {
		testkit.WriteFile(t, filepath.Join(dir, name), "a copy")
	}

	testkit.Fails(t, upgrade(notes, `NONSENSE`), "migrating")
	testkit.Equal(t, len(testkit.Must(os.ReadDir(dir))), len(kept)+2) // it has left no copy, and removed none

	testkit.WriteFile(t, filepath.Join(dir, "draft-19990105-000000-aaaa", "state.db"), "cut short by a kill")
	testkit.Check(t, upgrade(notes, `DELETE FROM notes`))
	testkit.Equal(t, []bool{there(oldest), there(old)}, []bool{false, false})
	for _, name := range kept {
		testkit.Equal(t, there(name), true)
	}
	testkit.Equal(t, len(testkit.Must(os.ReadDir(dir))), len(kept)+1)
}

func checkSnapshot(t *testing.T, location string) {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "snapshots")
	older, newer := schema("a", notes), schema("a", notes, `DELETE FROM notes`)
	for _, s := range []store.Schema{older, older, newer} {
		db := testkit.Must(store.Options{Schemas: []store.Schema{s}, Snapshots: dir}.Open(t.Context(), location))
		testkit.Must(db.Exec(t.Context(), `INSERT INTO notes VALUES ('x')`))
		testkit.Check(t, db.Close())
	}
	copies := testkit.Must(filepath.Glob(dir + "/*"))
	testkit.Equal(t, len(copies), 1)
	testkit.Equal(t, texts(t, open(t, copies[0], older), `SELECT text FROM notes`), []string{"x", "x"})
	testkit.Equal(t, texts(t, open(t, location, newer), `SELECT text FROM notes`), []string{"x"})
}
