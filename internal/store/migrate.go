package store

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// ErrNewer is wrapped by the error for a database whose tables this program does not know.
var ErrNewer = errors.New("a newer Steward has written it")

// A Schema is one subsystem's tables.
type Schema struct {
	Scope string
	// Files has a folder "migrations" of SQL files, numbered from 1 with no gaps.
	// A step that differs between the databases is a pair, NAME.sqlite.sql and
	// NAME.postgres.sql. A released one is never edited.
	Files fs.FS

	// Derived starts the names of the tables that differ between the databases.
	// [DB.Load] does not copy those, but calls Derive to fill them from the others.
	// It must suit every released version of the tables, for the copy before an upgrade.
	Derived []string
	Derive  func(ctx context.Context, db *DB, tx *sql.Tx) error

	upTo int // the last step to take; 0 for all
}

//go:embed migrations
var migrations embed.FS

var ownSchema = Schema{Scope: "store", Files: migrations}

// stepCount does not read the files, which the usual start does not need.
func (s Schema) stepCount() (n int, err error) {
	files, err := fs.ReadDir(s.Files, "migrations")
	for _, file := range files {
		if filepath.Ext(file.Name()[:len(file.Name())-len(".sql")]) != ".postgres" {
			n++
		}
	}
	if s.upTo > 0 {
		n = s.upTo
	}
	return n, err
}

func (s Schema) steps(e engine) (steps []string, err error) {
	files, err := fs.Glob(s.Files, "migrations/*.sql")
	for _, file := range files {
		text, err := fs.ReadFile(s.Files, file)
		if err != nil {
			return nil, err
		}
		if step := e.migration(file, string(text)); step != "" {
			steps = append(steps, step)
		}
	}
	return steps, err
}

// versions returns the last step that each scope has taken.
func (db *DB) versions(ctx context.Context, q Querier) (map[string]int, error) {
	stored := map[string]int{}
	if tables, err := db.engine.tables(ctx, q); !slices.Contains(tables, "schema_migrations") {
		return stored, err
	}
	var scope string
	for version, err := range Each(ctx, q, func(version *int) []any { return []any{&scope, version} },
		`SELECT scope, max(version) FROM schema_migrations GROUP BY scope`) {
		if err != nil {
			return nil, err
		}
		stored[scope] = version
	}
	return stored, nil
}

// behind returns the stored versions if any schema has a step to take, and otherwise nil.
func (db *DB) behind(ctx context.Context, q Querier) (map[string]int, error) {
	stored, err := db.versions(ctx, q)
	if err != nil {
		return nil, err
	}
	for scope := range stored {
		if db.complete && !slices.ContainsFunc(db.schemas, func(s Schema) bool { return s.Scope == scope }) {
			return nil, fmt.Errorf("%w (this one does not know the tables of %s); upgrade Steward", ErrNewer, scope)
		}
	}
	current := true
	for _, schema := range db.schemas {
		known, err := schema.stepCount()
		if err != nil {
			return nil, err
		} else if stored[schema.Scope] > known {
			return nil, fmt.Errorf("%w (%s is at version %d, and this one knows %d); upgrade Steward",
				ErrNewer, schema.Scope, stored[schema.Scope], known)
		}
		current = current && stored[schema.Scope] == known
	}
	if current {
		return nil, nil
	}
	return stored, nil
}

