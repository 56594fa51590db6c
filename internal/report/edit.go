package report

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"
	"github.com/gofrs/flock"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/toolbox"
)

// An edit is a change to one report that has been asked for.
type edit struct {
	Report
	add     addition // nil to delete the report
	appends bool     // what is there stays
}

// plan works out what the edit would do now, and changes nothing.
func (e edit) plan() (toolbox.Change, error) {
	before, mode, err := readRegular(e.Path)
	c := toolbox.Change{Path: e.Path, Existed: err == nil, Before: before, Mode: mode}
	if e.add != nil && errors.Is(err, fs.ErrNotExist) {
		c.Mode, err = 0o600, nil
	}
	if err != nil || e.add == nil {
		return c, err
	}
	kept := ""
	if e.appends {
		if kept, err = decodeExactly(before); err != nil {
			return c, fmt.Errorf("%s is unchanged: %w", e.File(), err)
		}
	}
	after, err := e.add(kept)
	if err != nil {
		return c, fmt.Errorf("%s is unchanged: %w", e.File(), err)
	}
	c.After = []byte{}
	if e.appends && strings.HasPrefix(string(before), bom) {
		c.After = append(c.After, bom...) // a spreadsheet program put it there, and needs it
	}
	if c.After = append(c.After, after...); len(c.After) > maxSize {
		return c, fmt.Errorf("%s would be larger than %d MB; start another report", e.File(), maxSize>>20)
	}
	return c, nil
}

// show describes the edit to a person.
func (e edit) show() string {
	c, err := e.plan()
	verb := "Change"
	switch {
	case err != nil:
		return fmt.Sprintf("Change report %s\nThis would fail: %v", e.Path, err)
	case c.After == nil:
		verb = "Delete"
	case !c.Existed:
		verb = "Create"
	}
	diff := udiff.Unified("a", "b", decode(c.Before), decode(c.After))
	return fmt.Sprintf("%s report %s\n%s", verb, e.Path, strings.TrimPrefix(diff, "--- a\n+++ b\n"))
}

// apply makes the edit. Edits take turns, also across processes, so none is lost.
func (s *Store) apply(ctx context.Context, e edit) error {
	dir := filepath.Dir(e.Path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("cannot make the reports folder: %w; set %s", err, folder.Name)
	}
	held, err := lock(ctx, dir)
	if err != nil {
		return err
	}
	defer held.Close()

	c, err := e.plan()
	if err != nil {
		return err
	}
	outside, err := s.mark(ctx, e, c)
	if err != nil {
		return access.Halt(fmt.Errorf("%s is unchanged, because the origin of its content could not be noted: %w", e.File(), err))
	}
	if s.Record != nil {
		if err := s.Record(ctx, c); err != nil {
			return access.Halt(fmt.Errorf("%s is unchanged, because its content could not be kept for undo: %w", e.File(), err))
		}
	}
	if c.After == nil {
		err = os.Remove(c.Path)
	} else {
		err = userfile.Replace(c.Path, c.After, func(draft *os.File) error { return draft.Chmod(c.Mode) })
	}
	if err != nil || outside {
		return err
	}
	return access.Halt(s.unmark(context.WithoutCancel(ctx), e.Report))
}

// lock locks the folder itself, which several bots may share, and so leaves no file in it.
func lock(ctx context.Context, dir string) (*flock.Flock, error) {
	l := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	if _, err := l.TryLockContext(ctx, 5*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking %s: %w", dir, err)
	}
	return l, nil
}
