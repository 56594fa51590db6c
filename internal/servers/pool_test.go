package servers

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "desk" {
		desk(os.Args[2])
		return
	}
	os.Exit(m.Run())
}

// desk is [testkit.Desk], which first adds its process id to the file "pids".
// With ALONE it refuses to run beside another, and is slow to stop.
func desk(folder string) {
	pids := testkit.Must(os.OpenFile(filepath.Join(folder, "pids"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600))
	testkit.Must(fmt.Fprintln(pids, os.Getpid()))
	if os.Getenv("ALONE") != "" {
		lock := flock.New(filepath.Join(folder, "lock"))
		if !testkit.Must(lock.TryLock()) {
			os.Exit(1)
		}
		defer lock.Close()
		defer time.Sleep(200 * time.Millisecond)
	}
	testkit.Desk()
}

// A rig is a home with a pool.
type rig struct {
	*Pool
	t   *testing.T
	out string
}

func newRig(t *testing.T) *rig {
	t.Helper()
	testkit.Isolate(t, nil)
	r := &rig{t: t, out: t.TempDir()}
	log := testkit.Must(os.Create(filepath.Join(r.out, "log")))
	t.Cleanup(func() { testkit.Check(t, log.Close()) })
	r.Pool = NewPool(testkit.Must(home.Open("")), slog.New(slog.NewTextHandler(log, nil)), nil, trusting)
	t.Cleanup(r.Close)
	return r
}

func trusting(_ context.Context, tools []access.Tool) ([]access.Tool, error) { return tools, nil }

// desk returns an entry with the variables, given as NAME=value.
func (r *rig) desk(variables ...string) Entry {
	env := map[string]home.Scalar{"GORACE": "atexit_sleep_ms=0"}
	for _, variable := range variables {
		name, value, _ := strings.Cut(variable, "=")
		env[name] = home.Scalar(value)
	}
	return Entry{Name: "desk", Config: Config{
		Command: home.Scalar(testkit.Must(os.Executable())), Args: []home.Scalar{"desk", home.Scalar(r.out)}, Env: env,
	}}
}

func (r *rig) set(entries ...Entry) (changed bool) { return r.Update(entries) }

// other stands for another process on the same home.
func (r *rig) other(entries ...Entry) *Pool {
	p := NewPool(r.home, slog.New(slog.DiscardHandler), entries, trusting)
	r.t.Cleanup(p.Close)
	return p
}

// version asks a pool's server for its variable V.
func (r *rig) version(p *Pool) string {
	tool, err := p.Find(r.t.Context(), "desk__variable")
	if err != nil {
		return err.Error()
	}
	result, err := tool.Run(r.t.Context(), json.RawMessage(`{"text": "V"}`))
	if err != nil {
		return err.Error()
	}
	return strings.Trim(result.Text, `V="`)
}

// pids lists the processes that have been started.
func (r *rig) pids() (pids []int) {
	for word := range strings.FieldsSeq(testkit.ReadFile(r.t, filepath.Join(r.out, "pids"))) {
		pids = append(pids, testkit.Must(strconv.Atoi(word)))
	}
	return pids
}

func (r *rig) running() (n int) {
	for _, pid := range r.pids() {
		if testkit.Must(os.FindProcess(pid)).Signal(syscall.Signal(0)) == nil {
			n++
		}
	}
	return n
}

func (r *rig) logged(text string) int {
	return strings.Count(testkit.ReadFile(r.t, filepath.Join(r.out, "log")), text)
}

// await waits for what other processes do, and so in real time.
func (r *rig) await(what string, done func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func TestARunKeepsItsServerUntilItEnds(t *testing.T) {
	r := newRig(t)
	r.set(r.desk("V=1"))
	first, endFirst := context.WithCancel(t.Context())
	one := r.Hold(first)
	testkit.Equal(t, r.version(one), "1")

	testkit.Equal(t, []bool{r.set(r.desk("V=1")), r.set(r.desk("V=2"))}, []bool{false, true})
	second, endSecond := context.WithCancel(t.Context())
	two := r.Hold(second)
	testkit.Equal(t, r.set(), true) // before that version has ever started
	testkit.Equal(t, []string{r.version(one), r.version(two), r.version(r.Pool)}, []string{"1", "2", steward.ErrUnknownTool.Error()})
	testkit.Equal(t, []int{len(r.pids()), r.running()}, []int{2, 2})

	endFirst()
	r.await("the first to stop", func() bool { return r.running() == 1 })
	testkit.Equal(t, r.version(two), "2")
	endSecond()
	r.await("the second to stop", func() bool { return r.running() == 0 })
}

func TestABrokenEntryKeepsItsLastGoodVersion(t *testing.T) {
	r := newRig(t)
	broken := Entry{Name: "desk", Err: Config{}.Check()}
	r.set(broken)
	testkit.Contains(t, r.version(r.Pool), "either a command or a url")
	r.set(r.desk("V=1"))
	testkit.Equal(t, []bool{r.set(broken), r.set(broken)}, []bool{false, false})
	testkit.Equal(t, r.version(r.Pool), "1")
}

func TestOnlyTheCurrentServerWritesTheCache(t *testing.T) {
	r := newRig(t)
	r.set(r.desk("V=1"))
	held := r.Hold(t.Context())
	r.set(r.desk("V=2"))
	testkit.Equal(t, []string{r.version(r.Pool), r.version(held)}, []string{"2", "1"})
	testkit.Check(t, r.other(r.desk("V=2")).Known(t.Context())[0].Err)
	testkit.Equal(t, len(r.pids()), 2)
}

func TestAServerThatCannotRunTwice(t *testing.T) {
	r := newRig(t)
	r.Warm(t.Context())
	for _, v := range []string{"1", "2"} {
		r.set(r.desk("ALONE=1", "V="+v))
		testkit.Equal(t, r.version(r.Pool), v)
	}
	testkit.Equal(t, r.logged("WARN"), 0)

	// That another process cannot start it says nothing of ours.
	testkit.Fails(t, r.other(r.desk("ALONE=1", "V=2")).Start(t.Context())[0].Err, "did not start")
	testkit.Check(t, r.Known(t.Context())[0].Err)
}

func TestARestartReachesOtherProcesses(t *testing.T) {
	r := newRig(t)
	r.set(r.desk("V=1"))
	r.Warm(t.Context())
	r.await("the start", func() bool { return r.logged("is running") == 1 })

	command := r.other(r.desk("V=1"))
	testkit.Must(command.Restart(t.Context(), "desk"))
	command.Close()
	testkit.Equal(t, []bool{r.Refresh(), r.Refresh()}, []bool{true, false})
	r.await("the restart", func() bool { return r.logged("is running") == 2 })
	testkit.Equal(t, []int{len(r.pids()), r.running(), r.logged("WARN")}, []int{3, 1, 0})
}

func TestAWarmServerThatDiesIsStartedAgain(t *testing.T) {
	r := newRig(t)
	r.Warm(t.Context())
	r.set(r.desk("V=1"))
	held := r.Hold(t.Context())
	var deaths []time.Time
	for i := range 2 {
		r.await("a start", func() bool { return r.logged("is running") == i+1 })
		deaths = append(deaths, time.Now())
		testkit.Check(t, testkit.Must(os.FindProcess(r.pids()[i])).Kill())
	}
	r.await("the third start", func() bool { return r.logged("is running") == 3 })
	if pause := time.Since(deaths[1]); pause < 2*firstRetry {
		t.Errorf("after its second death it was back in %v", pause)
	}
	testkit.Equal(t, r.version(held), "1")
	r.Close()
	testkit.Equal(t, []int{len(r.pids()), r.running(), r.logged("WARN")}, []int{3, 0, 1})
}

func TestAServerThatCannotStartIsTriedEverMoreRarely(t *testing.T) {
	r := newRig(t)
	missing := Entry{Name: "desk", Config: Config{Command: home.Scalar(filepath.Join(r.out, "missing"))}}
	synctest.Test(t, func(t *testing.T) {
		p := NewPool(r.home, r.log, []Entry{missing}, trusting)
		defer p.Close()
		p.Warm(t.Context())
		for _, seconds := range []int{0, 1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300} {
			time.Sleep(time.Duration(seconds) * time.Second)
			synctest.Wait()
			testkit.Equal(t, time.Since(p.current()[0].load().Failure.At), 0)
		}
	})
	testkit.Equal(t, r.logged("WARN"), 1)
}

func TestUpdatesAmidCalls(t *testing.T) {
	r := newRig(t)
	r.set(r.desk("V=0"))
	r.Warm(t.Context())
	var runs sync.WaitGroup
	for i := range 10 {
		ctx, end := context.WithCancel(t.Context())
		held := r.Hold(ctx)
		runs.Go(func() {
			defer end()
			for range 5 {
				testkit.Equal(t, r.version(held), strconv.Itoa(i))
			}
		})
		r.set(r.desk("V=" + strconv.Itoa(i+1)))
	}
	runs.Wait()
	testkit.Equal(t, r.version(r.Pool), "10")
	r.await("the old ones to stop", func() bool { return r.running() == 1 })
	testkit.Equal(t, r.logged("WARN"), 0)
}
