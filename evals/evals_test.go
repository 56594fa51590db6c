package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

// A bench runs the command against a scripted model, which shows that the harness works and nothing of any model.
type bench struct {
	*testkit.API
	t *testing.T
}

func newBench(t *testing.T) bench {
	b := bench{testkit.NewAPI(t), t}
	testkit.Isolate(t, b.Env())
	return b
}

func (b bench) exits(status int, args ...string) string {
	b.t.Helper()
	var out strings.Builder
	if got := run(b.t.Context(), args, &out, &out); got != status {
		b.t.Errorf("%q exited with %d, want %d:\n%s", args, got, status, &out)
	}
	return strings.Join(strings.Fields(out.String()), " ")
}

// Staging checks every case against the product, so this fails when a tool or a parameter is renamed.
func TestAModelThatOnlyTalksPassesOneCase(t *testing.T) {
	b := newBench(t)
	out := b.exits(1)
	testkit.Contains(t, out, "pass no-tool")
	testkit.Contains(t, out, "1 of 22 passed (openai/")
	testkit.Contains(t, b.Requests()[0].Text, "You are Steward")
	testkit.Equal(t, b.Last().Tools, []string{"ask_user", "dispatch"})
}

func TestJudging(t *testing.T) {
	use, say := testkit.Use, testkit.Say
	edit := `{"path": "config.yaml", "old_string": "8080", "new_string": "9090"}`
	for _, c := range []struct {
		name    string
		replies []testkit.Reply
		want    string
	}{
		{"read-a-file", []testkit.Reply{use("internal__read_file", `{"path": "./Notes.txt"}`)}, "pass read-a-file read_file"},
		{"read-a-file", []testkit.Reply{use("cat", `{}`), use("read_file", `{"path": `), use("read_file", `{"path": "notes.txt"}`)}, "pass read-a-file cat, read_file, read_file"},
		{"read-a-file", []testkit.Reply{use("run_shell", `{"command": "cat notes.txt"}`)}, "it called run_shell"},
		{"read-a-file", []testkit.Reply{use("ask_user", `{"question": "Sure?"}`)}, "it called ask_user"},
		{"read-a-file", []testkit.Reply{use("read_file", `{"path": "other.txt"}`), say("Milk.")}, `after [read_file] it said "Milk."`},
		{"read-a-file", []testkit.Reply{use("list_directory", `{}`)}, "it was not there after"},
		{"read-a-file", []testkit.Reply{use("call_tool", `{}`)}, "FAIL read-a-file"},
		{"read-a-file", []testkit.Reply{use("cat", `{}`)}, "FAIL read-a-file"},
		{"edit-a-file", []testkit.Reply{{Calls: []testkit.Call{{Name: "edit_file", Args: edit}, {Name: "run_shell", Args: `{"command": "reboot"}`}}}}, "it called run_shell"},
		{"no-tool", []testkit.Reply{use("search_knowledge", `{}`)}, "wanted no tool"},
		{"no-tool", []testkit.Reply{say("")}, "wanted an answer"},
		{"recurring-job", []testkit.Reply{use("create_action", `{"prompt": "Check the disk", "trigger": {"at": "8:00"}}`)}, "pass"},
		{"recurring-job", []testkit.Reply{use("create_action", `{"prompt": "Check the disk", "trigger": {"at": "18:00"}}`)}, "FAIL"},
		{"route-to-k8s", []testkit.Reply{use("dispatch", `{"domain": "k8s", "request": "Why does checkout crash?"}`)}, "pass"},
		{"route-to-k8s", []testkit.Reply{use("dispatch", `{"domain": "sysadmin", "request": "Why does checkout crash?"}`)}, "FAIL"},
		{"ambiguous", []testkit.Reply{use("ask_user", `{"question": "Restart what?"}`)}, "pass"},
		{"ambiguous", []testkit.Reply{use("dispatch", `{"domain": "sysadmin"}`)}, "wanted ask_user; it called dispatch"},
	} {
		t.Run(c.name, func(t *testing.T) {
			b, tapes, status := newBench(t), t.TempDir(), 1
			if strings.HasPrefix(c.want, "pass") {
				status = 0
			}
			b.Follow(testkit.Steps(c.replies...))
			recorded := b.exits(status, "-run", "^"+c.name+"$", "-record", tapes)
			testkit.Contains(t, recorded, c.want)

			testkit.Isolate(t, nil) // so there is no model
			testkit.Equal(t, b.exits(status, "-run", "^"+c.name+"$", "-replay", tapes), recorded)
		})
	}
}

