package recall

import (
	"context"
	"errors"
	"sync"

	"github.com/steward/steward/internal/embedding"
	"github.com/steward/steward/internal/home"
)

// An encoder turns texts into vectors of unit length.
type encoder interface {
	// id names the model, or is "" while there is none to use.
	id() (string, error)
	embed(ctx context.Context, texts []string) ([][]float32, error)
	close() error
}

// localModel is the model that the settings name, opened when first needed.
type localModel struct {
	home *home.Home
	use  sync.RWMutex // read-locked while embedding, so that closing waits

	mu     sync.Mutex // guards the rest
	source embedding.Source
	found  string // the source's ID
	model  *embedding.Model
	closed bool
}

// id looks again until it finds the model, which may be downloaded at any moment.
func (m *localModel) id() (_ string, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.found == "" {
		if m.source, err = embedding.Locate(m.home); err == nil && m.source.Ready() {
			m.found = m.source.ID()
		}
	}
	return m.found, err
}

func (m *localModel) embed(ctx context.Context, texts []string) ([][]float32, error) {
	m.use.RLock()
	defer m.use.RUnlock()
	model, err := m.open()
	if err != nil {
		return nil, err
	}
	return model.Embed(ctx, texts)
}

func (m *localModel) open() (_ *embedding.Model, err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.closed {
		return nil, errors.New("the index is closed")
	}
	if m.model == nil {
		m.model, err = m.source.Open()
	}
	return m.model, err
}

func (m *localModel) close() error {
	m.use.Lock()
	defer m.use.Unlock()
	m.mu.Lock()
	defer m.mu.Unlock()
	model := m.model
	if m.model, m.closed = nil, true; model == nil {
		return nil
	}
	return model.Close()
}
