// Package queue runs jobs in order, a few at a time, and runs them again if the
// process stops before they end. It keeps them with DBOS: in a file of its own,
// or in PostgreSQL, where any number of processes take from the same queues.
//
// A job only names a run. The run's own log says how far it has come, so a
// DBOS workflow here is a single call, and no upgrade can break its replay.
package queue

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math"
	"net/url"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	_ "github.com/dbos-inc/dbos-transact-golang/dbos/driver/sqlite" // teaches DBOS the driver's errors

	"github.com/steward/steward/internal/base/userfile"
)

const (
	// DBOS recovers only the jobs of its own version, which by default is a hash of the binary.
	version    = "1"
	closeLimit = time.Minute
	pruneBatch = 100
)

// ErrFinished refuses a job that has been done, and has not been pruned yet.
var ErrFinished = errors.New("that job has finished")

// A Job is one attempt to take a run further.
type Job struct {
	Run     string `json:"run"`
	Attempt int    `json:"attempt"`
	Here    bool   `json:"-"` // no other machine may do it
}

func (j Job) id() string { return fmt.Sprintf("%s:%d", j.Run, j.Attempt) }

// Config is what [Open] needs. It takes either a Path or a Fleet.
type Config struct {
	Path    string // of a SQLite file, which only one process may have open
	Fleet   *Fleet
	Workers int // how many jobs run at once
	Log     *slog.Logger
	// Do does a job. An error is logged, and finishes the job as success does.
	// But if ctx has ended, the job is run again at the next Open, or after a [Queue.Rescue].
	Do func(ctx context.Context, job Job) error
}

// A Queue is safe for concurrent use.
type Queue struct {
	config Config
	db     io.Closer
	shared *shared // nil with a file
	engine dbos.Context
	line   *line

	quietUntil atomic.Int64 // see [muffler]

	adding sync.Mutex // keeps the line and the file in the same order
	closed bool
}

// Open opens or creates a queue, and starts the jobs that were left unfinished.
// Jobs get the values of ctx, but only [Queue.Close] stops them.
func Open(ctx context.Context, config Config) (*Queue, error) {
	if config.Workers < 1 {
		return nil, fmt.Errorf("a queue needs 1 worker or more, not %d", config.Workers)
	}
	q := &Queue{config: config, line: newLine(config.Workers)}
	open, name := q.openFile, config.Path
	if config.Fleet != nil {
		open, name = q.openShared, "in the schema "+config.Fleet.schema()+", which the database's user must own or be allowed to create"
	}
	if err := open(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("opening the queue %s: %w", name, err), q.Close())
	}
	return q, nil
}

// prepare makes the engine, on the database that c names.
func (q *Queue) prepare(ctx context.Context, c dbos.Config) (err error) {
	c.AppName, c.ApplicationVersion, c.Logger = "steward", version, slog.New(muffler{q.config.Log.With("part", "queue").Handler(), &q.quietUntil})
	// When its context ends, DBOS records the jobs as cancelled for good.
	if q.engine, err = dbos.NewContext(context.WithoutCancel(ctx), c); err != nil {
		return err
	}
	dbos.RegisterWorkflow(q.engine, q.work, dbos.WithWorkflowName("job"), dbos.WithMaxRecoveryAttempts(math.MaxInt32))
	return nil
}

func (q *Queue) openFile(ctx context.Context) error {
	db, err := openPrivate(q.config.Path)
	if err != nil {
		return err
	}
	q.db = db
	if err := q.prepare(ctx, dbos.Config{SQLiteSystemDB: db}); err != nil {
		return err
	}

	// Launch starts these all at once, so they get their places first. The
	// filters are those of its recovery: a job that it left would block the line.
	unfinished, err := list(q.engine, dbos.WithFilterStatus(dbos.WorkflowStatusPending, dbos.WorkflowStatusEnqueued),
		dbos.WithFilterAppVersion(q.engine.GetApplicationVersion()), dbos.WithFilterExecutorIDs(q.engine.GetExecutorID()))
	if err != nil {
		return err
	}
	for _, id := range unfinished {
		q.line.join(id)
	}
	return q.engine.Launch()
}

