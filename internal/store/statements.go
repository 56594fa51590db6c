package store

import (
	"context"
	"database/sql/driver"
	"errors"
	"fmt"
	"slices"
	"strings"
)

// The features have fewer fixed statements than this, and none as long.
// Those that are written for one occasion must not pile up.
const (
	maxKept       = 200
	maxKeptLength = 2000
)

// A keepingConnector opens connections to SQLite that keep their statements
// compiled, as pgx's do. Compiling one takes longer than running it.
type keepingConnector struct{ driver.Connector }

type sqliteConn interface {
	driver.Conn
	driver.ConnBeginTx
	driver.ConnPrepareContext
	driver.ExecerContext
	driver.QueryerContext
	driver.Pinger
	driver.SessionResetter
	driver.Validator
}

type sqliteStatement interface {
	driver.Stmt
	driver.StmtExecContext
	driver.StmtQueryContext
}

func (k keepingConnector) Connect(ctx context.Context) (driver.Conn, error) {
	opened, err := k.Connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	conn, ok := opened.(sqliteConn)
	if !ok {
		return nil, errors.Join(fmt.Errorf("the driver's %T lacks a method", opened), opened.Close())
	}
	return &keepingConn{conn, map[string]sqliteStatement{}}, nil
}

// A keepingConn needs no lock, since database/sql makes one call at a time on a connection and its rows.
type keepingConn struct {
	sqliteConn
	// A statement is out of here while it runs, so a query may be repeated inside the loop over its own rows.
	idle map[string]sqliteStatement
}

// keepable leaves out pragmas, many of which act when they are compiled, and changes to the schema.
func keepable(query string) bool {
	query = strings.TrimSpace(query)
	return len(query) <= maxKeptLength &&
		slices.ContainsFunc([]string{"SELECT", "INSERT", "UPDATE", "DELETE", "WITH"}, func(verb string) bool { return strings.HasPrefix(query, verb) })
}

func (c *keepingConn) take(ctx context.Context, query string) (sqliteStatement, error) {
	if statement, ok := c.idle[query]; ok {
		delete(c.idle, query)
		return statement, nil
	}
	prepared, err := c.PrepareContext(ctx, query)
	if err != nil {
		return nil, err
	}
	statement, ok := prepared.(sqliteStatement)
	if !ok {
		return nil, errors.Join(fmt.Errorf("the driver's %T lacks a method", prepared), prepared.Close())
	}
	return statement, nil
}

// putBack ends a use of a statement, and returns the error of that use if it had one.
func (c *keepingConn) putBack(query string, statement sqliteStatement, failure error) error {
	if failure != nil {
		_ = statement.Close() // which could only repeat the failure
		return failure
	}
	if _, twin := c.idle[query]; twin {
		return statement.Close()
	}
	var err error
	if len(c.idle) == maxKept {
		err = c.forget()
	}
	c.idle[query] = statement
	return err
}

func (c *keepingConn) forget() (err error) {
	for _, statement := range c.idle {
		err = errors.Join(err, statement.Close())
	}
	clear(c.idle)
	return err
}

func (c *keepingConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	if !keepable(query) {
		return c.sqliteConn.ExecContext(ctx, query, args)
	}
	statement, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	result, err := statement.ExecContext(ctx, args)
	return result, c.putBack(query, statement, err)
}

func (c *keepingConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	if !keepable(query) {
		return c.sqliteConn.QueryContext(ctx, query, args)
	}
	statement, err := c.take(ctx, query)
	if err != nil {
		return nil, err
	}
	rows, err := statement.QueryContext(ctx, args)
	if err != nil {
		return nil, c.putBack(query, statement, err)
	}
	return &keptRows{rows, c, query, statement}, nil
}

func (c *keepingConn) Close() error { return errors.Join(c.forget(), c.sqliteConn.Close()) }

type keptRows struct {
	driver.Rows
	conn      *keepingConn
	query     string
	statement sqliteStatement
}

func (r *keptRows) Close() error { return r.conn.putBack(r.query, r.statement, r.Rows.Close()) }
