// Package undo keeps what files held before a run changed them, and puts it back.
package undo

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/fleet"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/toolbox"
)

//go:embed migrations
var migrations embed.FS

// Schema is this package's tables.
var Schema = store.Schema{Scope: "undo", Files: migrations}

// A Journal holds the changes that have not been undone.
type Journal struct {
	DB        *store.DB
	Here      fleet.Machine
	Displaced string // the folder for what a forced undo overwrites
}

// A change may or may not have happened, since it is recorded first. What the
// file holds now tells which.
type change struct {
	seq     int
	machine string
	path    string
	existed bool
	written string
	newDirs []string
	mode    fs.FileMode
}

// digest identifies a file's content. Nil stands for no file.
func digest(data []byte) string {
	if data == nil {
		return ""
	}
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

// Record returns once a change that is about to be made is on the disk. An After
// of nil is a deletion, and a Path that ends in "/" only makes NewDirs.
func (j Journal) Record(ctx context.Context, run string, c toolbox.Change) error {
	return j.DB.WriteDurably(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `
			INSERT INTO undo_files (run_id, seq, created_at, path, existed, content, written, new_dirs, mode, machine)
			SELECT $1, coalesce(max(seq), 0) + 1, $2, $3, $4, $5, $6, $7, $8, $9 FROM undo_files WHERE run_id = $1`,
			run, store.Now(), c.Path, c.Existed, c.Before, digest(c.After), store.JSON(c.NewDirs), int64(c.Mode), j.Here.Name)
		return err
	})
}

// Paths returns the files whose changes by a run can still be undone.
func (j Journal) Paths(ctx context.Context, run string) ([]string, error) {
	return store.All(ctx, j.DB, store.Column[string], `SELECT DISTINCT path FROM undo_files WHERE run_id = $1 ORDER BY path`, run)
}

// Latest returns the last run that has changes to undo on this machine, or "", and when it made the last of them.
func (j Journal) Latest(ctx context.Context) (run string, at time.Time, err error) {
	last, err := store.First(ctx, j.DB, func(t *store.Time) []any { return []any{&run, t} },
		`SELECT run_id, created_at FROM undo_files WHERE $1 = '' OR machine IN ('', $1) ORDER BY created_at DESC LIMIT 1`, j.Here.Name)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return run, last.Time, err
}

// Author returns the run that has, since some time, written what a file holds now, or "".
func (j Journal) Author(ctx context.Context, path string, since time.Time) (string, error) {
	var written string
	run, err := store.First(ctx, j.DB, func(run *string) []any { return []any{run, &written} },
		`SELECT run_id, written FROM undo_files WHERE created_at >= $2 AND path = $1 ORDER BY created_at DESC LIMIT 1`, path, store.Time{Time: since})
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	if data, unread := os.ReadFile(path); err != nil || unread != nil || digest(data) != written {
		return "", err
	}
	return run, nil
}

// The outcomes for a file.
const (
	Restored = "restored"
	Removed  = "removed" // the run had created it
	Skipped  = "skipped"
)

// A Step is what undoing did to one file.
type Step struct {
	Path    string `json:"path"`
	Outcome string `json:"outcome"`
	Reason  string `json:"reason,omitempty"` // why it was skipped
	Copy    string `json:"copy,omitempty"`   // where its later content is kept, if it was forced
}

// Undo takes back a run's changes, the last first. It skips a file that has
// changed since, unless forced. What is skipped can be tried again, and so can
// an undo that was interrupted.
func (j Journal) Undo(ctx context.Context, run string, force bool) ([]Step, error) {
	changes, err := store.All(ctx, j.DB,
		func(c *change) []any {
			return []any{&c.seq, &c.machine, &c.path, &c.existed, &c.written, store.JSON(&c.newDirs), &c.mode}
		},
		`SELECT seq, machine, path, existed, written, new_dirs, mode FROM undo_files WHERE run_id = $1 ORDER BY seq DESC`, run)
	if err != nil {
		return nil, err
	}
	steps := []Step{}
	for _, c := range changes {
		i := slices.IndexFunc(steps, func(s Step) bool { return s.Path == c.path })
		if i < 0 {
			i, steps = len(steps), append(steps, Step{Path: c.path})
		}
		if steps[i].Outcome == Skipped {
			continue
		}
		if !j.Here.Has(c.machine) { // a file of that name here may be another
			steps[i].Outcome, steps[i].Reason = Skipped, fmt.Sprintf("it was changed on the machine %s; undo the run there", c.machine)
			continue
		}
		content, err := store.First(ctx, j.DB, store.Column[[]byte], `SELECT content FROM undo_files WHERE run_id = $1 AND seq = $2`, run, c.seq)
		if err != nil {
			return steps, err
		}
		if err := c.revert(content, force, func(now []byte) error {
			steps[i].Copy = filepath.Join(j.Displaced, fmt.Sprint(run, "-", c.seq), filepath.Base(c.path))
			return userfile.Write(steps[i].Copy, now)
		}); err != nil {
			if steps[i].Reason = err.Error(); steps[i].Outcome != "" {
				steps[i].Reason = "only the run's later changes were undone, because before those " + steps[i].Reason
			}
			steps[i].Outcome = Skipped
			continue
		}
		if steps[i].Outcome = Removed; c.existed {
			steps[i].Outcome = Restored
		}
		if _, err := j.DB.Exec(ctx, `DELETE FROM undo_files WHERE run_id = $1 AND seq = $2`, run, c.seq); err != nil {
			return steps, err
		}
	}
	return steps, nil
}

// Prune forgets the changes before a time.
func (j Journal) Prune(ctx context.Context, before store.Time) error {
	_, err := j.DB.Exec(ctx, `DELETE FROM undo_files WHERE created_at < $1`, before)
	return err
}
