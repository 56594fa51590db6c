package memory

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/store"
)

// A change is one thing that a run did to one subject. The versions tell the rest.
type change struct {
	at           time.Time
	run, subject string
}

func (c *change) fields() []any { return []any{(*moment)(&c.at), &c.run, &c.subject} }

// journal makes the change in hand undoable, if a run's tool is making it.
func (w *writer) journal(ctx context.Context, subject string, s Source) error {
	if s.Kind != FromTool || s.Run == "" {
		return nil
	}
	return w.exec(ctx, `INSERT INTO memory_changes (changed_at, run_id, subject) VALUES ($1, $2, $3)`, moment(w.now), s.Run, subject)
}

func (w *writer) learnUndoably(ctx context.Context, news Item) (Item, error) {
	item, added, err := w.learn(ctx, news)
	// A saved result is a by-product, and must not make a run that only read the one to undo.
	if err != nil || !added || news.Type == ToolResult {
		return item, err
	}
	return item, w.journal(ctx, news.subject(), news.Source)
}

// LastChange returns the latest run whose changes have not been undone, or "".
func (m *Memory) LastChange(ctx context.Context) (run string, at time.Time, err error) {
	last, err := store.First(ctx, m.DB, (*change).fields, `SELECT changed_at, run_id, subject FROM memory_changes ORDER BY changed_at DESC LIMIT 1`)
	if errors.Is(err, sql.ErrNoRows) {
		err = nil
	}
	return last.run, last.at, err
}

// Changed counts the entities and links whose changes by a run can still be undone.
func (m *Memory) Changed(ctx context.Context, run string) (int, error) {
	return store.First(ctx, m.DB, store.Column[int], `SELECT COUNT(DISTINCT subject) FROM memory_changes WHERE run_id = $1`, run)
}

// Undo takes back what a run's tools saved, expired or linked, and returns the
// entities and links that it restored. It does so by new versions, so history
// keeps both the change and its undoing. It spares what others have changed since.
func (m *Memory) Undo(ctx context.Context, run string) (keys []string, err error) {
	err = m.write(ctx, func(w *writer) error {
		changes, err := store.All(ctx, w, (*change).fields, `SELECT changed_at, run_id, subject FROM memory_changes WHERE run_id = $1 ORDER BY changed_at DESC`, run)
		if err != nil {
			return err
		}
		for _, c := range changes {
			reverted, err := w.revert(ctx, c)
			if err != nil {
				return err
			}
			if reverted {
				keys = append(keys, strings.ReplaceAll(c.subject, "\n", " "))
			}
		}
		return w.exec(ctx, `DELETE FROM memory_changes WHERE run_id = $1`, run)
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(keys)
	return slices.Compact(keys), nil
}

// revert restores the timeline from before a change, if it is still as the
// change left it. That goes by content, so undoing a later change clears the
// way for an earlier one.
func (w *writer) revert(ctx context.Context, c change) (reverted bool, err error) {
	history, err := store.All(ctx, w, (*Item).versionFields, selectVersions+`WHERE subject = $1 ORDER BY valid_from`, c.subject)
	if err != nil {
		return false, err
	}
	knownAt := func(t time.Time) []Item {
		return slices.DeleteFunc(slices.Clone(history), func(it Item) bool { return !it.known().holds(t) })
	}
	before, present := knownAt(c.at.Add(-tick)), knownAt(w.now)
	if !slices.EqualFunc(knownAt(c.at), present, same) {
		return false, nil
	}
	w.advance()
	for _, it := range without(present, before) {
		if err := w.withdraw(ctx, it, w.now); err != nil {
			return false, err
		}
	}
	for _, it := range without(before, present) {
		if _, err := w.believe(ctx, it); err != nil {
			return false, err
		}
	}
	return true, nil
}

func without(items, others []Item) []Item {
	return slices.DeleteFunc(slices.Clone(items), func(it Item) bool {
		return slices.ContainsFunc(others, func(other Item) bool { return same(it, other) })
	})
}
