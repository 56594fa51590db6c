package recall

import (
	"context"
	"database/sql"
	"log/slog"

	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
)

// An Index searches the documents.
type Index struct{}

// New returns an index.
func New(h *home.Home, db *store.DB, log *slog.Logger) *Index { return &Index{} }

// Close releases the model.
func (x *Index) Close() error { return nil }

// Put adds or replaces documents.
func Put(ctx context.Context, tx *sql.Tx, docs ...Doc) error { return nil }

// Delete removes documents.
func Delete(ctx context.Context, tx *sql.Tx, refs ...string) error { return nil }

// Search returns the best matches.
func (x *Index) Search(ctx context.Context, q Query) ([]Hit, error) { return nil, nil }

// Embed fills in missing vectors.
func (x *Index) Embed(ctx context.Context, progress func(done, total int)) error { return nil }

// Coverage counts documents and vectors.
func (x *Index) Coverage(ctx context.Context) (docs, embedded int, err error) { return 0, 0, nil }
