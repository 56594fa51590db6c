//go:build integration

package cli_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/eclipse/paho.golang/paho"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/daemon"
	"github.com/steward/steward/internal/store"
)

const modelLatency = 200 * time.Millisecond

// A cluster is workers that share a home and a PostgreSQL. Each machine has a user's folder of its own.
type cluster struct {
	site
	postgres *testkit.PostgresServer
	db       *store.DB
	env      []string
}

func newCluster(t testing.TB) *cluster {
	c := &cluster{site: newSite(t), postgres: testkit.Postgres(t)}
	c.db = testkit.Must(store.Open(t.Context(), c.postgres.URL))
	t.Cleanup(func() { testkit.Check(t, c.db.Close()) })
	testkit.WriteFile(t, c.path("mcp_servers.yaml"), fmt.Sprintf("servers: {desk: {command: desk, args: [%q]}}", c.dir))
	c.setActions(nil)
	return c
}

func (c *cluster) on(machine string) process {
	p := c.prepare()
	p.Env = slices.Concat(p.Env, c.env, []string{"STEWARD_DATABASE_URL=" + c.postgres.URL, "STEWARD_MACHINE=" + machine, "HOME=" + filepath.Join(c.dir, machine)})
	return p
}

// start starts a worker on each of the machines, all at once, and waits for them.
func (c *cluster) start(machines ...string) (workers []process) {
	for _, machine := range machines {
		p := c.on(machine)
		testkit.Check(c.t, p.Start())
		c.t.Cleanup(func() {
			if _ = p.Wait(); c.t.Failed() { // the test's end has killed it
				c.t.Logf("worker %d on %s said:\n%s", p.Process.Pid, machine, p.stderr)
			}
		})
		workers = append(workers, p)
	}
	for _, p := range workers {
		c.await("a worker to answer", func() bool { return c.post(p, "/healthz", "", "") != 0 })
	}
	return workers
}

// post returns the status of a worker's answer, or 0.
func (c *cluster) post(to process, path, key, body string) int {
	url, err := store.First(c.t.Context(), c.db, store.Column[string], `SELECT url FROM fleet_workers WHERE pid = $1`, to.Process.Pid)
	if err != nil {
		return 0
	}
	request := testkit.Must(http.NewRequestWithContext(c.t.Context(), http.MethodPost, url+path, strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(testkit.ReadFile(c.t, c.path("serve.token"))))
	request.Header.Set("Idempotency-Key", key)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	return response.StatusCode
}

func (c *cluster) steward(machine string, args ...string) string {
	p := c.on(machine)
	p.Args = append(p.Args[:1], args...)
	out, _ := p.Output() // what it prints tells
	return string(out) + p.stderr.String()
}

func (c *cluster) await(what string, condition func() bool) {
	c.t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			c.t.Fatalf("waited in vain for %s; the runs are %q", what, c.column(`SELECT status || ' ' || error || ': ' || count(*) FROM runs GROUP BY status, error`))
		}
	}
}

func (c *cluster) column(query string, args ...any) []string {
	return testkit.Must(store.All(c.t.Context(), c.db, store.Column[string], query, args...))
}

// count takes what follows FROM. It is -1 while the database cannot say.
func (c *cluster) count(from string, args ...any) int {
	n, err := store.First(c.t.Context(), c.db, store.Column[int], `SELECT count(*) FROM `+from, args...)
	if err != nil {
		return -1
	}
	return n
}

func (c *cluster) awaitSettled(n int) {
	c.t.Helper()
	c.await(fmt.Sprint(n, " firings to end"), func() bool { return c.count(`action_firings WHERE status <> ''`) >= n })
}

func (c *cluster) sent() []string {
	return strings.Fields(testkit.ReadFile(c.t, filepath.Join(c.dir, "sent")))
}

