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
	*keeper

	mu      sync.Mutex
	members []*member // replaced, and never changed
}

// NewPool returns a pool of the entries that are enabled, and starts nothing.
func NewPool(h *home.Home, log *slog.Logger, entries []Entry, vet Vetter) *Pool {
	p := &Pool{keeper: &keeper{home: h, log: log, vet: vet}}
	p.live = p
	p.life, p.end = context.WithCancel(context.Background())
	p.Update(entries)
	return p
}

// Hold returns the pool as it is now. Until ctx ends, no update changes that
// view of it, or stops any of its servers.
func (p *Pool) Hold(ctx context.Context) *Pool {
	p.mu.Lock()
	defer p.mu.Unlock()
	members := p.members
	for _, m := range members {
		m.holds.Add(1)
	}
	context.AfterFunc(ctx, func() {
		for _, m := range members {
			m.release()
		}
	})
	return &Pool{keeper: p.keeper, members: members}
}

func (p *Pool) current() []*member {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.members
}

// A State is what one server offers, or why it offers nothing.
type State struct {
	Name  string
	Tools []access.Tool
	Err   error
}

func (p *Pool) each(do func(*member) ([]access.Tool, error)) []State {
	members := p.current()
	states := make([]State, len(members))
	var wg sync.WaitGroup
	for i, m := range members {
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
// Use it on a view from [Pool.Hold], so that the tool goes on working.
func (p *Pool) Find(ctx context.Context, name string) (access.Tool, error) {
	named := func(t access.Tool) bool { return t.Name == name }
	for _, m := range p.current() {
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
	members := p.current()
	if i := slices.IndexFunc(members, func(m *member) bool { return m.Name == name }); i >= 0 {
		return members[i], nil
	}
	return nil, errNoServer(name)
}

// Close stops the servers, also those that are held.
func (p *Pool) Close() {
	p.updating.Lock()
	defer p.updating.Unlock()
	p.end()
	p.workers.Wait()
}
