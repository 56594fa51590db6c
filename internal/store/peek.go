package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/steward/steward/internal/base/userfile"
)

// Peek is [DB.Snapshot] for a database that is not open in this process, and is
// to be neither created nor upgraded. If there is none yet, it writes no file.
//
// A SQLite file may be any program's. It is copied as bytes, with its journal,
// since even a reader makes or changes the files beside it.
func Peek(ctx context.Context, location, path string, schemas ...Schema) (err error) {
	if !IsURL(location) {
		return copyAtRest(ctx, location, path)
	}
	db := &DB{schemas: append([]Schema{ownSchema}, schemas...)}
	if db.engine, err = newPostgres(location); err != nil {
		return err
	}
	defer db.Close()
	var done func()
	if db.writer, db.reader, done, err = db.engine.connect(ctx); err != nil {
		return Explain(err)
	}
	defer done()
	switch stored, err := db.behind(ctx, db); {
	case err != nil:
		return err
	case stored == nil:
		return db.Snapshot(ctx, path)
	case len(stored) > 0:
		return fmt.Errorf("%s is due for an upgrade; run steward doctor first", db.Name())
	}
	return nil
}

// copyAtRest tries until no writer has come between.
func copyAtRest(ctx context.Context, from, to string) error {
	from, err := filepath.EvalSymlinks(from) // its journal is beside the real file
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	for range 20 {
		before, _ := os.Stat(from) // copying reports the failure
		still := true
		for _, suffix := range []string{"", "-wal", "-journal"} {
			same, err := copyIfAny(from+suffix, to+suffix)
			if err != nil {
				return err
			}
			still = still && same
		}
		if after, _ := os.Stat(from); still && userfile.SameVersion(before, after) {
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(100 * time.Millisecond):
		}
	}
	return fmt.Errorf("%s keeps changing; stop the program that writes to it, and try again", from)
}

// copyIfAny says whether the file stayed the same while it was read.
func copyIfAny(from, to string) (same bool, err error) {
	before, err := os.Stat(from)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return true, os.RemoveAll(to)
	case err != nil:
		return false, err
	case !before.Mode().IsRegular():
		return false, fmt.Errorf("%s is not a regular file", from)
	}
	in, err := os.Open(from)
	if err != nil {
		return false, err
	}
	defer in.Close()
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return false, err
	}
	_, err = io.Copy(out, in)
	after, _ := os.Stat(from) // nil if it has gone
	return userfile.SameVersion(before, after), errors.Join(err, out.Close())
}
