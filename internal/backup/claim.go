package backup

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/fleet"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
)

// claim opens the home's database, once nothing can be lost by replacing it and the home's files.
func (r *restorer) claim(ctx context.Context) (*store.DB, error) {
	name := "before-restore-" + time.Now().Format(stampLayout) + "-" + store.NewID()[:4]
	db, err := r.openTarget(ctx, name)
	if err != nil {
		return nil, err
	}
	if err := r.vacate(ctx, db, name); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

// openTarget sets aside a file that is damaged or too new, since those are reasons to restore.
func (r *restorer) openTarget(ctx context.Context, aside string) (*store.DB, error) {
	db, err := assistant.OpenDatabase(ctx, r.home)
	if err == nil {
		if err = db.Check(ctx); err == nil {
			return db, nil
		}
		db.Close()
	}
	if !store.Damaged(err) && !errors.Is(err, store.ErrNewer) || r.home.Getenv(assistant.DatabaseURL.Name) != "" {
		return nil, err
	} else if !r.Force {
		return nil, fmt.Errorf("%w\nWith --force, the restore sets that database aside", err)
	}
	dir := r.home.Path("snapshots", aside)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	for _, suffix := range []string{"-wal", "-shm", ""} { // a new database must not find the old one's log
		if err := unlessMissing(os.Rename(r.home.Path(databaseName+suffix), filepath.Join(dir, databaseName+suffix))); err != nil {
			return nil, err
		}
	}
	r.notef("The home's database could not be read, and is now in %s.", dir)
	return assistant.OpenDatabase(ctx, r.home)
}

func (r *restorer) vacate(ctx context.Context, db *store.DB, name string) error {
	here, err := fleet.Here(r.home, db)
	if err != nil {
		return err
	}
	quiet := slog.New(slog.DiscardHandler)
	if workers, err := (fleet.Roster{DB: db, Here: here, Log: quiet}).Workers(ctx); err != nil {
		return err
	} else if len(workers) > 0 {
		return fmt.Errorf("a worker is running on %s (process %d on %s); stop them all first", db.Name(), workers[0].PID, workers[0].Machine)
	}
	sessions := &session.Store{DB: db, Here: here, Log: quiet}
	if runs, err := sessions.Runs(ctx, session.Filter{Status: session.Running, Limit: 1}); err != nil {
		return err
	} else if len(runs) > 0 && assistant.CheckWhole(r.home) == nil {
		return fmt.Errorf("run %s is under way in %s; wait for it, or stop it with steward runs cancel %[1]s", runs[0].ID, db.Name())
	}
	found, err := r.occupant(ctx, db)
	switch {
	case err != nil:
		return err
	case found != "" && !r.Force:
		return fmt.Errorf("%s; restore into another bot with --bot NAME, or add --force, which first saves what is there", found)
	case !r.Force:
		return nil
	}
	if err := os.MkdirAll(r.home.Path("snapshots"), 0o700); err != nil {
		return err
	}
	saved, err := create(ctx, r.home, db, r.work, r.home.Path("snapshots", name+".tar.gz"), Options{Secrets: true, Version: r.Version})
	if err != nil {
		return fmt.Errorf("nothing was restored, because what is there could not be saved first: %w", err)
	}
	r.result.Saved = saved.Path
	return nil
}

// occupant describes something that a restore would replace, or is "". A new home may have a .env, which is merged.
func (r *restorer) occupant(ctx context.Context, db *store.DB) (string, error) {
	names, err := r.replaced()
	if err != nil {
		return "", err
	} else if len(names) > 0 {
		return fmt.Sprintf("%s holds data (%s)", r.home.Dir, names[0]), nil
	}
	for _, e := range r.manifest.Entries {
		if name, ok := strings.CutPrefix(e.Name, reportsPrefix); ok && differs(filepath.Join(r.reports, name), e) {
			return fmt.Sprintf("%s holds another %s", r.reports, name), nil
		}
	}

	blank, err := store.Open(ctx, filepath.Join(r.work, "blank.db"), assistant.Schemas()...)
	if err != nil {
		return "", err
	}
	defer blank.Close()
	initial, err := blank.Tables(ctx)
	tables, failure := db.Tables(ctx)
	for _, table := range tables {
		if slices.ContainsFunc(initial, func(t store.TableSize) bool { return t.Name == table.Name && t.Rows < table.Rows }) {
			return fmt.Sprintf("%s holds data (%s)", db.Name(), table.Name), nil
		}
	}
	return "", errors.Join(err, failure)
}

func differs(path string, e entry) bool {
	f, err := os.Open(path)
	if err != nil {
		return unlessMissing(err) != nil
	}
	defer f.Close()
	_, sum, err := checksum(f)
	return err != nil || sum != e.SHA256
}

// replaced lists what a restore removes from the top of the home. Secrets stay, unless the archive brings its own.
func (r *restorer) replaced() (names []string, err error) {
	entries, err := os.ReadDir(r.home.Dir)
	for _, e := range entries {
		name, class := e.Name(), classOf(e.Name())
		brought := slices.ContainsFunc(r.manifest.Entries, func(e entry) bool { return strings.HasPrefix(e.Name+"/", homePrefix+name+"/") })
		lacking := slices.ContainsFunc(r.manifest.Missing, func(s Secret) bool { return s.File == name && s.Variable == "" })
		if class != local && name != home.EnvFile && (brought || class != secret && !lacking && !r.holdsReports(name)) {
			names = append(names, name)
		}
	}
	return names, err
}
