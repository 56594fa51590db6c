package toolbox_test

import (
	"context"
	"errors"
	"os"
	"reflect"
	"strings"
	"sync"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/toolbox"
)

func TestWriteKeepsTheStyle(t *testing.T) {
	for _, tt := range []struct{ before, content, want string }{
		{"old\n", "a\nb\n", "a\nb\n"},
		{"old\r\n", "a\nb\r\n", "a\r\nb\r\n"},
		{"\uFEFFold", "a", "\uFEFFa"},
		{"\uFEFFold", "\uFEFFa", "\uFEFFa"},
		{"\x00\r\n", "a\n", "a\n"},
	} {
		k := kitWith(t, files{"f": tt.before})
		k.wantParts("write_file", args{Path: "f", Content: tt.content}, "Updated")
		k.wantFile("f", tt.want)
	}
}

func TestEdit(t *testing.T) {
	for _, tt := range []struct{ before, old, new, want string }{
		{"one two\n", "two", "2", "one 2\n"},
		{"one\r\ntwo\r\nthree\r\n", "two\nthree", "2\n3", "one\r\n2\r\n3\r\n"},
		{"one\r\ntwo\r\n", "\r\ntwo\r\n", "\r\n2", "one\r\n2"},
		{"one\r\ntwo\r\n", "two", "2\n3", "one\r\n2\r\n3\r\n"},
		{"a\nb\nc\nd\r\ne\r\n", "d\ne", "4\n5", "a\nb\nc\n4\r\n5\r\n"},
		{"a\nb\n", "a\r\nb", "1\r\n2", "1\n2\n"},
		{"\uFEFFone", "one", "1", "\uFEFF1"},
		{"caf\xE9 one", "one", "$1", "caf\xE9 $1"},
	} {
		k := kitWith(t, files{"f": tt.before})
		k.text("edit_file", args{Path: "f", Old: tt.old, New: tt.new})
		k.wantFile("f", tt.want)
	}
}

func TestChangesThatAreRefused(t *testing.T) {
	k := kitWith(t, files{"f": "x\naaa\nx\n", "binary": "a\x00", "locked": "a", "dir/": ""})
	check(t, os.Chmod(k.path("locked"), 0o444))
	k.wantError("edit_file", args{Path: "f", Old: "y", New: "z"}, "f: old_string is not in the file")
	k.wantError("edit_file", args{Path: "f", Old: "x", New: "z"}, "first on line 1 and last on line 3")
	k.wantError("edit_file", args{Path: "f", Old: "aa", New: "z"}, "more than once")
	k.wantError("edit_file", args{Path: "binary", Old: "a", New: "z"}, "binary")
	k.wantError("edit_file", args{Path: "absent", Old: "a", New: "z"}, "does not exist")
	k.wantError("edit_file", args{Path: "locked", Old: "a", New: "z"}, "read-only")
	k.wantError("write_file", args{Path: "locked", Content: "z"}, "read-only")
	k.wantError("write_file", args{Path: "dir", Content: "z"}, "names a folder")
	k.wantError("write_file", args{Path: "new/", Content: "z"}, "names a folder")
	k.wantError("write_file", args{Path: "f/g", Content: "z"}, "f is a file")
	k.want("list_directory", args{}, "binary (2 B)\ndir/\nf (8 B)\nlocked (1 B)\n")
}

func TestEmptyStrings(t *testing.T) {
	k := kitWith(t, files{"f": "one two"})
	run := func(tool, args string) error {
		_, err := k.tools[tool].Run(t.Context(), []byte(args))
		return err
	}
	check(t, run("edit_file", `{"path": "f", "old_string": "one ", "new_string": ""}`))
	k.wantFile("f", "two")
	check(t, run("write_file", `{"path": "f", "content": ""}`))
	k.wantFile("f", "")
	if run("edit_file", `{"path": "f", "old_string": "", "new_string": "x"}`) == nil || run("read_file", `{"path": ""}`) == nil {
		t.Error("an empty old_string or path was accepted")
	}
}

