package session

import (
	"context"
	"database/sql"
	"encoding/json"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/store"
)

// The kinds of item that this package writes. Features add their own with [Lease.Note].
const (
	KindMessage = "message" // a steward.Message
	KindStarted = "started" // a tool is about to run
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
	ok = i.Kind == KindMessage && json.Unmarshal(i.Body, &m) == nil
	return m, ok
}

// Items returns a session's whole log.
func (s *Store) Items(ctx context.Context, session string) ([]Item, error) {
	return store.All(ctx, s.DB, (*Item).fields, selectItems+`WHERE session_id = $1 ORDER BY seq`, session)
}

// RunItems returns the part of the log that one run wrote.
func (s *Store) RunItems(ctx context.Context, run Run) ([]Item, error) {
	return runItems(ctx, s.DB, run.Session, run.ID)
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

// started is the body of a [KindStarted] item.
type started struct {
	CallID string         `json:"call_id"`
	Effect steward.Effect `json:"effect"`
}

// An openCall has no result.
type openCall struct {
	id           string
	mayHaveActed bool // it was started, and does more than read
}

func openCalls(items []Item) []openCall {
	var open []openCall
	for _, item := range items {
		var mark started
		if item.Kind == KindStarted && json.Unmarshal(item.Body, &mark) == nil {
			if i := slices.IndexFunc(open, func(c openCall) bool { return c.id == mark.CallID }); i >= 0 {
				open[i].mayHaveActed = mark.Effect != steward.EffectRead
			}
		}
		m, _ := item.Message()
		for _, part := range m.Parts {
			if part.Call != nil {
				open = append(open, openCall{id: part.Call.ID})
			} else if part.Result != nil {
				open = slices.DeleteFunc(open, func(c openCall) bool { return c.id == part.Result.CallID })
			}
		}
	}
	return open
}

// closeCalls gives results to a stopped run's open calls. One that may have had
// an effect must never run again, so its outcome is declared unknown. The
// others are left to be run, unless the run is abandoned.
func closeCalls(ctx context.Context, tx *sql.Tx, session, run string, abandoned bool) error {
	items, err := runItems(ctx, tx, session, run)
	if err != nil {
		return err
	}
	for _, call := range openCalls(items) {
		result := &steward.Result{CallID: call.id, IsError: true}
		switch {
		case call.mayHaveActed:
			result.Text = "Error: the call was interrupted, and its outcome is unknown. " +
				"It may have taken effect: check, or ask the user, before you repeat it."
		case abandoned:
			result.Text = "Error: not run, because the run was stopped first."
		default:
			continue
		}
		m := steward.Message{Role: steward.RoleTool, Parts: []steward.Part{{Kind: steward.PartResult, Result: result}}}
		if err := insertItem(ctx, tx, session, run, KindMessage, m); err != nil {
			return err
		}
	}
	return nil
}
