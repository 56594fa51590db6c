package userfile

import (
	"errors"
	"os"
	"path/filepath"
)

// Write replaces the file at path, so that a crash leaves either the old
// content or the new. Only its owner can read the result. If path is a link,
// as it is when a dotfile manager keeps it, the link's target is replaced.
func Write(path string, data []byte) error {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return Replace(path, data, func(*os.File) error { return nil })
}

// Replace is [Write] to exactly that path. Prepare may set the new file's mode and owner.
func Replace(path string, data []byte, prepare func(draft *os.File) error) (err error) {
	draft, err := os.CreateTemp(filepath.Dir(path), ".steward-*")
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.Remove(draft.Name()))
		}
	}()
	_, err = draft.Write(data)
	if err := errors.Join(err, prepare(draft), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
