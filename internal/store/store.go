// Package store is the bot's database. Each subsystem owns its tables and
// brings its own migrations, in SQL that SQLite and PostgreSQL both accept.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// A DB is an open database. Any number of processes may have it open at once.
type DB struct {
	path string
	// SQLite takes one writer at a time. With one connection for them all,
	// this process's writers queue in Go and not in SQLite's busy loop.
	writer *sql.DB
	reader *sql.DB
}

// A Querier is a [*DB] or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// With POSIX locks, closing any descriptor of the file would drop them all.
var useOFDLocks = sync.OnceValue(func() error {
	if _, err := sqlite.OFDLocking(true); !errors.Is(err, sqlite.ErrOFDLockingUnavailable) {
		return err
	}
	return nil
})

// Open opens or creates the database at path, and brings the schemas up to date.
func Open(ctx context.Context, path string, schemas ...Schema) (*DB, error) {
	db := &DB{path: path}
	if err := db.open(ctx, append([]Schema{ownSchema}, schemas...)); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", path, Explain(err)), db.Close())
	}
	return db, nil
}

func (db *DB) open(ctx context.Context, schemas []Schema) error {
	if err := useOFDLocks(); err != nil {
		return err
	}
	// SQLite's own locks cover neither the switch to WAL, which fails at once
	// when it is contended, nor the gap between checking and migrating.
	lock := flock.New(db.path + ".lock")
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return err
	}
	defer lock.Close()
	if err := createPrivate(db.path); err != nil {
		return err
	}

	dsn := (&url.URL{Scheme: "file", Path: db.path}).String() + "?_pragma=busy_timeout(30000)"
	var err error
	db.writer, err = sql.Open("sqlite", dsn+"&_txlock=immediate&_pragma=journal_mode(wal)"+
		"&_pragma=synchronous(normal)&_pragma=foreign_keys(on)&_pragma=secure_delete(on)")
	if err != nil {
		return err
	}
	db.writer.SetMaxOpenConns(1)
	if db.reader, err = sql.Open("sqlite", dsn+"&_pragma=query_only(on)"); err != nil {
		return err
	}
	return db.migrate(ctx, schemas)
}

// createPrivate chooses the mode of a new database, which its WAL files inherit.
func createPrivate(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if os.IsExist(err) {
		return nil
	} else if err != nil {
		return err
	}
	return f.Close()
}

// Close closes the database.
func (db *DB) Close() error {
	var errs []error
	for _, pool := range []*sql.DB{db.reader, db.writer} {
		if pool != nil {
			errs = append(errs, pool.Close())
		}
	}
	return errors.Join(errs...)
}

// QueryContext reads what has been committed. It never waits for a writer.
func (db *DB) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	return db.reader.QueryContext(ctx, query, args...)
}

// Write runs change in a transaction, and commits unless it fails. What is
// committed survives the death of the process, but a power cut may undo the
// last transactions, each as a whole.
func (db *DB) Write(ctx context.Context, change func(tx *sql.Tx) error) error {
	return Explain(transact(ctx, db.writer, change))
}

// WriteDurably is [DB.Write], and returns only when this transaction and all
// before it are on the disk. Use it before an effect that must not be repeated.
func (db *DB) WriteDurably(ctx context.Context, change func(tx *sql.Tx) error) error {
	conn, err := db.writer.Conn(ctx)
	if err != nil {
		return Explain(err)
	}
	defer conn.Close()
	if _, err := conn.ExecContext(ctx, "PRAGMA synchronous = full"); err != nil {
		return Explain(err)
	}
	err = transact(ctx, conn, change)
	_, restoring := conn.ExecContext(context.WithoutCancel(ctx), "PRAGMA synchronous = normal")
	return Explain(errors.Join(err, restoring))
}

// Exec is [DB.Write] for one statement. It returns the number of rows changed.
func (db *DB) Exec(ctx context.Context, statement string, args ...any) (changed int64, err error) {
	err = db.Write(ctx, func(tx *sql.Tx) error {
		changed, err = Exec(ctx, tx, statement, args...)
		return err
	})
	return changed, err
}

type beginner interface {
	BeginTx(ctx context.Context, options *sql.TxOptions) (*sql.Tx, error)
}

func transact(ctx context.Context, on beginner, change func(tx *sql.Tx) error) error {
	tx, err := on.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // fails only if the transaction is already over
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// Explain adds the remedy to the failures that a user can put right.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	code := 0
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		code = failure.Code() & 0xff
	}
	switch {
	case code == sqlite3.SQLITE_FULL, errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("%w; the disk is full, so free some space", err)
	case code == sqlite3.SQLITE_IOERR:
		return fmt.Errorf("%w; the disk may be full or failing", err)
	case code == sqlite3.SQLITE_READONLY, code == sqlite3.SQLITE_CANTOPEN, errors.Is(err, os.ErrPermission), errors.Is(err, syscall.EROFS):
		return fmt.Errorf("%w; the bot's home is read-only, so make it writable or set STEWARD_HOME", err)
	case code == sqlite3.SQLITE_NOTADB, code == sqlite3.SQLITE_CORRUPT:
		return fmt.Errorf("%w; restore it from a backup, or move it away to start afresh", err)
	}
	return err
}
