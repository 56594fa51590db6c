package toolbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
)

var errMissing = fmt.Errorf("%w; look for it with list_directory or find_files", fs.ErrNotExist)

// A target is a path that a tool may use, opened as far as it exists.
type target struct {
	path   string      // absolute, with links resolved
	dir    folder      // the deepest folder on the way to path, or path itself
	rest   []string    // the names that lead from dir to path
	file   fs.FileInfo // set if path exists and is no folder
	banned bans
}

// use calls fn with the target that the model called name. It is the only way
// in which a tool reaches the disk, and it puts name in front of every error.
func use[T any](ctx context.Context, b *box, name string, fn func(*target) (T, error)) (result T, err error) {
	if err := ctx.Err(); err != nil {
		return result, err
	}
	if name == "" {
		return result, errors.New("path is empty; name a file")
	}
	t, err := b.locate(name)
	if err == nil {
		defer func() { t.dir.Close() }() // a write may move t.dir down
		result, err = fn(t)
	}
	if err != nil {
		return result, fmt.Errorf("%s: %w", name, withoutPath(err))
	}
	return result, nil
}

// withoutPath drops the system call and its file name, which is not the name
// that the model knows.
func withoutPath(err error) error {
	switch err := err.(type) { //nolint:errorlint // a wrapped one is about some other file
	case *fs.PathError:
		return err.Err
	case *os.LinkError:
		return err.Err
	}
	return err
}

func (b *box) locate(name string) (*target, error) {
	named, err := b.abs(name)
	if err != nil {
		return nil, err
	}
	path, err := userfile.Resolve(named)
	if err != nil {
		return nil, err
	}
	start, banned, err := b.admit(path, named)
	if err != nil {
		return nil, err
	}
	// An allowed path may be a file, or not be there yet.
	for !isFolder(start) && start != filepath.Dir(start) {
		start = filepath.Dir(start)
	}
	root, err := os.OpenRoot(start)
	if err != nil {
		return nil, err
	}
	rest := strings.FieldsFunc(path[len(start):], func(r rune) bool { return r == filepath.Separator })
	t := &target{path: path, dir: folder{root, start}, rest: rest, banned: banned}
	if err := t.descend(); err != nil {
		t.dir.Close()
		return nil, err
	}
	return t, nil
}

func isFolder(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir()
}

// descend moves t.dir down through the folders of t.rest that exist.
func (t *target) descend() error {
	for len(t.rest) > 0 {
		entry, err := t.dir.Lstat(t.rest[0])
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return nil
		case err != nil:
			return err
		case entry.Mode()&fs.ModeSymlink != 0:
			return errChanged
		case !entry.IsDir() && len(t.rest) > 1:
			return fmt.Errorf("%s is a file, so nothing can be inside it", entry.Name())
		case !entry.IsDir():
			t.file = entry
			return nil
		}
		next, err := t.dir.enter(entry)
		if err != nil {
			return err
		}
		t.dir.Close()
		t.dir, t.rest = next, t.rest[1:]
	}
	return nil
}

func (t *target) isFolder() bool { return len(t.rest) == 0 }
func (t *target) exists() bool   { return t.isFolder() || t.file != nil }

// needFolder says why t is not a folder, if it is not.
func (t *target) needFolder() error {
	switch {
	case !t.exists():
		return errMissing
	case !t.isFolder():
		return errors.New("this is a file, not a folder; read_file shows what is in it")
	}
	return nil
}

// read calls use with the target, which must be a regular file.
func (t *target) read(ctx context.Context, use func(*os.File) error) error {
	switch {
	case !t.exists():
		return errMissing
	case t.isFolder():
		return errFolder
	}
	return t.dir.read(ctx, t.file, use)
}
