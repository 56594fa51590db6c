package queue

import (
	"bufio"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "victim" {
		victim(os.Args[2])
		return
	}
	os.Exit(m.Run())
}

// victim adds five jobs, of which only the first ever ends, and prints those that start.
func victim(path string) {
	q := testkit.Must(Open(context.Background(), Config{Path: path, Workers: 1, Log: slog.New(slog.DiscardHandler),
		Do: func(ctx context.Context, job Job) error {
			if fmt.Println(job.Run); job.Run != "0" {
				<-ctx.Done()
			}
			return nil
		}}))
	for i := range 5 {
		if err := q.Add(context.Background(), Job{Run: strconv.Itoa(i)}); err != nil && !errors.Is(err, ErrFinished) {
			panic(err)
		}
	}
	for finished(q) == 0 {
		time.Sleep(time.Millisecond)
	}
	fmt.Println("ready")
	_, _ = io.Copy(io.Discard, os.Stdin) // until it is killed, or the test is
}

func finished(q *Queue) (n int) {
	if err := q.db.(*sql.DB).QueryRow("SELECT count(*) FROM workflow_status WHERE status IN ('SUCCESS', 'ERROR')").Scan(&n); err != nil {
		panic(err)
	}
	return n
}

// A rig is a queue whose jobs say that they have started, and end when told to.
type rig struct {
	*Queue
	t       *testing.T
	started chan Job
	end     chan error
}

func newRig(t *testing.T, path string, workers int) *rig {
	t.Helper()
	r := &rig{t: t, started: make(chan Job, 1000), end: make(chan error)}
	r.Queue = testkit.Must(Open(t.Context(), Config{Path: path, Workers: workers, Log: slog.New(slog.DiscardHandler),
		Do: func(ctx context.Context, job Job) error {
			r.started <- job
			select {
			case err := <-r.end:
				return err
			case <-ctx.Done():
				return nil // which must not count as finished
			}
		}}))
	t.Cleanup(func() { testkit.Check(t, r.Close()) })
	return r
}

func newPath(t *testing.T) string { return filepath.Join(t.TempDir(), "a queue?#%.db") }

func (r *rig) add(runs ...string) {
	r.t.Helper()
	for _, run := range runs {
		testkit.Check(r.t, r.Add(r.t.Context(), Job{Run: run}))
	}
}

// expect checks which jobs run next, in order, and lets them finish.
func (r *rig) expect(runs ...string) {
	r.t.Helper()
	total := finished(r.Queue) + len(runs)
	for _, run := range runs {
		testkit.Equal(r.t, (<-r.started).Run, run)
		r.end <- nil
	}
	r.awaitFinished(total)
}

func (r *rig) awaitFinished(total int) {
	for finished(r.Queue) < total {
		time.Sleep(time.Millisecond)
	}
}

func numbers(n int) (runs []string) {
	for i := range n {
		runs = append(runs, strconv.Itoa(n-i))
	}
	return runs
}

func TestOrderSurvivesARestart(t *testing.T) {
	path, runs := newPath(t), numbers(100)
	r := newRig(t, path, 1)
	r.add(runs...)
	r.expect(runs[:50]...)
	testkit.Check(t, r.Close())
	testkit.Fails(t, r.Add(t.Context(), Job{Run: "late"}), "closed")

	r = newRig(t, path, 1)
	r.add("new")
	testkit.Fails(t, r.Add(t.Context(), Job{Run: runs[0]}), "has finished")
	r.add(runs[50:]...)
	r.expect(append(runs[50:], "new")...)
}

func TestWorkersLimitRecoveredJobsToo(t *testing.T) {
	path := newPath(t)
	for _, workers := range []int{5, 2} {
		r := newRig(t, path, workers)
		r.add(numbers(9)...)
		var running []string
		for range workers {
			running = append(running, (<-r.started).Run)
		}
		testkit.Check(t, r.Close())
		slices.Sort(running)
		slices.Reverse(running)
		testkit.Equal(t, running, numbers(9)[:workers])
		testkit.Equal(t, len(r.started), 0)
	}
}

