package undo

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/steward/steward/internal/base/userfile"
)

var errChanged = errors.New("it has changed since; --force undoes it anyway, and keeps a copy of what is there now")

// revert makes the file as it was before the change.
func (c change) revert(before []byte, force bool, displace func(now []byte) error) error {
	if strings.HasSuffix(c.path, "/") {
		c.removeNewDirs()
		return nil
	}
	// Not even force writes through a link: that would change some other file.
	if resolved, err := userfile.Resolve(c.path); err != nil || resolved != c.path {
		return errors.New("a symbolic link has taken its place, or its folder's")
	}
	info, err := os.Lstat(c.path)
	exists := err == nil
	var now []byte
	switch {
	case errors.Is(err, fs.ErrNotExist):
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return errors.New("it is no longer a regular file")
	default:
		if now, err = os.ReadFile(c.path); err != nil {
			return err
		}
	}

	// The write may never have happened, or have been undone already.
	untouched := exists == c.existed && bytes.Equal(now, before)
	if changed := !untouched && digest(now) != c.written; changed && !force {
		return errChanged
	} else if changed && exists {
		if err := displace(now); err != nil {
			return err
		}
	}
	switch {
	case untouched:
	case c.existed:
		return c.restore(before, info)
	default:
		if err := os.Remove(c.path); err != nil {
			return err
		}
	}
	c.removeNewDirs()
	return nil
}

func (c change) removeNewDirs() {
	for _, dir := range slices.Backward(c.newDirs) {
		_ = syscall.Rmdir(dir) // a folder that has other things in it by now stays
	}
}

// restore keeps the mode and owner of the file that is there, if there is one.
func (c change) restore(content []byte, current fs.FileInfo) error {
	if err := os.MkdirAll(filepath.Dir(c.path), 0o755); err != nil {
		return err
	}
	return userfile.Replace(c.path, content, func(draft *os.File) error {
		if current == nil {
			return draft.Chmod(c.mode)
		}
		if owner, ok := current.Sys().(*syscall.Stat_t); ok {
			_ = draft.Chown(int(owner.Uid), int(owner.Gid)) // only root may give a file away
		}
		return draft.Chmod(current.Mode())
	})
}
