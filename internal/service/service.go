// Package service keeps a command running under the user's own service
// manager: systemd on Linux, and launchd on macOS.
//
// [New] returns a service, and [Service.Install] gives it a [Unit] to run.
// For a bot, [For], [Program] and [Environment] say what those should be.
package service

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/steward/steward/internal/base/userfile"
)

const (
	stopTime     = time.Minute // from SIGTERM to SIGKILL
	restartDelay = 10 * time.Second
)

var (
	// ErrNotInstalled is returned by the verbs that need an installed service.
	ErrNotInstalled = errors.New("the service is not installed")
	// ErrNoManager is returned where neither systemd nor launchd answers.
	ErrNoManager = errors.New("no service manager answers")
)

// A Unit is what a service runs. It is written to a file, so it holds no secret.
type Unit struct {
	Description string
	Command     []string // the program's absolute path, then its arguments
	Env         map[string]string
}

func (u Unit) check() error {
	if len(u.Command) == 0 || !filepath.IsAbs(u.Command[0]) {
		return fmt.Errorf("the command %q must start with an absolute path", u.Command)
	}
	unwritable := func(text string) bool {
		return !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl)
	}
	if unwritable(u.Description) || slices.ContainsFunc(u.Command, unwritable) {
		return fmt.Errorf("%q (%q) has a control character or is not UTF-8, which a service's file cannot hold", u.Command, u.Description)
	}
	for _, name := range slices.Sorted(maps.Keys(u.Env)) {
		if unwritable(name + u.Env[name]) {
			return fmt.Errorf("%s has a control character or is not UTF-8, which a service's file cannot hold; change or unset it", name)
		}
	}
	return nil
}

// A Status is what the manager knows of a service.
type Status struct {
	Name      string `json:"name"`
	File      string `json:"file"`
	Installed bool   `json:"installed"`
	Enabled   bool   `json:"enabled"` // it starts at login
	State     State  `json:"state"`
	PID       int    `json:"pid,omitempty"`
}

// A State says whether a service's program runs.
type State string

// The states. A service that has [Failed] may be waiting to be restarted.
const (
	Running State = "running"
	Stopped State = "stopped"
	Failed  State = "failed"
)

// A manager is a service manager's side of one service.
type manager interface {
	file() string
	render(Unit) string
	load(context.Context) error // after the file was written: enable it, and start it afresh
	unload(context.Context) error
	forget(context.Context) error // after the file was removed
	start(context.Context) error
	stop(context.Context) error
	restart(context.Context) error
	enable(context.Context) error
	disable(context.Context) error
	status(context.Context) (Status, error) // only Enabled, State and PID
	logs(lines int, follow bool) []string   // the command that prints them
	advice() string
}

// A Service is one named service of this user, installed or not.
type Service struct {
	name    string
	manager manager
}

// New returns the service of that name, such as "steward-default".
func New(name string) (*Service, error) { return newOn(runtime.GOOS, name) }

func newOn(system, name string) (s *Service, err error) {
	if name == "" || strings.HasPrefix(name, "-") || strings.Contains(name, "/") {
		return nil, fmt.Errorf("%q cannot name a service; use a name with no slash and no leading dash", name)
	}
	s = &Service{name: name}
	switch system {
	case "linux":
		s.manager, err = newSystemd(name)
	case "darwin":
		s.manager, err = newLaunchd(name)
	default:
		err = fmt.Errorf("%w: %s has neither systemd nor launchd", ErrNoManager, system)
	}
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Install writes the service's file, enables it and starts it. A service that
// is already there is replaced and restarted.
func (s *Service) Install(ctx context.Context, u Unit) error {
	if err := u.check(); err != nil {
		return err
	}
	if _, err := s.manager.status(ctx); err != nil { // leave no file where no manager answers
		return err
	}
	if err := os.MkdirAll(filepath.Dir(s.manager.file()), 0o700); err != nil {
		return err
	}
	if err := userfile.Write(s.manager.file(), []byte(s.manager.render(u))); err != nil {
		return err
	}
	return s.manager.load(ctx)
}

// Advice tells someone who has installed the service when it will run.
func (s *Service) Advice() string { return s.manager.advice() }

// Remove stops the service, and deletes its file.
func (s *Service) Remove(ctx context.Context) error {
	if err := s.do(ctx, s.manager.unload); err != nil {
		return err
	}
	if err := os.Remove(s.manager.file()); err != nil {
		return err
	}
	return s.manager.forget(ctx)
}

// Start starts the service, unless it is running.
func (s *Service) Start(ctx context.Context) error { return s.do(ctx, s.manager.start) }

// Stop stops the service until it is started, or until the next login if it is enabled.
func (s *Service) Stop(ctx context.Context) error { return s.do(ctx, s.manager.stop) }

// Restart stops the service if it is running, and starts it.
func (s *Service) Restart(ctx context.Context) error { return s.do(ctx, s.manager.restart) }

// Enable makes the service start at login. It does not start it now.
func (s *Service) Enable(ctx context.Context) error { return s.do(ctx, s.manager.enable) }

// Disable undoes [Service.Enable]. It does not stop the service.
func (s *Service) Disable(ctx context.Context) error { return s.do(ctx, s.manager.disable) }

// Status describes the service. That it is not installed is no error.
func (s *Service) Status(ctx context.Context) (Status, error) {
	status := Status{State: Stopped}
	err := s.do(ctx, func(ctx context.Context) (err error) {
		status, err = s.manager.status(ctx)
		return err
	})
	if err != nil && !errors.Is(err, ErrNotInstalled) {
		return Status{}, err
	}
	status.Name, status.File, status.Installed = s.name, s.manager.file(), err == nil
	return status, nil
}

// Logs writes the last lines of the service's output to w. With follow, it
// goes on until ctx ends.
func (s *Service) Logs(ctx context.Context, w io.Writer, lines int, follow bool) error {
	err := s.do(ctx, func(ctx context.Context) error { return run(ctx, w, s.manager.logs(lines, follow)...) })
	if follow && ctx.Err() != nil {
		return nil
	}
	return err
}

func (s *Service) do(ctx context.Context, verb func(context.Context) error) error {
	if _, err := os.Stat(s.manager.file()); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%w: there is no %s", ErrNotInstalled, s.manager.file())
	} else if err != nil {
		return err
	}
	return verb(ctx)
}

// run runs one of the manager's programs. They get the whole environment,
// through which they find the user's manager.
func run(ctx context.Context, stdout io.Writer, command ...string) error {
	var stderr strings.Builder
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdout, cmd.Stderr = stdout, &stderr
	err := cmd.Run()
	if err == nil {
		return nil
	}
	if said := strings.TrimSpace(stderr.String()); said != "" {
		err = fmt.Errorf("%s (%w)", said, err)
	}
	return fmt.Errorf("%s: %w", strings.Join(command, " "), err)
}

// unreachable explains why a manager could not be asked about a service.
func unreachable(err error, need string) error {
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%w: %w", ErrNoManager, err)
	}
	return fmt.Errorf("%w: %w; %s", ErrNoManager, err, need)
}

func output(ctx context.Context, command ...string) (string, error) {
	var stdout strings.Builder
	err := run(ctx, &stdout, command...)
	return stdout.String(), err
}

// properties reads the lines "name=value" that both managers print. The first of a name counts.
func properties(text string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		name, value, ok := strings.Cut(line, "=")
		if name = strings.TrimSpace(name); ok && found[name] == "" {
			found[name] = strings.TrimSpace(value)
		}
	}
	return found
}
