//go:build amd64 || arm64

package sandbox

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A broker answers the calls that the seccomp filter passes on.
//
// The caller can change its memory and its files at any moment, so the broker
// never approves a call on the strength of a path. It opens the file, judges
// what it holds, and does the work itself.
type broker struct {
	plan
	listener int
	guarded  map[fileID]string // the guarded paths, and the folders above them
	ending   atomic.Bool       // the supervisor is ending the descendants
}

type fileID struct{ device, inode uint64 }

// handlers maps system calls to what answers them. A handler returns nil, an
// errno, or errKernelDecides.
type handlers map[uint32]func(*call) error

// errKernelDecides lets a call go on as if nobody had intercepted it.
var errKernelDecides = errors.New("left to the kernel")

func (h handlers) and(more handlers) handlers {
	maps.Copy(h, more)
	return h
}

func (h handlers) numbers() []uint32 { return slices.Collect(maps.Keys(h)) }

var allCalls = handlers{}.and(brokeredCalls).and(gapCalls).and(signalCalls).and(truncateCalls)

func newBroker(p plan) *broker {
	b := &broker{plan: p, guarded: map[fileID]string{}}
	for _, path := range slices.Concat(p.Deny, p.ReadOnly) {
		for _, path := range append(above(path), path) {
			if id, ok := identify(path); ok {
				b.guarded[id] = path
			}
		}
	}
	return b
}

func identify(path string) (fileID, bool) {
	var stat unix.Stat_t
	err := unix.Lstat(path, &stat)
	return fileID{stat.Dev, stat.Ino}, err == nil
}

// permits applies a test of the plan to every name that path may stand for.
func (b *broker) permits(test func(string) bool, path string) bool {
	// The kernel adds this to the path of a file that has just been replaced.
	if !test(path) || !test(strings.TrimSuffix(path, " (deleted)")) {
		return false
	}
	// Some file systems take ".ßh" for ".ssh", and only they know their rules.
	for _, prefix := range append([]string{path}, above(path)...) {
		if id, ok := identify(prefix); ok && b.guarded[id] != "" {
			return test(b.guarded[id] + path[len(prefix):])
		}
	}
	return true
}

// The kernel's struct seccomp_notif, seccomp_notif_resp and seccomp_notif_addfd.
type (
	request struct {
		id     uint64
		pid    uint32
		_      uint32
		number uint32
		_      uint32
		_      uint64
		args   [6]uint64
	}
	response struct {
		id    uint64
		value int64
		errno int32
		flags uint32
	}
	newDescriptor struct {
		id      uint64
		_       uint32
		source  uint32
		_       uint32
		fdFlags uint32
	}
)

// serve answers calls until no process is left to make any.
func (b *broker) serve(listener int) error {
	b.listener = listener
	// Staying on the caller's processor makes the round trip much shorter. Before
	// Linux 6.6 the kernel refuses, and nothing but time is lost.
	_ = unix.IoctlSetInt(listener, unix.SECCOMP_IOCTL_NOTIF_SET_FLAGS, unix.SECCOMP_USER_NOTIF_FD_SYNC_WAKE_UP)
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		_, err := unix.Poll(ready, -1)
		if ready[0].Revents&unix.POLLHUP != 0 {
			return nil
		}
		if err == nil {
			err = b.answer()
		}
		// ENOENT means that a signal took the caller away.
		if err != nil && !errors.Is(err, unix.EINTR) && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("answering the command's system calls: %w", err)
		}
	}
}

func (b *broker) answer() error {
	c := &call{broker: b}
	defer c.release()
	if _, err := ioctl(b.listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c.request); err != nil {
		return err
	}
	reply := response{id: c.id}
	switch err := allCalls[c.number](c); {
	case err == nil:
		reply.value = int64(c.result)
	case errors.Is(err, errKernelDecides):
		reply.flags = unix.SECCOMP_USER_NOTIF_FLAG_CONTINUE
	default:
		errno := unix.EPERM
		errors.As(err, &errno)
		reply.errno = -int32(errno)
	}
	_, err := ioctl(b.listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &reply)
	return err
}

func ioctl[T any](fd int, op uintptr, arg *T) (int, error) {
	for {
		switch n, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), op, uintptr(unsafe.Pointer(arg))); errno {
		case 0:
			return int(n), nil
		case unix.EINTR:
		default:
			return 0, errno
		}
	}
}
