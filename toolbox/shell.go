package toolbox

import (
	"context"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/shell"
)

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
	timeout, err := shell.Timeout(in.Timeout, b.ShellTimeout)
	if err != nil {
		return steward.Result{}, err
	}
	if err := shell.Blocked(in.Command, b.BlockedCommands); err != nil {
		return steward.Result{}, err
	}
	cmd := shell.Command(in.Command)
	cmd.Dir = b.Dir
	return shell.Run(ctx, cmd, timeout, b.MaxOutputBytes)
}
