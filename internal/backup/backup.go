// Package backup writes a bot to one archive, and puts it back.
//
// [Create] works beside a running daemon. [Restore] prepares everything in a
// folder of its own, and touches the home only when nothing is left to refuse.
// The archive's database is always SQLite, whichever kind the bot uses.
package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/report"
	"github.com/steward/steward/internal/store"
)

// Options are for [Create].
type Options struct {
	Secrets bool   // include them
	Force   bool   // replace a file that exists
	Version string // of the program
}

// A Summary describes an archive.
type Summary struct {
	Path  string `json:"file"`
	Bytes int64  `json:"size"`
	Origin
	Files   int      `json:"files"` // of the home
	Reports int      `json:"reports"`
	Missing []Secret `json:"missing_secrets"`
	Notes   []string `json:"notes"`
}

// Create writes a verified archive of a home to a file. If that is a folder or
// "", which is the current one, the name is made of the bot's and the time.
func Create(ctx context.Context, h *home.Home, file string, o Options) (Summary, error) {
	if err := assistant.CheckWhole(h); err != nil {
		return Summary{}, err
	}
	file, err := destination(h, file, o.Force)
	if err != nil {
		return Summary{}, err
	}
	work, done, err := workFolder(h)
	if err != nil {
		return Summary{}, err
	}
	defer done()
	db, err := assistant.OpenDatabase(ctx, h)
	if err != nil {
		return Summary{}, err
	}
	defer db.Close()
	return create(ctx, h, db, work, file, o)
}

func destination(h *home.Home, file string, force bool) (string, error) {
	file, err := userfile.Abs(file)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(file); err == nil && info.IsDir() {
		file = filepath.Join(file, fmt.Sprintf("steward-%s-%s.tar.gz", h.Bot, time.Now().Format(stampLayout)))
	}
	if info, err := os.Lstat(file); err == nil && !info.Mode().IsRegular() {
		return "", fmt.Errorf("%s is not a regular file; choose another name", file)
	} else if err == nil && !force {
		return "", existsError(file)
	}
	if _, err := os.Stat(filepath.Dir(file)); err != nil {
		return "", fmt.Errorf("there is no folder for the backup: %w", err)
	}
	return file, nil
}

const stampLayout = "20060102-150405"

func existsError(file string) error {
	return fmt.Errorf("%s exists already; choose another name, or replace it with --force", file)
}

func create(ctx context.Context, h *home.Home, db *store.DB, work, file string, o Options) (Summary, error) {
	reports, err := reportsFolder(h)
	if err != nil {
		return Summary{}, err
	}
	c := &collector{home: h, stage: filepath.Join(work, "out"), reports: reports, archive: file}
	c.manifest = manifest{Format: format, Origin: Origin{
		Created: store.Now().Time, Version: o.Version, Bot: h.Bot, Home: h.Dir, ReportsDir: reports, Secrets: o.Secrets,
	}}
	if err := c.collect(ctx, db); err != nil {
		return Summary{}, store.Explain(err)
	}

	draft, err := os.CreateTemp(filepath.Dir(file), draftPrefix+"*")
	if err != nil {
		return Summary{}, fmt.Errorf("cannot write %s: %w", file, err)
	}
	defer os.Remove(draft.Name())
	if err := errors.Join(pack(ctx, draft, c.stage, c.manifest), draft.Sync(), draft.Close(), os.RemoveAll(c.stage)); err != nil {
		return Summary{}, fmt.Errorf("writing %s: %w", file, err)
	}
	s, err := verify(ctx, draft.Name(), filepath.Join(work, "check"))
	if err != nil {
		return Summary{}, fmt.Errorf("the new backup did not pass its check: %w", err)
	}
	s.Path, s.Notes = file, append(s.Notes, c.notes...)
	return s, publish(draft.Name(), file, o.Force)
}

// publish gives a draft its name. Unlike renaming, linking fails if that is taken.
func publish(draft, file string, replace bool) error {
	if replace || os.Link(draft, file) != nil {
		if _, err := os.Lstat(file); err == nil && !replace {
			return existsError(file)
		}
		if err := os.Rename(draft, file); err != nil { // a memory stick may have no links
			return err
		}
	}
	syncFolder(filepath.Dir(file))
	return nil
}

// syncFolder does what it can, since not every file system can sync a folder.
func syncFolder(dir string) {
	if f, err := os.Open(dir); err == nil {
		_ = f.Sync()
		f.Close()
	}
}

// Check verifies an archive, and that this program can read its database.
func Check(ctx context.Context, file string) (Summary, error) {
	file, err := userfile.Abs(file)
	if err != nil {
		return Summary{}, err
	}
	dir, err := os.MkdirTemp("", "steward-check-")
	if err != nil {
		return Summary{}, err
	}
	defer os.RemoveAll(dir)
	return verify(ctx, file, dir)
}

func verify(ctx context.Context, file, dir string) (Summary, error) {
	m, s, err := unpack(ctx, file, dir, func(e entry) bool { return e.Name == databaseName })
	if err != nil {
		return s, err
	}
	db, err := openUnpacked(ctx, dir, m)
	if err != nil {
		return s, err
	}
	return s, db.Close()
}

// openUnpacked checks an archive's database, and brings it up to date.
func openUnpacked(ctx context.Context, dir string, m manifest) (*store.DB, error) {
	db, err := store.Options{Schemas: assistant.Schemas(), Complete: true}.Open(ctx, filepath.Join(dir, databaseName))
	if err == nil {
		if err = db.Check(ctx); err != nil {
			db.Close()
		}
	}
	switch {
	case errors.Is(err, store.ErrNewer):
		return nil, newerError(m)
	case err != nil:
		return nil, fmt.Errorf("the backup's database cannot be used: %w", err)
	}
	return db, nil
}

func reportsFolder(h *home.Home) (string, error) { return (&report.Store{Home: h}).Dir() }

// workFolder returns an empty folder in the home, which is private and on the
// same disk. What a killed process has left there goes with the next use.
func workFolder(h *home.Home) (dir string, done func(), err error) {
	lock := flock.New(h.Path(workName + ".lock"))
	if free, err := lock.TryLock(); err != nil {
		return "", nil, store.Explain(err)
	} else if !free {
		return "", nil, errors.New("another backup or restore of this home is under way; wait for it")
	}
	dir = h.Path(workName)
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o700)); err != nil {
		return "", nil, errors.Join(store.Explain(err), lock.Close())
	}
	return dir, func() { _ = os.RemoveAll(dir); lock.Close() }, nil
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
