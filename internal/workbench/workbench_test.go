package workbench_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/workbench"
	"github.com/steward/steward/toolbox"
)

// A rig is a bench in a folder of its own, which notes what it records.
type rig struct {
	workbench.Bench
	t       *testing.T
	changes []toolbox.Change
}

func newRig(t *testing.T) *rig {
	r := &rig{t: t}
	r.Bounds.Workspace, r.Secrets = testkit.Must(filepath.EvalSymlinks(t.TempDir())), new(home.Secrets)
	r.Marking = func(tool steward.Tool) steward.Tool { return tool }
	r.Record = func(_ context.Context, c toolbox.Change) error {
		r.changes = append(r.changes, c)
		return nil
	}
	return r
}

func (r *rig) path(name string) string { return filepath.Join(r.Bounds.Workspace, name) }

func (r *rig) tool(name string) access.Tool {
	tools := append(testkit.Must(r.Tools()), r.Extras()...)
	return tools[slices.IndexFunc(tools, func(tool access.Tool) bool { return tool.Name == name })]
}

func (r *rig) need(name, args string) access.Need {
	return testkit.Must(r.tool(name).Need(r.t.Context(), []byte(args)))
}

type grant struct {
	access.Desk
	need access.Need
}

func (g grant) Granted() access.Need { return g.need }

func (r *rig) callWith(need access.Need, name, args string) (string, error) {
	result, err := r.tool(name).Run(access.WithDesk(r.t.Context(), grant{need: need}), []byte(args))
	return result.Text, err
}

func (r *rig) call(name, args string) (string, error) {
	return r.callWith(r.need(name, args), name, args)
}

func TestAWriteIsShownBeforeItIsRecordedAndMade(t *testing.T) {
	r := newRig(t)
	path := testkit.WriteFile(t, r.path("notes"), "old\n")
	const args = `{"path":"notes","content":"new\n"}`

	need := r.need("write_file", args)
	testkit.Equal(t, need.Effect, steward.EffectUndoable)
	testkit.Equal(t, need.Show(), "Change "+path+"\n@@ -1 +1 @@\n-old\n+new\n")
	testkit.Equal(t, len(r.changes), 0)
	testkit.Equal(t, testkit.ReadFile(t, path), "old\n")

	testkit.Must(r.callWith(need, "write_file", args))
	testkit.Equal(t, []string{string(r.changes[0].Before), testkit.ReadFile(t, path)}, []string{"old\n", "new\n"})
}

func TestAFileToolReachesOnlyTheGrantedPath(t *testing.T) {
	r := newRig(t)
	testkit.WriteFile(t, r.path("other"), "text")
	_, err := r.callWith(r.need("read_file", `{"path":"notes"}`), "read_file", `{"path":"other"}`)
	testkit.Equal(t, errors.As(err, new(*access.OutOfBoundsError)), true)
}

func TestWritesThatWouldLoseSomethingAreRefused(t *testing.T) {
	r := newRig(t)
	const content = "key=a-value-to-keep"
	path := testkit.WriteFile(t, r.path("settings"), content)
	r.Secrets.Add("a-value-to-keep")
	_, err := r.call("write_file", `{"path":"settings","content":"key=`+home.Masked+`"}`)
	testkit.Fails(t, err, "would overwrite a secret")

	r.Record = func(context.Context, toolbox.Change) error { return errors.New("the disk is full") }
	_, err = r.call("write_file", `{"path":"settings","content":""}`)
	testkit.Equal(t, errors.As(err, new(*access.HaltError)), true)
	testkit.Equal(t, testkit.ReadFile(t, path), content)
}

func TestOnlyNewFoldersAreRecorded(t *testing.T) {
	r := newRig(t)
	for range 2 {
		testkit.Must(r.call("create_directory", `{"path":"a/b"}`))
	}
	testkit.Equal(t, r.changes, []toolbox.Change{{Path: r.path("a/b") + "/", NewDirs: []string{r.path("a"), r.path("a/b")}, After: []byte{}}})
}

func TestSearchInFile(t *testing.T) {
	r := newRig(t)
	testkit.WriteFile(t, r.path("log"), "bad 1\ngood\nbad 2\nbad 3\n")
	for bounds, want := range map[string]string{
		`"line_start":-2`:             "3:bad 2\n4:bad 3",
		`"line_end":-3`:               "1:bad 1",
		`"line_start":2,"line_end":2`: "No matches.",
		`"max_results":1`:             "1:bad 1\n[There are more; continue with line_start=3.]",
	} {
		testkit.Equal(t, testkit.Must(r.call("search_in_file", `{"path":"log","pattern":"^bad",`+bounds+`}`)), want)
	}
}

func TestASecretIsMaskedBeforeItsLineIsCut(t *testing.T) {
	r := newRig(t)
	r.Secrets.Add("a-value-to-keep")
	padding := strings.Repeat(" ", 490)
	testkit.WriteFile(t, r.path("log"), padding+"a-value-to-keep")
	testkit.Equal(t, testkit.Must(r.call("search_in_file", `{"path":"log","pattern":"keep"}`)), "1:"+padding+home.Masked)
}

func TestACommandOnTheHostIsNoRead(t *testing.T) {
	r := newRig(t)
	const args = `{"command":"pwd -P","access":"host"}`
	need := r.need("run_shell", args)
	testkit.Equal(t, []any{need.Effect, need.Command, need.Sandboxed}, []any{steward.EffectOther, "pwd -P", false})
	testkit.Contains(t, testkit.Must(r.callWith(need, "run_shell", args)), r.Bounds.Workspace)

	_, err := r.tool("run_shell").Need(t.Context(), []byte(`{"command":"pwd","access":"all"}`))
	testkit.Fails(t, err, "must be read, write or host")
}
