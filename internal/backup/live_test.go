package backup

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
)

func TestABackupTakenDuringWritesRestoresWhole(t *testing.T) { checkLive(t, "", "") }

// checkLive backs up one database while it is written to, and restores that into others.
func checkLive(t *testing.T, from string, into ...string) {
	w := newWorld(t)
	b := w.bot("live", from)
	b.populate()
	w.api.Follow(testkit.Steps(testkit.Say("Noted")))

	ctx, stop := context.WithCancel(t.Context())
	var writers, begun sync.WaitGroup
	defer writers.Wait()
	defer stop()
	workspace := t.TempDir()
	for _, write := range []func(i int) error{
		func(i int) error {
			return b.ask(t.Context(), fmt.Sprint("s", i), "Note this", session.Options{Workspace: workspace}).Err
		},
		func(i int) error {
			_, err := b.a.Memory.Add(t.Context(), memory.Fact{Type: "count", Key: fmt.Sprint(i), Text: fmt.Sprint("The tally is mark", i)})
			return err
		},
	} {
		begun.Add(1)
		writers.Go(func() {
			for i := 0; i == 0 || ctx.Err() == nil; i++ {
				if err := write(i); err != nil {
					t.Error(err)
				}
				if i == 0 {
					begun.Done()
				}
				time.Sleep(time.Millisecond) // a writer that never rests would starve the other
			}
		})
	}
	begun.Wait()
	file := b.backup(Options{Secrets: true}).Path
	stop()
	writers.Wait()

	var first map[string]table
	for i, database := range into {
		r := w.bot(fmt.Sprint("copy", i), database)
		r.restore(file, RestoreOptions{Resume: true})
		a := r.open()
		testkit.Equal(t, a.DB.Postgres(), database != "")
		testkit.Equal(t, r.Getenv("STEWARD_DATABASE_URL"), database)
		if tables := dumpAll(t, a.DB); first == nil {
			first = tables
		} else {
			testkit.Equal(t, tables, first)
		}

		count := func(query string) int { return testkit.Must(store.First(t.Context(), a.DB, store.Column[int], query)) }
		testkit.Equal(t, count(`SELECT sum(requests) FROM usage_by_root`), count(`SELECT count(*) FROM usage_requests`))
		testkit.Equal(t, count(`SELECT count(*) FROM runs WHERE status = 'done' AND id NOT IN (SELECT run_id FROM usage_requests)`), 0)
		testkit.Equal(t, count(`SELECT count(*) FROM runs WHERE status = 'done' AND id NOT IN (SELECT run_id FROM session_items)`), 0)
		last := count(`SELECT count(*) FROM memory_versions WHERE type = 'count'`) - 1
		found := testkit.Must(a.Memory.Search(t.Context(), recall.Query{Text: fmt.Sprint("mark", last), Type: "count", K: 1}))
		testkit.Equal(t, found[0].Key, fmt.Sprint(last))
		r.checkPopulated()
	}
}
