package service

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
)

// systemd manages a user unit.
type systemd struct{ dir, unit string }

func newSystemd(name string) (systemd, error) {
	dir, err := userfile.Abs(filepath.Join(cmp.Or(os.Getenv("XDG_CONFIG_HOME"), "~/.config"), "systemd", "user"))
	var unit strings.Builder
	for _, c := range []byte(name) {
		if 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' || '0' <= c && c <= '9' || c == '-' || c == '_' || c == '.' {
			unit.WriteByte(c)
		} else {
			fmt.Fprintf(&unit, `\x%02x`, c)
		}
	}
	return systemd{dir, unit.String() + ".service"}, err
}

func (s systemd) file() string { return filepath.Join(s.dir, s.unit) }

// The colon in ExecStart makes $ an ordinary character. KillMode=mixed sends
// SIGTERM to the program alone, so that it can stop its children in order, and
// OOMPolicy keeps it running when the kernel kills one of them.
//
// Status 130 is a command that was asked to stop. Status 2 is restarted like any
// other failure: it may be a bad setting, but it is also how a Go program crashes.
const unitFormat = `[Unit]
Description=%s
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=:%s
%sRestart=on-failure
RestartSec=%.0f
SuccessExitStatus=130
KillMode=mixed
OOMPolicy=continue
TimeoutStopSec=%.0f

[Install]
WantedBy=default.target
`

func (systemd) render(u Unit) string {
	var words []string
	if strings.ContainsAny(u.Command[0], `"'\`) { // systemd allows these in arguments, but not in a program's path
		words = []string{"/bin/sh", "-c", quote(`exec "$0" "$@"`)}
	}
	for _, word := range u.Command {
		words = append(words, quote(word))
	}
	var env strings.Builder
	for _, name := range slices.Sorted(maps.Keys(u.Env)) {
		fmt.Fprintf(&env, "Environment=%s\n", quote(name+"="+u.Env[name]))
	}
	description := strings.ReplaceAll(strings.TrimRight(u.Description, `\ `), "%", "%%") // a last \ would join the next line
	return fmt.Sprintf(unitFormat, description, strings.Join(words, " "), &env, restartDelay.Seconds(), stopTime.Seconds())
}

func quote(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(word) + `"`
}

func (systemd) control(ctx context.Context, args ...string) error {
	return run(ctx, nil, append([]string{"systemctl", "--user"}, args...)...)
}

func (s systemd) show(ctx context.Context) (map[string]string, error) {
	text, err := output(ctx, "systemctl", "--user", "show", "--property=LoadState,ActiveState,SubState,UnitFileState,MainPID", s.unit)
	if err != nil {
		return nil, unreachable(err, "systemd must be running, and you must be logged in as yourself, not through su or sudo")
	}
	return properties(text), nil
}

func (s systemd) load(ctx context.Context) error {
	for _, step := range []func(context.Context) error{s.reload, s.link, s.enable, s.restart} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// link shows systemd a file that it has not found, because its XDG_CONFIG_HOME is not this shell's.
func (s systemd) link(ctx context.Context) error {
	if p, err := s.show(ctx); p["LoadState"] != "not-found" {
		return err
	}
	return s.control(ctx, "link", s.file())
}

func (s systemd) unload(ctx context.Context) error {
	if err := s.stop(ctx); err != nil {
		return err
	}
	return s.control(ctx, "disable", s.unit)
}

func (s systemd) forget(ctx context.Context) error {
	if err := s.reload(ctx); err != nil {
		return err
	}
	if p, err := s.show(ctx); p["ActiveState"] != "failed" {
		return err
	}
	return s.control(ctx, "reset-failed", s.unit) // or it stays in the list of failed units
}

func (s systemd) reload(ctx context.Context) error  { return s.control(ctx, "daemon-reload") }
func (s systemd) start(ctx context.Context) error   { return s.control(ctx, "start", s.unit) }
func (s systemd) stop(ctx context.Context) error    { return s.control(ctx, "stop", s.unit) }
func (s systemd) restart(ctx context.Context) error { return s.control(ctx, "restart", s.unit) }
func (s systemd) enable(ctx context.Context) error  { return s.control(ctx, "enable", s.unit) }

func (s systemd) disable(ctx context.Context) error {
	if err := s.control(ctx, "disable", s.unit); err != nil {
		return err
	}
	return s.link(ctx) // disabling removes that link too
}

func (s systemd) status(ctx context.Context) (Status, error) {
	p, err := s.show(ctx)
	if err != nil {
		return Status{}, err
	}
	status := Status{Enabled: p["UnitFileState"] == "enabled", State: Stopped}
	status.PID, _ = strconv.Atoi(p["MainPID"]) // 0 if there is none
	switch {
	case status.PID != 0:
		status.State = Running
	case p["ActiveState"] == "failed", strings.HasPrefix(p["SubState"], "auto-restart"):
		status.State = Failed
	}
	return status, nil
}

func (s systemd) logs(lines int, follow bool) []string {
	command := []string{"journalctl", "--user-unit=" + s.unit, "--no-pager", "--quiet", "--lines=" + strconv.Itoa(lines)}
	if follow {
		command = append(command, "--follow")
	}
	return command
}

func (systemd) advice() string {
	return "systemd stops your services when you log out. To run them from boot and keep them running, run this once: loginctl enable-linger"
}
