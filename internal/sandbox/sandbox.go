// Package sandbox has the kernel confine a command: it can use the files that a
// [Policy] names, and has no network, no credentials and no reach into other
// processes.
//
// Call [Main] first in main, then [Confine] on a command before starting it.
// There is no weaker mode: where [Available] says no, Confine fails.
//
// On Linux the program executes itself twice:
//
//	caller -> supervisor -> launcher, which becomes the command
//
// The launcher drops its privileges and takes on a Landlock ruleset, for files
// and signals, and a seccomp filter, for everything else. The supervisor stays
// outside both. It brokers the few calls that the kernel cannot judge by path,
// and ends whatever the command leaves running. On macOS, sandbox-exec applies
// a generated profile.
//
// The package sets no limit on time, memory, disk space or processes.
package sandbox

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
)

// A Policy says which files a command may use. A path is a file, or a folder
// with all that is in it. Symbolic links are followed, and no path need exist.
type Policy struct {
	Read     []string // besides the system's own folders
	Write    []string // may be read too
	Deny     []string // neither read nor written, whatever the other lists say
	ReadOnly []string // not written, even inside Write; grants nothing itself

	// Expose names folders that may be read and executed, but not written, even
	// though they lie inside a Deny path. The rest of that path stays closed, also
	// to links in them, and so does a Deny path that lies inside them.
	Expose []string

	// Network allows TCP and UDP over IPv4 and IPv6, to any address, this
	// machine's too. It allows no other kind of socket.
	Network bool
}

// Confine rewrites cmd, which must not have started, to run under p with a
// private, writable $TMPDIR. It always denies [Credentials]. Set cmd.Env first.
// Once the command has ended, cleanup removes that folder.
//
// To end the command early, send it SIGTERM and allow it half a second: that is
// when descendants that left its process group are found.
//
// After an error, cmd refuses to start.
func Confine(cmd *exec.Cmd, p Policy) (cleanup func() error, err error) {
	if err = Available(); err == nil {
		cleanup, err = confine(cmd, p)
	}
	if err != nil {
		cmd.Err = fmt.Errorf("confining the command: %w", err)
		return nil, cmd.Err
	}
	return cleanup, nil
}

func confine(cmd *exec.Cmd, p Policy) (cleanup func() error, err error) {
	switch {
	case cmd.Err != nil:
		return nil, cmd.Err
	case cmd.Process != nil:
		return nil, errors.New("it has already started")
	case len(cmd.ExtraFiles) > 0:
		return nil, errors.New("it may inherit only its standard streams")
	}
	pl, err := newPlan(p)
	if err != nil {
		return nil, err
	}
	if pl.temp, err = makeTemp(); err != nil {
		return nil, err
	}
	cmd.Env = append(cmd.Environ(), pl.environment(cmd.Environ())...)
	wrap(cmd, pl)
	return func() error { return removeTemp(pl.temp) }, nil
}

// Available returns nil, or why this system cannot confine a command and what
// to do about it. The first call tries the sandbox out; later ones are free.
func Available() error { return available() }

var available = sync.OnceValue(func() error {
	if err := supported(); err != nil {
		return err
	}
	if err := probe(); err != nil {
		return fmt.Errorf("the sandbox failed its trial (%w); %s", err, trialRemedy)
	}
	return nil
})

// probe runs a command that needs every part of the sandbox to work, since a
// container or a security module can withhold what the kernel offers.
func probe() error {
	cmd := exec.Command("/bin/sh", "-c", `chmod 700 "$TMPDIR" && ! kill -0 $PPID`)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}
	cleanup, err := confine(cmd, Policy{})
	if err != nil {
		return err
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return errors.Join(fmt.Errorf("%w: %s", err, strings.TrimSpace(string(out))), cleanup())
	}
	return cleanup()
}
