package inside

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// MarkVariable tells one command in the assistant's container from the others.
const MarkVariable = "SANDBOX_RUN"

// Keep is the first process of the assistant's container. When ctx ends, it
// asks all the others to end and waits for them, as its own end would kill them.
func Keep(ctx context.Context) error {
	if os.Getpid() != 1 {
		return errors.New("this is only for the first process of a container; use steward sandbox run")
	}
	signal.Ignore(syscall.SIGCHLD) // so the kernel reaps the orphans
	<-ctx.Done()
	for err := syscall.Kill(-1, syscall.SIGTERM); err == nil; err = syscall.Kill(-1, 0) {
		time.Sleep(50 * time.Millisecond)
	}
	return nil
}

// Interrupt asks the command that has the mark to end, if it has not.
func Interrupt(mark string) error {
	files, err := filepath.Glob("/proc/[0-9]*/environ")
	for _, file := range files {
		environ, _ := os.ReadFile(file) // a process may have ended
		if slices.Contains(strings.Split(string(environ), "\x00"), MarkVariable+"="+mark) {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(file))) // the pattern matched digits
			if failure := syscall.Kill(pid, syscall.SIGTERM); !errors.Is(failure, syscall.ESRCH) {
				err = errors.Join(err, failure)
			}
		}
	}
	return err
}
