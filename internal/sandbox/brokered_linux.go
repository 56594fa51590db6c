//go:build amd64 || arm64

package sandbox

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// brokeredCalls are those that Landlock does not look at. The ones that name a
// file must never be left to the kernel, which would allow them anywhere.
var brokeredCalls = handlers{
	unix.SYS_FCHMOD:    func(c *call) error { return c.chmod(c.fd(0), c.int(1)) },
	unix.SYS_FCHMODAT:  func(c *call) error { return c.chmod(c.at(0), c.int(2)) },
	unix.SYS_FCHMODAT2: func(c *call) error { return c.chmod(c.at(0).with(c.int(3)), c.int(2)) },
	unix.SYS_FCHOWN:    func(c *call) error { return c.chown(c.fd(0), c.int(1), c.int(2)) },
	unix.SYS_FCHOWNAT:  func(c *call) error { return c.chown(c.at(0).with(c.int(4)), c.int(2), c.int(3)) },
	unix.SYS_UTIMENSAT: func(c *call) error { return c.setTimes(c.at(0).with(c.int(3)), c.args[2]) },
	unix.SYS_SETPGID:   (*call).changeGroup,
	unix.SYS_SETSID:    (*call).changeGroup,
}.and(brokeredLegacyCalls)

// truncateCalls join them before [truncateABI]. ftruncate is not one: it needs
// a file that is open for writing.
var truncateCalls = handlers{
	unix.SYS_TRUNCATE: func(c *call) error { return c.truncate(c.path(0), int64(c.args[1])) },
}

func (c *call) findWritable(r reference) (file, error) {
	f, err := c.find(r)
	if err == nil && !c.permits(c.writable, f.path) {
		return file{}, unix.EPERM
	}
	return f, err
}

func (c *call) chmod(r reference, mode int) error {
	f, err := c.findWritable(r)
	if err != nil {
		return err
	}
	// Locking a folder would hide the links in it from the next command's plan.
	if mode&unix.S_IRWXU != unix.S_IRWXU && fileType(f.fd) == unix.S_IFDIR && !c.permits(c.movable, f.path) {
		return unix.EPERM
	}
	// This is what fchmodat2 does, which came only with Linux 6.6.
	if fileType(f.fd) == unix.S_IFLNK {
		return unix.EOPNOTSUPP
	}
	return unix.Chmod(f.alias(), uint32(mode))
}

func (c *call) truncate(r reference, size int64) error {
	f, err := c.findWritable(r)
	if err != nil {
		return err
	}
	return unix.Truncate(f.alias(), size)
}

func (c *call) chown(r reference, uid, gid int) error {
	f, err := c.findWritable(r)
	if err != nil {
		return err
	}
	return unix.Fchownat(f.fd, "", uid, gid, unix.AT_EMPTY_PATH)
}

func (c *call) setTimes(r reference, address uint64) error {
	f, err := c.findWritable(r)
	if err != nil {
		return err
	}
	times := [2]unix.Timespec{{Nsec: unix.UTIME_NOW}, {Nsec: unix.UTIME_NOW}}
	if address != 0 {
		raw := unsafe.Slice((*byte)(unsafe.Pointer(&times)), unsafe.Sizeof(times))
		if n, err := c.read(address, raw); err != nil || n < len(raw) {
			return unix.EFAULT
		}
	}
	return unix.UtimesNanoAt(f.fd, "", times[:], unix.AT_EMPTY_PATH)
}

// changeGroup keeps processes in their groups while those are being killed.
func (c *call) changeGroup() error {
	if c.ending.Load() {
		return unix.EPERM
	}
	return errKernelDecides
}
