//go:build integration

package event

import (
	"context"
	"fmt"
	"testing"

	"github.com/godbus/dbus/v5"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/trigger"
)

const player = "org.example.Player"

func buses(session, system *testkit.MessageBus) func(string) string {
	return func(name string) string {
		return map[string]string{"DBUS_SESSION_BUS_ADDRESS": session.Address, "DBUS_SYSTEM_BUS_ADDRESS": system.Address}[name]
	}
}

func (r *rig) signal(name string, t trigger.Trigger) Subscription {
	t.Type, t.Interface, t.Signal = trigger.DBus, player, "Changed"
	return r.subscribe(name, t)
}

type peer struct {
	*dbus.Conn
	t *testing.T
}

func join(t *testing.T, bus *testkit.MessageBus) peer {
	conn := testkit.Must(dbus.Connect(bus.Address))
	t.Cleanup(func() { conn.Close() })
	return peer{conn, t}
}

// emit returns when the bus has passed the signal on.
func (p peer) emit(path dbus.ObjectPath, member string, arguments ...any) {
	testkit.Check(p.t, p.Emit(path, player+"."+member, arguments...))
	testkit.Check(p.t, p.BusObject().Call(busDaemon+".GetId", 0).Err)
}

func TestSignalsOnBothBuses(t *testing.T) {
	session, system := testkit.Bus(t), testkit.Bus(t)
	r := newRig(t, Config{Getenv: buses(session, system)})
	anywhere, here := r.signal("any", trigger.Trigger{}), r.signal("here", trigger.Trigger{Path: "/here"})
	r.set(Settings{}, anywhere, here, r.signal("sleep", trigger.Trigger{Bus: "system", PayloadContains: "[True]"}))
	testkit.Equal(t, r.Status(), []Status{{Source: "dbus:session", Subscriptions: 2, Live: true}, {Source: "dbus:system", Subscriptions: 1, Live: true}})

	user, root := join(t, session), join(t, system)
	user.emit("/here", "Other")
	user.emit("/there", "Changed", "a", map[string]dbus.Variant{"Volume": dbus.MakeVariant(0.5)}, struct{ X, Y int32 }{1, 2})
	e := r.next()
	testkit.Equal(t, e.Event, Event{
		Source: trigger.DBus, Type: "Changed", Payload: "['a', {'Volume': 0.5}, [1, 2]]", Time: e.Time,
		Metadata: map[string]string{"interface": player, "signal": "Changed", "sender": user.Names()[0], "path": "/there"},
	})
	user.emit("/here", "Changed", true)
	r.expect("any,here: [True]")
	root.emit("/here", "Changed", false)
	root.emit("/here", "Changed", true)
	r.expect("sleep: [True]")

	r.set(Settings{DBus: DBusSettings{Bus: "system"}}, here)
	user.emit("/here", "Changed", 1)
	root.emit("/there", "Changed", 2)
	root.emit("/here", "Changed", 3)
	r.expect("here: [3]")
}

func TestASendersNameIsFollowedToItsNewOwner(t *testing.T) {
	bus := testkit.Bus(t)
	r := newRig(t, Config{Getenv: buses(bus, bus)})
	first, second := join(t, bus), join(t, bus)
	testkit.Must(first.RequestName(player, 0))
	r.set(Settings{}, r.signal("any", trigger.Trigger{}), r.signal("named", trigger.Trigger{Sender: player}),
		r.signal("late", trigger.Trigger{Sender: "org.example.Late"}))
	first.emit("/", "Changed", 1)
	second.emit("/", "Changed", 2)

	testkit.Must(first.ReleaseName(player))
	testkit.Must(second.RequestName(player, 0))
	testkit.Must(first.RequestName("org.example.Late", 0))
	first.emit("/", "Changed", 3)
	second.emit("/", "Changed", 4)
	r.expect("any,named: [1]", "any: [2]", "any,late: [3]", "any,named: [4]")
}

func TestNoSignalIsLostOrReorderedWhenTheBusRestarts(t *testing.T) {
	bus, slow := testkit.Bus(t), make(chan struct{})
	r := newRig(t, Config{Getenv: buses(bus, bus), Store: func(context.Context, Event, []string) error {
		<-slow
		return nil
	}})
	wanted := r.signal("a", trigger.Trigger{Sender: player})
	r.set(Settings{}, wanted)
	sender := join(t, bus)
	testkit.Must(sender.RequestName(player, 0))
	for i := range 200 {
		sender.emit("/", "Changed", i)
	}
	r.set(Settings{}, wanted, r.signal("b", trigger.Trigger{Path: "/b"})) // the bus answers after the signals
	bus.Restart()
	close(slow)
	for i := range 200 {
		r.expect(fmt.Sprintf("a: [%d]", i))
	}

	r.expectTrouble("dbus:session: the D-Bus session bus: the connection was lost")
	r.expectTrouble("dbus:session: <nil>")
	sender = join(t, bus)
	testkit.Must(sender.RequestName(player, 0))
	sender.emit("/", "Changed", "again")
	r.expect("a: ['again']")
}
