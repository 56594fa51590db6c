//go:build integration

package trigger

import (
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

// These tests are built as a static binary, and run in a root folder that holds nothing else.
func TestZonesNeedNoFiles(t *testing.T) {
	if os.Getenv("EMPTY_ROOT") != "" {
		due, _ := parse(`{"type": "schedule", "at": "9:00", "days": "daily"}`).First(time.Unix(0, 0))
		testkit.Equal(t, show(due), "1970-01-01 09:00 +05:30")
		return
	}
	root := t.TempDir()
	t.Setenv("CGO_ENABLED", "0")
	if out, err := exec.Command("go", "test", "-c", "-tags", "integration", "-o", root+"/test").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	cmd := exec.Command("/test", "-test.v", "-test.run", "TestZonesNeedNoFiles|TestClockChanges")
	cmd.Dir, cmd.Env = "/", []string{"EMPTY_ROOT=1", "TZ=Asia/Kolkata"}
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: root}
	if os.Getuid() != 0 {
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
	}
	out, err := cmd.CombinedOutput()
	if os.IsPermission(err) {
		t.Skipf("this user may not change the root folder: %v", err)
	} else if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	testkit.Contains(t, string(out), "--- PASS: TestClockChanges")
}
