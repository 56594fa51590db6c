package schedule

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/event"
	"github.com/steward/steward/internal/fleet"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/trigger"
)

// Triggers, as members of an action.
const (
	hourly  = `"trigger": {"type": "cron", "expr": "30 * * * *", "timezone": "UTC"}`
	every1h = `"trigger": {"type": "interval", "every": "1h"}`
	hooked  = `"trigger": {"type": "webhook"}`
	onFile  = `"trigger": {"type": "file", "path": "/in"}`
	atNoon  = `"trigger": {"type": "once", "at": "2000-01-01T12:00:00Z"}`
)

const day = 24 * time.Hour

// job returns an action called "job" with some members.
func job(members ...string) string {
	return `{"name": "job", "prompt": "Do it", ` + strings.Join(members, ", ") + `}`
}

// A rig is a scheduler on a real database, and its [Host] and [Daemon]. The
// test plays the workers. Rounds come only when it asks for them, so to the
// scheduler each wait is a suspend. The clock starts at midnight UTC on 1 January 2000.
type rig struct {
	*loop
	t    *testing.T
	home *home.Home
	db   *store.DB
	told int64 // the last notification that the test has seen

	queue   []session.Pending
	authors map[string]string
	hash    string
	kept    []string

	mu        sync.Mutex
	occasions []Occasion
	unable    error // of Draft
	look      func(context.Context) (string, error)
}

func simulate(t *testing.T, actions string, test func(*rig)) {
	t.Helper()
	testkit.Isolate(t, nil)
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, home: testkit.Must(home.Open("")), hash: "first"}
		r.db = testkit.Must(store.Open(t.Context(), r.home.Path("state.db"), session.Schema, notify.Schema, agenda.Schema))
		t.Cleanup(func() { r.calls.Wait(); testkit.Check(t, r.db.Close()) })
		r.write(actions)
		r.restart()
		test(r)
	})
}

// process returns the scheduler of another process, which is no daemon.
func (r *rig) process() *Scheduler {
	log := slog.New(slog.NewTextHandler(r.t.Output(), nil))
	return &Scheduler{
		Book: &action.Book{Home: r.home}, Agenda: agenda.Agenda{DB: r.db}, Log: log, Host: r,
		Sessions: &session.Store{DB: r.db, Here: fleet.Machine{Locks: r.home.Path("locks")}, Log: log}, Outbox: &notify.Outbox{Home: r.home, DB: r.db, Log: log},
	}
}

// restart forgets all but the files, and makes a round.
func (r *rig) restart() {
	r.t.Helper()
	s := r.process()
	if file, err := s.Book.Load(); err == nil {
		testkit.Must(s.Reload(r.t.Context(), file))
	}
	r.loop, r.queue = s.begin(r.t.Context(), r), nil
	r.wait(0)
}

func (r *rig) write(actions string) {
	const noSynthesis = `{"name": "kg-synthesis", "prompt": "-", "enabled": false, ` + hooked + `}`
	testkit.WriteFile(r.t, r.home.Path("event-schedules.json"), `{"actions": [`+strings.TrimSuffix(noSynthesis+",\n"+actions, ",\n")+`]}`)
}

func (r *rig) edit(actions string) {
	r.t.Helper()
	r.write(actions)
	testkit.Must(r.Reload(r.t.Context(), testkit.Must(r.Book.Load())))
	r.wait(0)
}

// wait lets time pass, and then makes rounds until one is enough.
func (r *rig) wait(d time.Duration) {
	r.t.Helper()
	time.Sleep(d)
	for range 10 {
		testkit.Check(r.t, r.round(r.t.Context()))
		synctest.Wait()
		select {
		case <-r.wake():
		default:
			return
		}
	}
	r.t.Fatal("the scheduler does not come to rest")
}

// take claims the one run that is ready.
func (r *rig) take() *session.Lease {
	r.t.Helper()
	if len(r.queue) != 1 {
		r.t.Fatalf("%d runs are ready at %s, want 1", len(r.queue), time.Now().UTC())
	}
	lease := testkit.Must(r.Sessions.ClaimAttempt(r.t.Context(), r.queue[0].ID, r.queue[0].Attempt))
	r.queue = nil
	testkit.Check(r.t, lease.Begin(r.t.Context(), nil))
	return lease
}

