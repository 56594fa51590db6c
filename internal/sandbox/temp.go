package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
)

func makeTemp() (string, error) {
	parent, err := filepath.Abs(os.TempDir())
	if err != nil {
		return "", err
	}
	parent, _ = resolve(parent)
	return os.MkdirTemp(parent, "steward-sandbox-")
}

func removeTemp(dir string) error {
	if os.RemoveAll(dir) == nil {
		return nil
	}
	parent, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer parent.Close()
	if err := unlock(parent, filepath.Base(dir)); err != nil {
		return err
	}
	return os.RemoveAll(dir)
}

// unlock gives the owner back its rights to a tree of folders. Descending by
// roots keeps links from leading it astray, and works at any depth.
func unlock(parent *os.Root, name string) error {
	if info, err := parent.Lstat(name); err != nil || !info.IsDir() {
		return err
	}
	if err := parent.Chmod(name, 0o700); err != nil {
		return err
	}
	dir, err := parent.OpenRoot(name)
	if err != nil {
		return err
	}
	defer dir.Close()
	entries, err := fs.ReadDir(dir.FS(), ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := unlock(dir, entry.Name()); err != nil {
			return err
		}
	}
	return nil
}
