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

// KillMode=mixed sends SIGTERM to the program alone, so that it can stop its
// children in order. Status 130 is a command that was asked to stop.
const unitFormat = `[Unit]
Description=%s
StartLimitIntervalSec=0

[Service]
Type=exec
ExecStart=%s
%sRestart=on-failure
RestartSec=%.0f
SuccessExitStatus=130
KillMode=mixed
TimeoutStopSec=%.0f

[Install]
WantedBy=default.target
`

func (systemd) render(u Unit) (string, error) {
	if strings.ContainsAny(u.Command[0], `"'\`) {
		return "", fmt.Errorf("systemd runs no program with a quote or a backslash in its path; move %s", u.Command[0])
	}
	// A $ is special in arguments only: not in the program's path, nor in Environment.
	words := []string{quote(u.Command[0])}
	for _, arg := range u.Command[1:] {
		words = append(words, quote(strings.ReplaceAll(arg, "$", "$$")))
	}
	var env strings.Builder
	for _, name := range slices.Sorted(maps.Keys(u.Env)) {
		fmt.Fprintf(&env, "Environment=%s\n", quote(name+"="+u.Env[name]))
	}
	description := strings.ReplaceAll(strings.TrimRight(u.Description, `\ `), "%", "%%") // a last \ would join the next line
	return fmt.Sprintf(unitFormat, description, strings.Join(words, " "), &env, restartDelay.Seconds(), stopTime.Seconds()), nil
}

func quote(word string) string {
	return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`, "%", "%%").Replace(word) + `"`
}

func (systemd) control(ctx context.Context, args ...string) error {
	return run(ctx, nil, append([]string{"systemctl", "--user"}, args...)...)
}

func (s systemd) load(ctx context.Context) error {
	if err := s.control(ctx, "daemon-reload"); err != nil {
		return err
	}
	if err := s.enable(ctx); err != nil {
		return err
	}
	return s.restart(ctx)
}

func (s systemd) unload(ctx context.Context) error  { return s.control(ctx, "disable", "--now", s.unit) }
func (s systemd) forget(ctx context.Context) error  { return s.control(ctx, "daemon-reload") }
func (s systemd) start(ctx context.Context) error   { return s.control(ctx, "start", s.unit) }
func (s systemd) stop(ctx context.Context) error    { return s.control(ctx, "stop", s.unit) }
func (s systemd) restart(ctx context.Context) error { return s.control(ctx, "restart", s.unit) }
func (s systemd) enable(ctx context.Context) error  { return s.control(ctx, "enable", s.unit) }
func (s systemd) disable(ctx context.Context) error { return s.control(ctx, "disable", s.unit) }

func (s systemd) status(ctx context.Context) (Status, error) {
	text, err := output(ctx, "systemctl", "--user", "show", "--property=ActiveState,SubState,UnitFileState,MainPID", s.unit)
	if err != nil {
		return Status{}, fmt.Errorf("%w; services need systemd and a login of your own, not su or sudo", err)
	}
	p := properties(text)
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
	command := []string{"journalctl", "--user-unit=" + s.unit, "--no-pager", "--lines=" + strconv.Itoa(lines)}
	if follow {
		command = append(command, "--follow")
	}
	return command
}

func (systemd) advice() string {
	return "systemd stops your services when you log out. To run them from boot and keep them running, run this once: loginctl enable-linger"
}
