package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// A statement of [DB.Load] ends at either of these.
const (
	batchValues = 500
	batchBytes  = 4 << 20
)

// Snapshot writes the database as it is at one moment to a new SQLite file,
// whichever kind it is itself. Others can go on writing meanwhile.
func (db *DB) Snapshot(ctx context.Context, path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already", path)
	}
	if err := db.engine.snapshot(ctx, db, path); err != nil {
		_ = os.Remove(path) // it may not have got that far
		return Explain(err)
	}
	return nil
}

// Load replaces the rows of this database's tables with those that another has
// at one moment, all or nothing. Both must be at the same versions.
func (db *DB) Load(ctx context.Context, from *DB) error {
	source, err := from.reader.BeginTx(ctx, &sql.TxOptions{Isolation: sql.LevelRepeatableRead, ReadOnly: true})
	if err != nil {
		return Explain(err)
	}
	defer source.Rollback() //nolint:errcheck // it has only read
	return db.WriteDurably(ctx, func(tx *sql.Tx) error {
		for end, q := range map[*DB]*sql.Tx{from: source, db: tx} {
			if end.Postgres() { // each end waits for the other
				if _, err := q.ExecContext(ctx, `SET LOCAL idle_in_transaction_session_timeout = 0`); err != nil {
					return err
				}
			}
		}
		theirs, err := from.versions(ctx, source)
		ours, ourErr := db.versions(ctx, tx)
		if err := errors.Join(err, ourErr); err != nil {
			return err
		} else if !maps.Equal(theirs, ours) {
			return fmt.Errorf("%s and %s were written by different versions of Steward; use the newest", from.Name(), db.Name())
		}
		tables, err := from.engine.tables(ctx, source)
		own, ourErr := db.engine.tables(ctx, tx)
		if err := errors.Join(err, ourErr); err != nil {
			return err
		}
		// A schema of PostgreSQL may hold other programs' tables too.
		return db.load(ctx, tx, source, slices.DeleteFunc(own, func(table string) bool { return db.derived(table) || !slices.Contains(tables, table) }))
	})
}

func (db *DB) derived(table string) bool {
	return slices.ContainsFunc(db.schemas, func(s Schema) bool {
		return slices.ContainsFunc(s.Derived, func(prefix string) bool { return strings.HasPrefix(table, prefix) })
	})
}

func (db *DB) load(ctx context.Context, tx *sql.Tx, source Querier, tables []string) error {
	for _, table := range slices.Backward(tables) {
		if _, err := tx.ExecContext(ctx, `DELETE FROM `+identifier(table)); err != nil {
			return err
		}
	}
	for _, table := range tables {
		if err := db.loadTable(ctx, tx, source, table); err != nil {
			return fmt.Errorf("copying %s: %w", table, err)
		}
	}
	for _, schema := range db.schemas {
		if schema.Derive != nil {
			if err := schema.Derive(ctx, db, tx); err != nil {
				return fmt.Errorf("indexing %s: %w", schema.Scope, err)
			}
		}
	}
	return nil
}

func (db *DB) loadTable(ctx context.Context, tx *sql.Tx, source Querier, table string) error {
	columns, err := db.engine.columns(ctx, tx, table)
	if err != nil {
		return err
	}
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i] = identifier(c.name)
	}
	list := strings.Join(names, ", ")

	var values []any
	size := 0
	flush := func() error {
		if len(values) == 0 {
			return nil
		}
		_, err := tx.ExecContext(ctx, fmt.Sprintf(`INSERT INTO %s (%s) VALUES %s`, identifier(table), list, tuples(len(values), len(columns))), values...)
		values, size = values[:0], 0
		return err
	}
	for row, err := range Each(ctx, source, anyFields(len(columns)), `SELECT `+list+` FROM `+identifier(table)) {
		if err != nil {
			return err
		}
		for i, value := range row {
			value, bytes := columns[i].fit(value)
			values, size = append(values, value), size+bytes
		}
		if len(values) >= batchValues || size >= batchBytes {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// fit converts a value from SQLite, whose columns take any type, and says how large it is.
func (c column) fit(value any) (_ any, bytes int) {
	switch v := value.(type) {
	case int64:
		if c.kind == "boolean" {
			return v != 0, 0
		}
	case string:
		if c.kind == "bytea" {
			value = []byte(v)
		}
		bytes = len(v)
	case []byte:
		if c.kind == "text" {
			value = string(v)
		} else if v == nil { // which is how SQLite's driver reads an empty one
			value = []byte{}
		}
		bytes = len(v)
	}
	return value, bytes
}

// tuples returns n placeholders in rows of some width, as in "($1, $2), ($3, $4)".
func tuples(n, width int) string {
	var text strings.Builder
	for i := range n {
		switch {
		case i == 0:
			text.WriteString("(")
		case i%width == 0:
			text.WriteString("), (")
		default:
			text.WriteString(", ")
		}
		fmt.Fprintf(&text, "$%d", i+1)
	}
	return text.String() + ")"
}
