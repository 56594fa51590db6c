package memory

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"time"

	"github.com/steward/steward/internal/store"
)

// errOwnBelief says that memory has come to a belief of its own, which stands.
var errOwnBelief = errors.New("memory has its own version of it, which stands")

// Adopt stores a fact or a link of another program's, with the four times that
// it has there. If memory has since learnt otherwise, it goes into the history
// as believed until then, and is superseded.
func (m *Memory) Adopt(ctx context.Context, tx *sql.Tx, it Item) (superseded bool, err error) {
	if it, err = m.vetForeign(it); err != nil {
		return false, err
	}
	err = m.writeIn(ctx, tx, func(w *writer) error {
		w.now = later(w.now, later(it.TxFrom, it.TxTo))
		if _, err := w.restore(ctx, it); !errors.Is(err, errClash) {
			return err
		}
		history, err := store.All(ctx, w, (*Item).versionFields, selectVersions+`WHERE subject = $1 ORDER BY tx_from`, it.subject())
		if err != nil {
			return err
		}
		rival := history[slices.IndexFunc(history, it.clashes)]
		if superseded = rival.Text != it.Text; rival.TxFrom.After(it.TxFrom) {
			it.TxTo = rival.TxFrom
			_, err = w.restore(ctx, it)
		} else if superseded {
			err = errOwnBelief
		}
		return err
	})
	return superseded, err
}

// Readopt replaces what was adopted with what the other program has made of it
// since, unless it has been changed, ended or erased here.
func (m *Memory) Readopt(ctx context.Context, tx *sql.Tx, it Item) error {
	it, err := m.vetForeign(it)
	if err != nil {
		return err
	}
	return m.writeIn(ctx, tx, func(w *writer) error {
		timeline, err := w.timeline(ctx, it.subject())
		if err != nil {
			return err
		}
		// A version whose period was shortened keeps its source, but is younger than its text.
		if len(timeline) != 1 || timeline[0].Source != it.Source || !timeline[0].Time.Equal(timeline[0].TxFrom) {
			return errOwnBelief
		}
		if err := w.withdraw(ctx, timeline[0], w.now); err != nil || !it.TxTo.IsZero() {
			return err
		}
		it.Time = w.now
		_, err = w.believe(ctx, it)
		return err
	})
}

func (m *Memory) vetForeign(it Item) (Item, error) {
	it.ValidFrom = cmp.Or(it.ValidFrom, it.TxFrom)
	switch {
	case it.TxFrom.IsZero():
		return it, InvalidError("tx_from is missing")
	case later(it.TxFrom, it.TxTo).After(time.Now().Add(skew)):
		return it, InvalidError("tx_from and tx_to cannot be in the future")
	case !it.valid().endsAfter(it.ValidFrom):
		return it, errBackwards
	}
	return m.vet(it)
}

// clashes says whether two versions were ever both believed of one moment.
func (it Item) clashes(other Item) bool {
	return it.valid().overlaps(other.valid()) && it.known().overlaps(other.known())
}

// AdoptUses adds to the count of how often an entity was recalled, if memory has it.
func AdoptUses(ctx context.Context, tx *sql.Tx, entity string, uses int, last time.Time) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO memory_uses (subject, uses, last_used) SELECT subject, CAST($2 AS BIGINT), $3 FROM memory_versions WHERE subject = $1 LIMIT 1
		ON CONFLICT (subject) DO UPDATE SET uses = memory_uses.uses + excluded.uses`, entity, uses, store.Time{Time: last})
	return err
}
