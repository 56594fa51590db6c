package backup

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/event"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/schedule"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
)

// An idler is a daemon and a host that counts the runs that it is given, and drives none.
type idler struct {
	schedule.Host
	sight   atomic.Value
	started map[string]bool
}

func (*idler) Refresh(context.Context) error { return nil }

func (d *idler) Start(_ context.Context, run session.Pending) error {
	d.started[run.ID] = true
	return nil
}

func (d *idler) Look(context.Context, action.Action) (schedule.Sight, error) {
	return schedule.Sight{Text: fmt.Sprint(d.sight.Load())}, nil
}

func (*idler) Draft(_ context.Context, o schedule.Occasion) (session.Draft, error) {
	return session.Draft{Run: session.Run{ID: store.NewID(), Kind: "action", Prompt: o.Action.Name}}, nil
}

// serve runs the scheduler for a while, and returns the titles of all new notifications, and how many runs it would drive.
func (b *bot) serve(d time.Duration, sight string) (titles map[string]int, runs int) {
	ctx, a := b.t.Context(), b.open()
	host := &idler{started: map[string]bool{}}
	host.sight.Store(sight)
	s := &schedule.Scheduler{Book: a.Actions, Agenda: a.Schedule.Agenda, Sessions: a.Sessions, Outbox: a.Outbox, Log: slog.Default(), Host: host}
	before := testkit.Must(a.Outbox.Latest(ctx))
	testkit.Must(s.Reload(ctx, testkit.Must(a.Actions.Load())))
	limited, stop := context.WithTimeout(ctx, d)
	defer stop()
	s.Run(limited, host)
	titles = map[string]int{}
	for _, n := range testkit.Must(a.Outbox.After(ctx, before, 100)) {
		titles[n.Title]++
	}
	return titles, len(host.started)
}

func TestNothingIsRepeatedBehindTheUsersBack(t *testing.T) {
	w := newWorld(t)
	synctest.Test(t, func(t *testing.T) { // from midnight on 1 January 2000
		w.t = t
		ctx, b := t.Context(), w.bot("old", "")
		reminder := func(name, trigger string) string {
			return fmt.Sprintf(`{"name": %q, "prompt": "Do it", "reminder": true, "trigger": %s},`, name, trigger)
		}
		actions := reminder("hourly", `{"type": "cron", "expr": "30 * * * *", "timezone": "UTC"}`) +
			reminder("often", `{"type": "interval", "every": "1h"}`) + reminder("hook", `{"type": "webhook"}`) +
			reminder("soon", `{"type": "once", "at": "2000-01-01T01:00:00Z"}`) + reminder("later", `{"type": "once", "at": "2000-01-01T03:00:00Z"}`) +
			`{"name": "watch", "prompt": "Changed", "reminder": true, "watch": {"tool": "tickets"}, "trigger": {"type": "interval", "every": "1h"}},
			{"name": "job", "prompt": "Pay", "trigger": {"type": "interval", "every": "1h"}}`
		b.write(action.BookFile, `{"actions": [`+actions+`]}`)
		_, runs := b.serve(time.Second, "one")
		testkit.Equal(t, runs, 1)
		b.write(action.BookFile, `{"actions": [`+reminder("unseen", `{"type": "once", "at": "2000-01-01T01:00:00Z"}`)+actions+`]}`)
		a := b.open()
		testkit.Check(t, a.Schedule.Agenda.Accept(ctx, event.Event{}, []string{"hook"}))
		testkit.Check(t, a.Outbox.Post(ctx, notify.Notification{Title: "mail", Channels: []string{"file"}}))
		lease := testkit.Must(a.Sessions.Submit(ctx, session.Run{Prompt: "running"}, steward.Message{Role: steward.RoleUser}))
		testkit.Check(t, errors.Join(lease.Begin(ctx, nil), a.Sessions.Entrust(ctx, lease.Run.ID)))
		testkit.Check(t, a.DB.Write(ctx, func(tx *sql.Tx) error {
			return session.Enqueue(ctx, tx, session.Draft{Run: session.Run{ID: "nap", Wake: store.Time{Time: time.Now().Add(time.Hour)}}})
		}))
		file := b.backup(Options{}).Path
		_, err := Restore(ctx, b.Home, file, RestoreOptions{Force: true})
		testkit.Fails(t, err, "run "+lease.Run.ID+" is under way")
		testkit.Check(t, lease.Release(ctx, session.Done, ""))
		time.Sleep(2 * time.Hour)

		b = w.bot("new", "")
		held := b.restore(file, RestoreOptions{}).Held
		testkit.Equal(t, []int{len(held.Runs), len(held.Actions)}, []int{3, 6})
		testkit.Equal(t, held.Deliveries > 0, true)
		testkit.Equal(t, testkit.Must(b.open().Outbox.Abandon(ctx, "")), 0)
		titles, runs := b.serve(5*time.Second, "two")
		testkit.Equal(t, []any{titles, runs}, []any{map[string]int{}, 0})
		testkit.Check(t, testkit.Must(b.open().Sessions.Claim(ctx, lease.Run.ID)).Release(ctx, session.Done, ""))

		time.Sleep(time.Hour)
		titles, runs = b.serve(5*time.Second, "two")
		testkit.Equal(t, []any{titles, runs}, []any{map[string]int{"hourly": 1, "often": 1, "later": 1}, 1})
		time.Sleep(time.Hour)
		titles, _ = b.serve(time.Second, "three")
		testkit.Equal(t, titles["watch"], 1)

		b = w.bot("moved", "")
		testkit.Equal(t, b.restore(file, RestoreOptions{Resume: true}).Held, Held{Runs: []HeldRun{}, Actions: []string{}})
		titles, runs = b.serve(time.Second, "two")
		testkit.Equal(t, []int{len(titles), runs}, []int{7, 3})
	})
}
