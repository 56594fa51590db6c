package testkit

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// A Daemon is an installed server that runs until the test ends.
type Daemon struct {
	t       testing.TB
	address net.Addr
	command []string
	signal  syscall.Signal // that stops it

	process *os.Process
	exited  chan struct{}
}

func startDaemon(t testing.TB, address net.Addr, command ...string) *Daemon {
	t.Helper()
	d := &Daemon{t: t, address: address, command: command, signal: syscall.SIGTERM}
	t.Cleanup(d.Stop)
	d.Start()
	return d
}

// Start starts a stopped daemon at its old address, and waits until it listens.
func (d *Daemon) Start() {
	d.t.Helper()
	var output bytes.Buffer
	cmd := exec.Command(d.command[0], d.command[1:]...)
	cmd.Stdout, cmd.Stderr = &output, &output
	if err := cmd.Start(); err != nil {
		d.t.Fatalf("%v; run .ci/install, then . .ci/env", err)
	}
	exited := make(chan struct{})
	d.process, d.exited = cmd.Process, exited
	go func() {
		defer close(exited)
		if err := cmd.Wait(); err != nil {
			fmt.Fprintln(&output, err)
		}
	}()

	for deadline := time.Now().Add(30 * time.Second); d.running() && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		if conn, err := net.Dial(d.address.Network(), d.address.String()); err == nil {
			conn.Close()
			return
		}
	}
	d.Stop()
	d.t.Fatalf("%s did not start:\n%s", d.command[0], &output)
}

func (d *Daemon) running() bool {
	select {
	case <-d.exited:
		return false
	default:
		return true
	}
}

// Stop ends the daemon cleanly, and waits for it.
func (d *Daemon) Stop() {
	if d.process == nil {
		return
	}
	_ = d.process.Signal(d.signal) // fails only if it has ended already
	select {
	case <-d.exited:
	case <-time.After(5 * time.Second):
		_ = d.process.Kill()
		<-d.exited
	}
	d.process = nil
}

// Restart is Stop and then Start.
func (d *Daemon) Restart() {
	d.t.Helper()
	d.Stop()
	d.Start()
}

// freeAddress returns a port on loopback, for a daemon that cannot pick its own.
func freeAddress(t testing.TB) *net.TCPAddr {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	Check(t, free.Close())
	return free.Addr().(*net.TCPAddr)
}
