package agenda_test

import (
	"context"
	"database/sql"
	"errors"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/event"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/trigger"
)

// open returns an agenda in which some actions are active, and overdue by an hour.
func open(t *testing.T, actions ...string) agenda.Agenda {
	db := testkit.Must(store.Open(t.Context(), testkit.Database(filepath.Join(t.TempDir(), "state.db")), agenda.Schema))
	t.Cleanup(func() { testkit.Check(t, db.Close()) })
	a := agenda.Agenda{DB: db}
	for _, action := range actions {
		s := agenda.State{Action: action, Active: true}
		s.SetDue(time.Now().Add(-time.Hour), true)
		testkit.Check(t, a.Commit(t.Context(), s))
	}
	return a
}

func due(t *testing.T, a agenda.Agenda, now time.Time) (actions []string) {
	for _, s := range testkit.Must(a.Due(t.Context(), now)) {
		actions = append(actions, s.Action)
	}
	return actions
}

func overtaken(t *testing.T, err error) {
	t.Helper()
	if !errors.Is(err, agenda.ErrOvertaken) {
		t.Errorf("got %v, want ErrOvertaken", err)
	}
}

func TestOfThoseWhoReadOneStateOnlyOneCommits(t *testing.T) {
	a, ctx := open(t, "stored"), t.Context()
	for _, action := range []string{"stored", "never seen"} {
		read := testkit.Must(a.State(ctx, action))
		var rivals sync.WaitGroup
		for range 8 {
			rivals.Go(func() {
				s := read
				s.Run = store.NewID()
				if err := a.Commit(ctx, s, agenda.Firing{ID: s.Run, Action: action}.Save); err != nil {
					overtaken(t, err)
				}
			})
		}
		rivals.Wait()
		firings := testkit.Must(a.Firings(ctx, action, 9))
		testkit.Equal(t, len(firings), 1)
		testkit.Equal(t, testkit.Must(a.State(ctx, action)).Run, firings[0].ID)
	}
	testkit.Equal(t, due(t, a, time.Now()), nil)
}

func TestAFailedStepLeavesTheSlotOpen(t *testing.T) {
	a, ctx := open(t, "tea"), t.Context()
	s := testkit.Must(a.State(ctx, "tea"))
	s.Run = "run"
	record := agenda.Firing{ID: s.Run, Action: "tea"}.Save
	testkit.Fails(t, a.Commit(ctx, s, record, func(context.Context, *sql.Tx) error { return errors.New("no room") }), "no room")
	testkit.Equal(t, due(t, a, time.Now()), []string{"tea"})
	testkit.Equal(t, len(testkit.Must(a.Firings(ctx, "tea", 9))), 0)

	testkit.Check(t, a.Commit(ctx, s, record))
	testkit.Equal(t, testkit.Must(a.Busy(ctx)), map[string]string{"run": "tea"})
}

func TestAReservationKeepsOthersOutUntilItEnds(t *testing.T) {
	a, ctx := open(t, "tea"), t.Context()
	mine, until := testkit.Must(a.State(ctx, "tea")), time.Now().Add(time.Hour)
	stale := mine
	testkit.Check(t, a.Reserve(ctx, &mine, until))
	overtaken(t, a.Commit(ctx, stale))
	fresh := testkit.Must(a.State(ctx, "tea"))
	overtaken(t, a.Reserve(ctx, &fresh, until))
	testkit.Equal(t, due(t, a, time.Now()), nil)
	testkit.Equal(t, due(t, a, until.Add(time.Second)), []string{"tea"}) // its holder may have died

	testkit.Check(t, a.Commit(ctx, mine))
	testkit.Equal(t, due(t, a, time.Now()), []string{"tea"})
}

func TestAnEventFiresOnce(t *testing.T) {
	a, ctx := open(t, "door"), t.Context()
	e := event.Event{ID: "delivery", Source: trigger.Webhook, Payload: "open"}
	testkit.Check(t, a.Accept(ctx, e, []string{"door"}))
	testkit.Check(t, a.Accept(ctx, e, []string{"door"}))
	batch := testkit.Must(a.Batch(ctx, "door", 1<<20))
	testkit.Equal(t, len(batch.Events), 1)

	testkit.Check(t, a.CommitAll(ctx, []agenda.Step{batch.TakenBy("first")}))
	overtaken(t, a.CommitAll(ctx, []agenda.Step{batch.TakenBy("second")}))
	testkit.Check(t, a.Accept(ctx, e, []string{"door"}))
	testkit.Equal(t, len(testkit.Must(a.Awaited(ctx))), 0)
}

func TestABatchTakesWhatFitsAndAtLeastOne(t *testing.T) {
	a, ctx := open(t, "door"), t.Context()
	for range 3 {
		testkit.Check(t, a.Accept(ctx, event.Event{Source: trigger.MQTT, Payload: strings.Repeat("x", 1000)}, []string{"door"}))
	}
	for size, want := range map[int]int{1: 1, 2500: 2, 5000: 3} {
		testkit.Equal(t, len(testkit.Must(a.Batch(ctx, "door", size)).Events), want)
	}
}

func TestAFilesEventWaitsForItsOwnMachine(t *testing.T) {
	db, ctx := open(t, "inbox").DB, t.Context()
	here, there := agenda.Agenda{DB: db, Machine: "here"}, agenda.Agenda{DB: db, Machine: "there"}
	testkit.Check(t, here.Accept(ctx, event.Event{Source: trigger.File}, []string{"inbox"}))
	testkit.Equal(t, len(testkit.Must(there.Bursts(ctx, time.Now()))), 0)
	testkit.Equal(t, len(testkit.Must(here.Bursts(ctx, time.Now()))), 1)
}

func TestPruningKeepsWhatIsStillOpen(t *testing.T) {
	a, ctx := open(t, "live"), t.Context()
	testkit.Check(t, a.Commit(ctx, agenda.State{Action: "gone"},
		agenda.Firing{ID: "ended", Action: "live", Status: agenda.Skipped}.Save, agenda.Firing{ID: "running", Action: "live"}.Save))
	testkit.Check(t, a.Accept(ctx, event.Event{Source: trigger.MQTT}, []string{"live", "gone"}))

	testkit.Check(t, a.Prune(ctx, store.Time{Time: time.Now().Add(time.Hour)}))
	testkit.Equal(t, len(testkit.Must(a.States(ctx))), 1)
	testkit.Equal(t, testkit.Must(a.Awaited(ctx)), []string{"live"})
	firings := testkit.Must(a.Firings(ctx, "live", 9))
	testkit.Equal(t, len(firings), 1)
	testkit.Equal(t, firings[0].ID, "running")
}
