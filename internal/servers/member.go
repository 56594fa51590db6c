package servers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/mcp"
)

// A member is one server of a pool, with one configuration. It is stopped for
// good when the pool has let go of it, and so has everything that was using it.
type member struct {
	Entry
	server  mcp.Server
	fault   error  // why it cannot be started, if so
	version string // differs if the server must be replaced

	home *home.Home
	log  *slog.Logger
	vet  Vetter

	tenure context.Context // ends when the pool lets go of it
	retire context.CancelFunc
	holds  atomic.Int32    // the pool's is one
	life   context.Context // ends with the last hold
	end    context.CancelFunc
	closed chan struct{} // when its program has ended for good

	predecessor atomic.Pointer[member] // the one that it replaced, until it starts
	listed      atomic.Bool            // its tools have been listed in this process
	stale       atomic.Bool            // they must be listed again

	turn   chan struct{} // a lock on the rest, which a start holds for long
	client *mcp.Client
	tools  []access.Tool
}

func (m *member) release() {
	if m.holds.Add(-1) == 0 {
		m.end()
	}
}

// list returns the tools as the running server has them. If it is not running,
// and has failed lately, it is started only if insist is set.
func (m *member) list(ctx context.Context, insist bool) ([]access.Tool, error) {
	_, tools, err := m.ready(ctx, insist)
	return tools, err
}

// ready is list, and returns the client too.
func (m *member) ready(ctx context.Context, insist bool) (*mcp.Client, []access.Tool, error) {
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return nil, nil, context.Cause(ctx)
	}
	if err := m.refresh(ctx, insist); err != nil {
		return nil, nil, err
	}
	return m.client, m.tools, nil
}

func (m *member) refresh(ctx context.Context, insist bool) error {
	if err := cmp.Or(m.fault, m.life.Err()); err != nil {
		return err
	}
	if stale := m.stale.Swap(false); m.client != nil && !stale {
		return nil
	}
	if last := m.load().Failure; last.holds() && !insist {
		m.stale.Store(true)
		return last.err(m.Name)
	}
	definitions, err := m.definitions(ctx)
	if err != nil {
		m.stale.Store(true)
		if err = m.withLoginAdvice(err); ctx.Err() == nil {
			m.noteFailure(err)
		}
		return err
	}
	client := m.client
	m.tools, err = m.vet(ctx, m.toolsOf(m.server, definitions, func(ctx context.Context, name string, args json.RawMessage) (steward.Result, error) {
		m.holds.Add(1)
		defer m.release()
		result, err := client.Call(ctx, name, args)
		return result, m.withLoginAdvice(err)
	}))
	if err != nil {
		m.stale.Store(true)
		return access.Halt(err)
	}
	m.listed.Store(true)
	m.save(record{Listed: true, Tools: definitions})
	return nil
}

func (m *member) definitions(ctx context.Context) (_ []mcp.Definition, err error) {
	if m.client == nil {
		if m.client, err = m.connect(ctx); err != nil {
			return nil, err
		}
	}
	ctx, cancel := context.WithTimeoutCause(ctx, cmp.Or(m.server.StartTimeout, 2*time.Minute), errors.New("it did not list its tools in time"))
	defer cancel()
	return m.client.Definitions(ctx)
}

func (m *member) connect(ctx context.Context) (*mcp.Client, error) {
	// One that is stopping may still have a port or a lock. One that a run holds
	// is not waited for, since that may take hours.
	if old := m.predecessor.Swap(nil); old != nil && old.life.Err() != nil {
		select {
		case <-old.closed:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	server := m.server
	if server.Command != "" && server.Dir == "" {
		// Launchers such as npx and python read settings and code from the
		// folder that they start in, so that must not be the workspace.
		server.Dir = m.home.Path("mcp", "server-"+url.PathEscape(m.Name))
		if err := os.MkdirAll(server.Dir, 0o700); err != nil {
			return nil, err
		}
	}
	server.Stderr = logWriter{m.log.With("server", m.Name)}
	server.Elicit = m.elicit
	server.OnToolsChanged = func() { m.stale.Store(true) }
	return mcp.Connect(ctx, server)
}

func (m *member) close() {
	defer close(m.closed)
	m.predecessor.Store(nil)
	m.turn <- struct{}{}
	defer func() { <-m.turn }()
	if m.client == nil {
		return
	}
	if err := m.client.Close(); err != nil {
		m.log.Info("MCP server "+m.Name+" did not stop cleanly", "error", err)
	}
	m.client = nil
}

type caller = func(ctx context.Context, name string, args json.RawMessage) (steward.Result, error)

func (e Entry) toolsOf(server mcp.Server, definitions []mcp.Definition, call caller) []access.Tool {
	unlabelled := slices.Clone(definitions)
	for i := range unlabelled {
		unlabelled[i].ReadOnly = false
	}
	byUser := server.Tools(unlabelled, call)

	var tools []access.Tool
	for i, tool := range server.Tools(definitions, call) {
		tools = append(tools, access.Tool{
			Tool: tool, Outside: true, Vouched: byUser[i].Effect == steward.EffectRead,
			Fingerprint: fingerprint(server, definitions[i]), Paging: e.Pagination.of(definitions[i].Name),
		})
	}
	return tools
}

// fingerprint covers who defines the tool too, since another server can be
// given the same name. The order of a schema's keys does not count.
func fingerprint(server mcp.Server, d mcp.Definition) string {
	var schema any
	if json.Unmarshal(d.Schema, &schema) != nil {
		schema = d.Schema
	}
	address, _, _ := strings.Cut(server.URL, "?")
	return digest(server.Command+address, d.Name, d.Description, d.ReadOnly, d.OpenWorld, schema)
}

func digest(values ...any) string {
	data, _ := json.Marshal(values) // strings, and what was decoded
	return fmt.Sprintf("%x", sha256.Sum256(data))
}

type logWriter struct{ log *slog.Logger }

func (w logWriter) Write(p []byte) (int, error) {
	w.log.Debug("MCP server output", "text", strings.TrimSpace(string(p)))
	return len(p), nil
}
