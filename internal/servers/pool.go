package servers

import (
	"context"
	"log/slog"
	"slices"
	"strings"
	"sync"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/home"
)

// A Vetter sees a server's tools each time that the server itself lists them.
type Vetter func(ctx context.Context, tools []access.Tool) ([]access.Tool, error)

// A Pool holds the connections to a home's servers, which runs share. A server
// is started when it is first needed; until then its tools are known from a cache.
type Pool struct {
	members []*member
	end     context.CancelFunc
}

// NewPool returns a pool of the entries that are enabled, and starts nothing.
func NewPool(h *home.Home, log *slog.Logger, entries []Entry, vet Vetter) *Pool {
	life, end := context.WithCancel(context.Background())
	p := &Pool{end: end}
	for _, entry := range entries {
		if entry.On() {
			p.members = append(p.members, &member{Entry: entry, home: h, log: log, vet: vet, life: life})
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

func (p *Pool) each(do func(*member) ([]access.Tool, error)) []State {
	states := make([]State, len(p.members))
	var wg sync.WaitGroup
	for i, m := range p.members {
		wg.Go(func() {
			tools, err := do(m)
			states[i] = State{Name: m.Name, Tools: tools, Err: err}
		})
	}
	wg.Wait()
	return states
}

// Start connects to all the servers side by side, and waits for them.
func (p *Pool) Start(ctx context.Context) []State {
	return p.each(func(m *member) ([]access.Tool, error) { return m.list(ctx, true) })
}

// Known returns the tools to declare and to search, which must not be called:
// [Pool.Find] gives those. It starts only servers that it knows nothing of.
func (p *Pool) Known(ctx context.Context) []State {
	return p.each(func(m *member) ([]access.Tool, error) { return m.known(ctx) })
}

// Find starts the server that a tool's name points to, and returns the tool as
// that server lists it now. It returns [steward.ErrUnknownTool] if there is none.
func (p *Pool) Find(ctx context.Context, name string) (access.Tool, error) {
	named := func(t access.Tool) bool { return t.Name == name }
	for _, m := range p.members {
		// The name may have had to be changed to suit the models.
		if !strings.HasPrefix(name, m.Name+"__") && !slices.ContainsFunc(m.cached(), named) {
			continue
		}
		tools, err := m.list(ctx, false)
		if err != nil {
			return access.Tool{}, err
		}
		if i := slices.IndexFunc(tools, named); i >= 0 {
			return tools[i], nil
		}
	}
	return access.Tool{}, steward.ErrUnknownTool
}

// Has says whether an enabled server has that name.
func (p *Pool) Has(name string) bool {
	_, err := p.member(name)
	return err == nil
}

func (p *Pool) member(name string) (*member, error) {
	if i := slices.IndexFunc(p.members, func(m *member) bool { return m.Name == name }); i >= 0 {
		return p.members[i], nil
	}
	return nil, errNoServer(name)
}

// Restart stops a server if it runs, starts it whatever its past failures, and renews its cache.
func (p *Pool) Restart(ctx context.Context, name string) ([]access.Tool, error) {
	m, err := p.member(name)
	if err != nil {
		return nil, err
	}
	m.close()
	return m.list(ctx, true)
}

// Close stops the servers.
func (p *Pool) Close() {
	p.end()
	p.each(func(m *member) ([]access.Tool, error) { m.close(); return nil, nil })
}
