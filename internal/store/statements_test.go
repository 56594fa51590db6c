package store_test

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/store"
)

func TestAQueryCanBeRepeatedInsideItsOwnLoop(t *testing.T) {
	db := open(t, filepath.Join(t.TempDir(), "state.db"), schema("a", notes, `INSERT INTO notes VALUES ('a'), ('b'), ('c')`))
	const after = `SELECT text FROM notes WHERE text > $1 ORDER BY text`
	for range 2 { // the second time, the statement is a kept one
		var pairs []string
		testkit.Check(t, db.Write(t.Context(), func(tx *sql.Tx) error {
			for first, err := range store.Each(t.Context(), tx, store.Column[string], after, "") {
				testkit.Check(t, err)
				for _, second := range testkit.Must(store.All(t.Context(), tx, store.Column[string], after, first)) {
					pairs = append(pairs, first+second)
				}
			}
			return nil
		}))
		testkit.Equal(t, pairs, []string{"ab", "ac", "bc"})
	}
}

func TestAKeptStatementOutlastsWhateverHappens(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	db := open(t, path, schema("a", `CREATE TABLE notes (text TEXT UNIQUE)`))
	const insert, all = `INSERT INTO notes (text) VALUES ($1)`, `SELECT text FROM notes ORDER BY text`
	testkit.Must(db.Exec(t.Context(), insert, "a"))
	_, err := db.Exec(t.Context(), insert, "a")
	testkit.Fails(t, err, "UNIQUE")
	testkit.Must(db.Exec(t.Context(), insert, "b"))

	// A query that is left early, or cancelled, must not hold on to its view of the database.
	testkit.Equal(t, testkit.Must(store.First(t.Context(), db, store.Column[string], all)), "a")
	ctx, cancel := context.WithCancel(t.Context())
	for _, err := range store.Each(ctx, db, store.Column[string], all) {
		if !errors.Is(err, context.Canceled) { // which the loop may or may not see before its rows end
			testkit.Check(t, err)
		}
		cancel()
	}
	cancel()
	testkit.Must(open(t, path).Exec(t.Context(), `ALTER TABLE notes ADD tag TEXT`))
	testkit.Must(db.Exec(t.Context(), insert, "c"))
	testkit.Equal(t, texts(t, db, all), []string{"a", "b", "c"})

	for n := range 500 { // more than are kept
		testkit.Equal(t, texts(t, db, fmt.Sprint(`SELECT `, n)), []string{fmt.Sprint(n)})
	}
	testkit.Equal(t, texts(t, db, all), []string{"a", "b", "c"})
}
