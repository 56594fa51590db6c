// Package recall is the search index of the bot's memory.
//
// [Index.Put] documents in the transaction that stores what they describe, and find
// them with [Index.Search], by their words at once and also by their meaning
// after [Index.Embed]. The index decides nothing about what is true: it
// filters by the times it is given. docs/recall.md explains the ranking.
package recall

import (
	"embed"
	"time"

	"github.com/steward/steward/internal/store"
)

//go:embed migrations
var migrations embed.FS

// Schema is this package's tables.
var Schema = store.Schema{Scope: "recall", Files: migrations, Derived: []string{"recall_words", "recall_occurrences", "recall_vectors"}, Derive: derive}

// Tables names those that hold what documents say, for [store.DB.Scrub].
func Tables() []string {
	return []string{"recall_docs", "recall_shelves", "recall_words", "recall_vectors"}
}

// The kinds of [Doc].
const (
	Fact = "fact"
	Turn = "turn"
)

// A Doc is one thing that can be recalled. Its JSON is a stored format, which
// leaves out the fields that have columns.
type Doc struct {
	Ref      string   `json:"-"` // the caller's unique key
	Kind     string   // Fact or Turn
	Text     string   `json:"-"`
	Keywords string   `json:",omitzero"` // also searched: a fact's key, type and tags
	Type     string   `json:",omitzero"`
	Tags     []string `json:",omitzero"`

	// The turns of a conversation are neighbours, in the order first put.
	Conversation, Speaker string `json:",omitzero"`

	Time time.Time `json:",omitzero"` // when it was said, or learnt
	// Each period includes its start and not its end. A zero time is open.
	ValidFrom, ValidTo time.Time `json:",omitzero"`
	TxFrom, TxTo       time.Time `json:",omitzero"`

	Outside   bool `json:",omitzero"` // it came from someone other than the user
	OnRequest bool `json:",omitzero"` // never embedded, and found only when Query.Type names its type
}

// A Query is what to look for. Every filter applies before the best K are taken.
type Query struct {
	Text string // plain text, never query syntax; without any, the newest come first
	K    int    // zero is 10
	Skip int    // so many better ones, for a later page

	ValidAt, KnownAt time.Time // zero is now
	IncludeFuture    bool      // also what becomes valid after ValidAt
	AllTimes         bool      // whenever it was valid, and believed
	Since            time.Time // the earliest Doc.Time

	Kind, Type      string
	Tags            []string // all must match
	NotConversation string
	NoOutside       bool

	// OnlyRelevant returns nothing rather than weak matches, for recall that
	// nobody asked for.
	OnlyRelevant bool
}

// A Hit is a document that was found.
type Hit struct {
	Doc
	Score      float64 // comparable only within one search
	Similarity float64 // the cosine to the query, or 0 without a vector
}
