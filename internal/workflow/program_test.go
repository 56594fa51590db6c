package workflow_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/workflow"
)

func TestLocate(t *testing.T) {
	testkit.Isolate(t, nil)
	h, workspace := testkit.Must(home.Open("")), t.TempDir()
	write := func(dir, name string) string {
		return testkit.Must(userfile.Resolve(testkit.WriteFile(t, filepath.Join(dir, name), "")))
	}
	write(h.Dir, "both.awl")
	near := write(workspace, "both.awl")
	testkit.Check(t, os.Symlink(near, filepath.Join(workspace, "link.awl")))
	for name, want := range map[string]string{
		"both.awl": near, "link.awl": near, near: near,
		"home.awl": write(h.Dir, "home.awl"), "~/user.awl": write(os.Getenv("HOME"), "user.awl"),
	} {
		testkit.Equal(t, testkit.Must(workflow.Locate(h, workspace, name)), want)
	}
	for name, want := range map[string]string{"none": "there is no script none in", "home": "did you mean home.awl?", ".": "not a regular file"} {
		_, err := workflow.Locate(h, workspace, name)
		testkit.Fails(t, err, want)
	}
}

func TestSummarize(t *testing.T) {
	summarize := func(source string) workflow.Summary {
		program, err := workflow.Load(testkit.WriteFile(t, filepath.Join(t.TempDir(), "f.awl"), source))
		return testkit.Must(workflow.Summarize("f.awl", program, err))
	}
	testkit.Equal(t, summarize("@start\n@goal g\nSuccess: s\n@task t\nGoal: `ls ${dir}` on ${date}\n@end\n@end\n@end"), workflow.Summary{
		File: "f.awl", OK: true, Problems: awl.Problems{}, Inputs: []string{"dir"}, Tasks: []string{"t"}, Commands: []string{"ls"}, Goal: "g",
	})
	for _, line := range []string{"@notfy x", "@task t model=haiku\nGoal: x\n@end", "@notify caf\xe9"} {
		s := summarize("@start\n" + line + "\n@end")
		testkit.Equal(t, []any{s.OK, len(s.Problems), s.Problems[0].Line}, []any{false, 1, 2})
	}
}

func TestThePrimersScriptIsSound(t *testing.T) {
	source := workflow.Primer[strings.Index(workflow.Primer, "@start"):strings.Index(workflow.Primer, "Also:")]
	program := testkit.Must(workflow.Compile("primer", source))
	testkit.Equal(t, []any{len(program.Problems), program.NeedsModel()}, []any{0, true})
}

func TestAGoalSavesWhatIsItsOwn(t *testing.T) {
	start := workflow.Start{
		BuiltIn: vars(`{"date": "today"}`), Defaults: vars(`{"team": "web", "days": "7"}`),
		Saved: vars(`{"days": "9", "who": "saved"}`), Given: vars(`{"who": "given"}`),
	}
	final := start.Vars()
	testkit.Equal(t, final, vars(`{"date": "today", "team": "web", "days": "9", "who": "given"}`))
	final["_goal_success_met"] = awl.BoolValue(true)
	testkit.Equal(t, start.Lasting(final), vars(`{"days": "9", "who": "given"}`))
}
