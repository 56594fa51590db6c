//go:build integration

// Package editors_test runs the editor support in the real editor.
package editors_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func run(t *testing.T, program string, args ...string) {
	t.Helper()
	if out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

func TestEmacsCompilesTheModeWithoutWarnings(t *testing.T) {
	// A copy keeps the compiled file out of the repository.
	mode := testkit.WriteFile(t, filepath.Join(t.TempDir(), "awl-mode.el"), testkit.ReadFile(t, "awl-mode.el"))
	run(t, "emacs", "-Q", "--batch", "--eval", "(setq byte-compile-error-on-warn t)", "-f", "batch-byte-compile", mode)
}

func TestEmacsPassesTheModesTests(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("CGO_ENABLED", "0")
	run(t, "go", "build", "-o", bin, "../cmd/steward")
	testkit.Isolate(t, testkit.NewAPI(t).Env())
	t.Setenv("PATH", bin+string(os.PathListSeparator)+os.Getenv("PATH"))
	t.Setenv("TMPDIR", t.TempDir())
	run(t, "emacs", "-Q", "--batch", "-L", ".", "-l", "awl-mode-tests.el", "-f", "ert-run-tests-batch-and-exit")
}
