//go:build amd64 || arm64

package sandbox

import "golang.org/x/sys/unix"

// signalCalls reach the broker before [scopeABI].
//
// An id can pass to a stranger between the broker's answer and the kernel's
// use of it. So the kernel is left only the signals that name the caller, whose
// ids last as long as its call. The broker sends the others itself.
var signalCalls = handlers{
	unix.SYS_KILL:              func(c *call) error { return c.kill(c.int(0), unix.Signal(c.int(1))) },
	unix.SYS_TKILL:             func(c *call) error { return onlyIf(c.int(0) == int(c.pid)) },
	unix.SYS_TGKILL:            (*call).signalOwnProcess,
	unix.SYS_RT_SIGQUEUEINFO:   (*call).signalOwnProcess,
	unix.SYS_RT_TGSIGQUEUEINFO: (*call).signalOwnProcess,
}

func onlyIf(allowed bool) error {
	if allowed {
		return errKernelDecides
	}
	return unix.EPERM
}

func (c *call) signalOwnProcess() error { return onlyIf(c.isCaller(c.int(0))) }

func (c *call) isCaller(pid int) bool {
	own, err := statusField(int(c.pid), "Tgid", 10)
	return err == nil && pid == own
}

func (c *call) kill(pid int, signal unix.Signal) error {
	switch {
	case c.isCaller(pid):
		return errKernelDecides
	case pid > 0:
		return signalDescendant(pid, signal)
	case pid == -1: // every process
		return unix.EPERM
	case pid < 0:
		return signalGroup(-pid, signal)
	}
	group, err := unix.Getpgid(int(c.pid))
	if err != nil {
		return err
	}
	if err := c.stillWaiting(); err != nil {
		return err
	}
	return signalGroup(group, signal)
}

// signalGroup goes member by member, since the supervisor may be one. Like kill,
// it succeeds if any of them got the signal.
func signalGroup(group int, signal unix.Signal) error {
	var result error = unix.ESRCH
	for _, pid := range processesWith("NSpgid", group) {
		if err := signalDescendant(pid, signal); result != nil {
			result = err
		}
	}
	return result
}

// signalDescendant holds the process before it judges the id. If the id changes
// hands meanwhile, the process held is gone and nobody gets the signal.
func signalDescendant(pid int, signal unix.Signal) error {
	fd, err := unix.PidfdOpen(pid, 0)
	if err != nil {
		return unix.ESRCH
	}
	defer unix.Close(fd)
	if !isDescendant(pid) {
		return unix.EPERM
	}
	return unix.PidfdSendSignal(fd, signal, nil, 0)
}
