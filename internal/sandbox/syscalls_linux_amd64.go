package sandbox

import "golang.org/x/sys/unix"

const nativeArch = unix.AUDIT_ARCH_X86_64

// This architecture keeps older forms of many calls, and libc still uses them.

var harmlessLegacyCalls = []uint32{
	unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_ACCESS, unix.SYS_READLINK, unix.SYS_GETDENTS, unix.SYS_MKNOD,
	unix.SYS_DUP2, unix.SYS_PIPE, unix.SYS_POLL, unix.SYS_SELECT, unix.SYS_EPOLL_CREATE, unix.SYS_EPOLL_WAIT,
	unix.SYS_EVENTFD, unix.SYS_SIGNALFD, unix.SYS_FORK, unix.SYS_VFORK, unix.SYS_ARCH_PRCTL, unix.SYS_GETPGRP,
	unix.SYS_ALARM, unix.SYS_PAUSE, unix.SYS_TIME,
}

var legacyOpenCalls = []uint32{unix.SYS_OPEN}

var brokeredLegacyCalls = handlers{
	unix.SYS_CHMOD:  func(c *call) error { return c.chmod(c.path(0), c.int(1)) },
	unix.SYS_CHOWN:  func(c *call) error { return c.chown(c.path(0), c.int(1), c.int(2)) },
	unix.SYS_LCHOWN: func(c *call) error { return c.chown(c.path(0).with(unix.AT_SYMLINK_NOFOLLOW), c.int(1), c.int(2)) },
}

var legacyGapCalls = handlers{
	unix.SYS_OPEN:    func(c *call) error { return c.open(c.path(0), c.int(1), c.int(2)) },
	unix.SYS_CREAT:   func(c *call) error { return c.open(c.path(0), unix.O_CREAT|unix.O_WRONLY|unix.O_TRUNC, c.int(1)) },
	unix.SYS_MKDIR:   func(c *call) error { return c.mkdir(c.path(0), c.int(1)) },
	unix.SYS_RMDIR:   func(c *call) error { return c.unlink(c.path(0), unix.AT_REMOVEDIR) },
	unix.SYS_UNLINK:  func(c *call) error { return c.unlink(c.path(0), 0) },
	unix.SYS_RENAME:  func(c *call) error { return c.rename(c.path(0), c.path(1), 0) },
	unix.SYS_LINK:    func(c *call) error { return c.link(c.path(0), c.path(1), 0) },
	unix.SYS_SYMLINK: func(c *call) error { return c.symlink(c.args[0], c.path(1)) },
}
