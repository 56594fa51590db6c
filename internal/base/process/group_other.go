//go:build !unix

package process

import (
	"os"
	"os/exec"
)

// Without process groups, only the program itself can be ended. That fails
// only when it has ended already.

func isolate(*exec.Cmd)            {}
func terminate(leader *os.Process) { _ = leader.Kill() }
func kill(leader *os.Process)      { _ = leader.Kill() }
