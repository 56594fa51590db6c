package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/fleet"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
)

// RestoreOptions are for [Restore].
type RestoreOptions struct {
	Force bool // replace what the home and its database hold, after saving it
	// Resume vouches that the bot has done nothing since the backup, so that
	// what was under way or due then can go on by itself.
	Resume  bool
	Version string // of the program
}

// Restored says what a restore has done. Of the archive's missing secrets, it lists those that the home lacks too.
type Restored struct {
	Summary
	Database string `json:"database"`
	Saved    string `json:"saved,omitempty"` // the backup of what was there
	Held
}

// A restorer is one restore, from the time that its archive is unpacked.
type restorer struct {
	RestoreOptions
	home     *home.Home
	work     string
	stage    string // the unpacked archive
	reports  string
	manifest manifest
	result   Restored
}

// Restore puts an archive in the place of a home, and of the database and the
// reports that the home's own settings name.
func Restore(ctx context.Context, h *home.Home, file string, o RestoreOptions) (Restored, error) {
	file, err := userfile.Abs(file)
	if err != nil {
		return Restored{}, err
	}
	serving := flock.New(h.Path(assistant.ServeLock)) // holding it keeps a daemon from starting
	if free, err := serving.TryLock(); err != nil {
		return Restored{}, store.Explain(err)
	} else if !free {
		return Restored{}, fmt.Errorf("a daemon is running on %s; stop it first, as with steward service stop", h.Dir)
	}
	defer serving.Close()
	work, done, err := workFolder(h)
	if err != nil {
		return Restored{}, err
	}
	defer done()

	r := &restorer{RestoreOptions: o, home: h, work: work, stage: filepath.Join(work, "in")}
	if r.reports, err = reportsFolder(h); err != nil {
		return Restored{}, err
	}
	if r.manifest, r.result.Summary, err = unpack(ctx, file, r.stage, func(entry) bool { return true }); err != nil {
		return Restored{}, err
	}
	source, err := openUnpacked(ctx, r.stage, r.manifest)
	if err != nil {
		return Restored{}, err
	}
	defer source.Close()
	err = r.restore(ctx, source)
	return r.result, err
}

func (r *restorer) restore(ctx context.Context, source *store.DB) (err error) {
	if err := r.relocate(ctx, source); err != nil {
		return err
	}
	if err := (fleet.Roster{DB: source}).Dismiss(ctx); err != nil {
		return err
	}
	if r.result.Held, err = r.hold(ctx, source); err != nil {
		return err
	}
	if err := errors.Join(r.mergeSettings(), r.checkReports()); err != nil {
		return err
	}
	target, err := r.claim(ctx)
	if err != nil {
		return err
	}
	defer target.Close()
	r.result.Database = target.Name()

	// From here until the mark goes, no other command opens the home.
	mark, wasWhole := r.home.Path(assistant.Restoring), assistant.CheckWhole(r.home) == nil
	if err := userfile.Write(mark, []byte(r.result.Path)); err != nil {
		return store.Explain(err)
	}
	syncFolder(r.home.Dir)
	if err := target.Load(ctx, source); err != nil {
		if wasWhole && !store.Unavailable(err) { // a server that has gone may have committed first
			err = errors.Join(err, os.Remove(mark))
		}
		return fmt.Errorf("filling %s: %w", target.Name(), err)
	}
	if err := r.install(); err != nil {
		return errors.Join(store.Explain(err), assistant.CheckWhole(r.home))
	}
	r.dropSupplied()
	return os.Remove(mark)
}

func (r *restorer) notef(format string, args ...any) {
	r.result.Notes = append(r.result.Notes, fmt.Sprintf(format, args...))
}
