package testkit

import (
	"crypto/sha256"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"
	"testing"
	"time"
)

// server is the PostgreSQL that all tests use in the place of SQLite, or "".
var server = os.Getenv("STEWARD_TEST_DATABASE_URL")

// OnPostgres says whether [Database] returns URLs.
func OnPostgres() bool { return server != "" }

// Database returns the location of a test's database: path itself or, if
// STEWARD_TEST_DATABASE_URL is set, a schema there that belongs to path.
func Database(path string) string {
	if !OnPostgres() {
		return path
	}
	return InSchema(server, fmt.Sprintf("t%x", sha256.Sum256([]byte(path)))[:24])
}

// InSchema returns the URL of one schema in a PostgreSQL database.
func InSchema(database, schema string) string {
	location := Must(url.Parse(database))
	query := location.Query()
	query.Set("search_path", schema)
	location.RawQuery = query.Encode()
	return location.String()
}

// DatabaseOf returns the variable that gives a home the database that [Database] chooses for its state.db.
func DatabaseOf(home string) (name, value string) {
	if OnPostgres() {
		value = Database(home + "/state.db")
	}
	return "STEWARD_DATABASE_URL", value
}

// A PostgresServer is a real PostgreSQL on loopback, with pgvector.
type PostgresServer struct {
	*Daemon
	URL string
}

// Postgres starts a new server. Stopping it drops its connections, as a restart for maintenance does.
func Postgres(t testing.TB) *PostgresServer {
	t.Helper()
	address := freeAddress(t)

	var asUser []string
	if os.Geteuid() == 0 { // it refuses to be root, and another user could not read the test's files
		asUser = []string{"unshare", "--map-user=1000", "--map-group=1000"}
	}
	dir := filepath.Join(t.TempDir(), "data")
	create := slices.Concat(asUser, []string{"initdb", "--no-sync", "--auth=trust", "--encoding=UTF8", "--no-locale", "--username=steward", dir})
	if out, err := exec.Command(create[0], create[1:]...).CombinedOutput(); err != nil {
		t.Fatalf("initdb: %v; run .ci/install, then . .ci/env\n%s", err, out)
	}
	d := &Daemon{t: t, address: address, signal: syscall.SIGINT, command: slices.Concat(asUser, []string{
		"postgres", "-D", dir, "-h", "127.0.0.1", "-p", fmt.Sprint(address.Port), "-k", "",
	})}
	t.Cleanup(d.Stop)
	d.Start()
	for range 600 { // it listens before it is ready
		if exec.Command("pg_isready", "--host=127.0.0.1", fmt.Sprint("--port=", address.Port), "--username=steward").Run() == nil {
			break
		}
		time.Sleep(50 * time.Millisecond)
	}
	return &PostgresServer{d, fmt.Sprintf("postgres://steward@%s/postgres?sslmode=disable", address)}
}
