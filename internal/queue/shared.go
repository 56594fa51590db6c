package queue

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/dbos-inc/dbos-transact-golang/dbos"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	// A process looks for jobs only when it polls, so this is how long a free worker may idle.
	pollEvery = 50 * time.Millisecond
	// A machine's own jobs are few, and have waited for their events to settle.
	pollOwnEvery = 500 * time.Millisecond
	connections  = 6
)

// A Fleet is the PostgreSQL whose queues a process shares with others. They must all have the same number of workers.
type Fleet struct {
	URL     string
	Store   string // the schema of the runs that the jobs name
	Worker  string // differs from that of every other process, past or present
	Machine string
}

// schema is apart from the store's, so that a backup leaves the queue out.
func (f *Fleet) schema() string { return f.Store + "_queue" }

type shared struct {
	anywhere, here dbos.Queue
	astray         map[string]string // the jobs that nobody was doing at the last Rescue, with who had taken each
}

// A pool is a [pgxpool.Pool] that is an [io.Closer].
type pool struct{ *pgxpool.Pool }

func (p pool) Close() error {
	p.Pool.Close()
	return nil
}

func (q *Queue) openShared(ctx context.Context) error {
	fleet := q.config.Fleet
	config, err := pgxpool.ParseConfig(fleet.URL)
	if err != nil {
		return errors.New("its URL is not valid") // pgx's error may quote the password
	}
	parameters := config.ConnConfig.RuntimeParams
	delete(parameters, "search_path")
	parameters["application_name"] = cmp.Or(parameters["application_name"], "steward")
	parameters["idle_in_transaction_session_timeout"] = "10s" // a paused process must not keep jobs locked
	config.MaxConns = connections
	db, err := pgxpool.NewWithConfig(context.WithoutCancel(ctx), config)
	if err != nil {
		return err
	}
	q.db, q.shared = pool{db}, new(shared)
	if err := q.prepare(ctx, dbos.Config{SystemDBPool: db, DatabaseSchema: fleet.schema(), ExecutorID: fleet.Worker}); err != nil {
		return err
	}

	register := func(name string, poll time.Duration) (dbos.Queue, error) {
		return dbos.RegisterQueue(q.engine, name, dbos.WithWorkerConcurrency(q.config.Workers), dbos.WithQueueBasePollingInterval(poll),
			dbos.WithQueueOnConflict(dbos.QueueConflictAlwaysUpdate))
	}
	anywhere, here := "runs", "runs on "+fleet.Machine
	if q.shared.anywhere, err = register(anywhere, pollEvery); err != nil {
		return err
	}
	if q.shared.here, err = register(here, pollOwnEvery); err != nil {
		return err
	}
	dbos.ListenQueues(q.engine, anywhere, here)
	return q.engine.Launch()
}

func (q *Queue) enqueue(job Job) error {
	queue := q.shared.anywhere
	if job.Here {
		queue = q.shared.here
	}
	_, err := dbos.RunWorkflow(q.engine, q.work, job, dbos.WithWorkflowID(job.id()), dbos.WithQueue(queue))
	return err
}

// Rescue puts back into a fleet's queues the jobs that were taken by a process
// that is not among the living, or that this one has lost in an outage. It acts
// on what two calls in a row have seen, since a job may be just starting or
// ending. Calls must not overlap.
func (q *Queue) Rescue(ctx context.Context, living []string) error {
	engine := dbos.From(q.engine, ctx)
	taken, err := dbos.ListWorkflows(engine, dbos.WithFilterStatus(dbos.WorkflowStatusPending), dbos.WithFilterLoadInput(false), dbos.WithFilterLoadOutput(false))
	if err != nil {
		return fmt.Errorf("listing the jobs under way: %w", err)
	}
	astray := map[string]string{}
	for _, job := range taken {
		attended := slices.Contains(living, job.ExecutorID)
		if job.ExecutorID == q.config.Fleet.Worker {
			attended = q.line.has(job.ID)
		}
		switch {
		case attended:
		case q.shared.astray[job.ID] != job.ExecutorID:
			astray[job.ID] = job.ExecutorID
		default:
			if _, failure := dbos.ResumeWorkflows[struct{}](engine, []string{job.ID}, dbos.WithResumeQueue(job.QueueName)); failure != nil {
				err = errors.Join(err, fmt.Errorf("requeueing %s: %w", job.ID, failure))
			}
		}
	}
	q.shared.astray = astray
	return err
}
