//go:build amd64 || arm64

package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	landlock "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

const (
	readRights  = landlock.AccessFSReadFile | landlock.AccessFSReadDir | landlock.AccessFSExecute
	writeRights = landlock.AccessFSWriteFile | landlock.AccessFSTruncate | landlock.AccessFSRefer |
		landlock.AccessFSMakeReg | landlock.AccessFSMakeDir | landlock.AccessFSMakeSym | landlock.AccessFSMakeFifo |
		landlock.AccessFSRemoveFile | landlock.AccessFSRemoveDir
	neverGranted = landlock.AccessFSMakeChar | landlock.AccessFSMakeBlock | landlock.AccessFSMakeSock |
		landlock.AccessFSIoctlDev

	// fileRights are those that a rule for anything but a folder may have.
	fileRights = landlock.AccessFSReadFile | landlock.AccessFSExecute | landlock.AccessFSWriteFile |
		landlock.AccessFSTruncate
)

// handled returns what a version of Landlock can be asked to judge. The seccomp
// filter and the broker make up for what the older ones lack.
func handled(abi int) landlock.RulesetAttr {
	attr := landlock.RulesetAttr{HandledAccessFS: readRights | writeRights | neverGranted}
	if abi < truncateABI {
		attr.HandledAccessFS &^= landlock.AccessFSTruncate
	}
	if abi < ioctlABI {
		attr.HandledAccessFS &^= landlock.AccessFSIoctlDev
	}
	if abi >= scopeABI {
		attr.Scoped = landlock.ScopeSignal | landlock.ScopeAbstractUnixSocket
	}
	return attr
}

// restrictFiles puts the calling thread under Landlock, which also stops it
// from tracing any process outside and, from [scopeABI], from signalling one.
func restrictFiles(p plan) error {
	attr := handled(p.abi)
	ruleset, err := landlock.LandlockCreateRuleset(&attr, 0)
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)

	type access struct {
		rights        uint64
		paths, except []string
	}
	grants := []access{
		{readRights, slices.Concat(systemFolders, p.Read, p.Write), p.Deny},
		{writeRights, p.Write, slices.Concat(p.Deny, p.ReadOnly)},
		{readRights | writeRights, []string{p.temp}, nil},
		{readRights, kernelFiles, nil},
		// It always holds secrets, but their names are none.
		{landlock.AccessFSReadDir, []string{"/etc"}, nil},
		{readRights | writeRights, sinks, nil},
	}
	for _, folder := range p.Expose {
		grants = append(grants, access{readRights, []string{folder}, p.stillDenied(folder)})
	}
	for _, g := range grants {
		for _, path := range g.paths {
			if err := grant(ruleset, g.rights&attr.HandledAccessFS, path, g.except); err != nil {
				return err
			}
		}
	}
	return landlock.LandlockRestrictSelf(ruleset, 0)
}

// grant gives rights to path and all inside it, but for the exceptions.
//
// Landlock has no way to take back part of a folder. One that holds an
// exception therefore gets no rule, and each of its other entries gets its own.
// That leaves a gap, the folder itself and whatever is later made in it, which
// the broker fills.
func grant(ruleset int, rights uint64, path string, except []string) error {
	if covered(path, except) {
		return nil
	}
	if !holds(path, except) {
		return addRule(ruleset, rights, path)
	}
	entries, err := os.ReadDir(path)
	if err != nil && !outOfReach(err) {
		return err
	}
	for _, entry := range entries {
		if err := grant(ruleset, rights, filepath.Join(path, entry.Name()), except); err != nil {
			return err
		}
	}
	return nil
}

func addRule(ruleset int, rights uint64, path string) error {
	// Following a link would grant its target, which nobody has checked.
	fd, err := unix.Openat2(unix.AT_FDCWD, path, &unix.OpenHow{
		Flags:   unix.O_PATH | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_SYMLINKS,
	})
	if outOfReach(err) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	defer unix.Close(fd)

	if fileType(fd) != unix.S_IFDIR {
		rights &= fileRights
	}
	rule := landlock.PathBeneathAttr{AllowedAccess: rights, ParentFd: fd}
	if err := landlock.LandlockAddPathBeneathRule(ruleset, &rule, 0); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

// outOfReach reports whether err means that there is nothing there to grant.
func outOfReach(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) ||
		errors.Is(err, unix.ENOTDIR) || errors.Is(err, unix.ELOOP) || errors.Is(err, unix.ENOTCONN)
}

// fileType returns one of the S_IF constants, or 0 if the file cannot say.
func fileType(fd int) uint32 {
	var stat unix.Stat_t
	if unix.Fstat(fd, &stat) != nil {
		return 0
	}
	return stat.Mode & unix.S_IFMT
}

// hasGaps reports whether Landlock will refuse some of what the policy allows.
func (p plan) hasGaps() bool {
	return slices.ContainsFunc(p.Read, func(path string) bool { return p.readable(path) && holds(path, p.Deny) }) ||
		slices.ContainsFunc(p.Expose, func(path string) bool { return holds(path, p.stillDenied(path)) }) ||
		slices.ContainsFunc(p.Write, func(path string) bool { return p.readable(path) && !p.movable(path) })
}
