// Package daemon is the process that a user leaves running. It holds the
// home's lock, and connects the scheduler to the queue, the event sources, the
// outbox and the web server. On PostgreSQL it is one worker of a fleet, and any
// number of them do all of this side by side.
//
// It keeps nothing that a crash could lose: killing it and starting it again is
// only slower than stopping it.
package daemon

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/event"
	"github.com/steward/steward/internal/fleet"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/queue"
	"github.com/steward/steward/internal/schedule"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/web"
)

const (
	// grace is how long runs get to finish when the daemon stops. A call that is
	// cut off after that has an unknown outcome, as after a crash.
	grace = 3 * time.Second
	// lockPatience outlasts a command that only looks at the lock, and a killed daemon's last moments.
	lockPatience = time.Second
	choresEvery  = time.Hour
)

// Config is what [Serve] needs besides an assistant.
type Config struct {
	Listen web.Address
	// Shell runs the commands that are typed in the console's chat.
	Shell chat.Shell
	// Ready is called once events are heard and requests are answered.
	Ready func(Info)
	// Console shows a notification of that channel.
	Console func(notify.Notification)
}

type daemon struct {
	*assistant.Assistant
	queue  *queue.Queue
	hub    *event.Hub
	files  files
	info   Info
	member *fleet.Member // nil outside a fleet

	stopping atomic.Bool
	orphaned atomic.Bool // serve.json names no living worker
	driving  atomic.Int64
}

// Serve runs until ctx ends, which is no error. Runs that it has to cut short go on at the next start.
func Serve(ctx context.Context, a *assistant.Assistant, c Config) error {
	err := serve(ctx, a, c)
	if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
		return nil // it was still starting
	}
	return err
}

func serve(ctx context.Context, a *assistant.Assistant, c Config) (err error) {
	r := &home.Reader{Home: a.Home}
	workers := assistant.Workers.From(r)
	// With a mistake in that one, no failure could be recorded.
	if schedule.AlertChannels.From(r); r.Err != nil {
		return r.Err
	}
	lock, err := lockHome(ctx, a)
	if err != nil {
		return err
	}
	defer lock.Close()
	if !a.Fleet.Here.InFleet() { // what a killed daemon has left would pass for ours
		if err := withdraw(a); err != nil {
			return err
		}
	}

	server, err := web.Listen(ctx, a, c.Listen)
	if err != nil {
		return err
	}
	defer server.Close()
	server.Shell = c.Shell
	d := &daemon{Assistant: a, info: newInfo(server)}
	a.Schedule.Console = cmp.Or(server.PublicURL(), server.URL)
	// These outlast ctx, for the sake of the runs that get their grace.
	lasting, end := context.WithCancel(context.WithoutCancel(ctx))
	var services sync.WaitGroup
	defer services.Wait()
	defer end()
	a.Warm(lasting)
	services.Go(func() { a.Outbox.Serve(lasting, c.Console) })

	if a.Fleet.Here.InFleet() {
		if d.member, err = a.Fleet.Join(ctx, server.URL); err != nil {
			return err
		}
		d.info.Worker = d.member.ID
		services.Go(func() { d.stay(lasting) })
	}
	if err := d.alone(ctx, func(ctx context.Context) error { return d.prepare(ctx, workers) }); d.queue == nil {
		return err
	} else if err != nil {
		return errors.Join(err, d.queue.Close())
	}
	defer func() { err = errors.Join(err, d.drain(server)) }()
	if d.hub, err = d.newHub(lasting); err != nil {
		return err
	}
	defer d.hub.Close()
	if err := d.Refresh(ctx); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, d.retract()) }()
	return d.run(ctx, server, c.Ready)
}

// prepare brings the actions' files and the queue up to date, and starts the queue.
func (d *daemon) prepare(ctx context.Context, workers int) (err error) {
	if err := d.migrate(ctx); err != nil {
		return err
	}
	config := queue.Config{Workers: workers, Log: d.Log, Do: d.do}
	if d.member == nil {
		config.Path = d.Home.Path("queue.db")
	} else {
		config.Fleet = &queue.Fleet{URL: d.Home.Getenv(assistant.DatabaseURL.Name), Store: d.DB.Schema(), Worker: d.member.ID, Machine: d.member.Machine}
	}
	d.queue, err = queue.Open(ctx, config)
	return err
}

func (d *daemon) run(ctx context.Context, server *web.Server, ready func(Info)) error {
	if err := d.publish(); err != nil {
		return err
	}
	ready(d.info)
	ctx, stop := context.WithCancel(ctx)
	var loops sync.WaitGroup
	defer loops.Wait()
	defer stop()
	loops.Go(func() { d.Schedule.Run(ctx, d) })
	loops.Go(func() { d.doChores(ctx) })
	if d.member != nil {
		loops.Go(func() { d.rescue(ctx) })
	}
	return server.Serve(ctx)
}

func lockHome(ctx context.Context, a *assistant.Assistant) (*flock.Flock, error) {
	lock := flock.New(a.Home.Path(assistant.ServeLock))
	ctx, cancel := context.WithTimeout(ctx, lockPatience)
	defer cancel()
	take := lock.TryLockContext
	if a.Fleet.Here.InFleet() {
		take = lock.TryRLockContext
	}
	if _, err := take(ctx, 20*time.Millisecond); !errors.Is(err, context.DeadlineExceeded) {
		return lock, err
	}
	other := ""
	if info, err := Running(context.WithoutCancel(ctx), a); err == nil && info != nil {
		other = fmt.Sprintf(" (process %d, at %s)", info.PID, info.URL)
	}
	return nil, fmt.Errorf("another daemon is already running on %s%s; stop it first, or give this one a home of its own with --bot", a.Home.Dir, other)
}

// Start implements [schedule.Daemon].
func (d *daemon) Start(ctx context.Context, run session.Pending) error {
	if !d.Fleet.Here.Has(run.Machine) {
		return nil
	}
	err := d.queue.Add(ctx, queue.Job{Run: run.ID, Attempt: run.Attempt, Here: run.Machine != ""})
	if errors.Is(err, queue.ErrFinished) { // after a power cut or a restore, the queue may remember more than the store
		defer d.Schedule.Nudge()
		return d.Sessions.Postpone(ctx, run.ID, run.Attempt, time.Time{})
	}
	return err
}

func (d *daemon) do(ctx context.Context, job queue.Job) error {
	d.driving.Add(1)
	if d.stopping.Load() {
		d.driving.Add(-1)
		<-ctx.Done() // which leaves the job unfinished, for the next start or another worker
		return nil
	}
	defer d.driving.Add(-1)
	defer d.Schedule.Nudge() // the next run of its session may be waiting for this one
	return d.Take(ctx, job.Run, job.Attempt)
}

// drain gives the runs their grace, and then interrupts them.
func (d *daemon) drain(server *web.Server) error {
	d.stopping.Store(true)
	for begun := time.Now(); (d.driving.Load() > 0 || server.Busy()) && time.Since(begun) < grace; {
		time.Sleep(10 * time.Millisecond)
	}
	server.Close()
	return d.queue.Close()
}

func (d *daemon) doChores(ctx context.Context) {
	for tick := time.Tick(choresEvery); ; {
		d.Prune(ctx)
		if err := d.queue.Prune(ctx, time.Now().Add(-choresEvery)); err != nil && ctx.Err() == nil {
			d.Log.WarnContext(ctx, "the queue's old records were not pruned", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}
