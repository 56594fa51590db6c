package notify

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/godbus/dbus/v5"

	"github.com/steward/steward/internal/base/process"
)

const (
	maxDesktopMessage = 1000
	busVariable       = "DBUS_SESSION_BUS_ADDRESS"
	// With no display, the bus may wait minutes for the service that it tries to start.
	busTimeout = 5 * time.Second
)

func (o *Outbox) sendDesktop(ctx context.Context, l letter) error {
	body := withLink(cut(l.Message, maxDesktopMessage), l.Link)
	if runtime.GOOS == "darwin" && os.Getenv(busVariable) == "" {
		if out, err := osascript(ctx, l.Title, body).CombinedOutput(); err != nil {
			return fmt.Errorf("osascript: %w: %s", err, out)
		}
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, busTimeout)
	defer cancel()
	if err := notifyOnBus(ctx, l.Level, l.Title, body); err != nil {
		return fmt.Errorf("no desktop took the notification: %w", cmp.Or(ctx.Err(), err))
	}
	return nil
}

// osascript gives the text to a fixed script as arguments, so none of it is run.
func osascript(ctx context.Context, title, body string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/usr/bin/osascript",
		"-e", "on run argv", "-e", "display notification (item 2 of argv) with title (item 1 of argv)", "-e", "end run",
		"--", title, body)
	cmd.Env = process.Environ()
	return cmd
}

// sessionBus finds the bus of the user's session, and never launches one: that
// would have no desktop on it, and would outlive us.
func sessionBus() (address string, err error) {
	if address := os.Getenv(busVariable); address != "" && !strings.HasPrefix(address, "autolaunch:") {
		return address, nil
	}
	if dir := os.Getenv("XDG_RUNTIME_DIR"); dir != "" {
		return "unix:path=" + dbus.EscapeBusAddressValue(filepath.Join(dir, "bus")), nil
	}
	return "", fmt.Errorf("there is no session bus; set %s if there should be one", busVariable)
}

func notifyOnBus(ctx context.Context, level Level, title, body string) error {
	address, err := sessionBus()
	if err != nil {
		return err
	}
	bus, err := dbus.Connect(address, dbus.WithContext(ctx))
	if err != nil {
		return err
	}
	defer bus.Close()

	const name = "org.freedesktop.Notifications"
	service := bus.Object(name, "/org/freedesktop/Notifications")
	var capabilities []string
	if err := service.CallWithContext(ctx, name+".GetCapabilities", 0).Store(&capabilities); err != nil {
		return err
	}
	if slices.Contains(capabilities, "body-markup") { // the title is always plain
		body = escapeMarkup(body)
	}
	const replacesNone, defaultExpiry = uint32(0), int32(-1)
	style := styles[level]
	hints := map[string]dbus.Variant{"urgency": dbus.MakeVariant(style.urgency)}
	return service.CallWithContext(ctx, name+".Notify", 0,
		"Steward", replacesNone, style.icon, title, body, []string{}, hints, defaultExpiry).Err
}
