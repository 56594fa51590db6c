package servers

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/mcp"
)

const (
	firstBackoff = 30 * time.Second
	maxBackoff   = time.Hour
	// retryPatience is all that a question waits for a server that has failed before.
	retryPatience = 3 * time.Second
)

// A record is what is remembered of a server between processes. It is only a
// cache: one that is lost or damaged costs a start.
type record struct {
	Config  string           `json:"config"` // a hash; the rest holds only for that configuration
	Listed  bool             `json:"listed"`
	Tools   []mcp.Definition `json:"tools"`
	Failure failure          `json:"failure,omitzero"`
}

type failure struct {
	Message string        `json:"message"`
	At      time.Time     `json:"at"`
	Backoff time.Duration `json:"backoff"`
}

func (f failure) holds() bool {
	since := time.Since(f.At)
	return f.Message != "" && since >= 0 && since < f.Backoff
}

func (f failure) err(server string) error {
	return fmt.Errorf("%s\nIt is left alone for %v; to try it now, run steward mcp restart %s", f.Message, f.Backoff, server)
}

// ClearCache forgets the servers' tool lists and failures, and returns for how many it had any.
func ClearCache(h *home.Home) (cleared int, err error) {
	entries, err := os.ReadDir(h.Path("cache"))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, nil
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "server-") && strings.HasSuffix(entry.Name(), ".json") {
			cleared, err = cleared+1, errors.Join(err, os.Remove(h.Path("cache", entry.Name())))
		}
	}
	return cleared, err
}

func cacheFile(h *home.Home, name string) string {
	return h.Path("cache", "server-"+url.PathEscape(name)+".json")
}

func configHash(s mcp.Server) string {
	return digest(s.Command, s.Args, s.Env, s.Dir, s.URL, s.Header, s.Transport)
}

func (m *member) load() (r record) {
	data, err := os.ReadFile(cacheFile(m.home, m.Name))
	if err != nil || json.Unmarshal(data, &r) != nil || r.Config != configHash(m.server) {
		return record{}
	}
	return r
}

func (m *member) save(r record) {
	if m.tenure.Err() != nil {
		return // the file is its successor's
	}
	r.Config = configHash(m.server)
	data, err := json.Marshal(r)
	if old, _ := os.ReadFile(cacheFile(m.home, m.Name)); err == nil && !bytes.Equal(old, data) {
		err = userfile.Write(cacheFile(m.home, m.Name), data)
	}
	if err != nil {
		m.log.Warn("the tools of MCP server "+m.Name+" were not cached", "error", err)
	}
}

func (m *member) noteFailure(err error) failure {
	r := m.load()
	r.Failure = failure{m.home.Secrets.Mask(err.Error()), time.Now(), min(maxBackoff, max(firstBackoff, 2*r.Failure.Backoff))}
	m.save(r)
	return r.Failure
}

// ForgetCache makes the next question start a server again.
func ForgetCache(h *home.Home, name string) error {
	if err := os.Remove(cacheFile(h, name)); !os.IsNotExist(err) {
		return err
	}
	return nil
}

// cached returns the tools of the record, which cannot be called.
func (m *member) cached() []access.Tool {
	if m.fault != nil {
		return nil // known and list report it
	}
	return declarations(m.server, m.load())
}

func declarations(server mcp.Server, r record) (tools []access.Tool) {
	for _, tool := range server.Tools(r.Tools, nil) {
		tool.Run = nil
		tools = append(tools, access.Tool{Tool: tool})
	}
	return tools
}

func (m *member) known(ctx context.Context) ([]access.Tool, error) {
	if m.fault != nil {
		return nil, m.fault
	}
	if m.listed.Load() && !m.stale.Load() {
		return m.list(ctx, false) // it works here, whatever another process has cached
	}
	switch r := m.load(); {
	case r.Failure.holds():
		return declarations(m.server, r), r.Failure.err(m.Name)
	case r.Listed && !m.stale.Load():
		return declarations(m.server, r), nil
	case r.Failure.Message != "":
		return m.retry(ctx, r.Failure)
	}
	return m.list(ctx, false)
}

// retry gives a server that has failed a moment to start. If it needs longer it
// goes on starting while the run does, and is known from then on.
func (m *member) retry(ctx context.Context, last failure) ([]access.Tool, error) {
	last = m.noteFailure(errors.New(last.Message)) // in case we exit first
	done := make(chan State, 1)
	go func() {
		tools, err := m.list(m.life, true)
		done <- State{Tools: tools, Err: err}
	}()
	select {
	case state := <-done:
		return state.Tools, state.Err
	case <-time.After(retryPatience):
		return nil, last.err(m.Name)
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}
