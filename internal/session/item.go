package session

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	fastjson "github.com/segmentio/encoding/json"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/store"
)

// The kinds of item that this package writes. Features add their own with [Lease.Note].
const (
	KindMessage  = "message"  // a steward.Message
	KindStarted  = "started"  // a tool is about to run
	KindPaused   = "paused"   // it stopped to wait, and can safely start again
	KindAsked    = "asked"    // an access.Question
	KindAnswered = "answered" // an access.Answer, with its question's id
	KindOutside  = "outside"  // the session now holds what strangers wrote
)

// An Item is one entry of a session's log.
type Item struct {
	Session string          `json:"session"`
	Seq     int             `json:"seq"`
	Run     string          `json:"run"`
	Kind    string          `json:"kind"`
	Time    store.Time      `json:"time"`
	Body    json.RawMessage `json:"body"`
}

const selectItems = `SELECT session_id, seq, run_id, kind, created_at, body FROM session_items `

func (i *Item) fields() []any {
	return []any{&i.Session, &i.Seq, &i.Run, &i.Kind, &i.Time, (*[]byte)(&i.Body)}
}

// Message returns the message that the item holds, if it holds a readable one.
func (i Item) Message() (m steward.Message, ok bool) {
	// A turn decodes a whole window of these, and this decoder, which MCP's SDK links anyway, is several times as fast.
	m.Parts = make([]steward.Part, 0, 1) // or it would make room for ten
	ok = i.Kind == KindMessage && fastjson.Unmarshal(i.Body, &m) == nil
	if len(m.Parts) == 0 {
		m.Parts = nil
	}
	return m, ok
}

// Items returns a session's whole log.
func (s *Store) Items(ctx context.Context, session string) ([]Item, error) {
	return store.All(ctx, s.DB, (*Item).fields, selectItems+`WHERE session_id = $1 ORDER BY seq`, session)
}

// LastMessages returns up to n of a session's newest messages, oldest first.
func (s *Store) LastMessages(ctx context.Context, session string, n int) (messages []steward.Message, _ error) {
	items, err := store.All(ctx, s.DB, (*Item).fields, selectItems+`WHERE session_id = $1 AND kind = $2 ORDER BY seq DESC LIMIT $3`, session, KindMessage, n)
	for _, item := range slices.Backward(items) {
		if m, ok := item.Message(); ok {
			messages = append(messages, m)
		}
	}
	return messages, err
}

// RunItems returns the part of the log that one run wrote.
func (s *Store) RunItems(ctx context.Context, run Run) ([]Item, error) {
	return runItems(ctx, s.DB, run.Session, run.ID)
}

// RunItemsAfter is [Store.RunItems] for those that follow the item seq.
func (s *Store) RunItemsAfter(ctx context.Context, run Run, seq int) ([]Item, error) {
	return store.All(ctx, s.DB, (*Item).fields, selectItems+`WHERE session_id = $1 AND run_id = $2 AND seq > $3 ORDER BY seq`, run.Session, run.ID, seq)
}

// ItemsAfter returns up to n items that follow the item seq. Items are numbered from 1, without gaps.
func (s *Store) ItemsAfter(ctx context.Context, session string, seq, n int) ([]Item, error) {
	return store.All(ctx, s.DB, (*Item).fields, selectItems+`WHERE session_id = $1 AND seq > $2 ORDER BY seq LIMIT $3`, session, seq, n)
}

func runItems(ctx context.Context, q store.Querier, session, run string) ([]Item, error) {
	return store.All(ctx, q, (*Item).fields, selectItems+`WHERE session_id = $1 AND run_id = $2 ORDER BY seq`, session, run)
}

func insertItem(ctx context.Context, tx *sql.Tx, session, run, kind string, body any) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO session_items (session_id, seq, run_id, kind, created_at, body)
		SELECT $1, coalesce(max(seq), 0) + 1, $2, $3, $4, $5 FROM session_items WHERE session_id = $1`,
		session, run, kind, store.Now(), store.JSON(body))
	return err
}

const contextTag = "<context>\n"

// Context returns the part of a user's message that holds what the user did
// not type, such as the time. It travels there because the system prompt must
// not change.
func Context(text string) steward.Part { return steward.TextPart(contextTag + text + "\n</context>") }

// Said returns the text of a message without its [Context].
func Said(m steward.Message) string {
	if m.Role == steward.RoleUser && len(m.Parts) > 1 && strings.HasPrefix(m.Parts[0].Text, contextTag) {
		m.Parts = m.Parts[1:]
	}
	return m.Text()
}

// NotesOf decodes the items of some kinds that a run has logged with [Lease.Note], in order.
func NotesOf[T any](ctx context.Context, s *Store, run Run, kinds ...string) (bodies []T, _ error) {
	var items []Item
	for _, kind := range kinds {
		more, err := runNotes(ctx, s.DB, run, kind)
		if err != nil {
			return nil, err
		}
		items = append(items, more...)
	}
	slices.SortFunc(items, func(a, b Item) int { return a.Seq - b.Seq })
	for _, item := range items {
		var body T
		if err := json.Unmarshal(item.Body, &body); err != nil {
			return nil, fmt.Errorf("item %d of session %q is damaged: %w", item.Seq, item.Session, err)
		}
		bodies = append(bodies, body)
	}
	return bodies, nil
}

// selectNotes finds a session's items of one kind, other than messages and marks.
// The second condition is that of the index. The || ” keeps SQLite from
// compiling the statement again for each kind, to see whether it suits that index.
const selectNotes = selectItems + `WHERE session_id = $1 AND kind NOT IN ('message', 'started') AND kind = $2 || '' `

func notes(ctx context.Context, q store.Querier, session, kind string) ([]Item, error) {
	return store.All(ctx, q, (*Item).fields, selectNotes+`ORDER BY seq`, session, kind)
}

// runNotes reads nothing of the session's earlier runs.
func runNotes(ctx context.Context, q store.Querier, run Run, kind string) ([]Item, error) {
	items, err := store.All(ctx, q, (*Item).fields, selectNotes+`
		AND seq >= (SELECT min(seq) FROM session_items WHERE session_id = $1 AND run_id = $3) ORDER BY seq`, run.Session, kind, run.ID)
	return slices.DeleteFunc(items, func(item Item) bool { return item.Run != run.ID }), err
}

// lastNote returns the zero value if there is none.
func lastNote(ctx context.Context, q store.Querier, session, kind string) (Item, error) {
	item, err := store.First(ctx, q, (*Item).fields, selectNotes+`ORDER BY seq DESC LIMIT 1`, session, kind)
	if errors.Is(err, sql.ErrNoRows) {
		return Item{}, nil
	}
	return item, err
}
