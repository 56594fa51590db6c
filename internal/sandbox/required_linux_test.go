//go:build integration && (amd64 || arm64)

package sandbox

import (
	"fmt"
	"os"
	"os/exec"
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
