package cli

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

func TestADaemonThatCannotStopIsEndedAfterFifteenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var notes strings.Builder
		c, exited := &cli{Streams: Streams{Err: &notes}}, make(chan int, 1)
		ctx, stop := context.WithCancel(t.Context())
		c.limitStop(ctx, func(status int) { exited <- status })
		time.Sleep(time.Hour) // of serving, which does not count

		stop()
		stopped := time.Now()
		testkit.Equal(t, <-exited, 1)
		testkit.Equal(t, time.Since(stopped), 15*time.Second)
		testkit.Contains(t, notes.String(), "The database does not answer")
	})
}
