package cli_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/daemon"
)

// A site is a home whose daemon is a process of its own.
type site struct {
	t      testing.TB
	api    *testkit.API
	binary string
	dir    string // the user's folder
}

func newSite(t testing.TB) site {
	return site{t, testkit.NewAPI(t), "steward", testkit.Must(filepath.EvalSymlinks(t.TempDir()))}
}

func (s site) path(name ...string) string { return filepath.Join(s.dir, "bot", filepath.Join(name...)) }

func (s site) setActions(actions []string) {
	actions = append(actions, `{"name": "kg-synthesis", "prompt": "-", "enabled": false, "trigger": {"type": "webhook"}}`)
	testkit.Check(s.t, os.MkdirAll(s.path(), 0o700))
	testkit.Check(s.t, userfile.Write(s.path("event-schedules.json"), []byte(`{"actions": [`+strings.Join(actions, ",\n")+"]}\n")))
}

// A process is a running daemon.
type process struct {
	*exec.Cmd
	site
	stderr *strings.Builder
}

func (s site) prepare() process {
	p := process{exec.CommandContext(s.t.Context(), s.binary, "serve"), s, new(strings.Builder)}
	bus, nowhere := testkit.NoDesktop(s.dir)
	p.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "STEWARD_HOME=" + s.path(), "STEWARD_BUDGET_DAY=0", "GORACE=atexit_sleep_ms=0", bus + "=" + nowhere}
	for name, value := range s.api.Env() {
		p.Env = append(p.Env, name+"="+value)
	}
	p.Stderr = p.stderr
	return p
}

func (s site) serve() process {
	p := s.prepare()
	testkit.Check(s.t, p.Start())
	return p
}

// ready waits for serve.json.
func (p process) ready() (info daemon.Info) {
	p.t.Helper()
	if !eventually(func() bool {
		return json.Unmarshal([]byte(testkit.ReadFile(p.t, p.path("serve.json"))), &info) == nil && info.PID == p.Process.Pid
	}) {
		p.t.Fatalf("the daemon did not get ready: %v\n%s", p.end(syscall.SIGKILL), p.stderr)
	}
	return info
}

func (p process) end(signal os.Signal) error {
	testkit.Check(p.t, p.Process.Signal(signal))
	return p.Wait()
}

// megabytes reads a size from the kernel's account of the process.
func (p process) megabytes(field string) float64 {
	status := testkit.ReadFile(p.t, fmt.Sprintf("/proc/%d/status", p.Process.Pid))
	return testkit.Must(strconv.ParseFloat(regexp.MustCompile(field + `:\s*(\d+)`).FindStringSubmatch(status)[1], 64)) * 1024 / 1e6
}

// cpu returns the processor time that the process has had.
func (p process) cpu() time.Duration {
	_, stat, _ := strings.Cut(testkit.ReadFile(p.t, fmt.Sprintf("/proc/%d/stat", p.Process.Pid)), ") ")
	const user, system, tick = 11, 12, 10 * time.Millisecond
	fields := strings.Fields(stat)
	return time.Duration(testkit.Must(strconv.Atoi(fields[user]))+testkit.Must(strconv.Atoi(fields[system]))) * tick
}

func TestServeOutlivesItsConsoleAndStopsOnSIGTERM(t *testing.T) {
	s := newSite(t)
	s.setActions([]string{`{"name": "tick", "prompt": "Tick", "reminder": true, "notification_channels": ["console", "file"], "trigger": {"type": "interval", "every": "1s"}}`})
	p := s.prepare()
	console := testkit.Must(p.StdoutPipe())
	testkit.Check(t, p.Start())
	testkit.Check(t, console.Close())
	p.ready()
	eventually(func() bool { return strings.Count(testkit.ReadFile(t, s.path("notifications.jsonl")), "\n") >= 2 })
	testkit.Check(t, p.end(syscall.SIGTERM))
	testkit.Equal(t, testkit.ReadFile(t, s.path("serve.json")), "")
}

