//go:build unix

package shell_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/shell"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestRunReports(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", "hush")
	for _, tt := range []struct {
		script, want string
		failed       bool
	}{
		{`echo out; echo err >&2`, "out\nerr\n", false},
		{`true`, "[exit status 0, no output]", false},
		{`printf oops; exit 3`, "oops\n[exit status 3]", true},
		{`kill -KILL $$`, "[signal: killed]", true},
		{`cat; echo no input`, "no input\n", false},
		{`echo "<$ANTHROPIC_API_KEY>"`, "<>\n", false},
		{`printf 'a\377b'`, "a?b", false},
	} {
		got, err := shell.Run(t.Context(), shell.Command(tt.script), time.Minute, 1000)
		if err != nil || got.Text != tt.want || got.IsError != tt.failed {
			t.Errorf("%s: got %+v, %v; want %q, failed: %t", tt.script, got, err, tt.want, tt.failed)
		}
	}
}

func TestRunKeepsBothEndsOfLongOutput(t *testing.T) {
	got, err := shell.Run(t.Context(), shell.Command(`seq 500000; exit 2`), time.Minute, 1000)
	if err != nil {
		t.Fatal(err)
	}
	if len(got.Text) > 1000 || !strings.HasPrefix(got.Text, "1\n2\n") || !strings.Contains(got.Text, "bytes cut here") ||
		!strings.HasSuffix(got.Text, "\n500000\n[exit status 2]") {
		t.Errorf("got %d bytes: %q", len(got.Text), got.Text)
	}
}

func TestRunCannotStart(t *testing.T) {
	cmd := shell.Command("true")
	cmd.Dir = filepath.Join(t.TempDir(), "absent")
	if _, err := shell.Run(t.Context(), cmd, time.Minute, 1000); err == nil {
		t.Error("no error for a missing folder")
	}
}

func TestCommandWithoutBash(t *testing.T) {
	sh, err := exec.LookPath("sh")
	if err != nil {
		t.Fatal(err)
	}
	bin := t.TempDir()
	if err := os.Symlink(sh, filepath.Join(bin, "sh")); err != nil {
		t.Fatal(err)
	}
	t.Setenv("PATH", bin)
	if got, err := shell.Run(t.Context(), shell.Command(`echo $0`), time.Minute, 1000); err != nil || got.Text != "sh\n" {
		t.Errorf("got %+v, %v", got, err)
	}
}

// runWatched runs script with a pipe as its descriptor 3, calls ready when a
// line comes through it, and fails unless every process that holds it ends.
func runWatched(ctx context.Context, t *testing.T, script string, timeout time.Duration, ready func()) (steward.Result, error) {
	t.Helper()
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	closed := make(chan error, 1)
	go func() {
		if bufio.NewScanner(r).Scan() {
			ready()
		}
		_, err := io.Copy(io.Discard, r)
		closed <- err
	}()

	cmd := shell.Command(script)
	cmd.ExtraFiles = []*os.File{w}
	result, runErr := shell.Run(ctx, cmd, timeout, 1000)
	w.Close()
	if err := r.SetReadDeadline(time.Now().Add(10 * time.Second)); err != nil {
		t.Fatal(err)
	}
	if err := <-closed; err != nil {
		t.Errorf("a process outlived the command: %v", err)
	}
	return result, runErr
}

func TestRunEndsTheGroup(t *testing.T) {
	t.Run("on exit", func(t *testing.T) {
		got, err := runWatched(t.Context(), t, `sleep 60 & echo done`, time.Minute, func() {})
		if err != nil || got.IsError || got.Text != "done\n" {
			t.Errorf("got %+v, %v", got, err)
		}
	})
	t.Run("on timeout", func(t *testing.T) {
		// On a busy machine the time may be up before the script has begun, and then it gets more.
		for timeout, begun := 100*time.Millisecond, false; !begun && !t.Failed(); timeout *= 2 {
			got, err := runWatched(t.Context(), t, `echo so far; sleep 600 & echo >&3; sleep 600`, timeout, func() { begun = true })
			want := fmt.Sprintf("[Timed out after %v ", timeout)
			if err != nil || !got.IsError || !strings.Contains(got.Text, want) || begun && !strings.HasPrefix(got.Text, "so far\n"+want) {
				t.Errorf("got %+v, %v", got, err)
			}
		}
	})
	t.Run("on cancel, though it ignores SIGTERM", func(t *testing.T) {
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		_, err := runWatched(ctx, t, `trap '' TERM; sleep 60 & echo >&3; wait`, time.Minute, cancel)
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func TestRunWaitsForACleanUpAsLongAsWasAskedFor(t *testing.T) {
	r, w, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	defer w.Close()
	ctx, cancel := context.WithCancel(t.Context())
	go func() { bufio.NewScanner(r).Scan(); cancel() }()

	cmd := shell.Command(`trap 'sleep 1; exit 7' TERM; echo >&3; while :; do sleep 0.1; done`)
	cmd.ExtraFiles, cmd.WaitDelay = []*os.File{w}, time.Minute
	if _, err := shell.Run(ctx, cmd, time.Minute, 1000); !errors.Is(err, context.Canceled) || cmd.ProcessState.ExitCode() != 7 {
		t.Errorf("got %v and %v", err, cmd.ProcessState)
	}
}
