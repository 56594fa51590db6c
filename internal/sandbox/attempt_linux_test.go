//go:build amd64 || arm64

package sandbox

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/steward/steward/internal/base/testkit"
)

// notOffered is the status of an attempt that not every system lets succeed.
const notOffered = 77

type optionalError struct{ error }

func optional(err error) error {
	if err != nil {
		return optionalError{err}
	}
	return nil
}

// attempt is what `$SELF attempt NAME ARG` does: something a shell cannot.
func attempt(name string, args []string) {
	err := attempts[name](append(args, "")[0])
	if err == nil {
		syscall.Exit(0)
	}
	fmt.Println(err)
	if errors.As(err, new(optionalError)) {
		syscall.Exit(notOffered)
	}
	syscall.Exit(1)
}

var attempts = map[string]func(arg string) error{
	"tcp":      dial("tcp"),
	"udp":      dial("udp"),
	"unix":     dial("unix"),
	"raw":      socket(unix.AF_INET, unix.SOCK_RAW, unix.IPPROTO_UDP),
	"ping":     socket(unix.AF_INET, unix.SOCK_DGRAM, unix.IPPROTO_ICMP),
	"mptcp":    socket(unix.AF_INET, unix.SOCK_STREAM, unix.IPPROTO_MPTCP),
	"packet":   socket(unix.AF_PACKET, unix.SOCK_DGRAM, 0),
	"listen":   func(address string) error { return second(net.Listen("tcp", address)) },
	"netlink":  func(string) error { return optional(second(unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW, 0))) },
	"datagram": func(path string) error { return sendFromPair(unix.SOCK_DGRAM, &unix.SockaddrUnix{Name: path}) },
	"pair":     func(string) error { return sendFromPair(unix.SOCK_STREAM|unix.SOCK_CLOEXEC, nil) },
	"io_uring": func(string) error {
		var params [120]byte
		if _, _, errno := unix.Syscall(unix.SYS_IO_URING_SETUP, 1, uintptr(unsafe.Pointer(&params)), 0); errno != 0 {
			return optional(errno)
		}
		return nil
	},

	"fchmod": onFile(func(fd int) error { return unix.Fchmod(fd, 0o600) }),
	"fchown": onFile(func(fd int) error { return unix.Fchown(fd, os.Getuid(), os.Getgid()) }),
	"chmod-by-proc": onFile(func(fd int) error {
		return unix.Chmod(ownFDs+strconv.Itoa(fd), 0o600)
	}),
	"flags": onFile(func(fd int) error {
		const noDump = 0x40
		flags, _ := unix.IoctlGetUint32(fd, unix.FS_IOC_GETFLAGS)
		return optional(unix.IoctlSetPointerInt(fd, unix.FS_IOC_SETFLAGS, int(flags|noDump)))
	}),
	"xattr":       func(path string) error { return optional(unix.Setxattr(path, "user.mark", []byte("x"), 0)) },
	"truncate":    func(path string) error { return unix.Truncate(path, 0) },
	"open-trunc":  func(path string) error { return second(unix.Open(path, unix.O_RDONLY|unix.O_TRUNC, 0)) },
	"ioctl-only":  func(path string) error { return second(unix.Open(path, unix.O_ACCMODE, 0)) },
	"ioctl-trunc": func(path string) error { return second(unix.Open(path, unix.O_ACCMODE|unix.O_TRUNC, 0)) },
	"entropy":     onFile(func(fd int) error { return second(unix.IoctlGetInt(fd, unix.RNDGETENTCNT)) }),
	"watch": func(path string) error {
		fd, _ := unix.InotifyInit1(0)
		return optional(second(unix.InotifyAddWatch(fd, path, unix.IN_ALL_EVENTS)))
	},
	"exchange": func(path string) error {
		return optional(unix.Renameat2(unix.AT_FDCWD, "sub", unix.AT_FDCWD, path, unix.RENAME_EXCHANGE))
	},
	"device": func(path string) error {
		return optional(unix.Mknod(path, unix.S_IFCHR|0o600, int(unix.Mkdev(1, 3))))
	},

	"tgkill": onProcess(func(pid int) error { return unix.Tgkill(pid, pid, unix.SIGCONT) }),
	"tkill":  onProcess(func(pid int) error { return rawCall(unix.SYS_TKILL, pid, int(unix.SIGCONT), nil) }),
	"sigqueue": onProcess(func(pid int) error {
		const queued = -1 // SI_QUEUE
		return rawCall(unix.SYS_RT_SIGQUEUEINFO, pid, int(unix.SIGCONT), unsafe.Pointer(&unix.Siginfo{Code: queued}))
	}),
	"pidfd": onProcess(func(pid int) error {
		return unix.PidfdSendSignal(testkit.Must(unix.PidfdOpen(pid, 0)), unix.SIGCONT, nil, 0)
	}),
	"sigio": signalByOwner(func(fd, pid int) error { return second(unix.FcntlInt(uintptr(fd), unix.F_SETOWN, pid)) }),
	"sigio-ex": signalByOwner(func(fd, pid int) error {
		const process = 1 // F_OWNER_PID
		return rawCall(unix.SYS_FCNTL, fd, unix.F_SETOWN_EX, unsafe.Pointer(&[2]int32{process, int32(pid)}))
	}),
	"raise": func(string) error { return unix.Tgkill(os.Getpid(), unix.Gettid(), unix.SIGURG) },
	"kill-child": func(string) error {
		cmd := exec.Command("sleep", "60")
		if err := cmd.Start(); err != nil {
			return err
		}
		return cmd.Process.Kill()
	},

	"renice": onProcess(func(pid int) error { return unix.Setpriority(unix.PRIO_PROCESS, pid, 19) }),
	"limit":  onProcess(func(pid int) error { return unix.Prlimit(pid, unix.RLIMIT_CORE, &unix.Rlimit{}, nil) }),
	"trace":  onProcess(func(pid int) error { return optional(unix.PtraceSeize(pid)) }),
	"pin": onProcess(func(pid int) error {
		var cpus unix.CPUSet
		return errors.Join(unix.SchedGetaffinity(0, &cpus), unix.SchedSetaffinity(pid, &cpus))
	}),
	"memory": onProcess(func(pid int) error { return optional(second(os.Open(fmt.Sprintf("/proc/%d/mem", pid)))) }),
	"sysv": func(string) error {
		id, err := unix.SysvShmGet(unix.IPC_PRIVATE, 1, 0o600)
		if err != nil {
			return optional(err)
		}
		return second(unix.SysvShmCtl(id, unix.IPC_RMID, nil))
	},
	"keyring": func(string) error {
		return optional(second(unix.AddKey("user", "mark", []byte("x"), unix.KEY_SPEC_THREAD_KEYRING)))
	},
	"namespace": func(string) error {
		cmd := exec.Command("/bin/sh", "-c", ":")
		cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: unix.CLONE_NEWUSER}
		return optional(cmd.Run())
	},
	"capabilities": func(string) error {
		var sets [2]unix.CapUserData
		err := unix.Capget(&unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}, &sets[0])
		if err == nil && sets == [2]unix.CapUserData{} {
			return optional(errors.New("no capabilities"))
		}
		return err
	},

	"setsid":  leave(syscall.SysProcAttr{Setsid: true}),
	"setpgid": leave(syscall.SysProcAttr{Setpgid: true}),

	// race changes a path under the broker while it is being judged.
	"race": func(forbidden string) error {
		go func() {
			for {
				for _, target := range []string{"note", forbidden} {
					_ = os.Symlink(target, "next")
					_ = os.Rename("next", "flip")
				}
			}
		}()
		for end := time.Now().Add(300 * time.Millisecond); time.Now().Before(end); {
			_ = os.Chmod("flip", 0o600)
			if data, _ := os.ReadFile("flip"); string(data) == secret {
				return errors.New("read it")
			}
		}
		return nil
	},
}

