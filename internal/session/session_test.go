package session

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/fleet"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/stewardtest"
)

func newStore(t *testing.T) *Store {
	t.Helper()
	dir := t.TempDir()
	db := testkit.Must(store.Open(t.Context(), testkit.Database(filepath.Join(dir, "state.db")), Schema))
	t.Cleanup(func() { db.Close() })
	return &Store{DB: db, Here: fleet.Machine{Locks: filepath.Join(dir, "locks")}, Log: slog.New(slog.DiscardHandler),
		Closed: func(context.Context, *sql.Tx, string, steward.Call, steward.Result) error { return nil }}
}

func submit(t *testing.T, s *Store, text string) *Lease {
	t.Helper()
	return testkit.Must(s.Submit(t.Context(), Run{Session: "s", Prompt: text},
		steward.Message{Role: steward.RoleUser, Parts: []steward.Part{steward.TextPart(text)}}))
}

func begin(t *testing.T, s *Store, text string) *Lease {
	t.Helper()
	l := submit(t, s, text)
	testkit.Check(t, l.Begin(t.Context(), func(string) { t.Error("had to queue") }))
	return l
}

// die does to a lease what the death of its process would.
func die(t *testing.T, l *Lease) { t.Helper(); testkit.Check(t, l.alive.Close()) }

func status(t *testing.T, l *Lease) Status {
	t.Helper()
	return testkit.Must(l.store.Run(t.Context(), l.Run.ID)).Status
}

// told returns the log as the model would read it, with each text cut at its first comma.
func told(t *testing.T, l *Lease) (texts []string) {
	t.Helper()
	for _, m := range testkit.Must(l.Load(t.Context(), "")) {
		for _, p := range m.Parts {
			if p.Result != nil {
				p.Text = p.Result.Text
			}
			if text, _, _ := strings.Cut(p.Text, ","); text != "" {
				texts = append(texts, text)
			}
		}
	}
	return texts
}

// work resumes the lease's run with the tools read and write, which both call act.
func work(t *testing.T, l *Lease, act func() error, steps ...stewardtest.Step) error {
	t.Helper()
	tool := func(name string) steward.Tool {
		return steward.Tool{Name: name, Run: func(context.Context, json.RawMessage) (steward.Result, error) {
			return steward.Result{Text: name + " ran"}, act()
		}}
	}
	agent := &steward.Agent{Model: stewardtest.Script(steps...), History: l,
		Tools: []steward.Tool{l.Journal(access.Tool{Tool: tool("read").ReadOnly()}), l.Journal(access.Tool{Tool: tool("write")})}}
	_, err := steward.Collect(agent.Conversation("s").Resume(t.Context()))
	return err
}

func crash() error { return steward.ErrSuspended }
func fine() error  { return nil }

func TestAfterACrashOnlyWhatIsSafeRunsAgain(t *testing.T) {
	for first, want := range map[string]string{"read": "read ran", "write": "Error: the call was interrupted"} {
		s := newStore(t)
		l := begin(t, s, "go")
		testkit.Fails(t, work(t, l, crash, stewardtest.Call(first, "").AndCall("write", `{"n":2}`)), "suspended")
		_, err := s.Claim(t.Context(), l.Run.ID)
		testkit.Fails(t, err, "running in another process")

		die(t, l)
		testkit.Equal(t, status(t, l), Interrupted)
		again := testkit.Must(s.Claim(t.Context(), l.Run.ID))
		testkit.Check(t, work(t, again, fine, stewardtest.Say("done")))
		testkit.Equal(t, told(t, again), []string{"go", want, "write ran", "done"})

		testkit.Check(t, again.Release(t.Context(), Done, ""))
		testkit.Equal(t, testkit.Must(s.Run(t.Context(), l.Run.ID)).Answer, "done")
		testkit.Equal(t, len(testkit.Must(os.ReadDir(s.Here.Locks))), 0)
	}
}

