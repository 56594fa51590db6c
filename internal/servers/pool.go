package servers

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/mcp"
)

// A Pool holds the connections to a home's servers, which runs share.
type Pool struct {
	members []*member
}

// A member is one server, connected when it is first needed.
type member struct {
	Entry
	home  *home.Home
	log   *slog.Logger
	stale atomic.Bool // the server has said that its tools changed

	mu     sync.Mutex
	client *mcp.Client
	tools  []access.Tool
}

// NewPool returns a pool of the entries that are enabled, and starts nothing.
func NewPool(h *home.Home, log *slog.Logger, entries []Entry) *Pool {
	p := new(Pool)
	for _, entry := range entries {
		if entry.On() {
			p.members = append(p.members, &member{Entry: entry, home: h, log: log})
		}
	}
	return p
}

// A State is what one server offers, or why it offers nothing.
type State struct {
	Name  string
	Tools []access.Tool
	Err   error
}

// Start connects to all the servers side by side, and waits for them. One that
// failed before is tried again.
func (p *Pool) Start(ctx context.Context) []State {
	states := make([]State, len(p.members))
	var wg sync.WaitGroup
	for i, m := range p.members {
		wg.Go(func() {
			tools, err := m.list(ctx)
			states[i] = State{Name: m.Name, Tools: tools, Err: err}
		})
	}
	wg.Wait()
	return states
}

// Find returns a tool from the server that its name points to, as that server
// lists it now. It returns [steward.ErrUnknownTool] if there is none.
func (p *Pool) Find(ctx context.Context, name string) (access.Tool, error) {
	for _, m := range p.members {
		if !strings.HasPrefix(name, m.Name+"__") {
			continue
		}
		tools, err := m.list(ctx)
		if err != nil {
			return access.Tool{}, err
		}
		for _, tool := range tools {
			if tool.Name == name {
				return tool, nil
			}
		}
	}
	return access.Tool{}, steward.ErrUnknownTool
}

// Close stops the servers.
func (p *Pool) Close() {
	var wg sync.WaitGroup
	for _, m := range p.members {
		wg.Go(m.close)
	}
	wg.Wait()
}

func (m *member) list(ctx context.Context) ([]access.Tool, error) {
	if m.Err != nil {
		return nil, m.Err
	}
	server, err := m.server(m.home)
	if err != nil {
		return nil, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.client == nil {
		if m.client, err = m.connect(ctx, server); err != nil {
			return nil, m.withLoginAdvice(err)
		}
		m.stale.Store(true)
	}
	if m.stale.Swap(false) {
		ctx, cancel := context.WithTimeout(ctx, cmp.Or(server.StartTimeout, 2*time.Minute))
		defer cancel()
		definitions, err := m.client.Definitions(ctx)
		if err != nil {
			m.stale.Store(true)
			return nil, m.withLoginAdvice(err)
		}
		client := m.client
		m.tools = toolsOf(server, definitions, func(ctx context.Context, name string, args json.RawMessage) (steward.Result, error) {
			result, err := client.Call(ctx, name, args)
			return result, m.withLoginAdvice(err)
		})
	}
	return m.tools, nil
}

type caller = func(ctx context.Context, name string, args json.RawMessage) (steward.Result, error)

func toolsOf(server mcp.Server, definitions []mcp.Definition, call caller) []access.Tool {
	unlabelled := slices.Clone(definitions)
	for i := range unlabelled {
		unlabelled[i].ReadOnly = false
	}
	byUser := server.Tools(unlabelled, call)

	var tools []access.Tool
	for i, tool := range server.Tools(definitions, call) {
		tools = append(tools, access.Tool{
			Tool: tool, Outside: true, Vouched: byUser[i].Effect == steward.EffectRead, Fingerprint: fingerprint(server, definitions[i]),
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
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%q %q %q %v %v %#v", server.Command+address, d.Name, d.Description, d.ReadOnly, d.OpenWorld, schema)))
}

func (m *member) connect(ctx context.Context, server mcp.Server) (*mcp.Client, error) {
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
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.client == nil {
		return
	}
	if err := m.client.Close(); err != nil {
		m.log.Info("MCP server "+m.Name+" did not stop cleanly", "error", err)
	}
	m.client = nil
}

type logWriter struct{ log *slog.Logger }

func (w logWriter) Write(p []byte) (int, error) {
	w.log.Debug("MCP server output", "text", strings.TrimSpace(string(p)))
	return len(p), nil
}
