//go:build integration

package backup

import (
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestPostgres(t *testing.T) {
	server := testkit.Postgres(t)
	schema := func(name string) string { return testkit.InSchema(server.URL, name) }

	t.Run("from SQLite", func(t *testing.T) { checkLive(t, "", "", schema("up")) })
	t.Run("from PostgreSQL", func(t *testing.T) { checkLive(t, schema("live"), "", schema("across")) })
	t.Run("fixtures", func(t *testing.T) { checkFixtures(t, schema) })

	t.Run("a database that holds data is saved first", func(t *testing.T) {
		w := newWorld(t)
		file := w.bot("empty", "").backup(Options{}).Path
		w.bot("first", schema("shared")).populate()
		b := w.bot("second", schema("shared"))
		_, err := b.tryRestore(file, RestoreOptions{})
		testkit.Fails(t, err, "postgres holds data")
		saved := b.restore(file, RestoreOptions{Force: true}).Saved
		testkit.Equal(t, len(testkit.Must(b.open().Sessions.Sessions(t.Context(), 0))), 0)
		b.restore(saved, RestoreOptions{Force: true})
		testkit.Equal(t, len(testkit.Must(b.open().Sessions.Sessions(t.Context(), 0))), 2)
	})
}
