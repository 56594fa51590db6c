package toolbox

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
)

// replace puts content at t in one step, so that neither a reader nor a crash
// ever finds half a file.
func (t *target) replace(content []byte, mode fs.FileMode) error {
	if err := t.makeParents(); err != nil {
		return err
	}
	temp := ".steward-" + rand.Text() + ".tmp"
	file, err := t.dir.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode.Perm())
	if err != nil {
		return err
	}
	defer func() { _ = t.dir.Remove(temp) }() // gone already if all went well
	if err := t.fill(file, content); err != nil {
		file.Close()
		return err
	}
	if err := file.Close(); err != nil {
		return err
	}
	// BeforeWrite may have waited for a person, who may have edited the file.
	if !t.unchanged() {
		return errChanged
	}
	if err := t.dir.Rename(temp, t.rest[0]); err != nil {
		return err
	}
	t.dir.sync()
	return nil
}

func (t *target) makeParents() error {
	for missing := len(t.rest); missing > 1; missing = len(t.rest) {
		if err := t.dir.Mkdir(t.rest[0], 0o755); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		t.dir.sync()
		if err := t.descend(); err != nil {
			return err
		}
		if t.exists() || len(t.rest) == missing {
			return errChanged
		}
	}
	return nil
}

func (t *target) fill(file *os.File, content []byte) error {
	if _, err := file.Write(content); err != nil {
		return err
	}
	if t.file != nil {
		// In this order: writing and changing the owner clear the setuid bit.
		keepOwner(file, t.file)
		if err := file.Chmod(t.file.Mode()); err != nil {
			return err
		}
	}
	return file.Sync()
}

// unchanged reports whether t is still what it was when it was located.
func (t *target) unchanged() bool {
	now, err := t.dir.Lstat(t.rest[0])
	if t.file == nil {
		return errors.Is(err, fs.ErrNotExist)
	}
	return err == nil && os.SameFile(now, t.file) && now.Size() == t.file.Size() && now.ModTime().Equal(t.file.ModTime())
}
