// Package session keeps the only state that an agent has.
//
// A session is an append-only log of items. A run is one piece of work in a
// session. To write to the log, a process needs the [Lease] of the session's
// one running run: it gets one from [Store.Submit] for a new message, or from
// [Store.Claim] to go on with a run that has stopped.
package session

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/fleet"
	"github.com/steward/steward/internal/store"
)

//go:embed migrations
var migrations embed.FS

// Schema is this package's tables.
var Schema = store.Schema{Scope: "session", Files: migrations}

// ErrNotFound is wrapped by the error for an unknown session or run.
var ErrNotFound = errors.New("not found")

// A Store holds sessions and their runs.
type Store struct {
	DB   *store.DB
	Here fleet.Machine
	Log  *slog.Logger
	// Closed is told of each call that the store itself has had to give a result.
	Closed func(ctx context.Context, tx *sql.Tx, run string, call steward.Call, result steward.Result) error
}

// A Session describes one log.
type Session struct {
	ID      string     `json:"session"`
	Title   string     `json:"title"`
	Created store.Time `json:"created"`
	Updated store.Time `json:"updated"`
	Items   int        `json:"item_count"`
}

func (s *Session) fields() []any { return []any{&s.ID, &s.Title, &s.Created, &s.Updated, &s.Items} }

const selectSessions = `
	SELECT s.id, s.title, s.created_at, coalesce(i.created_at, s.created_at) AS updated, coalesce(i.seq, 0)
	FROM sessions s LEFT JOIN session_items i
	ON i.session_id = s.id AND i.seq = (SELECT max(seq) FROM session_items WHERE session_id = s.id) `

// Sessions lists the sessions, the latest active first, without those of child runs. A limit of 0 is none.
func (s *Store) Sessions(ctx context.Context, limit int) ([]Session, error) {
	return store.All(ctx, s.DB, (*Session).fields, selectSessions+`
		WHERE NOT EXISTS (SELECT 1 FROM runs WHERE session_id = s.id AND parent_id <> '') ORDER BY updated DESC LIMIT $1`, cmp.Or(limit, math.MaxInt32))
}

// Session describes one session.
func (s *Store) Session(ctx context.Context, id string) (Session, error) {
	return sessionIn(ctx, s.DB, id)
}

func sessionIn(ctx context.Context, q store.Querier, id string) (Session, error) {
	session, err := store.First(ctx, q, (*Session).fields, selectSessions+`WHERE s.id = $1`, id)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("session %q: %w; see steward sessions list", id, ErrNotFound)
	}
	return session, err
}

// create adds a session unless it exists.
func create(ctx context.Context, tx *sql.Tx, id, title string) (created bool, err error) {
	n, err := store.Exec(ctx, tx, `INSERT INTO sessions (id, title, created_at) VALUES ($1, $2, $3) ON CONFLICT DO NOTHING`,
		id, excerpt(title, 0, 80), store.Now())
	if err == nil && n == 0 { // one that was made for its settings has no title yet
		_, err = tx.ExecContext(ctx, `UPDATE sessions SET title = $2 WHERE id = $1 AND title = ''`, id, excerpt(title, 0, 80))
	}
	return n == 1, err
}

// Conversations lists the latest sessions in which the user has said something, newest first.
func (s *Store) Conversations(ctx context.Context, limit int) ([]Session, error) {
	return s.ConversationsBefore(ctx, "", limit)
}

// ConversationsBefore is [Store.Conversations] for those that follow a session in that list; all, if it is "".
func (s *Store) ConversationsBefore(ctx context.Context, session string, limit int) ([]Session, error) {
	ids, err := store.All(ctx, s.DB, store.Column[string], `
		SELECT session_id FROM runs WHERE parent_id = '' AND kind = 'ask'
		AND created_at < coalesce((SELECT max(created_at) FROM runs WHERE session_id = $1 AND kind = 'ask'), '9')
		AND NOT EXISTS (SELECT 1 FROM runs l WHERE l.session_id = runs.session_id AND l.created_at > runs.created_at AND l.kind = 'ask')
		ORDER BY created_at DESC LIMIT $2`, session, limit)
	if err != nil {
		return nil, err
	}
	sessions := make([]Session, len(ids))
	for i, id := range ids {
		if sessions[i], err = s.Session(ctx, id); err != nil {
			return nil, err
		}
	}
	return sessions, nil
}

// Members returns the ids of a session's runs and of their descendants.
func (s *Store) Members(ctx context.Context, session string) ([]string, error) {
	return store.All(ctx, s.DB, store.Column[string], `
		WITH RECURSIVE family (id) AS (
			SELECT id FROM runs WHERE session_id = $1
			UNION SELECT runs.id FROM runs JOIN family ON runs.parent_id = family.id
		) SELECT id FROM family`, session)
}

// Annotate logs an item between a session's runs, as part of the last one, so that this can still go on.
func (s *Store) Annotate(ctx context.Context, session, kind string, body any) error {
	if err := s.Recover(ctx); err != nil {
		return err
	}
	return s.DB.Write(ctx, func(tx *sql.Tx) error {
		if err := idle(ctx, tx, session); err != nil {
			return err
		}
		last, err := lastWriter(ctx, tx, session)
		if err != nil || last == "" {
			return cmp.Or(err, fmt.Errorf("session %q is empty", session))
		}
		return insertItem(ctx, tx, session, last, kind, body)
	})
}

