//go:build amd64 || arm64

package sandbox

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

const (
	// self still works after an upgrade has replaced the program's file.
	self = "/proc/self/exe"

	// A helper knows its role by the name that it is started under.
	supervisorName = "steward-sandbox"
	launcherName   = "steward-sandbox-launcher"

	// cannotRun is the status that shells give a command they could not execute.
	cannotRun = 126
)

// actAsHelper returns only in a process that is not a helper.
func actAsHelper() {
	if len(os.Args) == 0 || os.Args[0] != supervisorName && os.Args[0] != launcherName {
		return
	}
	status, err := help(os.Args[0], os.Args[1:])
	if err != nil {
		fmt.Fprintln(os.Stderr, "sandbox:", err)
		status = cannotRun
	}
	// Under the race detector or coverage, os.Exit would add delay or output.
	syscall.Exit(status)
}

func help(role string, args []string) (status int, err error) {
	j, err := parseJob(args)
	if err != nil {
		return 0, err
	}
	if role == launcherName {
		return 0, launch(j)
	}
	return supervise(j)
}

func wrap(cmd *exec.Cmd, p plan) {
	j := job{p, cmd.Path, cmd.Args}
	if len(j.argv) == 0 {
		j.argv = []string{cmd.Path}
	}
	cmd.Path, cmd.Args = self, j.args(supervisorName)
	cmd.WaitDelay = cleanupLimit
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	// In a session of its own, the command can join no process group but its
	// own ones, which makes it safe to kill any group that it is found in.
	cmd.SysProcAttr.Setsid = true
}

// A job is what a helper is told to do. It travels as arguments, which carry
// any path unchanged; JSON would mend those that are not UTF-8.
type job struct {
	plan
	program string
	argv    []string
}

func (j *job) lists() map[string]*[]string {
	return map[string]*[]string{
		"read": &j.Read, "write": &j.Write, "deny": &j.Deny, "readonly": &j.ReadOnly, "expose": &j.Expose,
	}
}

func (j *job) args(role string) []string {
	args := []string{role, "abi=" + strconv.Itoa(j.abi), "network=" + strconv.FormatBool(j.Network)}
	for name, list := range j.lists() {
		for _, path := range *list {
			args = append(args, name+"="+path)
		}
	}
	return slices.Concat(args, []string{"--", j.temp, j.program}, j.argv)
}

func parseJob(args []string) (job, error) {
	end := slices.Index(args, "--")
	if end < 0 || len(args) < end+4 {
		return job{}, errors.New("the helper was given no command")
	}
	j := job{plan{temp: args[end+1]}, args[end+2], args[end+3:]}
	for _, arg := range args[:end] {
		if err := j.set(arg); err != nil {
			return job{}, fmt.Errorf("the helper's argument %q: %w", arg, err)
		}
	}
	return j, nil
}

func (j *job) set(arg string) (err error) {
	name, value, _ := strings.Cut(arg, "=")
	switch list := j.lists()[name]; {
	case list != nil:
		*list = append(*list, value)
	case name == "abi":
		j.abi, err = strconv.Atoi(value)
	case name == "network":
		j.Network, err = strconv.ParseBool(value)
	default:
		err = errors.New("unknown name")
	}
	return err
}
