//go:build amd64 || arm64

package sandbox

import (
	"fmt"
	"math"
	"os"
	"runtime"

	"golang.org/x/sys/unix"
)

// supervisorFD is the launcher's socket to its supervisor.
const supervisorFD = 3

// launch confines this process and turns it into the command. It returns only
// if it fails.
func launch(j job) error {
	// Each restriction is the thread's own, and exec keeps only this thread.
	runtime.LockOSThread()

	if err := dropPrivileges(); err != nil {
		return err
	}
	// A crash handler would write the dump outside the sandbox.
	if err := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}); err != nil {
		return fmt.Errorf("turning off core dumps: %w", err)
	}
	if err := restrictFiles(j.plan); err != nil {
		return fmt.Errorf("applying Landlock: %w", err)
	}
	listener, err := loadFilter(syscallFilter(j.plan))
	if err != nil {
		return fmt.Errorf("applying seccomp: %w", err)
	}
	if err := unix.Sendmsg(supervisorFD, []byte{0}, unix.UnixRights(listener), nil, 0); err != nil {
		return fmt.Errorf("reaching the supervisor: %w", err)
	}
	// Whoever started the caller may have left it open files and sockets.
	if err := unix.CloseRange(supervisorFD, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return fmt.Errorf("closing inherited files: %w", err)
	}
	return fmt.Errorf("%s: %w", j.program, unix.Exec(j.program, j.argv, os.Environ()))
}

// dropPrivileges takes every capability from the calling thread, for good: with
// no_new_privs, not even root regains one by executing a program.
func dropPrivileges() error {
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return fmt.Errorf("setting no_new_privs: %w", err)
	}
	var none [2]unix.CapUserData
	if err := unix.Capset(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &none[0]); err != nil {
		return fmt.Errorf("dropping capabilities: %w", err)
	}
	return nil
}
