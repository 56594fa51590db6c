package service

import (
	"context"
	"errors"
	"fmt"
	"html"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/steward/steward/internal/base/userfile"
)

// Exit statuses of launchctl.
const (
	inProgress    = 36
	noSuchService = 113
)

// launchd manages an agent in the user's login session.
type launchd struct{ home, domain, label string }

func newLaunchd(name string) (launchd, error) {
	home, err := userfile.Abs("~")
	return launchd{home, "gui/" + strconv.Itoa(os.Getuid()), name}, err
}

func (l launchd) file() string {
	return filepath.Join(l.home, "Library/LaunchAgents", l.label+".plist")
}
func (l launchd) log() string    { return filepath.Join(l.home, "Library/Logs", l.label+".log") }
func (l launchd) target() string { return l.domain + "/" + l.label }

const plistFormat = `<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
	<key>Label</key><string>%s</string>
	<key>ProgramArguments</key>
	<array>
%s	</array>
	<key>EnvironmentVariables</key>
	<dict>
%s	</dict>
	<key>WorkingDirectory</key><string>%s</string>
	<key>StandardOutPath</key><string>%[5]s</string>
	<key>StandardErrorPath</key><string>%[5]s</string>
	<key>RunAtLoad</key><true/>
	<key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
	<key>ThrottleInterval</key><integer>%.0f</integer>
	<key>ExitTimeOut</key><integer>%.0f</integer>
</dict>
</plist>
`

func (l launchd) render(u Unit) string {
	escape := html.EscapeString // its five entities are XML's too
	var args, env strings.Builder
	for _, arg := range u.Command {
		fmt.Fprintf(&args, "\t\t<string>%s</string>\n", escape(arg))
	}
	for _, name := range slices.Sorted(maps.Keys(u.Env)) {
		fmt.Fprintf(&env, "\t\t<key>%s</key><string>%s</string>\n", escape(name), escape(u.Env[name]))
	}
	return fmt.Sprintf(plistFormat, escape(l.label), &args, &env, escape(l.home), escape(l.log()), restartDelay.Seconds(), stopTime.Seconds())
}

func (l launchd) load(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(l.log()), 0o700); err != nil {
		return err
	}
	log, err := os.OpenFile(l.log(), os.O_CREATE|os.O_WRONLY, 0o600) // launchd would let everyone read it
	if err != nil {
		return err
	}
	if err := log.Close(); err != nil {
		return err
	}
	if err := l.enable(ctx); err != nil {
		return err
	}
	return l.restart(ctx)
}

func (l launchd) unload(ctx context.Context) error { return l.stop(ctx) }
func (launchd) forget(context.Context) error       { return nil }

func (l launchd) start(ctx context.Context) error {
	job, err := l.job(ctx)
	if err != nil {
		return err
	}
	if job != nil {
		return run(ctx, nil, "launchctl", "kickstart", l.target())
	}
	enabled, err := l.enabled(ctx)
	if err != nil {
		return err
	}
	if enabled {
		return l.bootstrap(ctx)
	}
	// launchd loads no disabled job, but leaves one running that is disabled afterwards.
	if err := l.enable(ctx); err != nil {
		return err
	}
	return errors.Join(l.bootstrap(ctx), l.disable(context.WithoutCancel(ctx)))
}

func (l launchd) bootstrap(ctx context.Context) error {
	return run(ctx, nil, "launchctl", "bootstrap", l.domain, l.file())
}

// stop unloads the job, since KeepAlive would undo a signal. It waits, as
// bootout may return while the job is ending and cannot yet be loaded again.
func (l launchd) stop(ctx context.Context) error {
	if job, err := l.job(ctx); job == nil {
		return err
	}
	if err := run(ctx, nil, "launchctl", "bootout", l.target()); err != nil && !exitedWith(err, inProgress) {
		return err
	}
	for deadline := time.Now().Add(2 * stopTime); time.Now().Before(deadline); time.Sleep(100 * time.Millisecond) {
		if job, err := l.job(ctx); job == nil {
			return err
		}
	}
	return fmt.Errorf("%s has not stopped; see launchctl print %s", l.label, l.target())
}

func (l launchd) restart(ctx context.Context) error {
	if err := l.stop(ctx); err != nil {
		return err
	}
	return l.start(ctx)
}

func (l launchd) enable(ctx context.Context) error {
	return run(ctx, nil, "launchctl", "enable", l.target())
}

func (l launchd) disable(ctx context.Context) error {
	return run(ctx, nil, "launchctl", "disable", l.target())
}

// job returns the properties of the loaded job, or nil if it is not loaded.
func (l launchd) job(ctx context.Context) (map[string]string, error) {
	text, err := output(ctx, "launchctl", "print", l.target())
	if exitedWith(err, noSuchService) {
		return nil, nil
	} else if err != nil {
		return nil, unreachable(err, "you must be logged in at the Mac's desktop")
	}
	return properties(text), nil
}

func exitedWith(err error, status int) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == status
}

func (l launchd) enabled(ctx context.Context) (bool, error) {
	text, err := output(ctx, "launchctl", "print-disabled", l.domain)
	entry := `"` + l.label + `" => `
	return !strings.Contains(text, entry+"disabled") && !strings.Contains(text, entry+"true"), err // older systems say true
}

func (l launchd) status(ctx context.Context) (Status, error) {
	job, err := l.job(ctx)
	if err != nil {
		return Status{}, err
	}
	status := Status{State: Stopped}
	status.PID, _ = strconv.Atoi(job["pid"]) // 0 if there is none
	if status.PID != 0 {
		status.State = Running
	} else if job != nil && job["last exit code"] != "0" && job["last exit code"] != "(never exited)" {
		status.State = Failed
	}
	status.Enabled, err = l.enabled(ctx)
	return status, err
}

func (l launchd) logs(lines int, follow bool) []string {
	command := []string{"tail", "-n", strconv.Itoa(lines)}
	if follow {
		command = append(command, "-F")
	}
	return append(command, l.log())
}

func (launchd) advice() string { return "launchd runs the service while you are logged in." }
