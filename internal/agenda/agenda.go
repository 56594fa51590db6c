// Package agenda remembers where each action stands: when it is due, which
// events wait for it, and how its firings went.
//
// Exactly-once rests on [Agenda.Commit]. It changes an action's [State] only
// if nobody else has since it was read, and in one transaction with whatever
// that change stands for, such as a new run. So a slot or an event is either
// still open, or has its run, however many processes try and wherever they die.
package agenda

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"time"

	"github.com/steward/steward/internal/store"
)

//go:embed migrations
var migrations embed.FS

// Schema is this package's tables.
var Schema = store.Schema{Scope: "agenda", Files: migrations}

// ErrOvertaken says that a state has changed since it was read. Read it again.
var ErrOvertaken = errors.New("the action's state has changed meanwhile")

// An Agenda is the tables of one bot.
type Agenda struct {
	DB *store.DB
	// Machine is "" outside a fleet. In one, the events of another machine's files and buses are left to that.
	Machine string
}

// A State is where one action stands.
type State struct {
	Action string
	Active bool
	Due    *store.Time // nil if no slot is to come, or the next is counted from the end of Run
	Hold   store.Time  // nothing fires before this
	Run    string      // whose end has not been dealt with
	Memo

	revision int // 0 if it is not stored yet
}

// A Memo is the part of a [State] that no query looks at.
type Memo struct {
	Trigger    string `json:"trigger"`    // a fingerprint of the one that Due was computed for
	Definition string `json:"definition"` // and one of the whole action

	// The script that was there when the action first named it.
	Script     string `json:"script,omitempty"`
	ScriptHash string `json:"script_hash,omitempty"`

	Last     Result    `json:"last,omitzero"` // of the last run that succeeded
	Ended    time.Time `json:"ended,omitzero"`
	Failures int       `json:"failures,omitempty"` // in a row
	Failing  time.Time `json:"failing,omitzero"`   // since
	Alerted  bool      `json:"alerted,omitempty"`  // the user has been told of that
	Over     string    `json:"over,omitempty"`     // how a one-time action has ended
	MadeUp   time.Time `json:"made_up,omitzero"`   // the failed slot that has had its second chance
	Note     string    `json:"note,omitempty"`     // why it is held, or was not run

	Seen   *string `json:"seen,omitempty"`   // what its watch gave for the last run that did not fail
	Seeing *string `json:"seeing,omitempty"` // and for Run
	Blind  bool    `json:"blind,omitempty"`  // Seen is out of date, so the next look only replaces it
}

// A Result is what a run answered.
type Result struct {
	Text    string    `json:"text"`
	Time    time.Time `json:"time"`
	Outside bool      `json:"outside,omitempty"`
}

// SetDue takes the results of a trigger's methods.
func (s *State) SetDue(due time.Time, ok bool) {
	if s.Due = nil; ok {
		s.Due = &store.Time{Time: due}
	}
}

const selectStates = `SELECT action, revision, active, due_at, hold_until, run_id, memo FROM action_state `

func (s *State) fields() []any {
	return []any{&s.Action, &s.revision, &s.Active, &s.Due, &s.Hold, &s.Run, store.JSON(&s.Memo)}
}

// State returns an action's state, which is blank if it has never been seen.
func (a Agenda) State(ctx context.Context, action string) (State, error) {
	s, err := store.First(ctx, a.DB, (*State).fields, selectStates+`WHERE action = $1`, action)
	if errors.Is(err, sql.ErrNoRows) {
		return State{Action: action}, nil
	}
	return s, err
}

// States returns every stored state, by action.
func (a Agenda) States(ctx context.Context) (map[string]State, error) {
	states := map[string]State{}
	for s, err := range store.Each(ctx, a.DB, (*State).fields, selectStates) {
		if err != nil {
			return nil, err
		}
		states[s.Action] = s
	}
	return states, nil
}

// Due returns the idle actions whose slot has come, the longest overdue first.
func (a Agenda) Due(ctx context.Context, now time.Time) ([]State, error) {
	return store.All(ctx, a.DB, (*State).fields,
		selectStates+`WHERE active AND run_id = '' AND due_at <= $1 AND hold_until <= $1 ORDER BY due_at`, store.Time{Time: now})
}

// Busy returns the actions that have a run, by that run.
func (a Agenda) Busy(ctx context.Context) (map[string]string, error) {
	busy := map[string]string{}
	for pair, err := range store.Each(ctx, a.DB, func(p *[2]string) []any { return []any{&p[0], &p[1]} },
		`SELECT run_id, action FROM action_state WHERE run_id <> ''`) {
		if err != nil {
			return nil, err
		}
		busy[pair[0]] = pair[1]
	}
	return busy, nil
}

// A Step is one part of a commit.
type Step func(ctx context.Context, tx *sql.Tx) error

// Commit stores a state that was read from the agenda, and takes the steps in the same transaction.
func (a Agenda) Commit(ctx context.Context, s State, steps ...Step) error {
	return a.CommitAll(ctx, append([]Step{s.Save}, steps...))
}

// CommitAll takes all of the steps, or none.
func (a Agenda) CommitAll(ctx context.Context, steps []Step) error {
	return a.DB.Write(ctx, func(tx *sql.Tx) error { return take(ctx, tx, steps) })
}

func take(ctx context.Context, tx *sql.Tx, steps []Step) error {
	for _, step := range steps {
		if err := step(ctx, tx); err != nil {
			return err
		}
	}
	return nil
}

// Save is the [Step] that stores s, or fails with [ErrOvertaken].
func (s State) Save(ctx context.Context, tx *sql.Tx) error {
	n, err := store.Exec(ctx, tx, `
		INSERT INTO action_state (action, revision, active, due_at, hold_until, run_id, memo, updated_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
		ON CONFLICT (action) DO UPDATE SET revision = excluded.revision, active = excluded.active, due_at = excluded.due_at,
			hold_until = excluded.hold_until, run_id = excluded.run_id, memo = excluded.memo, updated_at = excluded.updated_at
		WHERE action_state.revision = excluded.revision - 1`,
		s.Action, s.revision+1, s.Active, s.Due, s.Hold, s.Run, store.JSON(s.Memo), store.Now())
	if err == nil && n == 0 {
		return ErrOvertaken
	}
	return err
}

// Reserve holds an action until a time, or until s is committed, so that no
// other process prepares the same firing. It fails with [ErrOvertaken].
func (a Agenda) Reserve(ctx context.Context, s *State, until time.Time) error {
	n, err := a.DB.Exec(ctx, `UPDATE action_state SET revision = revision + 1, hold_until = $3 WHERE action = $1 AND revision = $2 AND hold_until <= $4`,
		s.Action, s.revision, store.Time{Time: until}, store.Now())
	if err != nil {
		return err
	} else if n == 0 {
		return ErrOvertaken
	}
	s.revision++
	return nil
}

// Prune forgets old firings and events, and the actions that have long been inactive.
func (a Agenda) Prune(ctx context.Context, before store.Time) error {
	return a.DB.Write(ctx, func(tx *sql.Tx) error {
		for _, statement := range []string{
			`DELETE FROM action_firings WHERE created_at < $1 AND status <> ''`,
			`DELETE FROM action_state WHERE updated_at < $1 AND NOT active AND run_id = ''`,
			`DELETE FROM action_events WHERE received_at < $1 AND (firing_id <> '' OR action NOT IN (SELECT action FROM action_state))`,
		} {
			if _, err := tx.ExecContext(ctx, statement, before); err != nil {
				return err
			}
		}
		return nil
	})
}
