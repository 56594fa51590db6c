package store

import (
	"context"
	"crypto/rand"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"fmt"
	"iter"
	"strings"
	"time"
)

// Each yields a query's rows. Fields returns pointers to the fields of a T,
// one for each column.
func Each[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		var none T
		rows, err := q.QueryContext(ctx, query, args...)
		if err != nil {
			yield(none, Explain(err))
			return
		}
		defer rows.Close()
		for rows.Next() {
			var row T
			if err := rows.Scan(fields(&row)...); !yield(row, err) || err != nil {
				return
			}
		}
		if err := rows.Err(); err != nil {
			yield(none, Explain(outage(err)))
		}
	}
}

// All collects [Each]. An empty result is not nil, so it encodes as [].
func All[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) ([]T, error) {
	all := []T{}
	for row, err := range Each(ctx, q, fields, query, args...) {
		if err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, nil
}

// First returns a query's first row, or [sql.ErrNoRows].
func First[T any](ctx context.Context, q Querier, fields func(*T) []any, query string, args ...any) (T, error) {
	for row, err := range Each(ctx, q, fields, query, args...) {
		return row, err
	}
	return *new(T), sql.ErrNoRows
}

// Column is the fields function for a query with one column.
func Column[T any](value *T) []any { return []any{value} }

// Exec runs a statement, and returns the number of rows changed.
func Exec(ctx context.Context, tx *sql.Tx, statement string, args ...any) (int64, error) {
	result, err := tx.ExecContext(ctx, statement, args...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// NewID returns an id that is short enough to type, and has 60 random bits.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// A Time is stored as UTC text of fixed width, which people can read and
// every database can sort.
type Time struct{ time.Time }

const timeLayout = "2006-01-02T15:04:05.000000Z"

// Now returns the current time, as exactly as it is stored.
func Now() Time { return Time{time.Now().UTC().Truncate(time.Microsecond)} }

// Value implements [driver.Valuer].
func (t Time) Value() (driver.Value, error) { return t.UTC().Format(timeLayout), nil }

// Scan implements [sql.Scanner].
func (t *Time) Scan(value any) (err error) {
	text, ok := value.(string)
	if !ok {
		return fmt.Errorf("expected a time as text, not %T", value)
	}
	t.Time, err = time.Parse(time.RFC3339, text) // which reads timeLayout, several times as fast
	return err
}

// JSON stores the value that pointer points to in a text column, or loads it from one.
func JSON(pointer any) interface {
	driver.Valuer
	sql.Scanner
} {
	return jsonColumn{pointer}
}

type jsonColumn struct{ pointer any }

func (c jsonColumn) Value() (driver.Value, error) {
	data, err := json.Marshal(c.pointer)
	return string(data), err
}

func (c jsonColumn) Scan(value any) error {
	text, ok := value.(string)
	if !ok {
		return fmt.Errorf("expected JSON text, not %T", value)
	}
	return json.Unmarshal([]byte(text), c.pointer)
}
