// Package shell runs a model's shell commands: [Blocked] screens one, [Command]
// prepares it, and [Run] runs it within limits of time and output.
//
// Nothing here confines a command. A caller that wants a sandbox changes the
// [exec.Cmd] between Command and Run.
package shell

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/process"
)

// grace is how long a command may take to clean up once it is told to end,
// unless a sandbox around it has asked for longer with cmd.WaitDelay.
const grace = 500 * time.Millisecond

// Command prepares script to be run by bash, or by sh where there is no bash,
// with a minimal environment and no input.
func Command(script string) *exec.Cmd {
	program, err := exec.LookPath("bash")
	if err != nil {
		program = "sh"
	}
	cmd := exec.Command(program, "-c", "--", script)
	cmd.Env = process.Environ()
	return cmd
}

// Run runs cmd and reports its output, stdout and stderr together, and how it
// ended. The text has at most maxOutput bytes, provided that leaves room for
// the notices: a few hundred. However cmd ends, its process group ends with it.
//
// A command that fails or times out gives a result with IsError set. An error
// means that cmd could not start, or that ctx is done.
func Run(ctx context.Context, cmd *exec.Cmd, timeout time.Duration, maxOutput int) (steward.Result, error) {
	if err := ctx.Err(); err != nil {
		return steward.Result{}, err
	}
	out := &ends{keep: maxOutput}
	cmd.Stdout, cmd.Stderr = out, out
	group, err := process.Start(cmd)
	if err != nil {
		return steward.Result{}, fmt.Errorf("starting the command: %w", err)
	}

	var failure string
	select {
	case <-group.Exited():
		if !cmd.ProcessState.Success() {
			failure = fmt.Sprintf("[%v]", cmd.ProcessState)
		}
	case <-time.After(timeout):
		failure = fmt.Sprintf("[Timed out after %v and was ended. Give a longer timeout, or do less at once.]", timeout)
	case <-ctx.Done():
		err = ctx.Err()
	}
	group.Stop(max(grace, cmd.WaitDelay))
	if err != nil {
		return steward.Result{}, err
	}
	return report(out, failure, maxOutput), nil
}

func report(out *ends, failure string, limit int) steward.Result {
	if failure == "" {
		if out.total == 0 {
			return steward.Result{Text: "[exit status 0, no output]"}
		}
		return steward.Result{Text: out.text(limit)}
	}
	text := out.text(limit - len("\n") - len(failure))
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return steward.Result{Text: text + failure, IsError: true}
}

// Timeout checks the seconds that a model has asked for, where 0 means usual.
// It may ask for that or for ten minutes, whichever is longer.
func Timeout(seconds float64, usual time.Duration) (time.Duration, error) {
	if longest := max(usual, 10*time.Minute).Seconds(); seconds < 0 || seconds > longest {
		return 0, fmt.Errorf("timeout is in seconds, and must be between 0 and %.0f", longest)
	}
	if seconds == 0 {
		return usual, nil
	}
	return time.Duration(seconds * float64(time.Second)), nil
}
