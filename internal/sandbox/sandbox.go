// Package sandbox has the kernel confine a command.
package sandbox

import (
	"errors"
	"os/exec"
)

// A Policy says which files a command may use.
type Policy struct {
	Read     []string // files or folders, besides the system's own
	Write    []string // may be read too
	Deny     []string // neither read nor written, even inside the others; need not exist
	ReadOnly []string // not written, even inside Write; need not exist
}

// Main must be the first call in main and in TestMain.
func Main() {}

// Available returns nil, or why this system cannot confine a command.
func Available() error { return errors.New("there is no sandbox for this system") }

// Confine rewrites cmd to run in the sandbox.
func Confine(*exec.Cmd, Policy) (cleanup func() error, err error) { return nil, Available() }

// Credentials returns the usual places of the user's credentials.
func Credentials() []string { return nil }
