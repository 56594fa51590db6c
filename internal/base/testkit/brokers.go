package testkit

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

// A Broker is a real Mosquitto on loopback.
type Broker struct {
	*Daemon
	Host string
	Port int
}

// Mosquitto starts an MQTT broker that keeps its sessions over a restart. It
// lets anyone in, unless the given lines of mosquitto.conf say otherwise.
func Mosquitto(t testing.TB, config ...string) *Broker {
	t.Helper()
	free, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	address := free.Addr().(*net.TCPAddr)
	Check(t, free.Close())

	dir := t.TempDir()
	lines := append([]string{
		"user " + Must(user.Current()).Username, // root would become a user who cannot read the test's files
		"persistence true",
		"persistence_location " + dir + "/",
		"max_queued_messages 0",
		"set_tcp_nodelay true",
		fmt.Sprintf("listener %d %s", address.Port, address.IP),
	}, config...)
	if !strings.Contains(strings.Join(config, "\n"), "allow_anonymous") {
		lines = append(lines, "allow_anonymous true")
	}
	file := WriteFile(t, filepath.Join(dir, "mosquitto.conf"), strings.Join(lines, "\n")+"\n")
	return &Broker{startDaemon(t, address, "mosquitto", "-c", file), address.IP.String(), address.Port}
}

// A MessageBus is a real dbus-daemon that only the test knows.
type MessageBus struct {
	*Daemon
	Address string // as in DBUS_SESSION_BUS_ADDRESS
}

// Bus starts a private D-Bus that allows everything and activates nothing.
func Bus(t testing.TB) *MessageBus {
	t.Helper()
	dir, err := os.MkdirTemp("", "bus") //nolint:usetesting // t.TempDir can be too long for a socket's path
	Check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })

	socket := &net.UnixAddr{Net: "unix", Name: filepath.Join(dir, "bus")}
	address := "unix:path=" + socket.Name
	file := WriteFile(t, filepath.Join(dir, "bus.conf"), `<busconfig>
	<type>session</type>
	<listen>`+address+`</listen>
	<policy context="default">
		<allow send_destination="*"/> <allow receive_sender="*"/> <allow own="*"/>
	</policy>
</busconfig>`)
	return &MessageBus{startDaemon(t, socket, "dbus-daemon", "--nofork", "--config-file", file), address}
}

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
