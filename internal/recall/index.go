package recall

import (
	"context"
	"errors"
	"log/slog"
	"sync"

	"github.com/steward/steward/internal/embedding"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
)

// An Index searches the documents in a database. It is safe for concurrent
// use, and sees what other processes write.
type Index struct {
	db      *store.DB
	log     *slog.Logger
	encoder encoder

	mu      sync.Mutex // guards the copies below
	catalog catalog
	vectors vectorSet
}

// New returns an index. It reads nothing until it is used.
func New(h *home.Home, db *store.DB, log *slog.Logger) *Index {
	return &Index{db: db, log: log, encoder: &localModel{home: h}}
}

// Close releases the embedding model.
func (x *Index) Close() error { return x.encoder.close() }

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

	mu      sync.RWMutex // read-locked while the model is in use
	closed  bool
	opening sync.Mutex
	model   *embedding.Model
}

// id looks afresh each time, since the model may be downloaded at any moment.
func (m *localModel) id() (string, error) {
	source, err := embedding.Locate(m.home)
	if err != nil || source.Off() || !source.Ready() {
		return "", err
	}
	return source.ID(), nil
}

func (m *localModel) embed(ctx context.Context, texts []string) ([][]float32, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.closed {
		return nil, errors.New("the index is closed")
	}
	if err := m.open(); err != nil {
		return nil, err
	}
	return m.model.Embed(ctx, texts)
}

func (m *localModel) open() error {
	m.opening.Lock()
	defer m.opening.Unlock()
	if m.model != nil {
		return nil
	}
	source, err := embedding.Locate(m.home)
	if err == nil {
		m.model, err = source.Open()
	}
	return err
}

func (m *localModel) close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	model := m.model
	if m.model, m.closed = nil, true; model == nil {
		return nil
	}
	return model.Close()
}
