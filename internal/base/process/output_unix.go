//go:build unix

package process

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

// maxPipe is the most that a program without privileges can make a pipe hold.
const maxPipe = 1 << 20

// relays copy a program's output. os/exec would, but when its WaitDelay is up
// it drops what is still in the pipe, so a short stall would lose the output.
type relays struct {
	ours, theirs []*os.File
	copying      sync.WaitGroup
}

// attach puts pipes between cmd and the writers of its output.
func (r *relays) attach(cmd *exec.Cmd) (err error) {
	together := cmd.Stdout == cmd.Stderr
	if cmd.Stdout, err = r.to(cmd.Stdout); err != nil {
		return err
	}
	if together {
		cmd.Stderr = cmd.Stdout
		return nil
	}
	cmd.Stderr, err = r.to(cmd.Stderr)
	return err
}

func (r *relays) to(w io.Writer) (io.Writer, error) {
	if _, isFile := w.(*os.File); isFile || w == nil {
		return w, nil
	}
	ours, theirs, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	r.ours, r.theirs = append(r.ours, ours), append(r.theirs, theirs)
	r.copying.Go(func() {
		defer ours.Close()
		if _, err := io.Copy(w, ours); errors.Is(err, os.ErrDeadlineExceeded) {
			_, _ = w.Write(unread(ours)) // a writer that fails wants no more
		}
	})
	return theirs, nil
}

// finish returns once all that the program wrote has been copied.
func (r *relays) finish() {
	for _, pipe := range r.theirs {
		pipe.Close()
	}
	for _, pipe := range r.ours {
		_ = pipe.SetReadDeadline(time.Now().Add(linger)) // fails only if the copy has ended
	}
	r.copying.Wait()
}

// unread returns what pipe holds, without waiting for more.
func unread(pipe *os.File) (data []byte) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return nil
	}
	_ = raw.Control(func(fd uintptr) { // fails only for a closed file
		data = make([]byte, maxPipe)
		n, _ := syscall.Read(int(fd), data) // fails if the pipe is empty
		data = data[:max(n, 0)]
	})
	return data
}