func (r *rig) idle() {
	r.t.Helper()
	if len(r.queue) > 0 {
		r.t.Fatalf("a run is ready at %s", time.Now().UTC())
	}
}

func (r *rig) end(lease *session.Lease, answer string) {
	r.t.Helper()
	reply := steward.Message{Role: steward.RoleAssistant, Parts: []steward.Part{steward.TextPart(answer)}}
	testkit.Check(r.t, errors.Join(lease.Append(r.t.Context(), "", reply), lease.Release(r.t.Context(), session.Done, "")))
	r.wait(0)
}

func (r *rig) succeed(answer string) {
	r.t.Helper()
	r.end(r.take(), answer)
}

func (r *rig) fail(why string) (run string) {
	r.t.Helper()
	lease := r.take()
	testkit.Check(r.t, lease.Release(r.t.Context(), session.Failed, why))
	r.wait(0)
	return lease.Run.ID
}

func (r *rig) send(payloads ...string) {
	for _, payload := range payloads {
		e := event.Event{Source: trigger.Webhook, Payload: payload}
		if strings.HasPrefix(payload, "/") {
			e.Source, e.Metadata = trigger.File, map[string]string{"path": payload}
		}
		testkit.Check(r.t, r.Accept(r.t.Context(), e, []string{"job"}))
		time.Sleep(time.Millisecond)
	}
}

func (r *rig) occasion() Occasion {
	r.mu.Lock()
	defer r.mu.Unlock()
	return last(r.occasions)
}

// heard returns the payloads that the latest run was given.
func (r *rig) heard() string {
	var payloads []string
	for _, e := range r.occasion().Events {
		payloads = append(payloads, e.Payload)
	}
	return strings.Join(payloads, " ")
}

func (r *rig) action() action.Action { return testkit.Must(r.Book.Get("job")) }
func (r *rig) status() action.Status { return testkit.Must(r.Status(r.t.Context(), r.action(), 100)) }

// expectHistory checks the firings, oldest first, each as "DAY HH:MM STATUS".
func (r *rig) expectHistory(want ...string) {
	r.t.Helper()
	var got []string
	for _, f := range slices.Backward(r.status().History) {
		got = append(got, f.Time.UTC().Format("2 15:04 ")+f.Status)
	}
	testkit.Equal(r.t, got, want)
}

// expectNews checks the titles of the notifications since the last call, and returns the last of those.
func (r *rig) expectNews(want ...string) (latest notify.Notification) {
	r.t.Helper()
	var got []string
	for _, n := range testkit.Must(r.Outbox.After(r.t.Context(), r.told, 100)) {
		got, latest, r.told = append(got, n.Title), n, n.Seq
	}
	testkit.Equal(r.t, got, want)
	return latest
}

func (r *rig) Refresh(context.Context) error { return nil }

func (r *rig) Start(_ context.Context, run session.Pending) error {
	if !slices.Contains(r.queue, run) { // the real queue holds an attempt once, too
		r.queue = append(r.queue, run)
	}
	return nil
}

func (r *rig) Draft(_ context.Context, o Occasion) (session.Draft, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.occasions = append(r.occasions, o)
	return session.Draft{
		Run:     session.Run{ID: store.NewID(), Subject: o.Action.Prompt, Options: session.Options{Action: o.Action.Name, Channels: o.Action.Channels}},
		Message: steward.Message{Role: steward.RoleUser},
	}, r.unable
}

func (r *rig) Look(ctx context.Context, _ action.Action) (Sight, error) {
	text, err := r.look(ctx)
	return Sight{Text: text}, err
}

func (r *rig) HashScript(action.Action) (string, error)              { return r.hash, nil }
func (r *rig) Author(_ context.Context, path string) (string, error) { return r.authors[path], nil }

func (r *rig) Keep(_ context.Context, run session.Run, entityType string, _ bool) error {
	r.kept = append(r.kept, fmt.Sprint(entityType, ": ", run.Answer))
	return nil
}

func (r *rig) Refuse(ctx context.Context, item session.Exchange, why string) error {
	lease := testkit.Must(r.Sessions.Claim(ctx, item.Run))
	return errors.Join(lease.Answer(ctx, item.ID, access.Answer{Denied: true, Text: why}), lease.Release(ctx, session.Queued, ""))
}