func TestWriteGoesThroughLinks(t *testing.T) {
	k := kitWith(t, files{"real": "old", "link": "-> $ROOT/real", "dangling": "-> sub/made"})
	k.text("edit_file", args{Path: "link", Old: "old", New: "new"})
	k.text("write_file", args{Path: "dangling", Content: "x"})
	k.wantFile("real", "new")
	k.wantFile("sub/made", "x")
	k.want("list_directory", args{}, "dangling (link)\nlink (link)\nreal (3 B)\nsub/\n")
}

func TestBeforeWriteSeesTheChange(t *testing.T) {
	dir := tree(t, files{"real": "one\r\n", "link": "-> real"})
	check(t, os.Chmod(dir+"/real", 0o777))
	var got []toolbox.Change
	k := newKit(t, toolbox.Config{Dir: dir, BeforeWrite: func(_ context.Context, c toolbox.Change) error {
		got = append(got, c)
		return nil
	}})
	k.text("edit_file", args{Path: "link", Old: "one", New: "1"})
	k.wantParts("write_file", args{Path: "link", Content: "1\n"}, "already")
	k.wantParts("write_file", args{Path: "a/b/c", Content: "x"}, "Created")
	want := []toolbox.Change{
		{Path: dir + "/real", Existed: true, Before: []byte("one\r\n"), After: []byte("1\r\n"), Mode: 0o777},
		{Path: dir + "/a/b/c", After: []byte("x"), Mode: 0o644, NewDirs: []string{dir + "/a", dir + "/a/b"}},
	}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %+v\nwant %+v", got, want)
	}
	if info, err := os.Stat(dir + "/real"); err != nil || info.Mode() != 0o777 {
		t.Errorf("the mode was not kept: %v, %v", info, err)
	}
}

func TestBeforeWriteStopsTheWrite(t *testing.T) {
	k := newKit(t, toolbox.Config{
		Dir:         tree(t, nil),
		BeforeWrite: func(context.Context, toolbox.Change) error { return steward.ErrSuspended },
	})
	if _, err := k.run(t.Context(), "write_file", args{Path: "a/b", Content: "x"}); !errors.Is(err, steward.ErrSuspended) {
		t.Errorf("got %v", err)
	}
	k.want("list_directory", args{}, "[The folder is empty.]")
}

func TestAnEditMadeMeanwhileIsKept(t *testing.T) {
	k := newKit(t, toolbox.Config{Dir: tree(t, files{"old": "a"}), BeforeWrite: func(_ context.Context, c toolbox.Change) error {
		return os.WriteFile(c.Path, []byte("mine"), 0o644)
	}})
	k.wantError("edit_file", args{Path: "old", Old: "a", New: "b"}, "changed it meanwhile")
	k.wantError("write_file", args{Path: "new", Content: "b"}, "changed it meanwhile")
	k.want("list_directory", args{}, "new (4 B)\nold (4 B)\n")
}

func TestChangingALargeFile(t *testing.T) {
	c := toolbox.Config{Dir: tree(t, files{"f": "0123456789+"}), MaxReadBytes: 10}
	plain := newKit(t, c)
	c.BeforeWrite = func(context.Context, toolbox.Change) error { return nil }
	newKit(t, c).wantError("write_file", args{Path: "f", Content: "x"}, "too large")
	plain.wantError("edit_file", args{Path: "f", Old: "0", New: "x"}, "too large")
	plain.text("write_file", args{Path: "f", Content: "0123456789"})
	plain.text("edit_file", args{Path: "f", Old: "0", New: "x"})
	plain.wantFile("f", "x123456789")
}

func TestAReaderNeverSeesHalfAFile(t *testing.T) {
	versions := [2]string{strings.Repeat("a", 200_000), strings.Repeat("b", 200_000)}
	k := kitWith(t, files{"f": versions[1]})
	ctx, stop := context.WithCancel(t.Context())
	var reader sync.WaitGroup
	reader.Go(func() {
		for ctx.Err() == nil {
			if got, err := os.ReadFile(k.path("f")); err != nil || (string(got) != versions[0] && string(got) != versions[1]) {
				t.Errorf("read %d bytes, %v", len(got), err)
				return
			}
		}
	})
	for i := range 10 {
		k.text("write_file", args{Path: "f", Content: versions[i%2]})
	}
	stop()
	reader.Wait()
}
