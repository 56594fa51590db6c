package plugin

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const (
	fetchTimeout = 5 * time.Minute
	maxMegabytes = 256
	maxFiles     = 50_000
)

var errTooLarge = fmt.Errorf("it is larger than the limit of %d MB or %d files", maxMegabytes, maxFiles)

// An allowance is how much more may be written.
type allowance struct {
	bytes int64
	files int
}

func (a *allowance) count() error {
	if a.files--; a.files < 0 {
		return errTooLarge
	}
	return nil
}

// copy goes by the bytes that arrive, since a declared size may be a lie.
func (a *allowance) copy(w io.Writer, r io.Reader) error {
	n, err := io.Copy(w, io.LimitReader(r, a.bytes+1))
	if a.bytes -= n; a.bytes < 0 {
		return errTooLarge
	}
	return err
}

// fetch makes the files of a source available, downloading them if need be.
func (c *change) fetch(ctx context.Context, s source) (tree, error) {
	if s.kind == Local {
		return openTree(s.location, s)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, fetchTimeout, fmt.Errorf("it took more than %v", fetchTimeout))
	defer cancel()
	work, err := c.newFolder()
	if err != nil {
		return tree{}, err
	}
	// A skill with no name takes its folder's.
	archive, root := filepath.Join(work, "download.zip"), filepath.Join(work, "files", s.baseName())
	var commit string
	var notices []string
	if s.kind == Git {
		commit, err = archiveCommit(ctx, s, archive, c.limit.bytes)
	} else {
		notices, err = downloadSkill(ctx, c.Home, s, archive, c.limit)
	}
	if err == nil {
		err = unzip(archive, root, c.limit)
	}
	if err != nil {
		return tree{}, fmt.Errorf("cannot fetch %s: %w", s, err)
	}
	t, err := openTree(root, s)
	t.commit, t.notices = commit, notices
	return t, err
}

// unzip unpacks an archive into the new folder dir. Links are made as they are,
// and an [os.Root] keeps later entries from being written through them.
func unzip(archive, dir string, left allowance) error {
	r, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer r.Close()
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, entry := range r.File {
		if err := unzipEntry(root, entry, &left); err != nil {
			return fmt.Errorf("unpacking %q: %w", entry.Name, err)
		}
	}
	return nil
}

func unzipEntry(root *os.Root, entry *zip.File, left *allowance) error {
	if !filepath.IsLocal(entry.Name) {
		return errors.New("it lies outside the archive's folder")
	}
	if err := left.count(); err != nil || entry.Mode().IsDir() {
		return err
	}
	if err := root.MkdirAll(filepath.Dir(entry.Name), 0o700); err != nil {
		return err
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	if entry.Mode()&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(content, 4096))
		if err != nil {
			return err
		}
		return root.Symlink(string(target), entry.Name)
	}
	f, err := root.OpenFile(entry.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, privateMode(entry.Mode()))
	if err != nil {
		return err
	}
	return errors.Join(left.copy(f, content), f.Close())
}

// privateMode keeps nothing of a file's mode but whether it can be run.
func privateMode(mode fs.FileMode) fs.FileMode { return 0o600 | mode&0o100 }
