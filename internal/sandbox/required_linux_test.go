//go:build integration && (amd64 || arm64)

package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func init() { unavailable = (*testing.T).Fatal }

func TestAgainWithEachOlderLandlock(t *testing.T) {
	for abi := minABI; abi < scopeABI; abi++ {
		t.Run(fmt.Sprint(abi), func(t *testing.T) {
			t.Parallel()
			cmd := exec.Command(testkit.Must(os.Executable()), "-test.v", "-test.skip=^TestAgain")
			cmd.Env = append(os.Environ(), fmt.Sprint(abiVariable, "=", abi))
			out, err := cmd.CombinedOutput()
			if err != nil {
				t.Fatalf("%v\n%s", err, out)
			}
			testkit.Contains(t, string(out), "--- PASS: TestFileGuards")
		})
	}
}

func TestAgainAsAnOrdinaryUser(t *testing.T) {
	needSandbox(t)
	if os.Getuid() != 0 {
		t.Skip("this is an ordinary user already")
	}
	const nobody = 65534
	dir := t.TempDir()
	testkit.Check(t, os.Chmod(filepath.Dir(dir), 0o755))
	testkit.Check(t, os.Chown(dir, nobody, nobody))
	program := filepath.Join(dir, "sandbox.test")
	testkit.Check(t, os.WriteFile(program, testkit.Must(os.ReadFile(self)), 0o755))

	cmd := exec.Command(program, "-test.v", "-test.skip=^TestAgain")
	cmd.Dir = dir
	cmd.Env = []string{"PATH=/usr/local/bin:/usr/bin:/bin", "HOME=" + dir, "TMPDIR=" + dir, abiVariable + "=" + os.Getenv(abiVariable)}
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	testkit.Contains(t, string(out), "--- PASS: TestFileGuards")
}
