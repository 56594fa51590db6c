// Package store is the bot's database, in SQLite or in PostgreSQL. Each
// subsystem owns its tables and brings its own migrations, in SQL that both accept.
//
// On either, writing transactions take turns. So one may read, decide and
// write, with no thought of what others do meanwhile.
package store

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
	"sync"
)

// A DB is an open database. Any number of processes may have it open at once.
type DB struct {
	engine   engine
	schemas  []Schema
	complete bool
	// With one connection for them all, this process's writers queue in Go and not in the database.
	writer *sql.DB
	reader *sql.DB
	asides sync.RWMutex // each running [DB.Aside] is a reader
}

// An engine is all that differs between the databases.
type engine interface {
	// name identifies the database to a person, without a password.
	name() string
	// connect opens the pools. No other process migrates until done is called.
	connect(ctx context.Context) (writer, reader *sql.DB, done func(), err error)
	// write runs a transaction in its turn.
	write(ctx context.Context, writer *sql.DB, durably bool, change func(*sql.Tx) error) error
	query(ctx context.Context, reader *sql.DB, query string, args []any) (*sql.Rows, error)
	// migration returns what to run for a file, or "" if that is for the other engine.
	migration(file, text string) string

	// tables lists them in the order in which they were made, so each follows those that it refers to.
	tables(ctx context.Context, q Querier) ([]string, error)
	columns(ctx context.Context, q Querier, table string) ([]column, error)
	// newestFirst orders any table's rows, roughly.
	newestFirst() string
	check(ctx context.Context, db *DB) error
	scrub(ctx context.Context, db *DB, tables []string) error
	snapshot(ctx context.Context, db *DB, path string) error
}

type column struct{ name, kind string } // the kind is in lower case, such as "text"

func (c *column) fields() []any { return []any{&c.name, &c.kind} }

// A Querier is a [*DB] or a transaction.
type Querier interface {
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

// IsURL says whether a location is that of a PostgreSQL database, and not the path of a file.
func IsURL(location string) bool {
	return strings.HasPrefix(location, "postgres://") || strings.HasPrefix(location, "postgresql://")
}

// Options are for [Options.Open].
type Options struct {
	Schemas []Schema
	// Complete says that the program has no other schemas, so any other in the database is a newer program's.
	Complete bool
	// Snapshots is the folder that gets a copy of the database before it is upgraded, and keeps the latest few; "" for no copy.
	Snapshots string
}

// Open opens or creates the database at a path or a postgres:// URL, and brings the schemas up to date.
func Open(ctx context.Context, location string, schemas ...Schema) (*DB, error) {
	return Options{Schemas: schemas}.Open(ctx, location)
}

// Open is the package's [Open] with options.
func (o Options) Open(ctx context.Context, location string) (_ *DB, err error) {
	db := &DB{engine: sqliteFile(location), schemas: append([]Schema{ownSchema}, o.Schemas...), complete: o.Complete}
	if IsURL(location) {
		if db.engine, err = newPostgres(location); err != nil {
			return nil, err
		}
	}
	if err := db.open(ctx, o.Snapshots); err != nil {
		return nil, errors.Join(fmt.Errorf("opening %s: %w", db.Name(), Explain(err)), db.Close())
	}
	return db, nil
}

func (db *DB) open(ctx context.Context, snapshots string) (err error) {
	var done func()
	if db.writer, db.reader, done, err = db.engine.connect(ctx); err != nil {
		return err
	}
	defer done()
	return db.migrate(ctx, snapshots)
}

// Name identifies the database to a person. It holds no password.
func (db *DB) Name() string { return db.engine.name() }

// Postgres says whether the database is PostgreSQL, which other machines may be using too.
func (db *DB) Postgres() bool {
	_, ok := db.engine.(*postgres)
	return ok
}

// Schema returns the schema of PostgreSQL that holds the tables, or "" on SQLite.
func (db *DB) Schema() string {
	if p, ok := db.engine.(*postgres); ok {
		return p.schema
	}
	return ""
}

// Close closes the database.
func (db *DB) Close() error {
	db.awaitAsides()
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
	return db.engine.query(ctx, db.reader, query, args)
}

// Write runs change in a transaction, and commits unless it fails. What is
// committed survives the death of the process, but a power cut may undo the
// last transactions, each as a whole.
func (db *DB) Write(ctx context.Context, change func(tx *sql.Tx) error) error {
	return Explain(db.engine.write(ctx, db.writer, false, change))
}

// WriteDurably is [DB.Write], and returns only when this transaction and all
// before it are on the disk. Use it before an effect that must not be repeated.
func (db *DB) WriteDurably(ctx context.Context, change func(tx *sql.Tx) error) error {
	return Explain(db.engine.write(ctx, db.writer, true, change))
}

// Exec is [DB.Write] for one statement. It returns the number of rows changed.
func (db *DB) Exec(ctx context.Context, statement string, args ...any) (changed int64, err error) {
	err = db.Write(ctx, func(tx *sql.Tx) error {
		changed, err = Exec(ctx, tx, statement, args...)
		return err
	})
	return changed, err
}

// Check looks for damage in the whole database.
func (db *DB) Check(ctx context.Context) error { return db.engine.check(ctx, db) }

// ErrBusy says that [DB.Scrub] was held up by a reader.
var ErrBusy = errors.New("another process is reading the database")

// Scrub removes from the database's files what has been deleted from some tables.
func (db *DB) Scrub(ctx context.Context, tables ...string) error {
	return db.engine.scrub(ctx, db, tables)
}

// finish runs change in a transaction that has begun.
func finish(tx *sql.Tx, change func(tx *sql.Tx) error) error {
	defer tx.Rollback() //nolint:errcheck // fails only if the transaction is already over
	if err := change(tx); err != nil {
		return err
	}
	return outage(tx.Commit())
}

// Explain adds the remedy to the failures that a user can put right.
func Explain(err error) error {
	if err == nil {
		return nil
	}
	if remedy := cmp.Or(postgresRemedy(err), fileRemedy(err)); remedy != "" && !strings.HasSuffix(err.Error(), remedy) {
		return fmt.Errorf("%w; %s", err, remedy)
	}
	return err
}
