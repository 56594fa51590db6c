//go:build amd64 || arm64

package sandbox

import (
	"slices"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A filter is a piece of a seccomp program, in classic BPF. Each piece but
// [load], [when] and [whenArg] ends in a verdict, so they nest without labels.
type filter []unix.SockFilter

// Offsets in the kernel's struct seccomp_data.
const (
	numberOffset = 0
	archOffset   = 4
	argsOffset   = 16
)

var (
	allow     = verdict(unix.SECCOMP_RET_ALLOW)
	askBroker = verdict(unix.SECCOMP_RET_USER_NOTIF)
	kill      = verdict(unix.SECCOMP_RET_KILL_PROCESS)
)

func fail(errno unix.Errno) filter { return verdict(unix.SECCOMP_RET_ERRNO | uint32(errno)) }

func verdict(v uint32) filter { return filter{{Code: unix.BPF_RET | unix.BPF_K, K: v}} }

func load(offset uint32) filter {
	return filter{{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset}}
}

// when runs then if the loaded value is one of values, and otherwise goes on.
func when(then filter, values ...uint32) filter {
	var f filter
	for _, v := range values {
		f = append(f, unix.SockFilter{Code: unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K, K: v, Jf: uint8(len(then))})
		f = append(f, then...)
	}
	return f
}

const allBits = ^uint32(0)

// whenArg is [when] for the masked lower half of argument i, which is all that
// the kernel reads of an int.
func whenArg(i, mask uint32, then filter, values ...uint32) filter {
	and := filter{{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: mask}}
	return slices.Concat(load(argsOffset+8*i), and, when(then, values...))
}

// allowIf allows a call whose masked argument i is one of values.
func allowIf(i, mask uint32, otherwise unix.Errno, values ...uint32) filter {
	return slices.Concat(whenArg(i, mask, allow, values...), fail(otherwise))
}

// loadFilter applies f to the calling thread, and returns the listener on which
// the calls for the broker arrive.
func loadFilter(f filter) (listener int, err error) {
	// Without the second flag, a signal could restart a call that the broker has
	// already carried out.
	const flags = unix.SECCOMP_FILTER_FLAG_NEW_LISTENER | unix.SECCOMP_FILTER_FLAG_WAIT_KILLABLE_RECV
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}