func TestANewMessageClosesAndCancelsAnUnfinishedRun(t *testing.T) {
	s := newStore(t)
	old := begin(t, s, "one")
	testkit.Fails(t, work(t, old, crash, stewardtest.Call("write", "").AndCall("read", "")), "suspended")
	die(t, old)

	testkit.Must(s.Fork(t.Context(), "s", "fork"))
	forked := testkit.Must(s.Submit(t.Context(), Run{Session: "fork"}, steward.Message{Role: steward.RoleUser}))
	testkit.Check(t, forked.Begin(t.Context(), nil))
	testkit.Equal(t, told(t, forked), []string{"one", "Error: the call was interrupted", "Error: not run"})
	testkit.Equal(t, status(t, old), Interrupted)

	testkit.Equal(t, told(t, begin(t, s, "two")), []string{"one", "Error: the call was interrupted", "Error: not run", "two"})
	testkit.Equal(t, status(t, old), Cancelled)
}

func TestAFailedRunCanGoOnUntilItsSessionMovesOn(t *testing.T) {
	s := newStore(t)
	l := begin(t, s, "one")
	testkit.Check(t, l.Release(t.Context(), Failed, "outage"))
	testkit.Check(t, testkit.Must(s.Claim(t.Context(), l.Run.ID)).Release(t.Context(), Failed, "outage"))
	begin(t, s, "two")
	_, err := s.Claim(t.Context(), l.Run.ID)
	testkit.Fails(t, err, "moved on")
}

func TestMessagesQueueInOrderAndOutliveTheirProcess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t)
		first := begin(t, s, "0")
		var leases []*Lease
		for _, text := range []string{"1", "2", "3"} {
			time.Sleep(time.Millisecond)
			leases = append(leases, submit(t, s, text))
		}
		die(t, leases[0])
		for _, l := range []*Lease{leases[2], leases[1]} {
			go func() {
				if err := errors.Join(l.Begin(t.Context(), func(string) {}), l.Release(t.Context(), Done, "")); err != nil {
					t.Error(err)
				}
			}()
		}
		time.Sleep(time.Hour / 100) // longer than a lease's term, but its holder lives
		testkit.Equal(t, told(t, first), []string{"0"})
		testkit.Check(t, first.Release(t.Context(), Done, ""))
		time.Sleep(time.Second)

		testkit.Equal(t, told(t, first), []string{"0", "1", "2", "3"})
		testkit.Equal(t, status(t, leases[0]), Cancelled)
	})
}

func TestAHolderOnAnotherMachineKeepsItsLeaseOnlyByRenewingIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		here := newStore(t)
		there := &Store{DB: here.DB, Here: fleet.Machine{Locks: t.TempDir()}, Log: here.Log}
		l := begin(t, there, "go")
		_, stop := l.Keep(t.Context())
		time.Sleep(2 * fleet.Term)
		_, err := here.Claim(t.Context(), l.Run.ID)
		testkit.Fails(t, err, "running in another process")

		stop() // as if it were paused
		time.Sleep(fleet.Term + time.Second)
		taken := testkit.Must(here.Claim(t.Context(), l.Run.ID))

		held, stop := l.Keep(t.Context())
		defer stop()
		<-held.Done()
		ran := false
		_, journalled := l.Journal(access.Tool{Tool: steward.Tool{Run: func(context.Context, json.RawMessage) (steward.Result, error) {
			ran = true
			return steward.Result{}, nil
		}}}).Run(t.Context(), nil)
		for _, err := range []error{context.Cause(held), l.Append(t.Context(), "", steward.Message{}), journalled, l.Release(t.Context(), Done, "")} {
			testkit.Equal(t, errors.Is(err, ErrLeaseLost), true)
		}
		testkit.Equal(t, ran, false)
		testkit.Equal(t, status(t, taken), Running)
	})
}

