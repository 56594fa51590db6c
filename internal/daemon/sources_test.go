//go:build integration

package daemon_test

import (
	"fmt"
	"net"
	"strconv"
	"testing"

	"github.com/eclipse/paho.golang/paho"
	"github.com/godbus/dbus/v5"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/daemon"
	"github.com/steward/steward/internal/session"
)

// awaitSource waits until serve.json says that the one source is live, or is not.
func (r *rig) awaitSource(live bool) {
	r.t.Helper()
	r.await(fmt.Sprint("a source with live=", live), func() bool {
		return testkit.Must(daemon.Running(r.t.Context(), r.Assistant)).Sources[0].Live == live
	})
}

func TestMQTTAcrossRestarts(t *testing.T) {
	r, broker := newRig(t), testkit.Mosquitto(t)
	publish := func(payload string, retain bool) {
		conn := testkit.Must(new(net.Dialer).DialContext(t.Context(), "tcp", net.JoinHostPort(broker.Host, strconv.Itoa(broker.Port))))
		client := paho.NewClient(paho.ClientConfig{Conn: conn})
		testkit.Must(client.Connect(t.Context(), &paho.Connect{CleanStart: true}))
		testkit.Must(client.Publish(t.Context(), &paho.Publish{Topic: "home/hall/door", QoS: 1, Retain: retain, Payload: []byte(payload)}))
		testkit.Check(t, client.Disconnect(&paho.Disconnect{}))
	}
	publish("open long ago", true)
	r.sources = fmt.Sprintf(`{"mqtt": {"broker": %q, "port": %d}}`, broker.Host, broker.Port)
	r.script("door.awl", "@set text = ${len(events)} ${event_topic} ${event_payload}\n@return text")
	r.serve(job("door", "door.awl", `"trigger": {"type": "mqtt", "topic": "home/+/door", "payload_contains": "open", "debounce": "1s"}`))
	publish("shut", false)
	publish("open first", false)
	r.expect("door: 1 home/hall/door open first")

	broker.Stop()
	r.expect("Events from mqtt are not heard")
	r.awaitSource(false)
	broker.Start()
	r.awaitSource(true)
	publish("open after the broker's restart", false)
	r.expect("door: 1 home/hall/door open after")

	r.stop()
	publish("open while the daemon was away", false)
	r.serve()
	r.expect("door: 1 home/hall/door open while")
	testkit.Equal(t, len(r.runs(session.Done)), 3)
}

func TestDBusAcrossARestart(t *testing.T) {
	r, bus := newRig(t), testkit.Bus(t)
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", bus.Address)
	emit := func(values ...bool) {
		conn := testkit.Must(dbus.Connect(bus.Address))
		defer conn.Close()
		for _, value := range values {
			testkit.Check(t, conn.Emit("/power", "org.example.Power.Sleep", value))
		}
		testkit.Check(t, conn.BusObject().Call("org.freedesktop.DBus.GetId", 0).Err) // so the bus has passed them on
	}
	r.serve(job("wake", "What did I miss?",
		`"trigger": {"type": "dbus", "interface": "org.example.Power", "signal": "Sleep", "payload_contains": "[False]", "debounce": "1s"}`))
	emit(true, false)
	r.expect("wake: ok")
	for _, want := range []string{"action (1)", "Source: dbus", "path: /power", "Payload: [False]"} {
		testkit.Contains(t, r.api.Last().Text, want)
	}

	bus.Stop()
	r.awaitSource(false)
	bus.Start()
	r.awaitSource(true)
	emit(false)
	r.expect("wake: ok")
	testkit.Equal(t, len(r.api.Requests()), 2)
}
