// Package fleet is what processes that share a database know of each other:
// which are alive, on what machine, and who has the duties that only one may have.
//
// Nobody leads. A process shows that it lives with a lock file, which settles
// the matter at once on its own machine, and with a lease in the database,
// which it must renew within [Term]. Whoever finds a lease dead clears it away.
package fleet

import (
	"net/url"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
)

const (
	// Term is how long a lease lasts.
	Term = 30 * time.Second
	// RenewEvery leaves room for a renewal that fails, or is held up.
	RenewEvery = Term / 3
)

// Expiry returns the end of a lease that is taken or renewed now.
func Expiry() store.Time { return store.Time{Time: time.Now().Add(Term)} }

// MachineName is the setting that tells machines apart.
var MachineName = home.Setting[string]{
	Name: "STEWARD_MACHINE", Kind: home.Text, Help: "This machine's name among those that share a PostgreSQL database; by default its host name",
}

// A Machine is where a process runs.
type Machine struct {
	// Name is "" on SQLite, which has only one machine, whatever its host name is today.
	Name  string
	Locks string // the folder for the files that show who is alive
}

// Here returns the machine on which a home has opened its database.
func Here(h *home.Home, db *store.DB) (Machine, error) {
	if !db.Postgres() {
		return Machine{Locks: h.Path("locks")}, nil
	}
	name, err := MachineName.Get(h)
	if err == nil && name == "" {
		name, err = os.Hostname()
	}
	// The home may be on a network, whose locks need not reach other machines.
	return Machine{Name: name, Locks: filepath.Join(h.Path("locks"), "@"+url.PathEscape(name))}, err
}

// InFleet says whether other machines may be using the database.
func (m Machine) InFleet() bool { return m.Name != "" }

// Has says whether something that was recorded with a machine's name is on this one.
func (m Machine) Has(name string) bool { return name == m.Name || name == "" || !m.InFleet() }

// Show locks a holder's file, until that is closed or the process dies.
func (m Machine) Show(holder string) (*flock.Flock, error) {
	if err := os.MkdirAll(m.Locks, 0o700); err != nil {
		return nil, store.Explain(err)
	}
	sign := flock.New(filepath.Join(m.Locks, holder))
	return sign, store.Explain(sign.Lock())
}

// Dead says whether a lease is to be taken from its holder. Outside a fleet a
// holder that is only paused keeps it, since that is a laptop asleep, and no
// one else could do the work.
func (m Machine) Dead(holder string, expires store.Time) (bool, error) {
	probe := flock.New(filepath.Join(m.Locks, holder), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	free, err := probe.TryRLock()
	expired := time.Now().After(expires.Time)
	if os.IsNotExist(err) {
		return expired, nil
	}
	return free || expired && m.InFleet(), err
}

// Forget removes a holder's file, if it is on this machine.
func (m Machine) Forget(holder string) error {
	if err := os.Remove(filepath.Join(m.Locks, holder)); !os.IsNotExist(err) {
		return err
	}
	return nil
}
