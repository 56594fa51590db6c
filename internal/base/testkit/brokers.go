package testkit

import (
	"fmt"
	"net"
	"os"
	"os/user"
	"path/filepath"
	"strings"
	"testing"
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
	address := freeAddress(t)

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
