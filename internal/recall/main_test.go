package recall

import (
	"context"
	"database/sql"
	"log/slog"
	"math"
	"path/filepath"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/store"
)

// A topicModel has a dimension for each of a few topics, and one for all else.
type topicModel struct {
	name   string
	seen   []string
	before func() error // runs before each embedding
}

var topics = []map[string]bool{set("dog puppy pet"), set("car van vehicle"), set("soup food dinner")}

func (m *topicModel) id() (string, error) { return m.name, nil }

func (m *topicModel) close() error { return nil }

func (m *topicModel) embed(_ context.Context, texts []string) ([][]float32, error) {
	if m.before != nil {
		if err := m.before(); err != nil {
			return nil, err
		}
	}
	m.seen = append(m.seen, texts...)
	var vectors [][]float32
	for _, text := range texts {
		topic := len(topics)
		for _, word := range words(text) {
			for i := range topics {
				if topics[i][word] {
					topic = i
				}
			}
		}
		v := make([]float32, len(topics)+1)
		v[topic] = 1
		vectors = append(vectors, v)
	}
	return vectors, nil
}

// A memory is an index whose methods fail the test on an error.
type memory struct {
	*Index
	t     *testing.T
	path  string
	model *topicModel // off until it is given a name
}

func newMemory(t *testing.T, docs ...Doc) memory {
	m := openMemory(t, testkit.Database(filepath.Join(t.TempDir(), "state.db")))
	m.put(docs...)
	return m
}

func openMemory(t *testing.T, path string) memory {
	db := testkit.Must(store.Open(t.Context(), path, Schema))
	t.Cleanup(func() { db.Close() })
	model := new(topicModel)
	x := newIndex(db)
	x.log, x.encoder = slog.New(slog.DiscardHandler), model
	return memory{x, t, path, model}
}

func (m memory) put(docs ...Doc) {
	m.t.Helper()
	ctx := m.t.Context()
	testkit.Check(m.t, m.db.Write(ctx, func(tx *sql.Tx) error { return m.Put(ctx, tx, docs...) }))
}

func (m memory) delete(refs ...string) {
	m.t.Helper()
	ctx := m.t.Context()
	testkit.Check(m.t, m.db.Write(ctx, func(tx *sql.Tx) error { return m.Delete(ctx, tx, refs...) }))
}

func (m memory) embedWith(model string) {
	m.t.Helper()
	m.model.name = model
	testkit.Check(m.t, m.Embed(m.t.Context(), nil))
}

func (m memory) refs(q Query) []string {
	m.t.Helper()
	hits, err := m.Search(m.t.Context(), q)
	testkit.Check(m.t, err)
	var refs []string
	for _, hit := range hits {
		if math.IsNaN(hit.Score) {
			m.t.Errorf("%s has no score", hit.Ref)
		}
		refs = append(refs, hit.Ref)
	}
	return refs
}

func (m memory) finds(q Query, want ...string) {
	m.t.Helper()
	testkit.Equal(m.t, m.refs(q), want)
}

func (m memory) covers(docs, embedded int) {
	m.t.Helper()
	gotDocs, gotEmbedded, err := m.Coverage(m.t.Context())
	testkit.Check(m.t, err)
	testkit.Equal(m.t, []int{gotDocs, gotEmbedded}, []int{docs, embedded})
}

func fact(ref, text string) Doc { return Doc{Ref: ref, Kind: Fact, Text: text} }

func turn(ref, conversation, speaker, text string) Doc {
	return Doc{Ref: ref, Kind: Turn, Conversation: conversation, Speaker: speaker, Text: text}
}

func date(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}