// migrate brings the tables up to date, after it has put a copy of any that exist in the folder snapshots.
func (db *DB) migrate(ctx context.Context, snapshots string) error {
	stored, err := db.behind(ctx, db.writer)
	if stored == nil {
		return err
	}
	if len(stored) == 0 || snapshots == "" {
		return db.upgrade(ctx, func() error { return nil })
	}
	// Several processes may be here at once, and a late one copies what is upgraded already.
	// So a copy is a draft until its maker turns out to be the one that upgrades.
	id := fmt.Sprintf("%s-%s", time.Now().Format("20060102-150405"), NewID()[:4])
	drafts, name := filepath.Join(snapshots, draftPrefix+id), "state-"+id+".db"
	defer os.RemoveAll(drafts)
	uncopied := os.MkdirAll(drafts, 0o700)
	if uncopied == nil {
		uncopied = db.Snapshot(ctx, filepath.Join(drafts, name))
	}
	kept := false
	err = db.upgrade(ctx, func() error {
		if uncopied == nil && !kept {
			uncopied = os.Rename(filepath.Join(drafts, name), filepath.Join(snapshots, name))
		}
		if kept = uncopied == nil; !kept {
			return fmt.Errorf("it was not upgraded, because no copy of it could be made first: %w", uncopied)
		}
		return nil
	})
	if !kept {
		return err
	}
	if err != nil {
		// A service that is restarted again and again must not fill the disk with copies of what is unchanged.
		if still, _ := db.behind(context.WithoutCancel(ctx), db.writer); maps.Equal(still, stored) {
			err = errors.Join(err, os.Remove(filepath.Join(snapshots, name)))
		}
		return err
	}
	if err := pruneSnapshots(snapshots, name); err != nil {
		return fmt.Errorf("it was upgraded, so try again, but an old copy of it could not be removed: %w", err)
	}
	return nil
}

// draftPrefix starts the name of the folder in which a copy is made.
const draftPrefix = "draft-"

// snapshotsKept is how many of the copies from before upgrades are kept.
const snapshotsKept = 3

// pruneSnapshots removes the drafts and the oldest copies, but never the latest,
// whatever the clock has done, nor a file with a name of someone else's making.
func pruneSnapshots(dir, latest string) error {
	drafts, _ := fs.Glob(os.DirFS(dir), draftPrefix+"????????-??????-????") // fails only for a bad pattern
	for _, name := range drafts {
		_ = os.RemoveAll(filepath.Join(dir, name)) // if its maker is still writing, that removes it
	}
	older, err := fs.Glob(os.DirFS(dir), "state-????????-??????-????.db") // sorted, and so by time
	older = slices.DeleteFunc(older, func(name string) bool { return name == latest })
	for _, name := range older[:max(0, len(older)-(snapshotsKept-1))] {
		if failure := os.Remove(filepath.Join(dir, name)); !errors.Is(failure, fs.ErrNotExist) { // another process may have been quicker
			err = errors.Join(err, failure)
		}
	}
	return err
}

// upgrade takes all steps in one transaction, so that a failure leaves the database to the older program.
// If there are any left to take, it calls first before them.
func (db *DB) upgrade(ctx context.Context, first func() error) error {
	return db.WriteDurably(ctx, func(tx *sql.Tx) error {
		stored, err := db.behind(ctx, tx) // another process may have been quicker
		if stored == nil {
			return err
		}
		if err := first(); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `
			CREATE TABLE IF NOT EXISTS schema_migrations (
				scope      TEXT NOT NULL,
				version    BIGINT NOT NULL,
				applied_at TEXT NOT NULL,
				PRIMARY KEY (scope, version)
			)`); err != nil {
			return err
		}
		for _, schema := range db.schemas {
			if err := db.apply(ctx, tx, schema, stored[schema.Scope]); err != nil {
				return fmt.Errorf("migrating %s: %w", schema.Scope, err)
			}
		}
		return nil
	})
}

func (db *DB) apply(ctx context.Context, tx *sql.Tx, schema Schema, taken int) error {
	steps, err := schema.steps(db.engine)
	if err != nil {
		return err
	}
	for i := taken; i < cmp.Or(schema.upTo, len(steps)); i++ {
		if _, err := tx.ExecContext(ctx, steps[i]); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `INSERT INTO schema_migrations (scope, version, applied_at) VALUES ($1, $2, $3)`, schema.Scope, i+1, Now()); err != nil {
			return err
		}
	}
	return nil
}
