package queue

import (
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

func TestAnOutageDoesNotFillTheLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		log := slog.New(muffler{slog.NewTextHandler(&out, nil), new(atomic.Int64)})
		for begun := time.Now(); time.Since(begun) < 2*complainEvery; time.Sleep(pollEvery) {
			log.With("queue", "runs").Error("no database")
		}
		testkit.Equal(t, strings.Count(out.String(), "no database"), 2)
	})
}
