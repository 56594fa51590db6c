//go:build integration

package store_test

import (
	"database/sql"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/store"
)

func TestPostgres(t *testing.T) {
	server := testkit.Postgres(t)
	ctx := t.Context()

	t.Run("writers take turns, from the first migration on", func(t *testing.T) {
		url := testkit.InSchema(server.URL, "turns")
		var wg sync.WaitGroup
		for range 12 {
			wg.Go(func() {
				db := testkit.Must(store.Open(ctx, url, schema("a", notes)))
				defer db.Close()
				if err := db.Write(ctx, func(tx *sql.Tx) error {
					n := testkit.Must(store.First(ctx, tx, store.Column[string], `SELECT count(*) FROM notes`))
					_, err := tx.ExecContext(ctx, `INSERT INTO notes VALUES ($1)`, n)
					return err
				}); err != nil {
					t.Error(err)
				}
			})
		}
		wg.Wait()
		testkit.Equal(t, len(texts(t, open(t, url), `SELECT DISTINCT text FROM notes`)), 12)
	})

	t.Run("pgvector is found in any schema, and a stranger's table is left alone", func(t *testing.T) {
		admin := open(t, server.URL)
		testkit.Must(admin.Exec(ctx, `CREATE SCHEMA extensions; CREATE EXTENSION vector SCHEMA extensions; CREATE ROLE bot LOGIN;
			GRANT USAGE ON SCHEMA extensions TO bot; CREATE SCHEMA own AUTHORIZATION bot; CREATE TABLE own.theirs ()`))
		defer func() { testkit.Must(admin.Exec(ctx, `DROP SCHEMA extensions CASCADE`)) }()
		db := open(t, testkit.InSchema(strings.Replace(server.URL, "steward@", "bot@", 1), "own"))
		testkit.Equal(t, texts(t, db, `SELECT '[1]'::vector::text`), []string{"[1]"})
		testkit.Equal(t, len(testkit.Must(db.Tables(ctx))), 2)
		_, err := store.Open(ctx, testkit.InSchema(server.URL, "own,extensions"))
		testkit.Fails(t, err, "must name one schema")
	})

	t.Run("any text can be stored, and sorts by its bytes", func(t *testing.T) {
		db := open(t, testkit.InSchema(server.URL, "Odd name"), schema("a", notes))
		testkit.Must(db.Exec(ctx, `INSERT INTO notes VALUES ($1), ('B')`, "a\x00b\xff"))
		testkit.Equal(t, texts(t, db, `SELECT text FROM notes ORDER BY 1`), []string{"B", "a\uFFFDb\uFFFD"})
		_, rows, err := db.Browse(ctx, "notes", "B", 0)
		testkit.Check(t, err)
		testkit.Equal(t, rows, [][]any{{"B"}})
	})

	t.Run("rows move between the databases whole", func(t *testing.T) {
		kinds := schema("a", `CREATE TABLE z (id TEXT PRIMARY KEY); INSERT INTO z VALUES ('seed');
			CREATE TABLE kinds (z TEXT REFERENCES z (id), n BIGINT, yes BOOLEAN, x DOUBLE PRECISION, data BYTEA)`)
		first := open(t, filepath.Join(t.TempDir(), "first.db"), kinds)
		for i := range 300 {
			testkit.Must(first.Exec(ctx, `INSERT INTO kinds VALUES ('seed', $1, $2, 0.1, $3)`, 1<<60+i, i%2 == 0, [][]byte{nil, {}, {0, 255}}[i%3]))
		}
		second := open(t, testkit.InSchema(server.URL, "moved"), kinds)
		testkit.Check(t, second.Load(ctx, first))
		path := filepath.Join(t.TempDir(), "third.db")
		testkit.Check(t, second.Snapshot(ctx, path))
		const all = `SELECT z || n || yes || x || quote(data) FROM kinds ORDER BY n`
		testkit.Equal(t, texts(t, open(t, path, kinds), all), texts(t, first, all))
		testkit.Fails(t, second.Load(ctx, open(t, filepath.Join(t.TempDir(), "other.db"))), "different versions")
	})

	t.Run("an upgrade takes a snapshot first", func(t *testing.T) { checkSnapshot(t, testkit.InSchema(server.URL, "upgraded")) })

	t.Run("many can upgrade at once", func(t *testing.T) { checkUpgradingAtOnce(t, testkit.InSchema(server.URL, "raced")) })

	t.Run("failures come with a remedy, and without the password", func(t *testing.T) {
		url := strings.Replace(server.URL, "steward@", "steward:hunter22@", 1)
		for broken, want := range map[string]string{
			strings.Replace(url, "/postgres?", "/none?", 1): "create that database",
			strings.Replace(url, "steward:", "nobody:", 1):  "check the user",
			strings.Replace(url, "22@", "22%zz@", 1):        "percent-encoded",
		} {
			_, err := store.Open(ctx, broken)
			testkit.Fails(t, err, want)
			testkit.Equal(t, strings.Contains(err.Error(), "hunter"), false)
		}
	})

	t.Run("a restart is waited for", func(t *testing.T) {
		url := testkit.InSchema(server.URL, "restarted")
		db := open(t, url, schema("a", notes))
		err := db.Write(ctx, func(tx *sql.Tx) error {
			server.Stop()
			_, err := tx.ExecContext(ctx, `INSERT INTO notes VALUES ('lost')`)
			return err
		})
		testkit.Equal(t, store.Unavailable(err), true)
		_, err = store.Open(ctx, url)
		testkit.Fails(t, err, "is running")

		written := make(chan error)
		go func() {
			_, err := db.Exec(ctx, `INSERT INTO notes VALUES ('kept')`)
			written <- err
		}()
		server.Start()
		testkit.Check(t, <-written)
		testkit.Equal(t, texts(t, db, `SELECT text FROM notes`), []string{"kept"})
		testkit.Equal(t, store.Unavailable(os.ErrNotExist), false)
	})
}
