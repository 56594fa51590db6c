// Package sandbox has the kernel confine a command: it can use the files that a
// [Policy] names, and has no credentials, no reach into other processes and,
// unless the policy says so, no network.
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
// and signals too where Landlock is too old for them, and ends whatever the
// command leaves running. On macOS, sandbox-exec applies a generated profile.
//
// The package sets no limit on time, memory, disk space or processes.
package sandbox

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
)

// mainCalled keeps a program that forgot Main from starting itself endlessly.
var mainCalled atomic.Bool

// Main must be the first call in main and in TestMain; without it, [Available]
// and [Confine] fail. In a process that Confine started it runs the command and
// exits. Otherwise it returns at once.
func Main() {
	actAsHelper()
	mainCalled.Store(true)
}

// A Policy says what a command may use. A path is a file, or a folder
// with all that is in it. Symbolic links are followed, and no path need exist.
type Policy struct {
	Read     []string // besides the system's own folders
	Write    []string // may be read too
	Deny     []string // neither read nor written, whatever Read and Write say
	ReadOnly []string // not written, even inside Write; grants nothing itself

	// Expose names folders that may be read and executed even though they lie
	// inside a Deny path. The rest of that path stays closed, also to links in
	// them, and so does a Deny path that lies inside them. It is an error to name
	// a credential, or a link that leads into a Deny path.
	Expose []string

	// Network allows TCP and UDP over IPv4 and IPv6, to any address, this
	// machine's too. It allows no other kind of socket.
	Network bool
}

// Confine rewrites cmd, which must not have started, to run under p with a
// private, writable $TMPDIR. It always denies [Credentials]. Set cmd.Env first.
// Once the command has ended, cleanup removes that folder.
//
// To end the command early, send it SIGTERM and allow it cmd.WaitDelay: that is
// when descendants that left its process group are found.
//
// After an error, cmd refuses to start.
func Confine(cmd *exec.Cmd, p Policy) (cleanup func() error, err error) {
	abi, err := available()
	if err == nil {
		cleanup, err = confine(cmd, p, abi)
	}
	if err != nil {
		cmd.Err = fmt.Errorf("confining the command: %w", err)
		return nil, cmd.Err
	}
	return cleanup, nil
}

func confine(cmd *exec.Cmd, p Policy, abi int) (cleanup func() error, err error) {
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
	pl.abi = abi
	if pl.temp, err = makeTemp(); err != nil {
		return nil, err
	}
	cmd.Env = append(cmd.Environ(), pl.environment(cmd.Environ())...)
	wrap(cmd, pl)
	return func() error { return removeTemp(pl.temp) }, nil
}

// Available returns nil, or why this system cannot confine a command and what
// to do about it. The first call tries the sandbox out; later ones are free.
func Available() error {
	_, err := available()
	return err
}

// available also returns the version of Landlock, on a system that has it.
func available() (abi int, err error) {
	if !mainCalled.Load() {
		return 0, errors.New("this program cannot act as the sandbox's helper; call sandbox.Main first in main or TestMain")
	}
	return trial()
}

var trial = sync.OnceValues(func() (abi int, err error) {
	if abi, err = supported(); err != nil {
		return 0, err
	}
	if err := probe(abi); err != nil {
		return 0, fmt.Errorf("the sandbox failed its trial (%w); %s", err, trialRemedy)
	}
	return abi, nil
})

// probe runs a command that needs every part of the sandbox to work, since a
// container or a security module can withhold what the kernel offers.
func probe(abi int) error {
	cmd := exec.Command("/bin/sh", "-c", `chmod 700 "$TMPDIR" && ! kill -0 $PPID`)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=/usr/bin:/bin:/run/current-system/sw/bin"}
	cleanup, err := confine(cmd, Policy{}, abi)
	if err != nil {
		return err
	}
	if out, err := cmd.CombinedOutput(); err != nil {
		return errors.Join(fmt.Errorf("%w: %s", err, strings.TrimSpace(string(out))), cleanup())
	}
	return cleanup()
}
