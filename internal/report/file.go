package report

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"syscall"

	"github.com/steward/steward/internal/base/userfile"
)

// maxSize bounds what is read and written, since a copy is kept for undo and
// JSON takes many times its size in memory.
const maxSize = 20 << 20

// readRegular reads exactly that path: through no link, and never a pipe or a device.
func readRegular(path string) ([]byte, fs.FileMode, error) {
	if resolved, err := userfile.Resolve(path); err != nil || resolved != path {
		return nil, 0, fmt.Errorf("%s leads through a symbolic link, which is not followed", path)
	}
	seen, err := os.Lstat(path)
	if err != nil {
		return nil, 0, err
	}
	if !seen.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a regular file", path)
	}
	// The flags and the second look are for a file that is swapped just now.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, 0, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, 0, err
	}
	if !info.Mode().IsRegular() {
		return nil, 0, fmt.Errorf("%s is not a regular file", path)
	}
	content, err := io.ReadAll(io.LimitReader(f, maxSize+1))
	if len(content) > maxSize {
		return nil, 0, fmt.Errorf("%s is larger than %d MB", path, maxSize>>20)
	}
	return content, info.Mode().Perm(), err
}
