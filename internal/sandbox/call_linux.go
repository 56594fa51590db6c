//go:build amd64 || arm64

package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A call is a system call that waits for the broker. The methods in this file
// find what its arguments mean to the process that made it.
type call struct {
	*broker
	request
	result int   // what the call returns, if it succeeds
	held   []int // our descriptors, to close once it is answered
}

func (c *call) hold(fd int, err error) (int, error) {
	if err == nil {
		c.held = append(c.held, fd)
	}
	return fd, err
}

func (c *call) release() {
	for _, fd := range c.held {
		unix.Close(fd)
	}
}

// A reference is the way that a call names a file.
type reference struct {
	dir     int    // the caller's descriptor, or AT_FDCWD
	address uint64 // of a path from there; 0 for the descriptor itself
	flags   int    // AT_SYMLINK_NOFOLLOW and AT_EMPTY_PATH
}

func (r reference) with(flags int) reference {
	r.flags |= flags
	return r
}

// These read the argument i, and at reads the next one too.

func (c *call) int(i int) int        { return int(int32(c.args[i])) }
func (c *call) fd(i int) reference   { return reference{dir: c.int(i)} }
func (c *call) path(i int) reference { return reference{dir: unix.AT_FDCWD, address: c.args[i]} }
func (c *call) at(i int) reference   { return reference{dir: c.int(i), address: c.args[i+1]} }

// read copies from the caller's memory, and stops early where that ends.
func (c *call) read(address uint64, buf []byte) (int, error) {
	local := []unix.Iovec{{Base: &buf[0], Len: uint64(len(buf))}}
	n, err := unix.ProcessVMReadv(int(c.pid), local, []unix.RemoteIovec{{Base: uintptr(address), Len: len(buf)}}, 0)
	if err != nil {
		return 0, err
	}
	return n, c.stillWaiting()
}

// stillWaiting vouches for what was just learnt from the caller's id. If the
// caller has died, that id may be a stranger's by now.
func (c *call) stillWaiting() error {
	_, err := ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &c.id)
	return err
}

func (c *call) text(address uint64) (string, error) {
	buf := make([]byte, unix.PathMax)
	n, err := c.read(address, buf)
	if err != nil {
		return "", err
	}
	text, _, ok := bytes.Cut(buf[:n], []byte{0})
	if !ok {
		return "", unix.ENAMETOOLONG
	}
	return string(text), nil
}

// A file is held open, though not for reading or writing, so that it stays the
// one that was judged.
type file struct {
	fd   int
	path string // where it really is
}

// alias returns a path that leads to f, wherever it has moved.
func (f file) alias() string { return ownFDs + strconv.Itoa(f.fd) }

const ownFDs = "/proc/self/fd/"

// find returns the file that r names.
func (c *call) find(r reference) (file, error) {
	if r.address == 0 {
		if r.dir == unix.AT_FDCWD {
			return file{}, unix.EFAULT
		}
		return c.locate(c.descriptor(r.dir))
	}
	path, err := c.text(r.address)
	if err != nil {
		return file{}, err
	}
	if path == "" && r.flags&unix.AT_EMPTY_PATH != 0 {
		return c.locate(c.descriptor(r.dir))
	}
	if r.flags&unix.AT_SYMLINK_NOFOLLOW != 0 {
		return c.locate(c.walk(r.dir, path, unix.O_NOFOLLOW))
	}
	// This is how libc changes a mode without following a link.
	if number, ok := strings.CutPrefix(path, ownFDs); ok {
		if fd, err := strconv.Atoi(number); err == nil {
			return c.locate(c.descriptor(fd))
		}
	}
	return c.locate(c.walk(r.dir, path, 0))
}

// An entry is a name in a folder, which need not be in use.
type entry struct {
	folder file
	name   string // with any trailing slash, which matters to the kernel
}

func (e entry) path() string { return filepath.Join(e.folder.path, e.name) }

func (c *call) findEntry(r reference) (entry, error) {
	path, err := c.text(r.address)
	if err != nil {
		return entry{}, err
	}
	parent, name := filepath.Split(strings.TrimRight(path, "/"))
	if name == "" || name == "." || name == ".." {
		return entry{}, unix.EINVAL
	}
	folder, err := c.locate(c.walk(r.dir, parent+".", 0))
	return entry{folder, path[len(parent):]}, err
}

// descriptor opens one of the caller's descriptors, or its working folder.
func (c *call) descriptor(fd int) (int, error) {
	link := fmt.Sprintf("/proc/%d/fd/%d", c.pid, fd)
	if fd == unix.AT_FDCWD {
		link = fmt.Sprintf("/proc/%d/cwd", c.pid)
	}
	ours, err := c.hold(unix.Open(link, unix.O_PATH|unix.O_CLOEXEC, 0))
	if errors.Is(err, unix.ENOENT) {
		return 0, unix.EBADF
	}
	return ours, err
}

// walk opens path from the caller's dir. It refuses the links in /proc, which
// would lead to our files and not the caller's.
func (c *call) walk(dir int, path string, flags uint64) (fd int, err error) {
	from := unix.AT_FDCWD
	if !filepath.IsAbs(path) {
		if from, err = c.descriptor(dir); err != nil {
			return 0, err
		}
	}
	return c.hold(unix.Openat2(from, path, &unix.OpenHow{
		Flags:   flags | unix.O_PATH | unix.O_CLOEXEC,
		Resolve: unix.RESOLVE_NO_MAGICLINKS,
	}))
}

func (*call) locate(fd int, err error) (file, error) {
	if err != nil {
		return file{}, err
	}
	f := file{fd: fd}
	f.path, err = os.Readlink(f.alias())
	return f, err
}

// adoptUmask makes the files that we create come out as the caller's would.
func (c *call) adoptUmask() error {
	mask, err := statusField(int(c.pid), "Umask", 8)
	if err != nil {
		return err
	}
	unix.Umask(mask)
	return nil
}

// give makes a copy of our descriptor the result of the call.
func (c *call) give(fd, flags int) (err error) {
	c.result, err = ioctl(c.listener, unix.SECCOMP_IOCTL_NOTIF_ADDFD,
		&newDescriptor{id: c.id, source: uint32(fd), fdFlags: uint32(flags & unix.O_CLOEXEC)})
	return err
}
