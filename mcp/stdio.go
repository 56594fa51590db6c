package mcp

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/steward/steward/internal/base/process"
	"github.com/steward/steward/internal/base/userfile"
)

const (
	exitGrace = 500 * time.Millisecond // from the end of its input to SIGTERM
	termGrace = 300 * time.Millisecond // from SIGTERM to SIGKILL
)

var errStopped = errors.New("it stopped")

// A child is the link to a server that we started.
type child struct {
	group *process.Group
	wire  *wire
	tail  *tail

	incoming chan jsonrpc.Message
	outgoing chan outgoingLine

	life   context.Context // its cause says which side hung up
	hangUp context.CancelCauseFunc
	done   chan struct{} // closed when the process is gone and its output read
}

type outgoingLine struct {
	data    []byte
	written chan error
}

func spawn(server Server, wire *wire, log *serverLog) (*child, error) {
	cmd, err := command(server)
	if err != nil {
		return nil, err
	}
	c := &child{
		wire:     wire,
		tail:     &tail{log: log},
		incoming: make(chan jsonrpc.Message),
		outgoing: make(chan outgoingLine),
		done:     make(chan struct{}),
	}
	// With StdoutPipe, the exit of the process would discard its last answers.
	stdout, theirs, err := process.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Stdout, cmd.Stderr = theirs, c.tail
	stdin, err := cmd.StdinPipe()
	if err == nil {
		c.group, err = process.Start(cmd)
	}
	if err != nil {
		stdout.Close()
		return nil, fmt.Errorf("it did not start: %w; %s", err, launchRemedy(server.Command, err))
	}
	c.life, c.hangUp = context.WithCancelCause(context.Background())
	go c.supervise(stdin, stdout)
	return c, nil
}

func command(server Server) (*exec.Cmd, error) {
	program, err := userfile.ExpandHome(server.Command)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(searchPath(program, server.Env["PATH"]), server.Args...)
	if cmd.Dir, err = userfile.ExpandHome(server.Dir); err != nil {
		return nil, err
	}
	// The system would report a missing folder as a missing program.
	if info, err := os.Stat(cmp.Or(cmd.Dir, ".")); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("its working folder %s does not exist; create it or name another", cmd.Dir)
	}
	cmd.Env = process.Environ()
	for name, value := range server.Env {
		cmd.Env = append(cmd.Env, name+"="+value)
	}
	return cmd, nil
}

// searchPath honours a PATH that was set for the server, as os/exec does not.
func searchPath(program, path string) string {
	if filepath.Base(program) != program {
		return program
	}
	for _, dir := range filepath.SplitList(path) {
		if found, err := exec.LookPath(filepath.Join(dir, program)); err == nil && filepath.IsAbs(found) {
			return found
		}
	}
	return program
}

func launchRemedy(program string, err error) string {
	switch missing := errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist); {
	case missing && strings.Contains(program, " "):
		return "the command names only the program, so move the rest to the arguments"
	case missing:
		return "install it, or give its full path as the command"
	}
	return "check that the command is a program that you may run"
}

// supervise owns the process and its pipes, from start to burial.
func (c *child) supervise(stdin io.WriteCloser, stdout *process.Output) {
	defer close(c.done)
	defer stdout.Close()
	read := make(chan struct{})
	go func() {
		defer close(read)
		c.hangUp(c.readLines(stdout))
	}()
	go c.writeLines(stdin)

	select {
	case <-c.life.Done():
	case <-c.group.Exited():
		c.hangUp(errStopped)
	}
	stdin.Close()
	await(c.group.Exited(), exitGrace)
	c.group.Stop(termGrace)
	stdout.End()
	<-read
}

// readLines returns the reason why there are no more.
func (c *child) readLines(stdout io.Reader) error {
	lines := scanLines(stdout)
	for lines.Scan() {
		messages, err := c.wire.decode(lines.Bytes())
		if err != nil {
			return err
		}
		if len(messages) == 0 {
			fmt.Fprintf(c.tail, "%s\n", lines.Bytes())
		}
		for _, msg := range messages {
			c.incoming <- msg // the SDK reads until we are done
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return errTooLarge
	}
	return errStopped
}

// writeLines lets a request give up on a server that is not reading, without
// leaving half a line in the pipe.
func (c *child) writeLines(stdin io.Writer) {
	for {
		select {
		case line := <-c.outgoing:
			_, err := stdin.Write(line.data)
			if err != nil {
				c.hangUp(errStopped)
			}
			line.written <- err
		case <-c.life.Done():
			return
		}
	}
}

func (c *child) Connect(context.Context) (sdk.Connection, error) { return c, nil }

func (c *child) SessionID() string { return "" }

func (c *child) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case msg := <-c.incoming:
		return msg, nil
	case <-c.done:
		return nil, io.EOF
	}
}

func (c *child) Write(ctx context.Context, msg jsonrpc.Message) error {
	data, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
	line := outgoingLine{append(data, '\n'), make(chan error, 1)}
	select {
	case c.outgoing <- line:
	case <-c.life.Done():
		return io.ErrClosedPipe
	case <-ctx.Done():
		return ctx.Err()
	}
	d := deliveryOf(ctx)
	before := d.sent.Swap(true) // a cancellation shares the delivery of its request
	select {
	case err := <-line.written:
		d.sent.Store(before || err == nil)
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Close does not wait for the process, since the SDK holds a lock meanwhile.
func (c *child) Close() error {
	c.hangUp(errClosed)
	return nil
}

func (c *child) release() {
	c.hangUp(errClosed)
	<-c.done
}

func (c *child) explain(err error) error {
	switch cause := context.Cause(c.life); {
	case overLimit(cause):
		return cause
	case errors.Is(cause, errStopped):
		<-c.done
		status := cmp.Or(c.group.Wait(), errors.New("exit status 0"))
		err = fmt.Errorf("it stopped (%w); run its command in a terminal, and check its arguments and environment", status)
	}
	if last := c.tail.String(); last != "" {
		return fmt.Errorf("%w. Its last output:\n%s", err, last)
	}
	return err
}
