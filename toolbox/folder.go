package toolbox

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
)

var (
	errChanged = errors.New("something else changed it meanwhile; look at it again, then retry")
	errFolder  = errors.New("this is a folder; list_directory shows what is in it")
	errSpecial = errors.New("this is a pipe, socket or device; only regular files can be used")
)

// A folder is an open directory.
//
// Paths are checked with their links resolved, so no link is expected on the way
// to a file. Each step therefore opens one entry through [os.Root], and makes
// sure that it got the entry that was checked. A link swapped in after the check
// leads neither out of Allowed nor into Denied.
type folder struct {
	*os.Root
	path string
}

// enter opens the subfolder that an Lstat described as entry.
func (f folder) enter(entry fs.FileInfo) (folder, error) {
	root, err := f.OpenRoot(entry.Name())
	if err != nil {
		return folder{}, err
	}
	if info, err := root.Stat("."); err != nil || !os.SameFile(info, entry) {
		root.Close()
		return folder{}, errChanged
	}
	return folder{root, filepath.Join(f.path, entry.Name())}, nil
}

// read calls use with the regular file that an Lstat described as entry.
func (f folder) read(ctx context.Context, entry fs.FileInfo, use func(*os.File) error) error {
	if !entry.Mode().IsRegular() {
		return errSpecial
	}
	// Without O_NONBLOCK, a pipe put in the file's place would hang the open.
	file, err := f.OpenFile(entry.Name(), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	if info, err := file.Stat(); err != nil || !os.SameFile(info, entry) {
		return errChanged
	}
	// Closing the file is what interrupts a long read.
	defer context.AfterFunc(ctx, func() { file.Close() })()
	if err := use(file); ctx.Err() == nil {
		return err
	}
	return ctx.Err()
}

// entries lists the folder by name, without what is banned.
func (f folder) entries(banned bans) ([]fs.FileInfo, error) {
	dir, err := f.Open(".")
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.Readdir(0)
	if err != nil {
		return nil, err
	}
	entries = slices.DeleteFunc(entries, func(e fs.FileInfo) bool {
		return banned.hit(filepath.Join(f.path, e.Name()), e)
	})
	slices.SortFunc(entries, func(a, b fs.FileInfo) int { return strings.Compare(a.Name(), b.Name()) })
	return entries, nil
}

// sync makes changes to the folder's entries durable where the system can. Not
// every file system can, and the change has been made in any case.
func (f folder) sync() {
	if dir, err := f.Open("."); err == nil {
		_ = dir.Sync()
		dir.Close()
	}
}
