//go:build unix

package process

import (
	"os"
	"os/exec"
	"syscall"
)

func isolate(cmd *exec.Cmd) {
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setsid = true
	endWithParent(cmd.SysProcAttr)
}

// Signalling fails only when nobody is left that we may signal.

func terminate(leader *os.Process) { _ = syscall.Kill(-leader.Pid, syscall.SIGTERM) }
func kill(leader *os.Process)      { _ = syscall.Kill(-leader.Pid, syscall.SIGKILL) }