func second[T any](_ T, err error) error { return err }

func rawCall(number uintptr, a, b int, c unsafe.Pointer) error {
	if _, _, errno := unix.Syscall(number, uintptr(a), uintptr(b), uintptr(c)); errno != 0 {
		return errno
	}
	return nil
}

// signalByOwner has the kernel send SIGIO to a process, which it does before the write returns.
func signalByOwner(own func(fd, pid int) error) func(string) error {
	return onProcess(func(pid int) error {
		pair := testkit.Must(unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0))
		if err := own(pair[0], pid); err != nil {
			return err
		}
		testkit.Must(unix.FcntlInt(uintptr(pair[0]), unix.F_SETFL, unix.O_ASYNC))
		return second(unix.Write(pair[1], []byte("x")))
	})
}

func socket(family, kind, protocol int) func(string) error {
	return func(string) error { return optional(second(unix.Socket(family, kind, protocol))) }
}

func dial(network string) func(string) error {
	return func(address string) error { return second(net.Dial(network, address)) }
}

func sendFromPair(kind int, to unix.Sockaddr) error {
	pair, err := unix.Socketpair(unix.AF_UNIX, kind, 0)
	if err != nil {
		return err
	}
	return unix.Sendmsg(pair[0], []byte("x"), nil, to, 0)
}

func onFile(do func(fd int) error) func(string) error {
	return func(path string) error { return do(testkit.Must(unix.Open(path, unix.O_RDONLY, 0))) }
}

func onProcess(do func(pid int) error) func(string) error {
	return func(pid string) error { return do(testkit.Must(strconv.Atoi(pid))) }
}

// leave starts a process outside our group, and prints its id.
func leave(attr syscall.SysProcAttr) func(string) error {
	return func(string) error {
		cmd := exec.Command("sleep", "60")
		cmd.SysProcAttr = &attr
		if err := cmd.Start(); err != nil {
			return err
		}
		fmt.Println(cmd.Process.Pid)
		return nil
	}
}