func buildSteward(b *testing.B) (binary string) {
	binary = filepath.Join(b.TempDir(), "steward")
	build := exec.CommandContext(b.Context(), "go", "build", "-o", binary, "../../cmd/steward")
	build.Env, build.Stderr = append(os.Environ(), "CGO_ENABLED=0"), os.Stderr
	testkit.Check(b, build.Run())
	return binary
}

// BenchmarkIdleDaemon measures the binary as it is installed, with 1,000 actions
// that are not due, for a second each time round. It then lets 20 more come due,
// and times each from its slot to its first request.
func BenchmarkIdleDaemon(b *testing.B) {
	s := newSite(b)
	s.binary = buildSteward(b)

	later := time.Now().Add(6 * time.Hour)
	var actions []string
	add := func(name, trigger string, args ...any) {
		actions = append(actions, fmt.Sprintf(`{"name": %q, "prompt": "Look at %[1]s", "trigger": {%s}}`, name, fmt.Sprintf(trigger, args...)))
	}
	for i := range 200 {
		folder := filepath.Dir(testkit.WriteFile(b, fmt.Sprintf("%s/in/%d/file", s.dir, i), ""))
		add(fmt.Sprint("file-", i), `"type": "file", "path": %q`, folder)
		add(fmt.Sprint("hook-", i), `"type": "webhook"`)
		add(fmt.Sprint("cron-", i), `"type": "cron", "expr": "%d %d * * *", "timezone": "UTC"`, i%60, later.UTC().Hour())
		add(fmt.Sprint("daily-", i), `"type": "schedule", "at": %q, "days": "daily", "timezone": "UTC"`, later.UTC().Format("15:04"))
		add(fmt.Sprint("once-", i), `"type": "once", "at": %q`, later.Format(time.RFC3339))
	}
	s.setActions(actions)
	p := s.serve()
	p.ready()
	time.Sleep(3 * time.Second) // for the chores of a start
	before := p.cpu()
	for b.Loop() {
		time.Sleep(time.Second)
	}
	b.ReportMetric(100*float64(p.cpu()-before)/float64(b.Elapsed()), "%core")
	b.ReportMetric(p.megabytes("VmRSS"), "MB")
	b.ReportMetric(float64(len(s.api.Requests())), "requests")

	slots, delays, which := make([]time.Time, 20), make(chan time.Duration, 20), regexp.MustCompile(`Look at due-(\d+)`)
	for i := range slots {
		slots[i] = time.Now().Add(3*time.Second + time.Duration(i)*1130*time.Millisecond) // at every phase of the tick
		add(fmt.Sprint("due-", i), `"type": "once", "at": %q`, slots[i].Format(time.RFC3339Nano))
	}
	s.api.Follow(func(r testkit.Request) testkit.Reply {
		prompts := which.FindAllStringSubmatch(r.Text, -1) // the earlier ones are recalled
		delays <- time.Since(slots[testkit.Must(strconv.Atoi(prompts[len(prompts)-1][1]))])
		return testkit.Say("ok")
	})
	before = p.cpu()
	s.setActions(actions)
	time.Sleep(time.Until(slots[len(slots)-1]))
	if !eventually(func() bool { return len(delays) == len(slots) }) {
		b.Fatalf("only %d actions have started: %v\n%s", len(delays), p.end(syscall.SIGKILL), p.stderr)
	}
	var measured []time.Duration
	for range slots {
		measured = append(measured, <-delays)
	}
	slices.Sort(measured)
	testkit.Equal(b, len(s.api.Requests()), len(slots))
	b.ReportMetric(float64(measured[len(slots)/2].Milliseconds()), "median-start-ms")
	b.ReportMetric(float64(measured[len(slots)-1].Milliseconds()), "worst-start-ms")
	b.ReportMetric(float64((p.cpu()-before).Milliseconds())/float64(len(slots)), "cpu-ms/action")
	b.ReportMetric(p.megabytes("VmHWM"), "peak-MB")
	b.ReportMetric(0, "ns/op")
	testkit.Check(b, p.end(syscall.SIGTERM))
}
