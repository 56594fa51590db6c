package fleet

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/store"
)

// machines returns the roster as two machines see it.
func machines(t *testing.T) (desk, attic Roster) {
	db := testkit.Must(store.Open(t.Context(), testkit.Database(filepath.Join(t.TempDir(), "state.db")), Schema))
	t.Cleanup(func() { testkit.Check(t, db.Close()) })
	log := slog.New(slog.DiscardHandler)
	return Roster{db, Machine{"desk", t.TempDir()}, log}, Roster{db, Machine{"attic", t.TempDir()}, log}
}

func living(t *testing.T, r Roster) (urls []string) {
	for _, w := range testkit.Must(r.Workers(t.Context())) {
		urls = append(urls, w.URL)
	}
	return urls
}

func TestADeathIsSeenAtOnceOnItsMachineAndAPauseAfterTheTerm(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		desk, attic := machines(t)
		members := map[string]*Member{}
		for _, name := range []string{"killed", "paused", "well"} {
			members[name] = testkit.Must(desk.Join(t.Context(), name))
			time.Sleep(time.Millisecond)
		}
		go members["well"].Stay(t.Context())
		testkit.Check(t, members["killed"].sign.Close())
		testkit.Equal(t, living(t, attic), []string{"killed", "paused", "well"})
		testkit.Equal(t, living(t, desk), []string{"paused", "well"})

		time.Sleep(Term + time.Second)
		testkit.Equal(t, living(t, desk), []string{"well"})
		go members["paused"].Stay(t.Context())
		time.Sleep(RenewEvery + time.Second)
		testkit.Equal(t, living(t, attic), []string{"paused", "well"})

		testkit.Check(t, members["well"].Leave(t.Context()))
		testkit.Equal(t, living(t, attic), []string{"paused"})
	})
}

func TestADutyPassesFromAPausedWorkerToOneThatStandsBy(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		desk, attic := machines(t)
		paused, next := testkit.Must(desk.Join(t.Context(), "")), testkit.Must(attic.Join(t.Context(), ""))
		go next.Stay(t.Context())
		news := make(chan string, 10)
		perform := func(name string, m *Member) error {
			return m.Perform(t.Context(), "listen", func() { news <- name + " stands by" }, func(ctx context.Context) error {
				news <- name + " listens"
				<-ctx.Done()
				return ctx.Err()
			})
		}
		ended := make(chan error, 2)
		go func() { ended <- perform("first", paused) }()
		testkit.Equal(t, <-news, "first listens")
		go func() { ended <- perform("second", next) }()
		testkit.Equal(t, <-news, "second stands by")

		begun := time.Now()
		testkit.Equal(t, <-news, "second listens")
		testkit.Equal(t, time.Since(begun) >= Term, true)
		testkit.Equal(t, errors.Is(paused.Holds(t.Context(), desk.DB, "listen"), ErrRelieved), true)
		testkit.Equal(t, errors.Is(<-ended, ErrRelieved), true)
		testkit.Check(t, next.Holds(t.Context(), desk.DB, "listen"))
		t.Cleanup(func() { testkit.Equal(t, errors.Is(<-ended, context.Canceled), true) })
	})
}

func TestOutsideAFleetEverythingIsOnThisMachine(t *testing.T) {
	desk := Machine{Name: "desk"}
	testkit.Equal(t, []bool{desk.Has("desk"), desk.Has(""), desk.Has("attic"), Machine{}.Has("attic")}, []bool{true, true, false, true})
}