// slots gives the cluster n actions that are all due at once.
func (c *cluster) slots(n int) {
	actions := make([]string, n)
	for i := range actions {
		actions[i] = fmt.Sprintf(`{"name": "job%d", "prompt": "Send", "allow": ["desk__send"], "trigger": {"type": "interval", "every": "24h"}}`, i)
	}
	c.setActions(actions)
}

func TestAFleetOutlivesAKillAPauseAndARestartOfItsDatabase(t *testing.T) {
	const runs = 1000
	c := newCluster(t)
	c.env = []string{"STEWARD_WORKERS=8"}
	var unknown, hold sync.Map
	resumed := make(chan struct{})
	c.api.Follow(func(r testkit.Request) testkit.Reply {
		name := soakName.FindStringSubmatch(r.Text)[1]
		time.Sleep(modelLatency)
		if r.Round > 0 {
			unknown.Store(name, strings.Contains(r.Results[0], "outcome is unknown"))
			return testkit.Say("Sent")
		}
		// The paused worker is to wake to a reply that tells it to act.
		if _, again := hold.LoadOrStore(name, true); name == "job0" && !again {
			select {
			case <-resumed:
			case <-t.Context().Done():
			}
		}
		return testkit.Use("desk__send", fmt.Sprintf(`{"text": %q}`, name))
	})
	c.slots(1)
	paused := c.start("desk")[0]
	c.await("the first request", func() bool { return len(c.api.Requests()) > 0 })
	killed := c.start("attic", "desk")[0]
	c.slots(runs)

	c.awaitSettled(runs / 10)
	testkit.Check(t, killed.Process.Kill())
	c.awaitSettled(runs / 5)
	testkit.Check(t, paused.Process.Signal(syscall.SIGSTOP))
	close(resumed)
	c.awaitSettled(runs / 3)
	c.postgres.Stop()
	c.postgres.Start()
	c.await("the paused worker's run to end elsewhere", func() bool { return c.count(`action_firings WHERE action = 'job0' AND status <> ''`) == 1 })
	c.await("the paused worker to be struck off", func() bool { return c.count(`fleet_workers`) == 1 })
	testkit.Check(t, paused.Process.Signal(syscall.SIGCONT))
	c.await("the paused worker to come back", func() bool { return c.count(`fleet_workers`) == 2 })
	c.awaitSettled(runs)
	c.await("an empty queue", func() bool {
		return c.count(`public_queue.workflow_status WHERE status IN ('PENDING', 'ENQUEUED')`) == 0
	})
	testkit.Check(t, paused.end(syscall.SIGTERM))

	testkit.Equal(t, c.column(`SELECT status || error || ' ' || count(*) FROM runs GROUP BY status, error`), []string{fmt.Sprint("done ", runs)})
	testkit.Equal(t, c.column(`SELECT count(*) || ' of ' || count(DISTINCT action) FROM action_firings`), []string{fmt.Sprint(runs, " of ", runs)})
	sent, unsure := map[string]int{}, 0
	for _, name := range c.sent() {
		sent[name]++
	}
	for name, maybe := range unknown.Range {
		if maybe == true {
			unsure++
		}
		if n := sent[name.(string)]; n > 1 || n == 0 && maybe == false {
			t.Errorf("%s had its effect %d times", name, n)
		}
	}
	t.Logf("%d runs, %d of them taken up again; %d effects, and %d with an unknown outcome; %d requests",
		runs, c.count(`runs WHERE attempt > 1`), len(sent), unsure, len(c.api.Requests()))
}