func idle(ctx context.Context, tx *sql.Tx, session string) error {
	live, err := store.All(ctx, tx, store.Column[string], `SELECT id FROM runs WHERE session_id = $1 AND holder IS NOT NULL`, session)
	if len(live) > 0 {
		return fmt.Errorf("session %q is in use by run %s; wait for it, or stop it first", session, live[0])
	}
	return err
}

// Fork copies a session's log to a new session, which gets an id if to is empty.
func (s *Store) Fork(ctx context.Context, from, to string) (fork Session, err error) {
	if to == "" {
		to = store.NewID()
	}
	err = s.DB.Write(ctx, func(tx *sql.Tx) error {
		source, err := sessionIn(ctx, tx, from)
		if err != nil {
			return err
		}
		if created, err := create(ctx, tx, to, source.Title); err != nil {
			return err
		} else if !created {
			return fmt.Errorf("session %q exists already; choose another name", to)
		}
		if _, err := tx.ExecContext(ctx, `
			INSERT INTO session_items (session_id, seq, run_id, kind, created_at, body)
			SELECT $1, seq, run_id, kind, created_at, body FROM session_items WHERE session_id = $2`, to, from); err != nil {
			return err
		}
		fork, err = sessionIn(ctx, tx, to)
		return err
	})
	return fork, err
}

// Delete removes a session with its log, its runs and their children, unless one is under way.
func (s *Store) Delete(ctx context.Context, id string) error {
	if err := s.Recover(ctx); err != nil {
		return err
	}
	return s.DB.Write(ctx, func(tx *sql.Tx) error {
		if _, err := sessionIn(ctx, tx, id); err != nil {
			return err
		}
		if err := idle(ctx, tx, id); err != nil {
			return err
		}
		if others, err := continued(ctx, tx, id); err != nil {
			return err
		} else if len(others) > 0 {
			return fmt.Errorf("session %q would take with it %q, a subagent's that you have gone on with; delete that one first", id, others[0])
		}
		return remove(ctx, tx, id)
	})
}

// withFamily names the runs of the session $1, with their descendants.
const withFamily = `
	WITH RECURSIVE family (id, session_id) AS (
		SELECT id, session_id FROM runs WHERE session_id = $1
		UNION SELECT runs.id, runs.session_id FROM runs JOIN family ON runs.parent_id = family.id
	) `

// continued lists the sessions that [remove] would take, though they have runs that do not descend from those of id.
func continued(ctx context.Context, tx *sql.Tx, id string) ([]string, error) {
	return store.All(ctx, tx, store.Column[string], withFamily+`
		SELECT DISTINCT session_id FROM runs WHERE session_id IN (SELECT session_id FROM family) AND id NOT IN (SELECT id FROM family)`, id)
}

// remove deletes a session, and those of its runs' descendants.
func remove(ctx context.Context, tx *sql.Tx, id string) error {
	_, err := tx.ExecContext(ctx, withFamily+`DELETE FROM sessions WHERE id = $1 OR id IN (SELECT session_id FROM family)`, id)
	return err
}

// A Match is a message that holds the words of a search.
type Match struct {
	Session string       `json:"session"`
	Seq     int          `json:"seq"`
	Time    store.Time   `json:"time"`
	Role    steward.Role `json:"role"`
	Text    string       `json:"text"` // an excerpt
}

// Search finds the newest messages of users and models that hold every word of
// the query, in any letter case: in one session, or in all if session is "".
func (s *Store) Search(ctx context.Context, session, query string, limit int) ([]Match, error) {
	words := strings.Fields(strings.ToLower(query))
	matches := []Match{}
	for item, err := range store.Each(ctx, s.DB, (*Item).fields, selectItems+`WHERE kind = $1 AND $2 IN ('', session_id) ORDER BY created_at DESC`, KindMessage, session) {
		if err != nil {
			return nil, err
		}
		m, ok := item.Message()
		if !ok || m.Notice != "" {
			continue
		}
		said := Said(m)
		if at, ok := findAll(strings.ToLower(said), words); ok {
			matches = append(matches, Match{item.Session, item.Seq, item.Time, m.Role, excerpt(said, max(0, at-40), 160)})
			if len(matches) == limit {
				break
			}
		}
	}
	return matches, nil
}

// findAll returns where the first word is in text, in characters, if all are there.
func findAll(text string, words []string) (at int, ok bool) {
	for i, word := range words {
		before, _, found := strings.Cut(text, word)
		if !found {
			return 0, false
		}
		if i == 0 {
			at = utf8.RuneCountInString(before)
		}
	}
	return at, len(words) > 0
}

// excerpt returns length characters of text, from the given one on, as one line.
func excerpt(text string, from, length int) string {
	runes := []rune(text)
	from = min(from, len(runes))
	to := min(from+length, len(runes))
	line := strings.Join(strings.Fields(string(runes[from:to])), " ")
	if from > 0 {
		line = "…" + line
	}
	if to < len(runes) {
		line += "…"
	}
	return line
}
