package service

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

// awkward has every character that means something in a unit or a plist.
const awkward = `a b 100%h $HOME ${USER} "two" it's \n <&> ; é`

var plain = Unit{Description: "Test", Command: []string{"/opt/steward", "serve"}, Env: map[string]string{"PATH": "/bin"}}

// A rig is a service whose manager is a script from testdata. Nothing else is
// on PATH but tail, so no test can reach the machine's own manager.
type rig struct {
	*Service
	t          *testing.T
	state, bin string
}

func newRig(t *testing.T, system string) rig {
	t.Helper()
	r := rig{t: t, state: t.TempDir(), bin: t.TempDir()}
	for _, program := range append(testkit.Must(filepath.Glob("testdata/*ctl")), testkit.Must(exec.LookPath("tail"))) {
		testkit.Check(t, os.Symlink(testkit.Must(filepath.Abs(program)), filepath.Join(r.bin, filepath.Base(program))))
	}
	t.Setenv("PATH", r.bin)
	t.Setenv("MANAGER", r.state)
	t.Setenv("HOME", filepath.Join(t.TempDir(), awkward))
	t.Setenv("XDG_CONFIG_HOME", "")
	r.Service = testkit.Must(newOn(system, "bot"))
	return r
}

func onBoth(t *testing.T, test func(*testing.T, rig)) {
	for _, system := range []string{"linux", "darwin"} {
		t.Run(system, func(t *testing.T) { test(t, newRig(t, system)) })
	}
}

func (r rig) set(flag string) { testkit.WriteFile(r.t, filepath.Join(r.state, flag), "1") }
func (r rig) calls() string   { return testkit.ReadFile(r.t, filepath.Join(r.state, "calls")) }

func (r rig) install(ctx context.Context) error { return r.Install(ctx, plain) }

func TestEachVerbChangesOnlyWhatItNames(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		for i, step := range []struct {
			verb    func(context.Context) error
			state   State
			enabled bool
		}{
			{r.install, Running, true}, {r.install, Running, true}, {r.Start, Running, true},
			{r.Stop, Stopped, true}, {r.Stop, Stopped, true}, {r.Restart, Running, true},
			{r.Disable, Running, false}, {r.Restart, Running, false}, {r.Stop, Stopped, false},
			{r.Start, Running, false}, {r.Stop, Stopped, false}, {r.Enable, Stopped, true},
			{r.Disable, Stopped, false}, {r.install, Running, true},
		} {
			testkit.Check(t, step.verb(t.Context()))
			want := Status{Name: "bot", File: r.manager.file(), Installed: true, Enabled: step.enabled, State: step.state}
			if step.state == Running {
				want.PID = 4242
			}
			if got := testkit.Must(r.Status(t.Context())); got != want {
				t.Fatalf("after step %d: got %+v, want %+v", i, got, want)
			}
		}
		testkit.Equal(t, testkit.Must(os.Stat(r.manager.file())).Mode(), 0o600)

		testkit.Check(t, r.Remove(t.Context()))
		testkit.Equal(t, testkit.Must(r.Status(t.Context())), Status{Name: "bot", File: r.manager.file(), State: Stopped})
		testkit.Equal(t, testkit.Must(r.manager.status(t.Context())).State, Stopped)
	})
}

func TestVerbsNeedAnInstalledService(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		logs := func(ctx context.Context) error { return r.Logs(ctx, nil, 1, false) }
		for i, verb := range []func(context.Context) error{r.Start, r.Stop, r.Restart, r.Enable, r.Disable, r.Remove, logs} {
			if err := verb(t.Context()); !errors.Is(err, ErrNotInstalled) {
				t.Errorf("verb %d: got %v", i, err)
			}
		}
		testkit.Equal(t, r.calls(), "")
	})
}

func TestACrashingServiceHasFailed(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		r.set("crashes")
		testkit.Check(t, r.install(t.Context()))
		testkit.Equal(t, testkit.Must(r.Status(t.Context())).State, Failed)
	})
}