// openPrivate opens a database that only the user can read. Its WAL files inherit the mode.
func openPrivate(name string) (*sql.DB, error) {
	path, err := userfile.Abs(name)
	if err != nil {
		return nil, err
	}
	if err = os.Chmod(path, 0o600); os.IsNotExist(err) {
		err = os.WriteFile(path, nil, 0o600)
	}
	if err != nil {
		return nil, err
	}
	db, err := sql.Open("sqlite", (&url.URL{Scheme: "file", Path: path}).String()+"?_txlock=immediate&_pragma=busy_timeout(30000)"+
		"&_pragma=journal_mode(wal)&_pragma=synchronous(normal)&_pragma=foreign_keys(on)")
	if err != nil {
		return nil, err
	}
	db.SetMaxOpenConns(1) // so writers queue in Go, and not in SQLite's busy loop
	return db, nil
}

// list returns the ids of the records that pass the filters, oldest first.
func list(engine dbos.Context, filters ...dbos.ListWorkflowsOption) (ids []string, err error) {
	records, err := dbos.ListWorkflows(engine, append(filters, dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false))...)
	for _, record := range records {
		ids = append(ids, record.ID)
	}
	return ids, err
}

// Add stores a job, which starts as soon as a worker is free. It does nothing
// if the job is waiting or running, and fails with [ErrFinished] if it has been done.
func (q *Queue) Add(ctx context.Context, job Job) error {
	if err := q.add(ctx, job); err != nil {
		return fmt.Errorf("queueing run %s: %w", job.Run, err)
	}
	return nil
}

func (q *Queue) add(ctx context.Context, job Job) error {
	q.adding.Lock()
	defer q.adding.Unlock()
	switch {
	case q.closed:
		return errors.New("the queue is closed")
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	known, err := dbos.ListWorkflows(dbos.From(q.engine, ctx), dbos.WithFilterWorkflowIDs(job.id()), dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false))
	switch {
	case err != nil:
		return err
	case len(known) == 0:
	case known[0].Status == dbos.WorkflowStatusPending || known[0].Status == dbos.WorkflowStatusEnqueued:
		return nil
	default:
		return ErrFinished
	}
	if q.shared != nil {
		return q.enqueue(job)
	}
	if !q.line.join(job.id()) {
		return nil
	}
	// The job outlives ctx.
	if _, err = dbos.RunWorkflow(q.engine, q.work, job, dbos.WithWorkflowID(job.id())); err != nil {
		q.line.leave(job.id())
	}
	return err
}

func (q *Queue) work(ctx dbos.Context, job Job) (none struct{}, err error) {
	// In a file, a job has had its place since it was added.
	if q.shared != nil && !q.line.join(job.id()) {
		return none, nil // it was rescued by mistake, and is being done
	}
	defer q.line.leave(job.id())
	if q.line.wait(ctx, job.id()); ctx.Err() == nil {
		err = q.config.Do(ctx, job)
	}
	if ctx.Err() != nil {
		return none, ctx.Err() // which makes DBOS leave it pending
	}
	if err != nil {
		q.config.Log.ErrorContext(ctx, "a queued job failed", "run", job.Run, "attempt", job.Attempt, "error", err)
	}
	return none, err
}

// Prune forgets the jobs that finished before a time.
func (q *Queue) Prune(ctx context.Context, before time.Time) error {
	engine := dbos.From(q.engine, ctx)
	for {
		ids, err := list(engine, dbos.WithFilterStatus(dbos.WorkflowStatusSuccess, dbos.WorkflowStatusError),
			dbos.WithFilterCompletedBefore(before), dbos.WithFilterLimit(pruneBatch))
		if err == nil && len(ids) > 0 {
			err = dbos.DeleteWorkflows(engine, ids)
		}
		if err != nil {
			return fmt.Errorf("pruning the queue: %w", err)
		}
		if len(ids) < pruneBatch {
			return nil
		}
	}
}

// Close cancels the contexts of the jobs, and waits up to a minute for them.
// The next [Open] runs them again, as it does after a crash.
func (q *Queue) Close() (err error) {
	q.adding.Lock()
	q.closed = true
	q.adding.Unlock()
	if q.engine != nil {
		q.quietUntil.Store(math.MaxInt64) // it takes the end of a poll for an error
		err = dbos.Shutdown(q.engine, closeLimit)
	}
	if q.db != nil {
		err = errors.Join(err, q.db.Close())
	}
	return err
}
