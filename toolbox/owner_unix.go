//go:build unix

package toolbox

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives file the group and the owner of old, as far as we may. Only
// root can give a file away, and that is no reason to refuse a write.
func keepOwner(file *os.File, old fs.FileInfo) {
	if stat, ok := old.Sys().(*syscall.Stat_t); ok {
		_ = file.Chown(-1, int(stat.Gid))
		_ = file.Chown(int(stat.Uid), -1)
	}
}
