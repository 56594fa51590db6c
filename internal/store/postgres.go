package store

import (
	"cmp"
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// outagePatience is how long a call waits for a server that has gone, as in a restart.
	outagePatience = 20 * time.Second
	maxReaders     = 24

	// A process that is paused inside a transaction holds up every writer, so the
	// server ends that well within the term of a lease. Plans are not compiled,
	// since that takes longer than any query here.
	sessionSettings = `SET idle_in_transaction_session_timeout = '10s'; SET jit = off; SET client_min_messages = warning`
	// A migration puts pgvector in public, unless the server has it elsewhere.
	findVector = `SELECT set_config('search_path', current_setting('search_path') || ', ' ||
		coalesce((SELECT extnamespace::regnamespace::text FROM pg_extension WHERE extname = 'vector'), 'public'), false)`
	takeTurn = `SELECT pg_advisory_xact_lock(hashtext('steward'), hashtext(current_schema()))`
)

// postgres is the engine for a URL. The tables are in the schema that its search_path names, or else in public.
type postgres struct {
	config    *pgx.ConnConfig
	schema    string
	connector driver.Connector
	reached   atomic.Bool // a server that has never answered is not waited for
}

func newPostgres(url string) (*postgres, error) {
	config, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, errors.New("the database's URL is not valid; its form is postgres://USER:PASSWORD@HOST:PORT/DATABASE, with special characters percent-encoded")
	}
	p := &postgres{config: config, schema: cmp.Or(config.RuntimeParams["search_path"], "public")}
	if strings.Contains(p.schema, ",") {
		return nil, errors.New("the search_path in the database's URL must name one schema; pgvector is found wherever it is")
	}
	delete(config.RuntimeParams, "search_path")
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, 10*time.Second)
	config.RuntimeParams["application_name"] = cmp.Or(config.RuntimeParams["application_name"], "steward")
	p.connector = stdlib.GetConnector(*config, stdlib.OptionAfterConnect(func(ctx context.Context, conn *pgx.Conn) error {
		_, err := conn.Exec(ctx, sessionSettings+`; SET search_path = `+identifier(p.schema)+`; `+findVector)
		return err
	}))
	return p, nil
}

func (p *postgres) name() string {
	return fmt.Sprintf("postgres://%s/%s", net.JoinHostPort(p.config.Host, fmt.Sprint(p.config.Port)), p.config.Database)
}

// Connect and Driver implement [driver.Connector].
func (p *postgres) Connect(ctx context.Context) (driver.Conn, error) {
	conn, err := p.connector.Connect(ctx)
	if err != nil {
		return nil, err
	}
	p.reached.Store(true)
	return textConn{conn.(*stdlib.Conn)}, nil //nolint:forcetypeassert // it is that package's connector
}

func (p *postgres) Driver() driver.Driver { return p.connector.Driver() }

// A textConn replaces what PostgreSQL refuses in a text, and SQLite takes.
type textConn struct{ *stdlib.Conn }

func (textConn) CheckNamedValue(arg *driver.NamedValue) (err error) {
	arg.Value, err = driver.DefaultParameterConverter.ConvertValue(arg.Value)
	if text, ok := arg.Value.(string); ok {
		arg.Value = strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
	}
	return err
}

func (p *postgres) connect(ctx context.Context) (writer, reader *sql.DB, done func(), err error) {
	writer, reader = sql.OpenDB(p), sql.OpenDB(p)
	writer.SetMaxOpenConns(1)
	reader.SetMaxOpenConns(maxReaders)
	reader.SetMaxIdleConns(maxReaders)
	reader.SetConnMaxIdleTime(time.Minute)
	// Looking first spares a user who may not create schemas.
	exists, err := First(ctx, writer, Column[bool], `SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = $1)`, p.schema)
	if err == nil && !exists {
		_, err = writer.ExecContext(ctx, `SELECT pg_advisory_xact_lock(hashtext('steward'), 0); CREATE SCHEMA IF NOT EXISTS `+identifier(p.schema))
	}
	return writer, reader, func() {}, err // a migration takes its turn like any transaction
}

// write is always durable: a process outlives a crash of the server, and must find what it has written.
func (p *postgres) write(ctx context.Context, writer *sql.DB, _ bool, change func(*sql.Tx) error) error {
	var tx *sql.Tx
	err := p.patiently(ctx, func() (err error) {
		if tx, err = writer.BeginTx(ctx, nil); err != nil {
			return outage(err)
		}
		if _, err = tx.ExecContext(ctx, takeTurn); err != nil {
			_ = tx.Rollback() // it has failed already
		}
		return err
	})
	if err != nil {
		return err
	}
	return finish(tx, change)
}

func (p *postgres) query(ctx context.Context, reader *sql.DB, query string, args []any) (rows *sql.Rows, err error) {
	err = p.patiently(ctx, func() error {
		rows, err = reader.QueryContext(ctx, query, args...) //nolint:rowserrcheck,sqlclosecheck // the caller's
		return err
	})
	return rows, err
}

