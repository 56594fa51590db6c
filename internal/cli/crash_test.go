package cli_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/store"
)

var (
	kills = flag.Int("kills", usualKills, "how often each crash test kills a run")
	seed  = flag.Uint64("seed", 1, "chooses the moments of those kills")
)

const crashSteps = 20

// crashStep leaves its number in the workspace, by one of three ways, or only reads.
func crashStep(r testkit.Request) testkit.Reply {
	if r.Round == crashSteps {
		return testkit.Say("finished")
	}
	return []testkit.Reply{
		testkit.Use("desk__send", fmt.Sprintf(`{"text": "%d"}`, r.Round)),
		testkit.Use("edit_file", fmt.Sprintf(`{"path": "edited", "old_string": "END", "new_string": "%d\nEND"}`, r.Round)),
		testkit.Use("run_shell", fmt.Sprintf(`{"command": "echo %d >> echoed", "access": "host"}`, r.Round)),
		testkit.Use("read_file", fmt.Sprintf(`{"path": "edited", "limit": %d}`, r.Round)),
	}[r.Round%4]
}

type crashRig struct {
	t         *testing.T
	api       *testkit.API
	workspace string
}

// steward runs a command. If life is not 0 it is killed after that long, and may print nothing.
func (c crashRig) steward(life time.Duration, into any, args ...string) (killed bool) {
	c.t.Helper()
	var out, problems strings.Builder
	cmd := exec.CommandContext(c.t.Context(), "steward", append([]string{"--json"}, args...)...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = c.workspace, &out, &problems
	testkit.Check(c.t, cmd.Start())
	if life > 0 {
		defer time.AfterFunc(life, func() { _ = cmd.Process.Kill() }).Stop()
	}
	err := cmd.Wait()
	if !cmd.ProcessState.Exited() {
		return true
	}
	if err != nil && cmd.ProcessState.ExitCode() != 3 || json.Unmarshal([]byte(out.String()), into) != nil {
		c.t.Fatalf("steward %v: %v\n%s%s", args, err, &out, &problems)
	}
	return false
}

// lifetime picks when to kill a run. The last one is left to finish, since on a
// machine that has become busy, it might never get further within whole.
func lifetime(random *rand.Rand, whole time.Duration, killed int) time.Duration {
	if killed >= *kills {
		return 0
	}
	return 1 + time.Duration(random.Int64N(int64(whole)))
}

type crashRun struct {
	Run, Status, Answer string
}

// TestCrashes kills runs of twenty steps with SIGKILL, and resumes them until they finish.
func TestCrashes(t *testing.T) {
	c := crashRig{t, testkit.NewAPI(t), t.TempDir()}
	testkit.Isolate(t, c.api.Env())
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	home := os.Getenv("STEWARD_HOME")
	testkit.WriteFile(t, home+"/allowed_commands.json", `["echo"]`)
	testkit.WriteFile(t, home+"/allowed_paths.json", fmt.Sprintf(`[%q]`, c.workspace))
	c.steward(0, new(any), "mcp", "add", "desk", "desk", c.workspace)

	var inbox []struct{ ID string }
	c.reset()
	c.steward(0, new(any), "ask", "Go")
	c.steward(0, &inbox, "inbox")
	start := time.Now()
	c.steward(0, new(any), "approve", inbox[0].ID, "--always")
	whole := time.Since(start)

	random, killed, runs, unknown := rand.New(rand.NewPCG(*seed, 0)), 0, 0, 0
	for ; killed < *kills; runs++ {
		c.reset()
		session := fmt.Sprint("crash-", runs)
		var run crashRun
		for args, logged := []string{"ask", "--session", session, "Go"}, 0; ; killed++ {
			before := len(c.api.Requests())
			wasKilled := c.steward(lifetime(random, whole, killed), &run, args...)
			// The model answers by round, so a logged reply's round must not come again.
			for i, request := range c.api.Requests()[before:] {
				if request.Round < logged {
					t.Fatalf("request %d asked again for reply %d of %d logged", i, request.Round, logged)
				}
			}
			if !wasKilled {
				break
			}
			var id string
			if id, logged = c.inspect(session); id != "" {
				args = []string{"runs", "resume", id}
			}
		}
		testkit.Equal(t, run.Status+" "+run.Answer, "done finished")
		unknown += c.checkEffects()
	}
	t.Logf("%d kills in %d runs; %d calls ended with an unknown outcome", killed, runs, unknown)
}

func (c crashRig) reset() {
	c.api.Follow(crashStep)
	for name, content := range map[string]string{"sent": "", "echoed": "", "edited": "END\n"} {
		testkit.WriteFile(c.t, filepath.Join(c.workspace, name), content)
	}
}

// inspect checks the database after a kill. It returns the session's run, if
// it has one yet, and the number of replies in its log.
func (c crashRig) inspect(session string) (run string, replies int) {
	ctx := c.t.Context()
	db := testkit.Must(store.Open(ctx, testkit.Database(os.Getenv("STEWARD_HOME")+"/state.db")))
	defer db.Close()
	testkit.Check(c.t, db.Check(ctx))
	return testkit.Must(store.First(ctx, db, store.Column[string], `SELECT coalesce(max(id), '') FROM runs WHERE session_id = $1`, session)),
		testkit.Must(store.First(ctx, db, store.Column[int],
			`SELECT count(*) FROM session_items WHERE session_id = $1 AND body ->> 'role' = 'assistant'`, session))
}

// checkEffects wants each effect exactly once, or at most once if the model was
// told that its outcome is unknown. It returns the number of those.
func (c crashRig) checkEffects() (unknown int) {
	var effects []string
	for _, name := range []string{"sent", "echoed", "edited"} {
		effects = append(effects, strings.Fields(testkit.ReadFile(c.t, filepath.Join(c.workspace, name)))...)
	}
	last := slices.MaxFunc(c.api.Requests(), func(a, b testkit.Request) int { return a.Round - b.Round })
	testkit.Equal(c.t, len(last.Results), crashSteps)
	for step, result := range last.Results {
		times := len(effects) - len(slices.DeleteFunc(slices.Clone(effects), func(e string) bool { return e == fmt.Sprint(step) }))
		switch reads := step%4 == 3; {
		case strings.Contains(result, "outcome is unknown") && !reads && times <= 1:
			unknown++
		case strings.Contains(result, "Error") || !reads && times != 1:
			c.t.Errorf("step %d took effect %d times, and its result is %q", step, times, result)
		}
	}
	return unknown
}
