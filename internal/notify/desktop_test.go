package notify

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward/internal/base/testkit"
)

func TestNoDesktopFailsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		b := newBox(t, nil)
		b.expect(b.try(Notification{}, Desktop), Pending, 1, "no desktop took the notification")
		b.serve()
		time.Sleep(2 * time.Minute)
		b.expect(b.delivery(1), Failed, 5, "no-bus")
		testkit.Equal(t, b.warnings.all(), nil)
	})
}

func TestNoBusIsLaunched(t *testing.T) {
	dir := t.TempDir()
	testkit.Check(t, os.Chmod(testkit.WriteFile(t, filepath.Join(dir, "dbus-launch"), "#!/bin/sh\necho yes >\"$0.ran\"\n"), 0o755))
	for _, address := range []string{"", "autolaunch:"} {
		testkit.Isolate(t, map[string]string{busVariable: address, "PATH": dir})
		testkit.Fails(t, notifyOnBus(t.Context(), Info, "", ""), "there is no session bus")
		t.Setenv("XDG_RUNTIME_DIR", dir)
		testkit.Fails(t, notifyOnBus(t.Context(), Info, "", ""), filepath.Join(dir, "bus"))
	}
	testkit.Equal(t, testkit.ReadFile(t, filepath.Join(dir, "dbus-launch.ran")), "")
}

func TestOsascriptGetsTextAsArguments(t *testing.T) {
	title, body := "-e", `" & (current date) & "`
	args, empty := osascript(t.Context(), title, body).Args, osascript(t.Context(), "", "").Args
	testkit.Equal(t, args, slices.Concat(empty[:len(empty)-3], []string{"--", title, body}))
}