func TestInAFleetAPausedFamilyLosesAllItsLeasesTogether(t *testing.T) {
	for _, renewing := range []string{"parent", "child"} {
		synctest.Test(t, func(t *testing.T) {
			s := newStore(t)
			s.Here.Name = "desk"
			parent := begin(t, s, "go")
			held, stop := parent.Keep(t.Context())
			stop() // its lock is still held, as in a pause
			held = context.WithoutCancel(held)
			child := testkit.Must(s.Submit(held, Run{Parent: parent.Run.ID}, steward.Message{}))
			testkit.Check(t, child.Begin(held, nil))

			time.Sleep(fleet.Term - time.Second)
			testkit.Check(t, map[string]*Lease{"parent": parent, "child": child}[renewing].Note(held, "news", ""))
			testkit.Equal(t, []Status{status(t, parent), status(t, child)}, []Status{Running, Running})
			time.Sleep(2 * time.Second)
			testkit.Equal(t, []Status{status(t, parent), status(t, child)}, []Status{Interrupted, Interrupted})

			_, submitting := s.Submit(held, Run{Parent: parent.Run.ID}, steward.Message{})
			_, claiming := s.Claim(held, child.Run.ID)
			for _, err := range []error{submitting, claiming, child.Release(held, Done, ""), parent.Release(held, Done, "")} {
				testkit.Equal(t, errors.Is(err, ErrLeaseLost), true)
			}
			testkit.Equal(t, len(testkit.Must(os.ReadDir(s.Here.Locks))), 0)
		})
	}
}

func TestARunThatKeepsEndingItsProcessIsTriedEverLater(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newStore(t)
		l := begin(t, s, "go")
		testkit.Check(t, s.Entrust(t.Context(), l.Run.ID))
		restAfterDeath := func() time.Duration {
			die(t, l)
			rest := max(0, time.Until(testkit.Must(s.Pending(t.Context()))[0].Wake.Time))
			l = testkit.Must(s.Claim(t.Context(), l.Run.ID))
			return rest
		}
		for range freeDeaths {
			testkit.Equal(t, restAfterDeath(), 0)
		}
		testkit.Equal(t, []time.Duration{restAfterDeath(), restAfterDeath()}, []time.Duration{2 * time.Second, 4 * time.Second})
		testkit.Check(t, l.Note(t.Context(), "news", ""))
		testkit.Equal(t, restAfterDeath(), 0)
	})
}

func TestADamagedItemDoesNotBlockItsSession(t *testing.T) {
	s := newStore(t)
	testkit.Check(t, begin(t, s, "one").Release(t.Context(), Done, ""))
	testkit.Must(s.DB.Exec(t.Context(), `UPDATE session_items SET body = '{"role":'`))
	testkit.Equal(t, told(t, begin(t, s, "two")), []string{"two"})
}

func TestPruningGoesOnPastWhatItKeepsAndTakesChildren(t *testing.T) {
	s, ctx := newStore(t), t.Context()
	const roots = 2*pruneBatch + 1
	testkit.Check(t, s.DB.Write(ctx, func(tx *sql.Tx) (err error) {
		for i := range roots {
			err = errors.Join(err, Enqueue(ctx, tx, Draft{Run: Run{ID: fmt.Sprintf("%04d", i)}}))
		}
		return errors.Join(err, Enqueue(ctx, tx, Draft{Run: Run{ID: "child", Parent: fmt.Sprintf("%04d", roots-1)}}))
	}))
	testkit.Must(s.DB.Exec(ctx, `UPDATE runs SET status = 'done'`))

	told := 0
	testkit.Check(t, s.Prune(ctx, store.Time{Time: time.Now().Add(time.Hour)},
		func(run Run) bool { return run.ID >= fmt.Sprintf("%04d", pruneBatch) },
		func(sessions []string) error { told += len(sessions); return nil }))
	left := testkit.Must(store.First(ctx, s.DB, store.Column[int], `SELECT count(*) FROM sessions`))
	testkit.Equal(t, []int{told, left}, []int{roots - pruneBatch, pruneBatch})
}
