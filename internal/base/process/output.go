package process

import (
	"bytes"
	"errors"
	"io"
	"os"
	"os/exec"
	"sync"
	"time"
)

// linger is how long descendants may go on writing once the program has ended.
// One of them may hold its pipes open for ever.
const linger = 200 * time.Millisecond

// An Output is our end of a pipe that a program writes to.
type Output struct {
	pipe *os.File
	rest *bytes.Reader // what the pipe held when the time was up
}

// Pipe returns an Output, and the end to give to the program.
func Pipe() (ours *Output, theirs *os.File, err error) {
	pipe, theirs, err := os.Pipe()
	return &Output{pipe: pipe}, theirs, err
}

// Read reads what was written, however late it is called.
func (o *Output) Read(p []byte) (int, error) {
	if o.rest == nil {
		n, err := o.pipe.Read(p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		o.rest = bytes.NewReader(unread(o.pipe))
	}
	return o.rest.Read(p)
}

// End says that the program has ended, so that reading soon does too.
func (o *Output) End() { expire(o.pipe) }

// Close closes the pipe.
func (o *Output) Close() error { return o.pipe.Close() }

// relays copy a program's output. os/exec would, but when its WaitDelay is up
// it drops what is still in the pipe, so a short stall would lose the output.
type relays struct {
	ours    []*Output
	theirs  []*os.File
	copying sync.WaitGroup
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
	ours, theirs, err := Pipe()
	if err != nil {
		return nil, err
	}
	r.ours, r.theirs = append(r.ours, ours), append(r.theirs, theirs)
	r.copying.Go(func() {
		defer ours.Close()
		_, _ = io.Copy(w, ours) // a writer that fails wants no more
	})
	return theirs, nil
}

// finish returns once all that the program wrote has been copied.
func (r *relays) finish() {
	for _, pipe := range r.theirs {
		pipe.Close()
	}
	for _, pipe := range r.ours {
		pipe.End()
	}
	r.copying.Wait()
}
