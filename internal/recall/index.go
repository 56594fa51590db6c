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
	words   wordIndex

	mu      sync.Mutex // guards the copies below
	catalog catalog
	vectors vectorIndex
}

// New returns an index. It reads nothing until it is used.
func New(h *home.Home, db *store.DB, log *slog.Logger) *Index {
	x := newIndex(db)
	x.log, x.encoder = log, &localModel{home: h}
	return x
}

func newIndex(db *store.DB) *Index {
	if db.Postgres() {
		return &Index{db: db, words: tsvector{}, vectors: &pgvector{}}
	}
	return &Index{db: db, words: fts5{}, vectors: &vectorSet{}}
}

// Close releases the embedding model.
func (x *Index) Close() error { return x.encoder.close() }