func TestAFleetHearsEachEventOnce(t *testing.T) {
	c, broker := newCluster(t), testkit.Mosquitto(t)
	for _, machine := range []string{"desk", "attic"} {
		testkit.WriteFile(t, filepath.Join(c.dir, machine, "in", "old"), "")
	}
	testkit.WriteFile(t, c.path("event-schedules.json"), fmt.Sprintf(`{
		"event_sources": {"mqtt": {"broker": %q, "port": %d}, "file": {"debounce_seconds": 0.05}},
		"actions": [
			{"name": "kg-synthesis", "prompt": "-", "enabled": false, "trigger": {"type": "webhook"}},
			{"name": "hook", "prompt": "Hook", "reminder": true, "trigger": {"type": "webhook", "debounce": "1s"}},
			{"name": "door", "prompt": "Door", "reminder": true, "trigger": {"type": "mqtt", "topic": "door", "debounce": "1s"}},
			{"name": "file", "prompt": "Note it", "allow": ["write_file"], "trigger": {"type": "file", "path": "~/in/*", "debounce": "1s"}}
		]}`, broker.Host, broker.Port))
	c.api.Follow(testkit.Steps(testkit.Use("write_file", `{"path": "noted", "content": "x"}`), testkit.Say("Noted")))
	publish := func(payload string) {
		conn := testkit.Must(new(net.Dialer).DialContext(t.Context(), "tcp", net.JoinHostPort(broker.Host, strconv.Itoa(broker.Port))))
		client := paho.NewClient(paho.ClientConfig{Conn: conn})
		testkit.Must(client.Connect(t.Context(), &paho.Connect{CleanStart: true}))
		testkit.Must(client.Publish(t.Context(), &paho.Publish{Topic: "door", QoS: 1, Payload: []byte(payload)}))
		testkit.Check(t, client.Disconnect(&paho.Disconnect{}))
	}
	heard := func(action string) []string {
		return c.column(`SELECT body::json->>'payload' FROM action_events WHERE action = $1 AND firing_id <> '' ORDER BY received_at`, action)
	}
	listening := func(p process) bool {
		var info daemon.Info
		return json.Unmarshal([]byte(testkit.ReadFile(t, c.path("serve.json"))), &info) == nil && info.PID == p.Process.Pid && info.Sources[0].Live
	}
	first := c.start("desk")[0]
	c.await("the broker", func() bool { return strings.Count(c.steward("desk", "status"), ": listening") == 2 })
	attic := c.start("attic")[0]
	c.await("the attic's files", func() bool { return listening(attic) })
	workers := []process{first, attic, c.start("desk")[0]}
	testkit.Equal(t, strings.Count(c.steward("cellar", "status"), "\nWorker "), 3)

	for _, p := range workers {
		testkit.Equal(t, c.post(p, "/hooks/hook", "same", "ring"), http.StatusAccepted)
	}
	publish("one")
	testkit.WriteFile(t, filepath.Join(c.dir, "desk", "in", "new"), "x")
	c.awaitSettled(3)
	testkit.WriteFile(t, filepath.Join(c.dir, "attic", "in", "new"), "x")
	c.awaitSettled(4)
	testkit.Equal(t, []int{len(heard("hook")), len(heard("door")), len(heard("file"))}, []int{1, 1, 2})
	testkit.Equal(t, c.column(`SELECT r.machine || ' ' || u.machine FROM runs r JOIN undo_files u ON u.run_id = r.id ORDER BY r.created_at`), []string{"desk desk", "attic attic"})

	run, noted := c.column(`SELECT id FROM runs WHERE machine = 'desk'`)[0], filepath.Join(c.dir, "desk", "steward", "default", "workspace", "noted")
	testkit.Contains(t, c.steward("attic", "undo", run), "it was changed on the machine desk")
	testkit.Equal(t, testkit.ReadFile(t, noted), "x")
	c.steward("desk", "undo")
	testkit.Equal(t, testkit.ReadFile(t, noted), "")

	// The broker sends this to the paused worker, and again to its successor.
	c.await("a moment outside a transaction", func() bool {
		testkit.Check(t, first.Process.Signal(syscall.SIGCONT))
		testkit.Check(t, first.Process.Signal(syscall.SIGSTOP))
		return c.count(`pg_locks WHERE locktype = 'advisory'`) == 0
	})
	publish("two")
	testkit.Must(c.db.Exec(t.Context(), `UPDATE fleet_workers SET expires_at = $2 WHERE pid = $1`, first.Process.Pid, store.Now()))
	c.await("the second message", func() bool { return len(heard("door")) == 2 })
	testkit.Check(t, first.Process.Signal(syscall.SIGCONT))
	publish("three")
	c.await("the third message", func() bool { return slices.Contains(heard("door"), "three") })
	testkit.Check(t, first.end(syscall.SIGTERM))
	testkit.Equal(t, c.column(`SELECT body::json->>'payload' FROM action_events WHERE action = 'door' ORDER BY received_at`), []string{"one", "two", "three"})
}

