package notify

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"

	"github.com/godbus/dbus/v5"

	"github.com/steward/steward/internal/base/process"
)

const maxDesktopMessage = 1000

func (o *Outbox) sendDesktop(ctx context.Context, l letter) error {
	body := withLink(cut(l.Message, maxDesktopMessage), l.Link)
	if runtime.GOOS == "darwin" && os.Getenv("DBUS_SESSION_BUS_ADDRESS") == "" {
		if out, err := osascript(ctx, l.Title, body).CombinedOutput(); err != nil {
			return fmt.Errorf("osascript: %w: %s", err, out)
		}
		return nil
	}
	if err := notifyOnBus(ctx, l.Level, l.Title, body); err != nil {
		return fmt.Errorf("no desktop took the notification: %w", err)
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

func notifyOnBus(ctx context.Context, level Level, title, body string) error {
	// A bus launched for the occasion would have no desktop on it, and would outlive us.
	bus, err := dbus.SessionBusPrivateNoAutoStartup(dbus.WithContext(ctx))
	if err != nil {
		return err
	}
	defer bus.Close()
	if err := bus.Auth(nil); err != nil {
		return err
	}
	if err := bus.Hello(); err != nil {
		return err
	}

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
