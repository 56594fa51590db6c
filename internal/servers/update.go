package servers

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

// RestartsFolder is in the home, with a file for each server that has been
// restarted. That is how a restart reaches the other processes.
const RestartsFolder = "cache/restarts"

// A keeper is what a pool and its views share.
type keeper struct {
	home    *home.Home
	log     *slog.Logger
	vet     Vetter
	live    *Pool // the one that is no view
	life    context.Context
	end     context.CancelFunc
	workers sync.WaitGroup

	updating sync.Mutex
	entries  []Entry         // the last good ones
	warmth   context.Context // nil unless servers are kept warm
}

// Update makes the pool match the entries, and replaces the servers whose
// variables have changed or that were restarted. An entry with an error keeps
// its last good version. Servers that are left behind stop once nothing holds them.
func (k *keeper) Update(entries []Entry) (changed bool) {
	k.updating.Lock()
	defer k.updating.Unlock()
	entries = slices.Clone(entries)
	for i, entry := range entries {
		good := slices.IndexFunc(k.entries, func(e Entry) bool { return e.Name == entry.Name && e.Err == nil })
		if entry.Err != nil && good >= 0 {
			entries[i] = k.entries[good]
		}
	}
	k.entries = entries
	return k.apply()
}

// Refresh is Update with the entries that the pool has already.
func (k *keeper) Refresh() (changed bool) {
	k.updating.Lock()
	defer k.updating.Unlock()
	return k.apply()
}

func (k *keeper) apply() (changed bool) {
	old := k.live.current()
	var members, added []*member
	for _, entry := range k.entries {
		if !entry.On() {
			continue
		}
		m := k.describe(entry)
		i := slices.IndexFunc(old, func(o *member) bool { return o.Name == m.Name })
		if i >= 0 && old[i].version == m.version {
			members = append(members, old[i])
			continue
		}
		if i >= 0 {
			m.predecessor.Store(old[i])
		}
		k.adopt(m)
		members, added = append(members, m), append(added, m)
	}
	k.live.replace(members)
	for _, m := range added {
		k.warm(m)
	}
	return !slices.Equal(old, members)
}

// replace lets go of the members that are left out.
func (p *Pool) replace(members []*member) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.members {
		if !slices.Contains(members, m) {
			m.retire()
			m.release()
		}
	}
	p.members = members
}

func (k *keeper) describe(entry Entry) *member {
	server, err := entry.resolve(k.home)
	m := &member{Entry: entry, server: server, fault: cmp.Or(entry.Err, err), home: k.home, log: k.log, vet: k.vet}
	stamp, _ := os.ReadFile(k.stampFile(entry.Name)) // most servers have none
	m.version = digest(entry.Name, entry.Config, fmt.Sprint(m.fault), configHash(server), server.StartTimeout, server.CallTimeout,
		expand(k.home, entry.OAuth.ClientID), expand(k.home, entry.OAuth.ClientSecret), stamp)
	return m
}

func (k *keeper) adopt(m *member) {
	m.turn, m.closed = make(chan struct{}, 1), make(chan struct{})
	m.holds.Store(1)
	m.life, m.end = context.WithCancel(k.life)
	m.tenure, m.retire = context.WithCancel(m.life)
	k.workers.Go(func() {
		<-m.life.Done()
		m.close()
	})
}

func (k *keeper) stampFile(name string) string {
	return k.home.Path(filepath.FromSlash(RestartsFolder), "server-"+url.PathEscape(name))
}

// Restart replaces a server with a fresh one, whatever its past failures, and
// renews its cache. Other processes replace theirs at their next update.
func (k *keeper) Restart(ctx context.Context, name string) ([]access.Tool, error) {
	m, err := k.live.member(name)
	if err != nil {
		return nil, err
	}
	if r := m.load(); r.Failure.Message != "" {
		r.Failure = failure{}
		m.save(r)
	}
	if err := userfile.Write(k.stampFile(name), []byte(rand.Text())); err != nil {
		return nil, fmt.Errorf("restarting server %s: %w", name, err)
	}
	k.Refresh()
	if m, err = k.live.member(name); err != nil {
		return nil, err
	}
	return m.list(ctx, true)
}
