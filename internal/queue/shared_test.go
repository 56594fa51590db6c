//go:build integration

package queue

import (
	"context"
	"log/slog"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestAJobOfADeadWorkerIsRescuedOntoItsOwnQueue(t *testing.T) {
	url, started := testkit.Postgres(t).URL, make(chan string, 10)
	open := func(worker, machine string) *Queue {
		return testkit.Must(Open(t.Context(), Config{Fleet: &Fleet{url, "public", worker, machine}, Workers: 2, Log: slog.New(slog.DiscardHandler),
			Do: func(ctx context.Context, job Job) error {
				started <- job.Run + " by " + worker
				<-ctx.Done()
				return nil
			}}))
	}
	dead := open("dead", "desk")
	for _, job := range []Job{{Run: "any"}, {Run: "own", Here: true}} {
		testkit.Check(t, dead.Add(t.Context(), job))
		testkit.Equal(t, <-started, job.Run+" by dead")
	}
	testkit.Check(t, dead.Close())

	far := open("far", "attic")
	defer far.Close()
	testkit.Check(t, far.Add(t.Context(), Job{Run: "any"})) // which is known already
	for _, living := range [][]string{{"far", "dead"}, {"far", "dead"}, {"far"}} {
		testkit.Check(t, far.Rescue(t.Context(), living))
	}
	testkit.Equal(t, far.shared.astray, map[string]string{"any:0": "dead", "own:0": "dead"})
	testkit.Check(t, far.Rescue(t.Context(), []string{"far"}))
	testkit.Equal(t, <-started, "any by far")

	near := open("near", "desk")
	defer near.Close()
	testkit.Equal(t, <-started, "own by near")
	testkit.Check(t, far.Rescue(t.Context(), []string{"far", "near"}))
	testkit.Equal(t, len(far.shared.astray), 0)
}
