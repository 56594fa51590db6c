package store_test

import (
	"context"
	"path/filepath"
	"testing"

	"testing/synctest"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/store"
)

func TestClosingWaitsForAWriteThatWasPutAside(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		db := testkit.Must(store.Open(t.Context(), testkit.Database(filepath.Join(t.TempDir(), "state.db"))))
		ctx, cancel := context.WithCancel(t.Context())
		outcome := make(chan error, 1)
		db.Aside(ctx, 0, func(aside context.Context) {
			<-ctx.Done() // the caller has gone on
			_, err := db.Exec(aside, `DELETE FROM metadata`)
			outcome <- err
		})
		cancel()
		testkit.Check(t, db.Close())
		testkit.Check(t, <-outcome)
	})
}