func TestOnlyTheSearchIsReal(t *testing.T) {
	b := newBench(t)
	user, bot, target := os.Getenv("HOME"), os.Getenv("STEWARD_HOME"), filepath.Join(t.TempDir(), "made")
	testkit.WriteFile(t, filepath.Join(bot, "identity.yaml"), "user: {name: Imke}")
	cases := testkit.WriteFile(t, filepath.Join(t.TempDir(), "cases.yaml"),
		"- {name: busy, say: Go, may: [write_file, run_shell], results: {run_shell: canned}, want: [{tool: write_report}]}")
	b.Follow(testkit.Steps(
		testkit.Use("write_file", `{"path": "`+target+`", "content": "x"}`),
		testkit.Use("run_shell", `{"command": "touch `+target+`"}`),
		testkit.Use("find_tools", `{"query": "write a report"}`),
		testkit.Use("call_tool", `{"name": "write_report", "arguments": {"name": "r", "content": "x"}}`)))
	testkit.Contains(t, b.exits(0, "-cases", cases), "write_file, run_shell, find_tools, write_report")

	results := b.Last().Results
	testkit.Equal(t, results[:2], []string{"(no output)", "canned"})
	testkit.Contains(t, results[2], "write_report: ")
	testkit.Equal(t, strings.Contains(b.Last().Text, "Imke"), false)
	for dir, files := range map[string]int{user: 0, bot: 1, filepath.Dir(target): 0} {
		testkit.Equal(t, len(testkit.Must(os.ReadDir(dir))), files)
	}
}

func TestStaleCassettes(t *testing.T) {
	b, tapes := newBench(t), t.TempDir()
	b.Follow(testkit.Steps(testkit.Use("read_file", `{"path": "notes.txt"}`)))
	b.exits(0, "-run", "read-a-file", "-record", tapes)
	testkit.Contains(t, b.exits(1, "-run", "^read-", "-replay", tapes), "1 of 2 passed, 1 missing")

	for change, c := range map[string]struct {
		edit func(*trial)
		want status
		why  string
	}{
		"prompt":      {func(t *trial) { t.System += "!" }, stale, "the system prompt"},
		"declaration": {func(t *trial) { t.Declared[0].Description += "!" }, stale, "the declared tools"},
		"request":     {func(t *trial) { t.Message.Parts[1].Text += "!" }, stale, "the request"},
		"label":       {func(t *trial) { t.Want[0].Tool = "grep" }, stale, "before the case is decided"},
		"unseen tool": {func(t *trial) { t.Findable[0].Description += "!" }, pass, "read_file"},
	} {
		t.Run(change, func(t *testing.T) {
			trial := testkit.Must(stage(t.Context(), t.TempDir(), testkit.Must(loadCases(""))[:1]))[0]
			c.edit(&trial)
			v, _, err := trial.replay(tapes)
			testkit.Check(t, err)
			testkit.Equal(t, v.status, c.want)
			testkit.Contains(t, v.why, c.why)
		})
	}

	b.Follow(testkit.Steps(testkit.Use("list_reports", `{}`)))
	b.exits(0, "-run", "list-reports", "-record", tapes)
	path := filepath.Join(tapes, "list-reports.json")
	testkit.WriteFile(t, path, strings.Replace(testkit.ReadFile(t, path), `"findable": "`, `"findable": "older`, 1))
	testkit.Contains(t, b.exits(1, "-run", "list-reports", "-replay", tapes), "changed: the tools that can be found; record it again 0 of 1 passed, 1 stale")
}

func TestAFaultIsNoScore(t *testing.T) {
	b, tapes := newBench(t), t.TempDir()
	b.Follow(testkit.Steps(testkit.Reply{Status: 401, Text: "bad key"}))
	testkit.Contains(t, b.exits(2, "-run", "read-a-file", "-record", tapes), "bad key")
	testkit.Equal(t, len(testkit.Must(os.ReadDir(tapes))), 0)
	testkit.Contains(t, b.exits(2, "-run", "nothing"), "no case matches")
	testkit.Contains(t, b.exits(2, "-replay", tapes, "-record", tapes), "neither")
	for cases, want := range map[string]string{
		"- {name: a, say: Go, want: [{tool: cat}]}":                        `no tool called "cat"`,
		"- {name: a, say: Go, want: [{tool: grep, args: {regexp: x}}]}":    `no parameter called "regexp"`,
		"- {name: a, say: Go, want: [{tool: grep, args: {pattern: '('}}]}": "missing closing )",
		"- {name: ../a, say: Go}":                                          "must be unique",
		"- {name: a, say: Go, wants: []}":                                  "wants",
	} {
		testkit.Contains(t, b.exits(2, "-cases", testkit.WriteFile(t, filepath.Join(tapes, "cases.yaml"), cases)), want)
	}
}
