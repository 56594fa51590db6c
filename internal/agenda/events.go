package agenda

import (
	"cmp"
	"context"
	"database/sql"
	"time"

	"github.com/steward/steward/internal/event"
	"github.com/steward/steward/internal/store"
)

// Accept stores an event for some actions, and returns when it is on the disk.
// An event whose id an action has had before is ignored. A guard that fails keeps it out.
func (a Agenda) Accept(ctx context.Context, e event.Event, actions []string, guards ...Step) error {
	id, machine := cmp.Or(e.ID, store.NewID()), ""
	if e.Source.Local() {
		machine = a.Machine
	}
	return a.DB.WriteDurably(ctx, func(tx *sql.Tx) error {
		if err := take(ctx, tx, guards); err != nil {
			return err
		}
		for _, action := range actions {
			if _, err := tx.ExecContext(ctx, `
				INSERT INTO action_events (action, id, firing_id, machine, received_at, body) VALUES ($1, $2, '', $3, $4, $5) ON CONFLICT DO NOTHING`,
				action, id, machine, store.Now(), store.JSON(e)); err != nil {
				return err
			}
		}
		return nil
	})
}

// waitingHere is the condition for the events that the machine $2 may fire.
const waitingHere = `firing_id = '' AND ($2 = '' OR machine IN ('', $2))`

// A Burst is the events that wait for one action.
type Burst struct {
	Action      string
	First, Last store.Time
}

// Bursts returns those of the actions that could fire now.
func (a Agenda) Bursts(ctx context.Context, now time.Time) ([]Burst, error) {
	return store.All(ctx, a.DB, func(b *Burst) []any { return []any{&b.Action, &b.First, &b.Last} }, `
		SELECT action, first, last FROM (
			SELECT action, min(received_at) AS first, max(received_at) AS last FROM action_events WHERE `+waitingHere+` GROUP BY action
		) bursts WHERE EXISTS (SELECT 1 FROM action_state s WHERE s.action = bursts.action AND active AND run_id = '' AND hold_until <= $1)
		ORDER BY first`, store.Time{Time: now}, a.Machine)
}

// A Batch is the events that one firing takes.
type Batch struct {
	Events []event.Event

	action string
	ids    []string
}

// Batch returns an action's oldest waiting events: at least one if there is
// any, and then as many as fit in size bytes.
func (a Agenda) Batch(ctx context.Context, action string, size int) (Batch, error) {
	type row struct {
		id    string
		size  int
		event event.Event
	}
	b := Batch{action: action}
	for r, err := range store.Each(ctx, a.DB, func(r *row) []any { return []any{&r.id, &r.size, store.JSON(&r.event)} },
		`SELECT id, length(body), body FROM action_events WHERE action = $1 AND `+waitingHere+` ORDER BY received_at`, action, a.Machine) {
		if size -= r.size; err != nil || size < 0 && len(b.ids) > 0 {
			return b, err
		}
		b.Events, b.ids = append(b.Events, r.event), append(b.ids, r.id)
	}
	return b, nil
}

// TakenBy returns the [Step] that gives the events to a firing.
func (b Batch) TakenBy(firing string) Step {
	return func(ctx context.Context, tx *sql.Tx) error {
		for _, id := range b.ids {
			n, err := store.Exec(ctx, tx, `UPDATE action_events SET firing_id = $3 WHERE action = $1 AND id = $2 AND firing_id = ''`, b.action, id, firing)
			if err != nil {
				return err
			} else if n == 0 {
				return ErrOvertaken
			}
		}
		return nil
	}
}

// Awaited returns the actions for which events wait.
func (a Agenda) Awaited(ctx context.Context) ([]string, error) {
	return store.All(ctx, a.DB, store.Column[string], `SELECT DISTINCT action FROM action_events WHERE firing_id = ''`)
}

// TakeEvents is the [Step] that gives f all the events that wait for its action.
func (f Firing) TakeEvents(ctx context.Context, tx *sql.Tx) error {
	_, err := tx.ExecContext(ctx, `UPDATE action_events SET firing_id = $2 WHERE action = $1 AND firing_id = ''`, f.Action, f.ID)
	return err
}
