// Package memory is what the bot knows: facts, the links between them, and the
// turns of past conversations.
//
// Facts and links have two kinds of time. Valid time is when a thing was true,
// and transaction time is when it was believed. A change never overwrites: it
// ends the belief in some versions and starts the belief in others, so every
// past answer can be had again. [Memory.Erase] is the one exception.
//
// Start with [Memory.Add] and [Memory.Search]. Ranking is package recall's job.
package memory

import (
	"context"
	"embed"
	"errors"
	"strings"
	"time"

	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/store"
)

//go:embed migrations
var migrations embed.FS

// Schema is this package's tables. It needs [recall.Schema] beside it.
var Schema = store.Schema{Scope: "memory", Files: migrations}

// A Memory is one bot's knowledge graph.
type Memory struct {
	Home  *home.Home
	DB    *store.DB
	Index *recall.Index
}

// The types of fact that Steward itself saves. A user or an import may use any other.
const (
	Preference = "user_preference"
	Lesson     = "lesson_learned"
	Context    = "project_context"
	Decision   = "decision_rationale"
	ToolResult = "tool_result"
)

// ErrUnknown is wrapped by the error for a name that memory does not have.
var ErrUnknown = errors.New("not in memory")

// Now returns the present as memory sees it, which is never before its latest
// write, whatever the machine's clock has done since.
func (m *Memory) Now(ctx context.Context) (time.Time, error) {
	latest, err := store.First(ctx, m.DB, store.Column[store.Time], `SELECT latest FROM memory_clock`)
	return later(latest.Time, store.Now().Time), err
}

// clean returns text as it may be stored: without secrets, and without the
// bytes that PostgreSQL refuses.
func (m *Memory) clean(text string) string {
	return m.Home.Secrets.Mask(strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", ""))
}
