package cli_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/store"
)

const nestedLoops = `@start
@set rows = [1, 2, 3, 4]
@set columns = [1, 2, 3]
@loop rows as row parallel=3 collect=table
  @loop columns as column collect=cells
    @task cell
      Goal: Work out ${row}${column}.
      Expose: value
    @end
    @notify cell ${value}
  @end
  @task sum
    Goal: Work out ${cells[0].value}${cells[2].value}.
    Expose: value
  @end
@end
@set value = 0
@while value < 4
  @task count
    Goal: Work out ${value}.
    Expose: value
  @end
  @notify count ${value}
@end
@return table
@end
`

var workOut = regexp.MustCompile(`Work out (\d+)`)

// successor answers each task with its number plus one.
func successor(r testkit.Request) testkit.Reply {
	n, _ := strconv.Atoi(workOut.FindStringSubmatch(r.Text)[1])
	return testkit.Use("finish_task", fmt.Sprintf(`{"status": "success", "values": {"value": %d}}`, n+1))
}

type flowRun struct {
	Run, Status   string
	Return        json.RawMessage
	Notifications []string
}

// TestWorkflowCrashes kills a workflow with SIGKILL, and resumes it until it finishes.
func TestWorkflowCrashes(t *testing.T) {
	c := crashRig{t, testkit.NewAPI(t), t.TempDir()}
	testkit.Isolate(t, c.api.Env())
	t.Setenv("GORACE", "atexit_sleep_ms=0")
	testkit.WriteFile(t, c.workspace+"/flow.awl", nestedLoops)
	c.api.Follow(successor)
	var want flowRun
	start := time.Now()
	c.steward(0, &want, "run", "flow.awl")
	whole := time.Since(start)
	slices.Sort(want.Notifications)
	testkit.Equal(t, len(slices.Compact(slices.Clone(want.Notifications))), 16)

	random, killed, runs := rand.New(rand.NewPCG(*seed, 0)), 0, 0
	for ; killed < *kills; runs++ {
		testkit.Check(t, os.RemoveAll(os.Getenv("STEWARD_HOME")))
		var got flowRun
		for args, answered := []string{"run", "flow.awl"}, []string(nil); ; killed++ {
			c.api.Follow(successor)
			wasKilled := c.steward(lifetime(random, whole, killed), &got, args...)
			for _, request := range c.api.Requests() {
				if task := workOut.FindString(request.Text); slices.Contains(answered, task) {
					t.Fatalf("%q was asked again after its reply had been logged", task)
				}
			}
			if !wasKilled {
				break
			}
			var id string
			if id, answered = c.inspectWorkflow(); id != "" {
				args = []string{"runs", "resume", id}
			}
		}
		slices.Sort(got.Notifications)
		got.Run = want.Run
		testkit.Equal(t, got, want)
	}
	t.Logf("%d kills in %d runs", killed, runs)
}

// inspectWorkflow returns the home's workflow, if it has one yet, and the tasks that have a logged reply.
func (c crashRig) inspectWorkflow() (run string, answered []string) {
	var runs []flowRun
	c.steward(0, &runs, "runs", "list")
	if len(runs) == 0 {
		return "", nil
	}
	db := testkit.Must(store.Open(c.t.Context(), testkit.Database(os.Getenv("STEWARD_HOME")+"/state.db")))
	defer db.Close()
	testkit.Check(c.t, db.Check(c.t.Context()))
	for _, prompt := range testkit.Must(store.All(c.t.Context(), db, store.Column[string], `
		SELECT prompt FROM runs WHERE kind = 'task' AND id IN (SELECT run_id FROM session_items WHERE body ->> 'role' = 'assistant')`)) {
		answered = append(answered, workOut.FindString(prompt))
	}
	return runs[0].Run, answered
}

// BenchmarkWorkflow runs a loop of tasks in a process of its own. The task after
// the loop fails at first, so that resuming replays all of them.
func BenchmarkWorkflow(b *testing.B) {
	const flow = "@start\n@loop items as i collect=all\n@task t\nGoal: Work out ${i}.\nExpose: value\n@end\n@end\n" +
		"@task last\nGoal: Finish.\n@end\n@return len(all)\n@end\n"
	for _, n := range []int{1000, 10_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				api, dir := testkit.NewAPI(b), b.TempDir()
				items := make([]int, n)
				testkit.WriteFile(b, filepath.Join(dir, "flow.awl"), flow)
				measure := func(what string, args ...string) (run flowRun) {
					cmd := exec.CommandContext(b.Context(), "steward", append(args, "--json")...)
					cmd.Dir, cmd.Env = dir, []string{"HOME=" + dir, "STEWARD_BUDGET_RUN=1000", "STEWARD_BUDGET_DAY=1000"}
					bus, nowhere := testkit.NoDesktop(dir)
					cmd.Env = append(cmd.Env, bus+"="+nowhere)
					for name, value := range api.Env() {
						cmd.Env = append(cmd.Env, name+"="+value)
					}
					start := time.Now()
					out, _ := cmd.Output() // the status is in the output
					b.ReportMetric(float64(time.Since(start).Microseconds())/float64(n), what+"-µs/task")
					b.ReportMetric(float64(cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss)/1024, what+"-peak-MB")
					testkit.Check(b, json.Unmarshal(out, &run))
					return run
				}
				var script testkit.Script
				script = func(r testkit.Request) testkit.Reply {
					api.Follow(script) // a child's peak memory starts at its parent's, so keep that low
					if !workOut.MatchString(r.Text) {
						return testkit.Reply{Status: 400}
					}
					return successor(r)
				}
				api.Follow(script)
				run := measure("run", "run", "flow.awl", "items="+string(testkit.Must(json.Marshal(items))))
				api.Follow(testkit.Steps(testkit.Use("finish_task", `{"status": "success"}`)))
				testkit.Equal(b, string(measure("resume", "runs", "resume", run.Run).Return), fmt.Sprint(n))
			}
		})
	}
}
