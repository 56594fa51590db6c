package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// A sqliteFile is the engine for a path.
type sqliteFile string

var setUpDriver = sync.OnceValue(func() error {
	// This is as durable as fsync, and does not wait for the files' times to be written.
	if _, err := sqlite.Fdatasync(true); err != nil && !errors.Is(err, sqlite.ErrFdatasyncUnavailable) {
		return err
	}
	// With POSIX locks, closing any descriptor of the file would drop them all.
	if _, err := sqlite.OFDLocking(true); !errors.Is(err, sqlite.ErrOFDLockingUnavailable) {
		return err
	}
	return nil
})

func (f sqliteFile) name() string { return string(f) }

func (f sqliteFile) open(options string) (*sql.DB, error) {
	connector, err := sqlite.NewConnector((&url.URL{Scheme: "file", Path: string(f)}).String() + "?_pragma=busy_timeout(30000)" + options)
	if err != nil {
		return nil, err
	}
	return sql.OpenDB(keepingConnector{connector}), nil
}

func (f sqliteFile) connect(ctx context.Context) (writer, reader *sql.DB, done func(), err error) {
	if err := setUpDriver(); err != nil {
		return nil, nil, nil, err
	}
	// SQLite's own locks do not cover the switch to WAL, which fails at once when it is contended.
	lock := flock.New(string(f) + ".lock")
	if _, err := lock.TryLockContext(ctx, 2*time.Millisecond); err != nil {
		return nil, nil, nil, err
	}
	if err = createPrivate(string(f)); err == nil {
		writer, err = f.open("&_txlock=immediate&_pragma=journal_mode(wal)&_pragma=synchronous(normal)&_pragma=foreign_keys(on)&_pragma=secure_delete(on)")
	}
	if err == nil {
		writer.SetMaxOpenConns(1)
		reader, err = f.open("&_pragma=query_only(on)")
	}
	if err != nil {
		return writer, reader, nil, errors.Join(err, lock.Close())
	}
	return writer, reader, func() { _ = lock.Close() }, nil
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

func (sqliteFile) write(ctx context.Context, writer *sql.DB, durably bool, change func(*sql.Tx) error) (err error) {
	conn, err := writer.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	if durably {
		if _, err := conn.ExecContext(ctx, "PRAGMA synchronous = full"); err != nil {
			return err
		}
		defer func() {
			if _, restoring := conn.ExecContext(context.WithoutCancel(ctx), "PRAGMA synchronous = normal"); restoring != nil {
				err = errors.Join(err, restoring)
			}
		}()
	}
	tx, err := conn.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	return finish(tx, change)
}

func (sqliteFile) query(ctx context.Context, reader *sql.DB, query string, args []any) (*sql.Rows, error) {
	return reader.QueryContext(ctx, query, args...)
}

func (sqliteFile) migration(file, text string) string {
	if strings.HasSuffix(file, ".postgres.sql") {
		return ""
	}
	return text
}

func (sqliteFile) tables(ctx context.Context, q Querier) ([]string, error) {
	return All(ctx, q, Column[string], `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%' ORDER BY rowid`)
}

func (sqliteFile) columns(ctx context.Context, q Querier, table string) ([]column, error) {
	return All(ctx, q, (*column).fields, `SELECT name, lower(type) FROM pragma_table_info($1)`, table)
}

func (sqliteFile) newestFirst() string { return "rowid DESC" }

func (f sqliteFile) check(ctx context.Context, db *DB) error {
	findings, err := All(ctx, db, Column[string], `PRAGMA integrity_check(5)`)
	if err == nil && !slices.Equal(findings, []string{"ok"}) {
		err = fmt.Errorf("%s %w (%s); restore it from a backup", f, errDamaged, strings.Join(findings, "; "))
	}
	return err
}

// scrub empties the write-ahead log. Deleting has overwritten the rows with
// zeros, but the log still has the pages as they were before.
func (sqliteFile) scrub(ctx context.Context, db *DB, _ []string) error {
	busy, err := First(ctx, db, func(busy *bool) []any { return []any{busy, new(int), new(int)} }, `PRAGMA wal_checkpoint(TRUNCATE)`)
	if err == nil && busy {
		return ErrBusy
	}
	return err
}

// snapshot uses a connection of its own, since the writer must stay free and a reader may not make a file.
func (f sqliteFile) snapshot(ctx context.Context, _ *DB, path string) error {
	conn, err := f.open("")
	if err != nil {
		return err
	}
	if err = createPrivate(path); err == nil {
		_, err = conn.ExecContext(ctx, `VACUUM INTO $1`, path)
	}
	return errors.Join(err, conn.Close())
}

var errDamaged = errors.New("is damaged")

// Damaged says whether an error of this package means that the database's file is.
func Damaged(err error) bool {
	code := codeOf(err)
	return code == sqlite3.SQLITE_NOTADB || code == sqlite3.SQLITE_CORRUPT || errors.Is(err, errDamaged)
}

func codeOf(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}

func fileRemedy(err error) string {
	switch code := codeOf(err); {
	case code == sqlite3.SQLITE_FULL, errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return "the disk is full, so free some space"
	case code == sqlite3.SQLITE_IOERR:
		return "the disk may be full or failing"
	case code == sqlite3.SQLITE_READONLY, code == sqlite3.SQLITE_CANTOPEN, errors.Is(err, os.ErrPermission), errors.Is(err, syscall.EROFS):
		return "the bot's home is read-only, so make it writable or set STEWARD_HOME"
	case code == sqlite3.SQLITE_NOTADB, code == sqlite3.SQLITE_CORRUPT:
		return "restore it from a backup, or move it away to start afresh"
	}
	return ""
}
