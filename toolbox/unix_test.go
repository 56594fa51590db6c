//go:build unix

package toolbox_test

import (
	"os"
	"syscall"
	"testing"
	"time"

	"github.com/steward/steward/toolbox"
)

func TestAPipeHangsNothing(t *testing.T) {
	k := kitWith(t, nil)
	check(t, syscall.Mkfifo(k.path("pipe"), 0o644))
	const why = "pipe: this is a pipe, socket or device"
	k.wantError("read_file", args{Path: "pipe"}, why)
	k.wantError("write_file", args{Path: "pipe", Content: "x"}, why)
	k.wantError("edit_file", args{Path: "pipe", Old: "x", New: "y"}, why)
	k.wantError("grep", args{Path: "pipe", Pattern: "x"}, why)
	k.want("grep", args{Pattern: "x"}, "[No matches.]")
	k.want("list_directory", args{}, "pipe (special)\n")
}

func TestWithoutPermission(t *testing.T) {
	if os.Geteuid() == 0 {
		t.Skip("root needs no permission")
	}
	k := kitWith(t, files{"closed/": "", "private": "x", "open": "x", "theirs": "y"})
	check(t, os.Chmod(k.path("closed"), 0))
	check(t, os.Chmod(k.path("private"), 0))
	check(t, os.Chmod(k.path("theirs"), 0o464))
	k.wantError("read_file", args{Path: "private"}, "private: permission denied")
	k.wantError("write_file", args{Path: "theirs", Content: "x"}, "read-only")
	k.want("grep", args{Pattern: "x"}, "open:1:x\n[Files or folders that could not be read: 2.]")
}

func TestWriteKeepsTheOwner(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can give a file away")
	}
	k := kitWith(t, files{"f": "old"})
	check(t, os.Chown(k.path("f"), 1234, 5678))
	k.text("write_file", args{Path: "f", Content: "new"})
	var stat syscall.Stat_t
	check(t, syscall.Stat(k.path("f"), &stat))
	if stat.Uid != 1234 || stat.Gid != 5678 {
		t.Errorf("the owner is now %d:%d", stat.Uid, stat.Gid)
	}
}

func TestShell(t *testing.T) {
	k := newKit(t, toolbox.Config{Dir: tree(t, files{"a": "A"}), BlockedCommands: []string{"touch"}, MaxOutputBytes: 512})
	k.want("run_shell", args{Command: "cat a; exit 4"}, "A\n[exit status 4]")
	k.wantParts("run_shell", args{Command: "seq 9999"}, "1\n2\n", "bytes cut", "\n9999\n")
	k.wantParts("run_shell", args{Command: "sleep 60", Timeout: 0.05}, "Timed out after 50ms")
	k.wantError("run_shell", args{Command: "true", Timeout: 30_000}, "between 0 and 600")
	k.wantError("run_shell", args{Command: " "}, "empty")
	k.wantError("run_shell", args{Command: "mkdir b; touch c"}, `"touch" is on the list`)
	k.wantNoFile("b")

	hasty := newKit(t, toolbox.Config{Dir: k.config.Dir, ShellTimeout: time.Millisecond})
	hasty.wantParts("run_shell", args{Command: "sleep 60"}, "Timed out after 1ms")
	hasty.want("run_shell", args{Command: "cat a", Timeout: 60}, "A")
}
