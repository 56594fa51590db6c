// Package goal keeps what a script with a top-level @goal remembers from one
// cycle to the next, and judges whether a goal is met.
//
// A [Store] holds the state and makes the tools. [AskModel] and a [Judge] give
// verdicts. Running a cycle is left to the caller.
package goal

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
)

//go:embed migrations
var migrations embed.FS

// Schema is this package's tables.
var Schema = store.Schema{Scope: "goal", Files: migrations}

// A Status says whether a goal's script runs. Only an active one does.
type Status string

// The statuses.
const (
	Active    Status = "active"
	Paused    Status = "paused"
	Completed Status = "completed"
	Cancelled Status = "cancelled"
)

func (s Status) check() error {
	if !slices.Contains([]Status{Active, Paused, Completed, Cancelled}, s) {
		return fmt.Errorf("%q is no status; use active, paused, completed or cancelled", s)
	}
	return nil
}

// errNotFound is wrapped by the error for an id that is not listed.
var errNotFound = errors.New("there is no goal")

// A Goal is the state of a persistent script.
type Goal struct {
	ID      string      `json:"id"` // the name after @goal
	Script  string      `json:"script"`
	Status  Status      `json:"status"`
	Vars    awl.Vars    `json:"variables"`
	Cycles  int         `json:"cycle_count"`
	Created store.Time  `json:"created"`
	LastRun *store.Time `json:"last_run"` // nil before the first cycle
	Reason  string      `json:"reason"`   // of the last verdict, met or not
	Outside bool        `json:"outside"`  // strangers may have written Vars and Reason
}

const selectGoals = `SELECT id, script, status, variables, cycles, created_at, last_run, reason, outside FROM goal_states`

func (g *Goal) fields() []any {
	return []any{&g.ID, &g.Script, &g.Status, store.JSON(&g.Vars), &g.Cycles, &g.Created, &g.LastRun, &g.Reason, &g.Outside}
}

// A Store is one bot's goals.
type Store struct {
	Home *home.Home
	DB   *store.DB
}

// Get returns a goal's state. One that has none yet is active, with no cycles.
func (s *Store) Get(ctx context.Context, id string) (Goal, error) {
	g, err := store.First(ctx, s.DB, (*Goal).fields, selectGoals+` WHERE id = $1`, id)
	if errors.Is(err, sql.ErrNoRows) {
		return Goal{ID: id, Status: Active, Vars: awl.Vars{}}, nil
	}
	return g, err
}

// A Cycle is one finished run of a goal's script.
type Cycle struct {
	Goal, Script, Run string
	Vars              awl.Vars // replace those that were saved
	Met               bool
	Reason            string
	Outside           bool // the run saw what strangers may have written
}

// Record saves a cycle, once for each run. A goal that is met is completed,
// unless it was paused or cancelled meanwhile. A goal that has been Outside
// stays so, since each cycle starts from the variables of the one before.
func (s *Store) Record(ctx context.Context, c Cycle) error {
	if c.Vars == nil {
		c.Vars = awl.Vars{}
	}
	next := Active
	if c.Met {
		next = Completed
	}
	err := s.DB.Write(ctx, func(tx *sql.Tx) error {
		if err := ensure(ctx, tx, Goal{ID: c.Goal, Script: c.Script, Created: store.Now()}); err != nil {
			return err
		}
		added, err := store.Exec(ctx, tx, `INSERT INTO goal_cycles (goal_id, run_id) VALUES ($1, $2) ON CONFLICT DO NOTHING`, c.Goal, c.Run)
		if err != nil || added == 0 {
			return err
		}
		_, err = tx.ExecContext(ctx, `
			UPDATE goal_states SET script = $2, variables = $3, cycles = cycles + 1, last_run = $4, reason = $5,
				outside = (outside OR $6), status = CASE WHEN status = $7 THEN $8 ELSE status END
			WHERE id = $1`,
			c.Goal, c.Script, store.JSON(c.Vars), store.Now(), c.Reason, c.Outside, Active, next)
		return err
	})
	if err != nil {
		return fmt.Errorf("saving goal %s: %w", c.Goal, err)
	}
	return nil
}

// ensure gives a goal its row, if it has none.
func ensure(ctx context.Context, tx *sql.Tx, g Goal) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO goal_states (id, script, status, variables, cycles, created_at, reason, outside)
		VALUES ($1, $2, $3, '{}', 0, $4, '', FALSE) ON CONFLICT DO NOTHING`, g.ID, g.Script, Active, g.Created)
	return err
}

// Adopt stores the state that a goal has reached in another program. It fails
// if the goal has run here, or has had its status set.
func Adopt(ctx context.Context, tx *sql.Tx, g Goal) error {
	if err := g.Status.check(); err != nil {
		return err
	}
	added, err := store.Exec(ctx, tx, `
		INSERT INTO goal_states (id, script, status, variables, cycles, created_at, last_run, reason, outside)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9) ON CONFLICT DO NOTHING`,
		g.ID, g.Script, g.Status, store.JSON(g.Vars), g.Cycles, g.Created, g.LastRun, g.Reason, g.Outside)
	if err == nil && added == 0 {
		return errors.New("a goal of that name has a state here already, which stands")
	}
	return err
}

// List returns the stored goals and those in the home's goals/ that have not run, by id.
func (s *Store) List(ctx context.Context) ([]Goal, error) {
	goals, err := store.All(ctx, s.DB, (*Goal).fields, selectGoals)
	if err != nil {
		return nil, err
	}
	written, err := s.scripts()
	if err != nil {
		return nil, err
	}
	// The sort is stable, so of two with one id the stored one is kept.
	goals = append(goals, written...)
	slices.SortStableFunc(goals, func(a, b Goal) int { return strings.Compare(a.ID, b.ID) })
	return slices.CompactFunc(goals, func(a, b Goal) bool { return a.ID == b.ID }), nil
}

// find returns a goal that [Store.List] has.
func (s *Store) find(ctx context.Context, id string) (Goal, error) {
	goals, err := s.List(ctx)
	if err != nil {
		return Goal{}, err
	}
	i := slices.IndexFunc(goals, func(g Goal) bool { return g.ID == id })
	if i < 0 {
		return Goal{}, fmt.Errorf("%w named %q", errNotFound, id)
	}
	return goals[i], nil
}

// SetStatus changes the status of a goal that [Store.List] has. It does not stop a cycle that is running.
func (s *Store) SetStatus(ctx context.Context, id string, status Status) error {
	return s.setStatus(ctx, id, status, "steward goals list")
}

// setStatus names lister in its error, since people and models list in different ways.
func (s *Store) setStatus(ctx context.Context, id string, status Status, lister string) error {
	if err := status.check(); err != nil {
		return err
	}
	g, err := s.find(ctx, id)
	if errors.Is(err, errNotFound) {
		return fmt.Errorf("%w; see %s", err, lister)
	} else if err != nil {
		return err
	}
	return s.DB.Write(ctx, func(tx *sql.Tx) error {
		if err := ensure(ctx, tx, g); err != nil {
			return err
		}
		_, err := tx.ExecContext(ctx, `UPDATE goal_states SET status = $2 WHERE id = $1`, id, status)
		return err
	})
}
