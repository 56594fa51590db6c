//go:build amd64 || arm64

package sandbox

import (
	"slices"

	"golang.org/x/sys/unix"
)

// standIns is the piece of the filter that does what an older Landlock cannot.
// An open that it has nothing against gets the verdict forOpen.
func standIns(abi int, forOpen filter) filter {
	var f filter
	if abi < truncateABI {
		f = slices.Concat(f, when(askBroker, truncateCalls.numbers()...))
	}
	if abi < ioctlABI {
		f = slices.Concat(f,
			when(plainOpen(2, forOpen), unix.SYS_OPENAT),
			when(plainOpen(1, forOpen), legacyOpenCalls...))
	}
	if abi < scopeABI {
		f = slices.Concat(f,
			when(askBroker, signalCalls.numbers()...),
			// A descriptor can be swapped once it is judged. Programs fall back on kill.
			when(fail(unix.ENOSYS), unix.SYS_PIDFD_SEND_SIGNAL),
			when(fcntlWithoutSignals(), unix.SYS_FCNTL))
	}
	return f
}

// plainOpen refuses the flags, in argument i, that do more than Landlock is
// asked about: truncating a file that is opened to read, and opening one neither
// to read nor to write, which needs no right and serves for ioctls.
func plainOpen(i uint32, otherwise filter) filter {
	return slices.Concat(
		whenArg(i, unix.O_ACCMODE|unix.O_TRUNC, fail(unix.EACCES),
			unix.O_RDONLY|unix.O_TRUNC, unix.O_ACCMODE, unix.O_ACCMODE|unix.O_TRUNC),
		otherwise)
}

// fcntlWithoutSignals refuses to have the kernel signal a file's owner. O_ASYNC
// alone would do that on a terminal, whose foreground group becomes the owner.
func fcntlWithoutSignals() filter {
	return slices.Concat(
		whenArg(1, allBits, fail(unix.EPERM), unix.F_SETOWN, unix.F_SETOWN_EX, unix.F_SETSIG),
		whenArg(1, allBits, allowIf(2, unix.O_ASYNC, unix.EPERM, 0), unix.F_SETFL),
		allow)
}
