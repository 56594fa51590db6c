// Package process starts other programs so that they see no secrets and leave
// no descendants behind.
package process

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

// harmless names the variables that programs need in order to work at all:
// where things are, the locale, and how to reach and trust the network.
var harmless = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TMPDIR", "TZ", "LANG", "LANGUAGE",
	"XDG_CACHE_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_RUNTIME_DIR",
	"SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE",
	"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY",
	"SYSTEMROOT", "APPDATA", "LOCALAPPDATA", "USERPROFILE", "PATHEXT", "TEMP",
}

// Environ returns the minimal environment for a child, as NAME=value entries.
// It is never nil, which os/exec would take to mean "inherit everything".
func Environ() []string {
	env := []string{}
	for _, entry := range os.Environ() {
		name, value, _ := strings.Cut(entry, "=")
		name = strings.ToUpper(name)
		if strings.HasSuffix(name, "_PROXY") && strings.Contains(value, "@") {
			continue // it holds a password
		}
		if slices.Contains(harmless, name) || strings.HasPrefix(name, "LC_") {
			env = append(env, entry)
		}
	}
	return env
}

// SharedVariable names, with spaces between, the variables that the features
// of a container instance mean for its commands.
const SharedVariable = "SANDBOX_COMMAND_ENV"

// Shared returns the entries that [SharedVariable] names.
func Shared() (env []string) {
	for name := range strings.FieldsSeq(os.Getenv(SharedVariable)) {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}

// A Group is a running program and all that it has started.
type Group struct {
	cmd    *exec.Cmd
	exited chan struct{}
	err    error
	stop   sync.Once
}

// Start starts cmd in a session of its own, where it has no terminal and does
// not get the user's Ctrl-C. The caller must call [Group.Stop], and must not
// call cmd.Wait.
func Start(cmd *exec.Cmd) (*Group, error) {
	isolate(cmd)
	var output relays
	err := output.attach(cmd)
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		output.finish()
		return nil, err
	}
	g := &Group{cmd: cmd, exited: make(chan struct{})}
	go func() {
		g.err = cmd.Wait()
		output.finish()
		close(g.exited)
	}()
	return g, nil
}

// Exited is closed when the program itself has ended, and its output is copied.
func (g *Group) Exited() <-chan struct{} { return g.exited }

// Wait waits for the program to end, and returns what [exec.Cmd.Wait] did.
func (g *Group) Wait() error {
	<-g.exited
	return g.err
}

// Stop asks the whole group to end, gives the program up to grace to do so,
// and then kills whatever is left.
func (g *Group) Stop(grace time.Duration) {
	g.stop.Do(func() {
		terminate(g.cmd.Process)
		select {
		case <-g.exited:
		case <-time.After(grace):
		}
		kill(g.cmd.Process)
		<-g.exited
	})
}
