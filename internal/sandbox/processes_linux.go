//go:build amd64 || arm64

package sandbox

import (
	"fmt"
	"os"
	"strconv"
	"strings"
)

// statusField returns the first number in a field of /proc/PID/status. A process
// cannot forge a field with its name, in which the kernel escapes line ends.
func statusField(pid int, name string, base int) (int, error) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if err != nil {
		return 0, err
	}
	_, field, _ := strings.Cut(string(status), "\n"+name+":\t")
	field, _, _ = strings.Cut(field, "\n")
	field, _, _ = strings.Cut(field, "\t")
	n, err := strconv.ParseInt(field, base, 32)
	return int(n), err
}

// processesWith asks every process for a field, since the kernel's own list of
// children is a build option and it has none of a group's members.
func processesWith(field string, value int) []int {
	entries, _ := os.ReadDir("/proc")
	var pids []int
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if n, err := statusField(pid, field, 10); err == nil && n == value {
			pids = append(pids, pid)
		}
	}
	return pids
}

// isDescendant reports whether pid is in the sandbox. The supervisor adopts
// orphans, so no process can leave its tree, and it starts nothing else.
func isDescendant(pid int) bool {
	parent := parentOf(pid)
	for parent != 0 {
		inside := parent == os.Getpid() || isDescendant(parent)
		// If the parent died meanwhile, the answer may be about a stranger.
		now := parentOf(pid)
		if now == parent {
			return inside
		}
		parent = now
	}
	return false
}

// parentOf returns 0 for a process that has no parent, or is gone.
func parentOf(pid int) int {
	parent, _ := statusField(pid, "PPid", 10)
	return parent
}