// patiently repeats what can be repeated, while the server is away.
func (p *postgres) patiently(ctx context.Context, try func() error) error {
	for begun, pause := time.Now(), 20*time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := try()
		if !Unavailable(err) || !p.reached.Load() || time.Since(begun) > outagePatience {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}

// Unavailable says whether an error of this package means that the server has
// gone or has dropped the connection, so that the work is worth taking up again.
func Unavailable(err error) bool {
	if errors.As(err, new(*outageError)) {
		return true
	}
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return strings.HasPrefix(refusal.Code, "08") || strings.HasPrefix(refusal.Code, "57P") || refusal.Code == "25P03" || refusal.Code == "53300"
	}
	return errors.As(err, new(*pgconn.ConnectError)) || errors.Is(err, driver.ErrBadConn) || errors.Is(err, pgconn.ErrConnClosed)
}

// An outageError is a broken connection that is known to be the database's, and not some other server's.
type outageError struct{ error }

func (e *outageError) Unwrap() error { return e.error }

// outage marks the failure of a statement on its connection.
func outage(err error) error {
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) || errors.As(err, new(*net.OpError)) {
		return &outageError{err}
	}
	return err
}

func (c textConn) ExecContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Result, error) {
	result, err := c.Conn.ExecContext(ctx, query, args)
	return result, outage(err)
}

func (c textConn) QueryContext(ctx context.Context, query string, args []driver.NamedValue) (driver.Rows, error) {
	rows, err := c.Conn.QueryContext(ctx, query, args)
	return rows, outage(err)
}

// migration has texts compared by their bytes, as SQLite does.
func (*postgres) migration(file, text string) string {
	if strings.HasSuffix(file, ".sqlite.sql") {
		return ""
	}
	return regexp.MustCompile(`\bTEXT\b`).ReplaceAllLiteralString(text, `TEXT COLLATE "C"`)
}

func (*postgres) tables(ctx context.Context, q Querier) ([]string, error) {
	return All(ctx, q, Column[string], `
		SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE relkind = 'r' AND nspname = current_schema()
		AND has_table_privilege(pg_class.oid, 'SELECT')
		ORDER BY EXISTS (SELECT FROM pg_constraint WHERE conrelid = pg_class.oid AND contype = 'f'), pg_class.oid`)
}

func (*postgres) columns(ctx context.Context, q Querier, table string) ([]column, error) {
	return All(ctx, q, (*column).fields, `
		SELECT column_name, data_type FROM information_schema.columns WHERE table_schema = current_schema() AND table_name = $1
		ORDER BY ordinal_position`, table)
}

func (*postgres) newestFirst() string { return "ctid DESC" }

// check only asks for an answer. The server looks after its own files.
func (*postgres) check(ctx context.Context, db *DB) error {
	_, err := First(ctx, db, Column[int], `SELECT count(*) FROM schema_migrations`)
	return err
}

func (*postgres) scrub(ctx context.Context, db *DB, tables []string) error {
	for _, table := range tables {
		if _, err := db.reader.ExecContext(ctx, `VACUUM FULL `+identifier(table)); err != nil {
			return err
		}
	}
	return nil
}

func (*postgres) snapshot(ctx context.Context, db *DB, path string) error {
	stored, err := db.versions(ctx, db)
	if err != nil {
		return err
	}
	// The copy gets the tables as they are, also if this program knows newer ones.
	file := &DB{engine: sqliteFile(path)}
	for _, schema := range db.schemas {
		if schema.upTo = stored[schema.Scope]; schema.upTo > 0 {
			file.schemas = append(file.schemas, schema)
		}
	}
	if err = file.open(ctx, ""); err == nil {
		err = file.Load(ctx, db)
	}
	return errors.Join(err, file.Close(), os.Remove(path+".lock"))
}

func postgresRemedy(err error) string {
	refusal, refused := errors.AsType[*pgconn.PgError](err)
	switch {
	case Unavailable(err):
		return "check that the server of STEWARD_DATABASE_URL is running, and can be reached"
	case !refused:
		return ""
	case strings.HasPrefix(refusal.Code, "28"):
		return "check the user and the password in STEWARD_DATABASE_URL"
	case refusal.Code == "3D000":
		return "create that database first, as with createdb"
	case refusal.Code == "42P07":
		return "that table is another program's or user's; give the bot a schema of its own, with ?search_path=NAME in STEWARD_DATABASE_URL"
	case refusal.Code == "53100":
		return "the server's disk is full"
	case strings.Contains(refusal.Message, `extension "vector"`):
		return "install pgvector on the server, and have a superuser run CREATE EXTENSION vector in this database"
	case refusal.Code == "42501":
		return "the user in STEWARD_DATABASE_URL must own the database, or the schema in its search_path"
	}
	return ""
}
