//go:build amd64 || arm64

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// grace is how long the command may take to end once it is told to.
	grace = 200 * time.Millisecond
	// cleanupLimit is how long the caller then waits for the supervisor. That needs
	// milliseconds, but killed on a busy machine, it would leave descendants running.
	cleanupLimit = 10 * time.Second
)

// supervise runs the job, outlives all of its processes, and returns its status
// as a shell would.
func supervise(j job) (status int, err error) {
	// Orphans now come to us, whatever session or group they moved to.
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return 0, fmt.Errorf("adopting orphans: %w", err)
	}
	stop, died := make(chan os.Signal, 1), make(chan os.Signal, 1)
	signal.Notify(stop, unix.SIGTERM, unix.SIGINT, unix.SIGHUP, unix.SIGQUIT)
	signal.Notify(died, unix.SIGCHLD)

	b := newBroker(j.plan)
	defer func() {
		b.ending.Store(true)
		endDescendants()
	}()
	command, socket, err := startLauncher(j)
	if err != nil {
		return 0, err
	}
	failed := make(chan error, 1)
	go func() {
		if err := serveLauncher(b, socket); err != nil {
			failed <- err
		}
	}()

	var deadline <-chan time.Time
	for {
		select {
		case <-died:
			if status, ok := reap(command); ok {
				return status, nil
			}
		case <-stop:
			stop, deadline = nil, time.After(grace)
		case <-deadline:
			return 128 + int(unix.SIGKILL), nil
		case err := <-failed:
			return 0, err
		}
	}
}

func startLauncher(j job) (pid, socket int, err error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, 0, fmt.Errorf("making the launcher's socket: %w", err)
	}
	defer unix.Close(pair[1])
	pid, err = syscall.ForkExec(self, j.args(launcherName), &syscall.ProcAttr{
		Env:   os.Environ(),
		Files: []uintptr{0, 1, 2, supervisorFD: uintptr(pair[1])},
	})
	if err != nil {
		return 0, 0, fmt.Errorf("starting the launcher: %w", err)
	}
	return pid, pair[0], nil
}

// serveLauncher takes the seccomp listener from the launcher and answers it.
func serveLauncher(b *broker, socket int) error {
	// The broker acts for the command, so it must be able to do no more.
	runtime.LockOSThread()
	if err := dropPrivileges(); err != nil {
		return err
	}
	control := make([]byte, unix.CmsgSpace(4))
	n, size, _, _, err := unix.Recvmsg(socket, make([]byte, 1), control, unix.MSG_CMSG_CLOEXEC)
	if err != nil || n == 0 {
		return err // a launcher that hangs up has said why
	}
	messages, err := unix.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return errors.New("the launcher sent no listener")
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil {
		return err
	}
	return b.serve(fds[0])
}

// reap collects dead children, and reports whether the command is one of them.
func reap(command int) (status int, ok bool) {
	for {
		var ws unix.WaitStatus
		switch pid, _ := unix.Wait4(-1, &ws, unix.WNOHANG|unix.WALL, nil); {
		case pid <= 0:
			return 0, false
		case pid == command && ws.Signaled():
			return 128 + int(ws.Signal()), true
		case pid == command:
			return ws.ExitStatus(), true
		}
	}
}

// endDescendants kills our children, and the orphans that this makes, until
// none is left. Until it is reaped, a child's ids cannot pass to a stranger.
func endDescendants() {
	for {
		pid, err := unix.Wait4(-1, nil, unix.WNOHANG|unix.WALL, nil)
		if err != nil {
			return
		}
		if pid > 0 {
			continue
		}
		for _, child := range processesWith("PPid", os.Getpid()) {
			// A process that keeps forking can outrun us, but not a signal to its group.
			if group, err := unix.Getpgid(child); err == nil && group != unix.Getpgrp() {
				_ = unix.Kill(-group, unix.SIGKILL)
			}
			_ = unix.Kill(child, unix.SIGKILL)
		}
		time.Sleep(time.Millisecond)
	}
}
