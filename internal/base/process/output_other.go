//go:build !unix

package process

import "os/exec"

// relays leaves the copying to os/exec, since pipes have no deadlines here.
type relays struct{}

func (*relays) attach(cmd *exec.Cmd) error {
	cmd.WaitDelay = linger
	return nil
}

func (*relays) finish() {}
