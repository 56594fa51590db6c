package workbench

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/process"
	"github.com/steward/steward/internal/base/shell"
	"github.com/steward/steward/internal/sandbox"
)

const shellTimeout = 30 * time.Second

// The values of access.
const (
	accessRead  = "read"
	accessWrite = "write"
	accessHost  = "host"
)

type shellArgs struct {
	Command string  `json:"command"`
	Timeout float64 `json:"timeout,omitempty" jsonschema:"seconds"`
	Access  string  `json:"access,omitempty" jsonschema:"read (default): sandboxed, no network, writes only $TMPDIR. write: may also change the workspace. host: no sandbox. Use the least that works"`
}

// access is what the command really gets: with no sandbox, that is everything.
func (in shellArgs) access() string {
	if in.Access == accessHost || sandbox.Available() != nil {
		return accessHost
	}
	return cmp.Or(in.Access, accessRead)
}

func (b *Bench) shellTool() access.Tool {
	tool := steward.Func("run_shell", "Run a shell command in the workspace, with no input.", b.runShell)
	tool.Timeout = -1 // the command has its own, which keeps the output so far
	tool.EffectFor = func(args json.RawMessage) steward.Effect {
		var in shellArgs
		if json.Unmarshal(args, &in) == nil && in.access() == accessRead {
			return steward.EffectRead
		}
		return steward.EffectOther
	}
	return access.Tool{Tool: tool, Need: access.NeedOf(b.shellNeed)}
}

func (b *Bench) shellNeed(in shellArgs) (access.Need, error) {
	if !slices.Contains([]string{"", accessRead, accessWrite, accessHost}, in.Access) {
		return access.Need{}, fmt.Errorf("access is %q, but must be read, write or host", in.Access)
	}
	_, err := shell.Timeout(in.Timeout, shellTimeout)
	if err := cmp.Or(err, shell.Blocked(in.Command, nil)); err != nil {
		return access.Need{}, err
	}
	need := access.Need{Command: in.Command, Sandboxed: in.access() != accessHost}
	how := "outside the sandbox"
	switch in.access() {
	case accessRead:
		need.Effect = steward.EffectRead
	case accessWrite:
		how = "in the sandbox, free to change that folder"
	}
	need.Show = func() string { return fmt.Sprintf("Run in %s, %s:\n%s", b.Bounds.Workspace, how, in.Command) }
	return need, nil
}

func (b *Bench) runShell(ctx context.Context, in shellArgs) (_ steward.Result, err error) {
	timeout, err := shell.Timeout(in.Timeout, shellTimeout)
	if err != nil {
		return steward.Result{}, err
	}
	granted := access.DeskOf(ctx).Granted()
	cmd := shell.Command(granted.Command)
	cmd.Dir = b.Bounds.Workspace
	if !granted.Sandboxed {
		cmd.Env = append(cmd.Env, process.Shared()...)
	}
	if granted.Sandboxed {
		policy := sandbox.Policy{Deny: slices.DeleteFunc(slices.Clone(b.Bounds.Never), isProc), Expose: b.Bounds.Exposed}
		if policy.Read, err = b.Readable(ctx); err != nil {
			return steward.Result{}, access.Halt(err)
		}
		policy.Read = append(policy.Read, b.Bounds.Own()...)
		if granted.Effect != steward.EffectRead {
			policy.Write = b.Bounds.Own()
		}
		cleanup, unconfined := sandbox.Confine(cmd, policy)
		if unconfined != nil {
			return steward.Result{}, fmt.Errorf("not run: %w", unconfined)
		}
		defer func() { err = errors.Join(err, cleanup()) }()
	}
	return shell.Run(ctx, cmd, timeout, access.OutputLimit(ctx, maxOutput))
}

// isProc picks out /proc, for which the sandbox has finer rules of its own.
func isProc(path string) bool { return path == "/proc" }
