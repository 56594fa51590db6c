package plugin

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

// An Installer changes what is installed in a home.
type Installer struct {
	Home *home.Home
	// Confirm is shown each skill or plugin before it is installed or updated.
	// Its error leaves everything as it was.
	Confirm func(context.Context, Plan) error
	// Notify is told what is skipped, and why.
	Notify func(notice string)
}

// An Outcome is a record after an installation or update.
type Outcome struct {
	Record
	Changed bool
}

// A change is an Installer's work on one shelf, while it holds the lock.
type change struct {
	Installer
	shelf shelf
	limit allowance
}

// A draft is a copy that is ready to be installed.
type draft struct {
	Record
	notices []string
}

// InstallLock is the file in the home that an [Installer] locks while it changes anything.
const InstallLock = ".install.lock"

// change runs do while no other process changes anything. The shelves share a
// lock, since a plugin is copied out of its marketplace's folder.
func (in Installer) change(ctx context.Context, s shelf, do func(*change) (Outcome, error)) (Outcome, error) {
	lock := flock.New(in.Home.Path(InstallLock))
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return Outcome{}, fmt.Errorf("waiting for another installation: %w", err)
	}
	defer lock.Close()
	return in.changeLocked(s, do)
}

// changeLocked needs no rollback: files are only ever written to new folders,
// and saving a record is the one step that switches to them. After a failure or
// a crash there is nothing to restore, only something to sweep.
func (in Installer) changeLocked(s shelf, do func(*change) (Outcome, error)) (Outcome, error) {
	// While the records cannot be read, nobody knows which copies are in use.
	text, err := userfile.Read(in.Home.Path(s.file))
	if err == nil {
		_, _, err = s.decode(in.Home, text)
	}
	if err != nil {
		return Outcome{}, err
	}
	c := &change{Installer: in, shelf: s, limit: allowance{bytes: maxMegabytes << 20, files: maxFiles}}
	outcome, err := do(c)
	if err := c.sweep(); err != nil {
		in.Notify(fmt.Sprintf("some unused files are left until the next change: %v", err))
	}
	return outcome, err
}

func (c *change) newFolder() (string, error) {
	dir := filepath.Join(c.shelf.dir(c.Home), strings.ToLower(rand.Text()[:12]))
	return dir, os.MkdirAll(dir, 0o700)
}

// sweep deletes the shelf's folders that its file does not mention. No path from
// a record is ever deleted, since it may be the user's own folder.
func (c *change) sweep() error {
	dir := c.shelf.dir(c.Home)
	folders, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// Searching the text also spares the copy of a record that has a mistake in it.
	text, err := userfile.Read(c.Home.Path(c.shelf.file))
	if err != nil {
		return err
	}
	for _, folder := range folders {
		if !strings.Contains(text, folder.Name()) {
			err = errors.Join(err, os.RemoveAll(filepath.Join(dir, folder.Name())))
		}
	}
	// Each of these goes only if it is empty.
	os.Remove(dir)
	os.Remove(filepath.Dir(dir))
	return err
}

// replaceable returns the record that d would replace, if any. Installing again
// may change the ref, but never lets another source take over a name.
func (c *change) replaceable(d *draft) (Record, error) {
	old := c.shelf.lookUp(c.Home, d.Name)
	if old.Name == "" || old.Source == d.Source {
		return old, nil
	}
	if s, err := old.source(); err == nil && s.String() == d.Source {
		return old, nil
	}
	return old, fmt.Errorf("there is already a %s %q, from %s", c.shelf.noun, old.Name, old.Source)
}

// save makes d the installed version.
func (c *change) save(ctx context.Context, d *draft) (Outcome, error) {
	d.InstalledAt = time.Now().UTC().Format(time.RFC3339)
	return Outcome{Record: d.Record, Changed: true}, c.shelf.put(ctx, c.Home, d.Name, &d.Record)
}

func (c *change) notify(d *draft) {
	for _, notice := range d.notices {
		c.Notify(d.Name + ": " + strings.ReplaceAll(notice, d.Dir+string(filepath.Separator), ""))
	}
}

// upToDate says whether d would bring nothing that old lacks.
func (d *draft) upToDate(old Record) bool {
	return old.Hash == d.Hash && old.Commit == d.Commit && old.Ref == d.Ref && old.Marketplace == d.Marketplace &&
		sameJSON(old.Listing, d.Listing) && isDir(old.Dir)
}

func (in Installer) uninstall(ctx context.Context, s shelf, name string) (Outcome, error) {
	return in.change(ctx, s, func(*change) (Outcome, error) {
		r, err := s.get(in.Home, name)
		if err != nil {
			return Outcome{}, err
		}
		return Outcome{Record: r, Changed: true}, s.put(ctx, in.Home, name, nil)
	})
}
