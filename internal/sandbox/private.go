//go:build darwin || (linux && (amd64 || arm64))

package sandbox

import (
	"io/fs"
	"path/filepath"
)

// privateFiles returns what is not for everyone to read in the folders. Their
// modes are no guard against root, who owns them, and no list could name all.
func privateFiles(folders ...string) []string {
	var private []string
	for _, folder := range folders {
		_ = filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			// What we cannot examine, the command cannot open.
			if err != nil || entry.Type() == fs.ModeSymlink {
				return nil
			}
			if info, err := entry.Info(); err == nil && info.Mode()&0o004 == 0 {
				private = append(private, path)
				if entry.IsDir() {
					return fs.SkipDir
				}
			}
			return nil
		})
	}
	return private
}
