package daemon_test

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/daemon"
	"github.com/steward/steward/internal/session"
)

func TestOneDaemonAHome(t *testing.T) {
	if testkit.OnPostgres() {
		t.Skip("the workers of a fleet may share a home")
	}
	r := newRig(t)
	r.serve(job("hook", "Go", hooked))
	first := r.info
	testkit.Equal(t, testkit.Must(daemon.Running(t.Context(), r.Assistant)).Token, first.Token)
	for _, name := range []string{"serve.json", "serve.token", "queue.db"} {
		testkit.Equal(t, testkit.Must(os.Stat(r.Home.Path(name))).Mode(), 0o600)
	}
	testkit.Fails(t, r.try(), fmt.Sprintf("(process %d, at %s)", os.Getpid(), first.URL))
	left := r.read("$BOT/serve.json")
	testkit.Contains(t, left, first.URL)

	r.stop()
	testkit.Equal(t, r.read("$BOT/serve.json"), "")
	r.write("$BOT/serve.json", left) // as after a kill
	testkit.Equal(t, testkit.Must(daemon.Running(t.Context(), r.Assistant)) == nil, true)
	r.serve()
	testkit.Equal(t, r.info.URL+r.info.Token, first.URL+first.Token)
	testkit.Equal(t, len(r.api.Requests()), 0)
}

func TestBadSettingsStopTheStart(t *testing.T) {
	for name, value := range map[string]string{
		"STEWARD_WORKERS": "0", "STEWARD_ALERT_CHANNELS": "pigeon", "STEWARD_PUBLIC_URL": "bot.example", "STEWARD_TLS_CERT_FILE": "none.pem",
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			t.Setenv(name, value)
			testkit.Fails(t, r.try(), name)
			testkit.Equal(t, r.Serving(), false)
		})
	}
}

func TestStoppingWhileStartingIsNoError(t *testing.T) {
	r := newRig(t)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	testkit.Check(t, daemon.Serve(ctx, r.Assistant, daemon.Config{}))
}

func TestWorkersAreBounded(t *testing.T) {
	r := newRig(t)
	t.Setenv("STEWARD_WORKERS", "2")
	open := r.gated(testkit.Steps(testkit.Say("ok")))
	r.serve(job("a", "Go", atOnce), job("b", "Go", atOnce), job("c", "Go", atOnce), job("d", "Go", atOnce), job("tea", "Now", hooked, `"reminder": true`))
	r.awaitRequests(2)
	r.fire("tea", "")
	r.expect("tea: Now") // which needs no worker
	testkit.Equal(t, testkit.Must(r.Sessions.Counts(t.Context())), map[session.Status]int{session.Running: 2, session.Queued: 2})
	open()
	r.awaitRuns(4, session.Done)
	testkit.Equal(t, len(r.api.Requests()), 4)
}

func TestStoppingLetsShortRunsEndAndResumesTheOthers(t *testing.T) {
	r := newRig(t)
	r.withDesk()
	steps := func(last testkit.Reply) testkit.Script {
		return func(request testkit.Request) testkit.Reply {
			if strings.Contains(request.Text, `"short"`) {
				time.Sleep(time.Second)
				return testkit.Say("in time")
			}
			return testkit.Steps(testkit.Use("desk__send", `{"text": "once"}`), last)(request)
		}
	}
	r.api.Follow(steps(testkit.Reply{Hang: true}))
	r.serve(job("long", "Go", atOnce, `"allow": ["desk__send"]`), job("short", "Go", hooked))
	r.awaitRequests(2)
	r.fire("short", "")
	r.awaitRequests(3)
	r.stop()
	testkit.Equal(t, [2]int{len(r.runs(session.Done)), len(r.runs(session.Interrupted))}, [2]int{1, 1})

	r.api.Follow(steps(testkit.Say("resumed")))
	r.serve()
	r.expect("short: in time")
	r.expect("long: resumed")
	testkit.Equal(t, len(r.api.Requests()), 1)
	testkit.Equal(t, r.read("$WS/sent"), "once\n")
}

func TestARunOutlastsADatabaseThatRefusesIt(t *testing.T) {
	if testkit.OnPostgres() {
		t.Skip("the trigger is written for SQLite")
	}
	r := newRig(t)
	testkit.Must(r.DB.Exec(t.Context(), `CREATE TRIGGER refuse BEFORE UPDATE ON runs BEGIN SELECT raise(FAIL, 'the disk is full'); END`))
	r.serve(job("job", "Go", atOnce))
	r.awaitRuns(1, session.Queued)
	time.Sleep(time.Second) // nothing shows that a worker has tried
	testkit.Must(r.DB.Exec(t.Context(), `DROP TRIGGER refuse`))
	r.expect("job: ok")
}

func TestAReloadSparesTheRunInProgress(t *testing.T) {
	r := newRig(t)
	r.withDesk()
	open := r.gated(testkit.Steps(testkit.Use("desk__echo", `{"text": "hello"}`), testkit.Say("finished")))
	r.serve(job("old", "Go", atOnce))
	r.awaitRequests(1)
	r.script("new.awl", "@return colour")
	r.write("$BOT/variables.yaml", "colour: teal")
	r.write("$BOT/mcp_servers.yaml", "servers: [")
	r.expect("A file is not valid")
	r.actions(job("new", "new.awl", atOnce))
	r.expect("new: teal")
	open()
	r.awaitRuns(2, session.Done)
	testkit.Contains(t, r.api.Last().Results[0], "echo: hello")
	testkit.Equal(t, r.read("$WS/starts"), "\n")
}

func TestABrokenFileKeepsItsLastGoodVersion(t *testing.T) {
	r := newRig(t)
	r.write("$BOT/event-schedules.json", "[")
	r.serve()
	r.expect("The actions were not reloaded")
	r.actions(job("hook", "Heard", hooked, `"reminder": true`), job("mended", "Yes", atOnce, `"reminder": true`))
	r.expect("mended: Yes")

	r.write("$BOT/event-schedules.json", "{\n\"actions\": [,")
	r.expect("The actions were not reloaded: $BOT/event-schedules.json:2")
	r.fire("hook", "")
	r.expect("hook: Heard")

	testkit.Check(t, os.Remove(r.Actions.Path()))
	r.await("the actions to go", func() bool { return r.request("POST /hooks/hook", "", r.token()) == 404 })
}

func TestOlderFilesAreMigratedAtTheStart(t *testing.T) {
	r := newRig(t)
	r.write("$BOT/schedules.json", `{"monitors": [{"name": "older", "prompt": "Go", "interval": "1h", "notify": true}, {"name": "bad", "prompt": "Go"}]}`)
	r.serve(job("hook", "Go", hooked))
	r.expect("older: ok")
	r.expect("Some older actions were not migrated: $BOT/schedules.json:1")
	testkit.Equal(t, r.read("$BOT/schedules.json"), "")
}