func TestNoManagerLeavesNoFile(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		r.set("absent")
		for path, want := range map[string]string{r.bin: "must be logged in", t.TempDir(): "not found in $PATH"} {
			t.Setenv("PATH", path)
			err := r.install(t.Context())
			testkit.Fails(t, err, want)
			testkit.Equal(t, errors.Is(err, ErrNoManager), true)
			testkit.Equal(t, testkit.ReadFile(t, r.manager.file()), "")
		}
	})
	_, err := newOn("plan9", "bot")
	testkit.Fails(t, err, "plan9 has neither systemd nor launchd")
}

func TestWhatNoFileCanHoldIsRefused(t *testing.T) {
	onBoth(t, func(t *testing.T, r rig) {
		for want, u := range map[string]Unit{
			"absolute path":     {Command: []string{"steward"}},
			"control character": {Command: []string{"/opt/a\nb"}},
			"TZ has a control":  {Command: plain.Command, Env: map[string]string{"TZ": "a\nb"}},
			"is not UTF-8":      {Command: plain.Command, Env: map[string]string{"PATH": "\xff"}},
		} {
			testkit.Fails(t, r.Install(t.Context(), u), want)
		}
		testkit.Equal(t, r.calls(), "")
	})
	for _, name := range []string{"", "-x", "a/b"} {
		_, err := New(name)
		testkit.Fails(t, err, "cannot name a service")
	}
}

func TestSystemctlCalls(t *testing.T) {
	r := newRig(t, "linux")
	testkit.Check(t, r.install(t.Context()))
	r.set("crashes")
	testkit.Check(t, r.Remove(t.Context()))
	testkit.Equal(t, r.calls(), `--user daemon-reload
--user enable bot.service
--user restart bot.service
--user stop bot.service
--user disable bot.service
--user daemon-reload
--user reset-failed bot.service
`)
}

func TestAUnitThatSystemdCannotFindIsLinked(t *testing.T) {
	r := newRig(t, "linux")
	r.set("elsewhere")
	testkit.Check(t, r.install(t.Context()))
	testkit.Check(t, r.Disable(t.Context()))
	testkit.Equal(t, strings.Count(r.calls(), "--user link "+r.manager.file()+"\n"), 2)
}

func TestLaunchctlCalls(t *testing.T) {
	r := newRig(t, "darwin")
	testkit.Check(t, r.install(t.Context()))
	testkit.Check(t, r.Remove(t.Context()))
	testkit.Equal(t, r.calls(), fmt.Sprintf("enable gui/%[1]d/bot\nbootstrap gui/%[1]d %[2]s/Library/LaunchAgents/bot.plist\nbootout gui/%[1]d/bot\n",
		os.Getuid(), os.Getenv("HOME")))
}

func TestJournal(t *testing.T) {
	r := newRig(t, "linux")
	testkit.Check(t, r.install(t.Context()))
	var out strings.Builder
	testkit.Check(t, r.Logs(t.Context(), &out, 7, true))
	testkit.Equal(t, out.String(), "--user-unit=bot.service --no-pager --quiet --lines=7 --follow\n")
}

type writerFunc func([]byte)

func (f writerFunc) Write(p []byte) (int, error) { f(p); return len(p), nil }

func TestFollowingALogFileEndsWithoutAnError(t *testing.T) {
	r := newRig(t, "darwin")
	testkit.Check(t, r.install(t.Context()))
	log := filepath.Join(os.Getenv("HOME"), "Library/Logs/bot.log")
	testkit.Equal(t, testkit.Must(os.Stat(log)).Mode(), 0o600)
	testkit.WriteFile(t, log, "one\ntwo\n")

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var got string
	testkit.Check(t, r.Logs(ctx, writerFunc(func(p []byte) { got += string(p); cancel() }), 1, true))
	testkit.Equal(t, got, "two\n")
}
