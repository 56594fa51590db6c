//go:build integration

package notify

import (
	"context"
	"path/filepath"
	"strings"
	"testing"

	"github.com/godbus/dbus/v5"

	"github.com/steward/steward/internal/base/testkit"
)

// A desktop stands in for the notification service, on a real bus.
type desktop struct {
	list[popup]
	capabilities []string
	onPopup      func()
}

type popup struct {
	App, Icon, Title, Body string
	Urgency                any
}

func (d *desktop) GetCapabilities() ([]string, *dbus.Error) { return d.capabilities, nil }

func (d *desktop) Notify(app string, _ uint32, icon, title, body string, _ []string, hints map[string]dbus.Variant, _ int32) (uint32, *dbus.Error) {
	d.add(popup{app, icon, title, body, hints["urgency"].Value()})
	if d.onPopup != nil {
		d.onPopup()
	}
	return 1, nil
}

func (d *desktop) join(t *testing.T, bus *testkit.MessageBus) {
	const name = "org.freedesktop.Notifications"
	conn := testkit.Must(dbus.Connect(bus.Address))
	t.Cleanup(func() { conn.Close() })
	testkit.Check(t, conn.Export(d, "/org/freedesktop/Notifications", name))
	testkit.Equal(t, testkit.Must(conn.RequestName(name, 0)), dbus.RequestNameReplyPrimaryOwner)
}

func TestDesktopGetsText(t *testing.T) {
	for capability, want := range map[string]string{
		"body":        "<b>a</b> & \ufffd\n\nhttps://example.com/?%FF&b",
		"body-markup": "&lt;b&gt;a&lt;/b&gt; &amp; \ufffd\n\nhttps://example.com/?%FF&amp;b",
	} {
		t.Run(capability, func(t *testing.T) {
			bus, d := testkit.Bus(t), &desktop{capabilities: []string{capability}}
			d.join(t, bus)
			b := newBox(t, map[string]string{busVariable: bus.Address})
			// D-Bus carries neither a NUL nor broken UTF-8.
			n := Notification{Level: Error, Title: "<i>T</i>", Message: "<b>a</b> & \x00\xff", Link: "https://example.com/?\xff&b"}
			b.expect(b.try(n, Desktop), Sent, 1, "")
			testkit.Equal(t, d.all(), []popup{{"Steward", "dialog-error", "<i>T</i>", want, byte(2)}})
		})
	}
}

func TestDesktopThatStartsLate(t *testing.T) {
	bus := testkit.Bus(t)
	testkit.Isolate(t, map[string]string{busVariable: "", "XDG_RUNTIME_DIR": filepath.Dir(strings.TrimPrefix(bus.Address, "unix:path="))})
	testkit.Fails(t, notifyOnBus(t.Context(), Info, "Tea", ""), "org.freedesktop.Notifications")

	bus.Restart()
	d := new(desktop)
	d.join(t, bus)
	testkit.Check(t, notifyOnBus(t.Context(), Info, "Tea", ""))
	testkit.Equal(t, d.all(), []popup{{"Steward", "dialog-information", "Tea", "", byte(1)}})
}

func TestDesktopThatHangs(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	bus, d := testkit.Bus(t), &desktop{onPopup: func() { cancel(); <-t.Context().Done() }}
	d.join(t, bus)
	b := newBox(t, map[string]string{busVariable: bus.Address})
	testkit.Fails(t, b.sendDesktop(ctx, letter{}), "context canceled")
}