func TestAFleetHasOneBudgetAndLooksOnceAtWhatItWatches(t *testing.T) {
	const runs, workers = 30, 3
	c := newCluster(t)
	c.env = []string{"STEWARD_WORKERS=1", "STEWARD_BUDGET_DAY=5"}
	c.api.Follow(func(testkit.Request) testkit.Reply {
		time.Sleep(modelLatency)
		return testkit.Reply{Text: "That cost a dollar", Output: 100_000}
	})
	testkit.WriteFile(t, filepath.Join(c.dir, "pitch"), "read-only")
	c.start("desk", "attic", "cellar")
	c.slots(runs)
	c.awaitSettled(runs)
	if n := len(c.api.Requests()); n < 5 || n > 5+workers-1 { // each of the others may have one under way
		t.Errorf("a budget for 5 requests allowed %d", n)
	}
	testkit.Equal(t, c.count(`runs WHERE error LIKE '%budget is spent%'`), runs-len(c.api.Requests()))

	c.setActions([]string{`{"name": "eye", "prompt": "Seen", "reminder": true,
		"watch": {"tool": "desk__send", "arguments": {"text": "look"}}, "trigger": {"type": "interval", "every": "24h"}}`})
	c.awaitSettled(runs + 1)
	testkit.Equal(t, c.sent(), []string{"look"})
}

func TestAFleetIsNotHeldUpByAnEmptyHomeOrAQueueThatRemembersMore(t *testing.T) {
	c := newCluster(t)
	c.setActions([]string{`{"name": "hook", "prompt": "Hook", "trigger": {"type": "webhook", "debounce": "1s"}}`})
	worker := c.start("desk")[0]
	c.env = []string{"STEWARD_HOME=" + t.TempDir()}
	testkit.Check(t, c.start("attic")[0].end(syscall.SIGTERM))
	testkit.Equal(t, c.post(worker, "/hooks/hook", "", ""), http.StatusAccepted)
	c.awaitSettled(1)

	c.await("the job's end", func() bool { return c.count(`public_queue.workflow_status WHERE status = 'SUCCESS'`) == 1 })
	testkit.Must(c.db.Exec(t.Context(), `UPDATE runs SET status = 'interrupted', attempt = 0`)) // as in an older backup
	c.await("the run to go on", func() bool { return c.count(`runs WHERE status = 'done' AND attempt = 2`) == 1 })
}

// BenchmarkFleet times runs of one request each, from the edit that makes them all due to the end of the last.
func BenchmarkFleet(b *testing.B) {
	binary := buildSteward(b)
	for _, each := range []int{4, 32} {
		for workers := 1; workers <= 3; workers++ {
			b.Run(fmt.Sprintf("at-once=%d/workers=%d", each, workers), func(b *testing.B) {
				c := newCluster(b)
				c.binary, c.env = binary, []string{fmt.Sprint("STEWARD_WORKERS=", each)}
				testkit.Check(b, os.Remove(c.path("mcp_servers.yaml")))
				c.api.Follow(func(testkit.Request) testkit.Reply { time.Sleep(modelLatency); return testkit.Say("Done") })
				c.start([]string{"desk", "attic", "cellar"}[:workers]...)
				b.ResetTimer()
				c.slots(b.N)
				c.awaitSettled(b.N)
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "runs/s")
			})
		}
	}
}
