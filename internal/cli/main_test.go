package cli_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/cli"
	"github.com/steward/steward/internal/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	testscript.Main(m, map[string]func(){
		"steward": func() { os.Exit(cli.Main()) },
		"desk":    testkit.Desk,
	})
}

// TestScripts runs testdata/*.txtar. A script starts in the workspace $WORK;
// the bot's home is $WORK/home, and the model is scripted. Its extra commands:
//
//	model STEP...     script the replies, in order of arrival; the last repeats. A step is
//	                  'say TEXT', 'call TOOL JSON', 'fail STATUS TEXT', 'spend TOKENS TOOL JSON' or 'hang'
//	requests N        there have been N requests, or soon are; the last one's text goes to stdout
//	request           the last request's JSON goes to stdout
//	exits N ARGS...   steward ARGS exits with status N
//	capture VAR RE    set VAR to the first group of RE in stdout
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata", RequireExplicitExec: true, Setup: setUpScript,
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"model": scriptModel, "requests": awaitRequests, "request": printRequest, "exits": exits, "capture": capture,
		},
	})
}

type apiKey struct{}

// A scriptT lets the API fail the script that it serves.
type scriptT struct{ *testscript.Env }

func (s scriptT) Cleanup(f func())                  { s.Defer(f) }
func (s scriptT) Errorf(format string, args ...any) { s.T().(testing.TB).Errorf(format, args...) }

func setUpScript(env *testscript.Env) error {
	api := testkit.NewAPI(scriptT{env})
	env.Values[apiKey{}] = api
	for name, value := range api.Env() {
		env.Setenv(name, value)
	}
	env.Setenv("HOME", filepath.Join(env.WorkDir, "user"))
	env.Setenv("STEWARD_HOME", filepath.Join(env.WorkDir, "home"))
	env.Setenv(testkit.DatabaseOf(env.Getenv("STEWARD_HOME")))
	env.Setenv(testkit.NoDesktop(env.WorkDir))
	env.Setenv("GORACE", "atexit_sleep_ms=0")
	return nil
}

func apiOf(ts *testscript.TestScript) *testkit.API { return ts.Value(apiKey{}).(*testkit.API) }

func scriptModel(ts *testscript.TestScript, _ bool, steps []string) {
	var replies []testkit.Reply
	for _, step := range steps {
		verb, rest, _ := strings.Cut(strings.NewReplacer("$WORK", ts.Getenv("WORK"), "<ESC>", "\x1b").Replace(step), " ")
		first, others, _ := strings.Cut(rest, " ")
		number, _ := strconv.Atoi(first)
		tool, args, _ := strings.Cut(others, " ")
		reply, ok := map[string]testkit.Reply{
			"say": testkit.Say(rest), "call": testkit.Use(first, others), "fail": {Status: number, Text: others}, "hang": {Hang: true},
			"spend": {Output: number, Calls: []testkit.Call{{Name: tool, Args: args}}},
		}[verb]
		if !ok {
			ts.Fatalf("unknown step %q", step)
		}
		replies = append(replies, reply)
	}
	var arrived atomic.Int32
	apiOf(ts).Follow(func(testkit.Request) testkit.Reply { return replies[min(int(arrived.Add(1)), len(replies))-1] })
}

// eventually polls, since what it waits for happens in another process.
func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(30 * time.Second); !condition(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func awaitRequests(ts *testscript.TestScript, _ bool, args []string) {
	want, err := strconv.Atoi(args[0])
	ts.Check(err)
	api := apiOf(ts)
	eventually(func() bool { return len(api.Requests()) >= want })
	if got := len(api.Requests()); got != want {
		ts.Fatalf("%d requests, want %d", got, want)
	}
	if want > 0 {
		_, err = ts.Stdout().Write([]byte(api.Last().Text))
		ts.Check(err)
	}
}

func printRequest(ts *testscript.TestScript, _ bool, _ []string) {
	_, err := ts.Stdout().Write([]byte(apiOf(ts).Last().Body))
	ts.Check(err)
}

func exits(ts *testscript.TestScript, _ bool, args []string) {
	if err := ts.Exec("steward", args[1:]...); err == nil || err.Error() != "exit status "+args[0] {
		ts.Fatalf("got %v, want exit status %s", err, args[0])
	}
}

func capture(ts *testscript.TestScript, _ bool, args []string) {
	match := regexp.MustCompile("(?m)" + args[1]).FindStringSubmatch(ts.ReadFile("stdout"))
	if match == nil {
		ts.Fatalf("no match for %s in stdout", args[1])
	}
	ts.Setenv(args[0], match[1])
}
