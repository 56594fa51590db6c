package agenda

import (
	"context"
	"database/sql"

	"github.com/steward/steward/internal/store"
)

// A Cause is why an action fired.
type Cause string

// The causes.
const (
	BySlot      Cause = "slot"
	ByEvent     Cause = "event"
	ByHand      Cause = "manual"
	ByCondition Cause = "condition" // of its previous run
)

// Skipped is the status of a firing that had no reason or no chance to run.
// The others are those of runs.
const Skipped = "skipped"

// A Firing is what became of a slot, or of some events.
type Firing struct {
	ID      string // that of its run, if HasRun
	Action  string
	Cause   Cause
	Slot    store.Time // when it was due, or else when it fired
	HasRun  bool
	Status  string // "" until its run has ended
	Result  string // the answer, the error, or why it was skipped
	Outside bool
}

const selectFirings = `SELECT id, action, cause, slot, has_run, status, result, outside FROM action_firings `

func (f *Firing) fields() []any {
	return []any{&f.ID, &f.Action, &f.Cause, &f.Slot, &f.HasRun, &f.Status, &f.Result, &f.Outside}
}

// Save is the [Step] that records f, or its end.
func (f Firing) Save(ctx context.Context, tx *sql.Tx) error { return f.save(ctx, tx, store.Now()) }

// Backdate is the [Step] that records f as of its slot, behind the firings since.
func (f Firing) Backdate(ctx context.Context, tx *sql.Tx) error { return f.save(ctx, tx, f.Slot) }

func (f Firing) save(ctx context.Context, tx *sql.Tx, at store.Time) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO action_firings (id, action, cause, slot, has_run, status, result, outside, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)
		ON CONFLICT (id) DO UPDATE SET status = excluded.status, result = excluded.result, outside = excluded.outside`,
		f.ID, f.Action, f.Cause, f.Slot, f.HasRun, f.Status, f.Result, f.Outside, at)
	return err
}

// Firing returns the firing of a run.
func (a Agenda) Firing(ctx context.Context, run string) (Firing, error) {
	return store.First(ctx, a.DB, (*Firing).fields, selectFirings+`WHERE id = $1`, run)
}

// Firings returns an action's latest firings, newest first.
func (a Agenda) Firings(ctx context.Context, action string, limit int) ([]Firing, error) {
	return store.All(ctx, a.DB, (*Firing).fields, selectFirings+`WHERE action = $1 ORDER BY created_at DESC, slot DESC LIMIT $2`, action, limit)
}
