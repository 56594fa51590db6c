package toolbox

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/shell"
)

// maxShellTimeout is what the model may ask for, unless ShellTimeout is longer.
const maxShellTimeout = 10 * time.Minute

type shellArgs struct {
	Command string  `json:"command"`
	Timeout float64 `json:"timeout,omitempty" jsonschema:"seconds"`
}

func (b *box) shellTool() steward.Tool {
	const description = "Run a shell command in the working folder, with no input. Background jobs end with it."
	tool := steward.Func("run_shell", description, b.runShell)
	tool.Timeout = -1 // the command has its own, which keeps the output so far
	return tool
}

func (b *box) runShell(ctx context.Context, in shellArgs) (steward.Result, error) {
	if strings.TrimSpace(in.Command) == "" {
		return steward.Result{}, errors.New("command is empty; give the shell code to run")
	}
	timeout, longest := b.ShellTimeout, max(b.ShellTimeout, maxShellTimeout)
	if in.Timeout < 0 || in.Timeout > longest.Seconds() {
		return steward.Result{}, fmt.Errorf("timeout is in seconds, and must be between 0 and %.0f", longest.Seconds())
	}
	if in.Timeout > 0 {
		timeout = time.Duration(in.Timeout * float64(time.Second))
	}
	if err := shell.Blocked(in.Command, b.BlockedCommands); err != nil {
		return steward.Result{}, err
	}
	cmd := shell.Command(in.Command)
	cmd.Dir = b.Dir
	return shell.Run(ctx, cmd, timeout, b.MaxOutputBytes)
}
