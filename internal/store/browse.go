package store

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"slices"
	"strings"
)

// A TableSize is a table's name and number of rows.
type TableSize struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
}

func (db *DB) tableNames(ctx context.Context) ([]string, error) {
	names, err := db.engine.tables(ctx, db)
	slices.Sort(names)
	return names, err
}

// Tables lists the tables.
func (db *DB) Tables(ctx context.Context) ([]TableSize, error) {
	names, err := db.tableNames(ctx)
	if err != nil {
		return nil, err
	}
	var tables []TableSize
	for _, name := range names {
		rows, err := First(ctx, db, Column[int64], `SELECT count(*) FROM `+identifier(name))
		if err != nil {
			return nil, err
		}
		tables = append(tables, TableSize{name, rows})
	}
	return tables, nil
}

// Browse returns a table's columns and its newest rows, at most limit if that
// is not 0. With an id, it returns only rows whose first column equals it.
func (db *DB) Browse(ctx context.Context, table, id string, limit int) (columns []string, rows [][]any, err error) {
	names, err := db.tableNames(ctx)
	if err != nil {
		return nil, nil, err
	}
	if !slices.Contains(names, table) {
		return nil, nil, fmt.Errorf("there is no table %q; the tables are %s", table, strings.Join(names, ", "))
	}
	described, err := db.engine.columns(ctx, db, table)
	if err != nil {
		return nil, nil, err
	}
	for _, c := range described {
		columns = append(columns, c.name)
	}
	rows, err = All(ctx, db, anyFields(len(columns)), fmt.Sprintf(`SELECT * FROM %s WHERE $1 IN ('', CAST(%s AS TEXT)) ORDER BY %s LIMIT $2`,
		identifier(table), identifier(columns[0]), db.engine.newestFirst()), id, cmp.Or(limit, math.MaxInt32))
	return columns, rows, err
}

// anyFields is the fields function for a row of n values of any types.
func anyFields(n int) func(*[]any) []any {
	return func(row *[]any) []any {
		*row = make([]any, n)
		pointers := make([]any, n)
		for i := range pointers {
			pointers[i] = &(*row)[i]
		}
		return pointers
	}
}

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
