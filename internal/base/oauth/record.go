package oauth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"golang.org/x/oauth2"

	"github.com/steward/steward/internal/base/userfile"
)

// A record is the content of an account's file.
type record struct {
	Server string        `json:"server"`
	Client client        `json:"client,omitzero"`
	Token  *oauth2.Token `json:"token,omitempty"` // nil if there is no login
	// Demanded lists the scopes for want of which a request was refused.
	Demanded []string `json:"demanded_scopes,omitempty"`
}

// load needs no lock, since the file is replaced in one step. A damaged file is
// as good as none: the remedy for both is to log in.
func (a Account) load() (record, error) {
	server, err := a.server()
	if err != nil {
		return record{}, err
	}
	data, err := os.ReadFile(a.File)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return record{}, fmt.Errorf("reading the login: %w", err)
	}
	var r record
	if json.Unmarshal(data, &r) != nil || r.Server != server.String() {
		r = record{Server: server.String()}
	}
	return r, nil
}

// save is for the holder of the lock.
func (a Account) save(r record) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err == nil {
		err = userfile.Write(a.File, append(data, '\n'))
	}
	if err != nil {
		return fmt.Errorf("saving the login: %w", err)
	}
	return nil
}

func (a Account) update(ctx context.Context, change func(*record)) error {
	unlock, err := a.lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	r, err := a.load()
	if err != nil {
		return err
	}
	change(&r)
	return a.save(r)
}

// lockLimit outlasts a refresh, so only a holder that is stopped exceeds it.
const lockLimit = 2 * requestLimit

// lock keeps out other goroutines as well as other processes, since each opens
// the lock's file anew. That file stays for good: removing it would let two in.
func (a Account) lock(ctx context.Context) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(a.File), 0o700); err != nil {
		return nil, fmt.Errorf("locking the login: %w", err)
	}
	ctx, cancel := context.WithTimeout(ctx, lockLimit)
	defer cancel()
	lock := flock.New(a.File + ".lock")
	if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
		return nil, fmt.Errorf("locking %s: %w", lock.Path(), err)
	}
	return func() { lock.Close() }, nil
}

// Logout forgets the login, if there is one. The server is not told.
func (a Account) Logout() error {
	if _, err := os.Stat(a.File); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// A refresh that is under way would write the file again.
	unlock, err := a.lock(context.Background())
	if err != nil {
		return err
	}
	defer unlock()
	if err := os.Remove(a.File); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}
