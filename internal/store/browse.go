package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// A TableSize is a table's name and number of rows.
type TableSize struct {
	Name string `json:"name"`
	Rows int64  `json:"rows"`
}

func (db *DB) tableNames(ctx context.Context) ([]string, error) {
	return All(ctx, db, Column[string], `SELECT name FROM sqlite_schema WHERE type = 'table' AND name NOT LIKE 'sqlite_%' ORDER BY name`)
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
	if columns, err = All(ctx, db, Column[string], `SELECT name FROM pragma_table_info($1)`, table); err != nil {
		return nil, nil, err
	}
	fields := func(row *[]any) []any {
		*row = make([]any, len(columns))
		pointers := make([]any, len(columns))
		for i := range pointers {
			pointers[i] = &(*row)[i]
		}
		return pointers
	}
	if limit == 0 {
		limit = -1
	}
	rows, err = All(ctx, db, fields, fmt.Sprintf(`SELECT * FROM %s WHERE $1 = '' OR %s = $1 ORDER BY rowid DESC LIMIT $2`,
		identifier(table), identifier(columns[0])), id, limit)
	return columns, rows, err
}

// Check looks for damage in the whole database.
func (db *DB) Check(ctx context.Context) error {
	findings, err := All(ctx, db, Column[string], `PRAGMA integrity_check(5)`)
	if err == nil && !slices.Equal(findings, []string{"ok"}) {
		err = fmt.Errorf("%s is damaged (%s); restore it from a backup", db.path, strings.Join(findings, "; "))
	}
	return err
}

func identifier(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }
