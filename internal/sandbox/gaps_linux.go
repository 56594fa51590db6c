//go:build amd64 || arm64

package sandbox

import (
	"errors"

	"golang.org/x/sys/unix"
)

// gapCalls fill the gaps that [grant] leaves, and reach the broker only if there
// are any. It carries out those that the plan clearly allows. All the others
// are safe to leave to the kernel, where Landlock judges them.
var gapCalls = handlers{
	unix.SYS_OPENAT:    func(c *call) error { return c.open(c.at(0), c.int(2), c.int(3)) },
	unix.SYS_MKDIRAT:   func(c *call) error { return c.mkdir(c.at(0), c.int(2)) },
	unix.SYS_UNLINKAT:  func(c *call) error { return c.unlink(c.at(0), c.int(2)) },
	unix.SYS_RENAMEAT:  func(c *call) error { return c.rename(c.at(0), c.at(2), 0) },
	unix.SYS_RENAMEAT2: func(c *call) error { return c.rename(c.at(0), c.at(2), c.int(4)) },
	unix.SYS_LINKAT:    func(c *call) error { return c.link(c.at(0), c.at(2), c.int(4)) },
	unix.SYS_SYMLINKAT: func(c *call) error { return c.symlink(c.args[0], c.at(1)) },
}.and(legacyGapCalls)

func (c *call) open(r reference, flags, mode int) error {
	const exclusive = unix.O_CREAT | unix.O_EXCL
	switch {
	case flags&unix.O_PATH != 0, flags&unix.O_TMPFILE == unix.O_TMPFILE:
		return errKernelDecides
	case flags&exclusive == exclusive:
		return c.create(r, flags, mode)
	case flags&unix.O_NOFOLLOW != 0:
		r = r.with(unix.AT_SYMLINK_NOFOLLOW)
	}
	f, err := c.find(r)
	if errors.Is(err, unix.ENOENT) && flags&unix.O_CREAT != 0 {
		return c.create(r, flags, mode)
	}
	test := c.readable
	if flags&(unix.O_ACCMODE|unix.O_TRUNC) != unix.O_RDONLY {
		test = c.writable
	}
	if err != nil || !c.permits(test, f.path) {
		return errKernelDecides
	}
	// Opening a pipe or a device could block the broker.
	if kind := fileType(f.fd); kind != unix.S_IFREG && kind != unix.S_IFDIR {
		return errKernelDecides
	}
	fd, err := c.hold(unix.Open(f.alias(), flags&^unix.O_NOFOLLOW|unix.O_CLOEXEC, 0))
	if err != nil {
		return err
	}
	return c.give(fd, flags)
}

func (c *call) create(r reference, flags, mode int) error {
	e, ok := c.changeable(r, c.movable)
	if !ok || c.adoptUmask() != nil {
		return errKernelDecides
	}
	// O_EXCL refuses a link, whose target has not been judged.
	fd, err := c.hold(unix.Openat(e.folder.fd, e.name, flags|unix.O_EXCL|unix.O_CLOEXEC, uint32(mode)))
	if errors.Is(err, unix.EEXIST) {
		return errKernelDecides
	} else if err != nil {
		return err
	}
	return c.give(fd, flags)
}

func (c *call) mkdir(r reference, mode int) error {
	// A new, empty folder does no harm even above a guarded path.
	e, ok := c.changeable(r, c.writable)
	if !ok || c.adoptUmask() != nil {
		return errKernelDecides
	}
	return unix.Mkdirat(e.folder.fd, e.name, uint32(mode))
}

func (c *call) unlink(r reference, flags int) error {
	e, ok := c.changeable(r, c.movable)
	if !ok {
		return errKernelDecides
	}
	return unix.Unlinkat(e.folder.fd, e.name, flags)
}

func (c *call) rename(source, target reference, flags int) error {
	from, fromOK := c.changeable(source, c.movable)
	to, toOK := c.changeable(target, c.movable)
	if !fromOK || !toOK {
		return errKernelDecides
	}
	return unix.Renameat2(from.folder.fd, from.name, to.folder.fd, to.name, uint(flags))
}

func (c *call) link(source, target reference, flags int) error {
	if flags&unix.AT_SYMLINK_FOLLOW == 0 {
		flags |= unix.AT_SYMLINK_NOFOLLOW
	}
	// The file becomes writable by its new name, so it must be by the old one.
	from, err := c.findWritable(source.with(flags))
	to, ok := c.changeable(target, c.movable)
	if err != nil || !ok {
		return errKernelDecides
	}
	return unix.Linkat(unix.AT_FDCWD, from.alias(), to.folder.fd, to.name, unix.AT_SYMLINK_FOLLOW)
}

func (c *call) symlink(address uint64, r reference) error {
	content, err := c.text(address)
	e, ok := c.changeable(r, c.movable)
	if err != nil || !ok {
		return errKernelDecides
	}
	return unix.Symlinkat(content, e.folder.fd, e.name)
}

// changeable returns the entry that r names, if it passes the test and is in a
// writable folder.
func (c *call) changeable(r reference, test func(string) bool) (entry, bool) {
	e, err := c.findEntry(r)
	return e, err == nil && c.permits(c.writable, e.folder.path) && c.permits(test, e.path())
}