func TestAJobRunsOnceUntilPruned(t *testing.T) {
	r := newRig(t, newPath(t), 1)
	r.add("a", "a", "b", "b")
	<-r.started
	r.end <- errors.New("broken")
	r.awaitFinished(1)
	r.expect("b")

	testkit.Check(t, r.Prune(t.Context(), time.Now().Add(-time.Hour)))
	for _, run := range []string{"a", "b"} {
		testkit.Equal(t, errors.Is(r.Add(t.Context(), Job{Run: run}), ErrFinished), true)
	}
	testkit.Check(t, r.Add(t.Context(), Job{Run: "a", Attempt: 1}))
	testkit.Equal(t, <-r.started, Job{Run: "a", Attempt: 1})

	testkit.Check(t, r.Prune(t.Context(), time.Now().Add(time.Hour)))
	testkit.Equal(t, testkit.Must(list(r.engine)), []string{"a:1"})
}

func TestTheSameJobAddedAtOnceRunsOnce(t *testing.T) {
	r := newRig(t, newPath(t), 8)
	var adders sync.WaitGroup
	for range 8 {
		adders.Go(func() { r.add("a") })
	}
	adders.Wait()
	r.expect("a")
	testkit.Check(t, r.Close())
	testkit.Equal(t, len(r.started), 0)
}

func TestPruneTakesManyBatchesAndLeavesWaitingJobs(t *testing.T) {
	r, runs := newRig(t, newPath(t), 1), numbers(pruneBatch+3)
	r.add(runs...)
	r.expect(runs[:pruneBatch+1]...)
	testkit.Check(t, r.Prune(t.Context(), time.Now().Add(time.Hour)))
	testkit.Equal(t, len(testkit.Must(list(r.engine))), 2)
	r.expect("2", "1")
}

func TestCloseWaitsForJobsToStop(t *testing.T) {
	r := newRig(t, newPath(t), 1)
	started := make(chan struct{})
	var stopped atomic.Bool
	r.config.Do = func(ctx context.Context, _ Job) error {
		close(started)
		<-ctx.Done()
		time.Sleep(50 * time.Millisecond) // as a run takes to release its lease
		stopped.Store(true)
		return ctx.Err()
	}
	r.add("a")
	<-started
	testkit.Check(t, r.Close())
	testkit.Equal(t, stopped.Load(), true)
	newRig(t, r.config.Path, 1).expect("a")
}

func TestRestartsNeverUseAJobUp(t *testing.T) {
	path := newPath(t)
	r := newRig(t, path, 1)
	r.add("a")
	<-r.started
	testkit.Must(r.db.(*sql.DB).Exec("UPDATE workflow_status SET recovery_attempts = 100000"))
	testkit.Check(t, r.Close())
	newRig(t, path, 1).expect("a")
}

func TestKill(t *testing.T) {
	path := newPath(t)
	for round, want := 0, []string{"0", "1", "ready"}; round < 5; round, want = round+1, []string{"1", "ready"} {
		cmd := exec.CommandContext(t.Context(), testkit.Must(os.Executable()), "victim", path)
		testkit.Must(cmd.StdinPipe())
		out := bufio.NewScanner(testkit.Must(cmd.StdoutPipe()))
		testkit.Check(t, cmd.Start())
		var lines []string
		for len(lines) < len(want) && out.Scan() {
			lines = append(lines, out.Text())
		}
		testkit.Check(t, cmd.Process.Kill())
		testkit.Fails(t, cmd.Wait(), "killed")
		slices.Sort(lines)
		testkit.Equal(t, lines, want)
	}
	for _, suffix := range []string{"", "-wal", "-shm"} {
		testkit.Equal(t, testkit.Must(os.Stat(path+suffix)).Mode().Perm(), 0o600)
	}
	newRig(t, path, 1).expect("1", "2", "3", "4")
}

// BenchmarkAddToStart measures the time from Add to the start of the job.
func BenchmarkAddToStart(b *testing.B) {
	started := make(chan struct{})
	q := testkit.Must(Open(b.Context(), Config{Path: filepath.Join(b.TempDir(), "queue.db"), Workers: 1, Log: slog.New(slog.DiscardHandler),
		Do: func(context.Context, Job) error { started <- struct{}{}; return nil }}))
	for attempt := 0; b.Loop(); attempt++ {
		testkit.Check(b, q.Add(b.Context(), Job{Attempt: attempt}))
		<-started
	}
	testkit.Check(b, q.Close())
}
