package recall

import (
	"log/slog"
	"sync"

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
