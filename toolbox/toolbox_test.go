package toolbox_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/toolbox"
)

func TestEffects(t *testing.T) {
	keep := func(context.Context, toolbox.Change) error { return nil }
	plain, hooked := newKit(t, toolbox.Config{}), newKit(t, toolbox.Config{BeforeWrite: keep})
	const read, undoable, other = steward.EffectRead, steward.EffectUndoable, steward.EffectOther
	for name, want := range map[string][2]steward.Effect{
		"read_file": {read, read}, "list_directory": {read, read}, "find_files": {read, read}, "grep": {read, read},
		"write_file": {other, undoable}, "edit_file": {other, undoable}, "run_shell": {other, other},
	} {
		if got := [2]steward.Effect{plain.tools[name].Effect, hooked.tools[name].Effect}; got != want {
			t.Errorf("%s without and with BeforeWrite: %q, want %q", name, got, want)
		}
	}
}

func TestChoosingTools(t *testing.T) {
	for want, names := range map[int][]string{7: nil, 0: {}, 2: {"grep", "read_file", "grep"}} {
		if tools, err := toolbox.New(toolbox.Config{Tools: names}); err != nil || len(tools) != want {
			t.Errorf("%q: got %d tools, %v; want %d", names, len(tools), err, want)
		}
	}
}

func TestBadConfig(t *testing.T) {
	for _, c := range []toolbox.Config{
		{Tools: []string{"reed_file"}}, {MaxFinds: -1}, {ShellTimeout: -1}, {MaxOutputBytes: 100},
		{Allowed: []string{""}}, {Denied: []string{""}},
	} {
		if _, err := toolbox.New(c); err == nil {
			t.Errorf("no error for %+v", c)
		}
	}
}

// The declarations are paid for in every request.
func TestDeclarationsAreSmall(t *testing.T) {
	size := 0
	for _, tool := range newKit(t, toolbox.Config{}).tools {
		size += len(fmt.Sprintf(`{"name":%q,"description":%q,"input_schema":%s},`, tool.Name, tool.Description, tool.Schema))
	}
	t.Logf("%d bytes", size)
	if size > 2050 {
		t.Errorf("the declarations have %d bytes", size)
	}
}

func TestCancelledCallsDoNothing(t *testing.T) {
	k := kitWith(t, files{"a": "old"})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for tool, a := range map[string]args{
		"read_file": {Path: "a"}, "write_file": {Path: "a", Content: "new"}, "edit_file": {Path: "a", Old: "old", New: "new"},
		"list_directory": {}, "find_files": {Pattern: "*"}, "grep": {Pattern: "o"}, "run_shell": {Command: "echo new > a"},
	} {
		if _, err := k.run(ctx, tool, a); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: %v", tool, err)
		}
	}
	k.wantFile("a", "old")
}

func BenchmarkNew(b *testing.B) {
	for b.Loop() {
		if _, err := toolbox.New(toolbox.Config{}); err != nil {
			b.Fatal(err)
		}
	}
}
