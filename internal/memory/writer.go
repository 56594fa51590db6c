package memory

import (
	"cmp"
	"context"
	"database/sql"
	"slices"
	"time"

	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/store"
)

// A writer changes memory and its index in one transaction.
type writer struct {
	tx       *sql.Tx
	now      time.Time // the transaction time of the change in hand
	turns    int64
	docs     []recall.Doc
	prepared map[string]*sql.Stmt // an import runs the same few statements for every line
}

func (m *Memory) write(ctx context.Context, change func(w *writer) error) error {
	return m.DB.Write(ctx, func(tx *sql.Tx) error { return m.writeIn(ctx, tx, change) })
}

func (m *Memory) writeIn(ctx context.Context, tx *sql.Tx, change func(w *writer) error) error {
	w := &writer{tx: tx, prepared: map[string]*sql.Stmt{}}
	// The update changes nothing, but makes writers queue on any database.
	err := tx.QueryRowContext(ctx, `UPDATE memory_clock SET turns = turns RETURNING latest, turns`).Scan((*moment)(&w.now), &w.turns)
	if err != nil {
		return err
	}
	w.advance()
	if err := change(w); err != nil {
		return err
	}
	if len(w.docs) > 0 {
		if err := m.Index.Put(ctx, tx, w.docs...); err != nil {
			return err
		}
	}
	return w.exec(ctx, `UPDATE memory_clock SET latest = $1, turns = $2`, moment(w.now), w.turns)
}

// advance starts a new change. Its time is after every earlier one's, and
// after the present, about which someone may already have had an answer.
func (w *writer) advance() { w.now = later(w.now, store.Now().Time).Add(tick) }

func (w *writer) statement(ctx context.Context, query string) (stmt *sql.Stmt, err error) {
	if stmt = w.prepared[query]; stmt == nil {
		stmt, err = w.tx.PrepareContext(ctx, query)
		w.prepared[query] = stmt
	}
	return stmt, err
}

// QueryContext implements [store.Querier].
func (w *writer) QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error) {
	stmt, err := w.statement(ctx, query) //nolint:sqlclosecheck // closed with the transaction
	if err != nil {
		return nil, err
	}
	return stmt.QueryContext(ctx, args...)
}

// changed runs a statement, and says whether it changed a row.
func (w *writer) changed(ctx context.Context, query string, args ...any) (bool, error) {
	stmt, err := w.statement(ctx, query) //nolint:sqlclosecheck // closed with the transaction
	if err != nil {
		return false, err
	}
	result, err := stmt.ExecContext(ctx, args...)
	if err != nil {
		return false, err
	}
	rows, err := result.RowsAffected()
	return rows > 0, err
}

func (w *writer) exec(ctx context.Context, query string, args ...any) error {
	_, err := w.changed(ctx, query, args...)
	return err
}

func (w *writer) index(it Item) {
	if it.Kind != KindLink {
		w.docs = append(w.docs, it.doc())
	}
}

// insert stores a version with the times that it has.
func (w *writer) insert(ctx context.Context, it Item) (Item, error) {
	it.ID, it.Confidence = it.versionID(), cmp.Or(it.Confidence, 1)
	w.index(it)
	return it, w.exec(ctx, `INSERT INTO memory_versions (`+versionColumns+`, subject)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18)`,
		append(it.versionFields(), it.subject())...)
}

// believe stores a version that is believed from now on.
func (w *writer) believe(ctx context.Context, it Item) (Item, error) {
	it.TxFrom, it.TxTo = w.now, time.Time{}
	return w.insert(ctx, it)
}

// withdraw ends the belief in a version.
func (w *writer) withdraw(ctx context.Context, it Item, at time.Time) error {
	it.TxTo = at
	w.index(it)
	return w.exec(ctx, `UPDATE memory_versions SET tx_to = $1 WHERE id = $2`, moment(at), it.ID)
}

// timeline returns what is believed of a subject, in order of valid time. The
// periods never overlap.
func (w *writer) timeline(ctx context.Context, subject string) ([]Item, error) {
	return store.All(ctx, w, (*Item).versionFields, selectVersions+`WHERE subject = $1 AND tx_to IS NULL ORDER BY valid_from`, subject)
}

// vacate takes a period out of a timeline, and says whether anything was in it.
// The parts of a version that lie outside it live on as new versions.
func (w *writer) vacate(ctx context.Context, timeline []Item, gap period) (found bool, err error) {
	for _, old := range timeline {
		if !old.valid().overlaps(gap) {
			continue
		}
		found = true
		if err := w.withdraw(ctx, old, w.now); err != nil {
			return false, err
		}
		if before := old; old.ValidFrom.Before(gap.from) {
			before.ValidTo = gap.from
			if _, err := w.believe(ctx, before); err != nil {
				return false, err
			}
		}
		if after := old; !gap.to.IsZero() && old.valid().endsAfter(gap.to) {
			after.ValidFrom = gap.to
			if _, err := w.believe(ctx, after); err != nil {
				return false, err
			}
		}
	}
	return found, nil
}

// learn slots news into its subject's timeline. It returns the version that
// holds the news, and whether that is a new one.
func (w *writer) learn(ctx context.Context, news Item) (_ Item, added bool, err error) {
	news.Time, news.ValidFrom = cmp.Or(news.Time, w.now), cmp.Or(news.ValidFrom, w.now)
	if !news.valid().endsAfter(news.ValidFrom) {
		return Item{}, false, errBackwards
	}
	timeline, err := w.timeline(ctx, news.subject())
	if err != nil {
		return Item{}, false, err
	}
	end := cmp.Or(news.ValidTo, nextStart(timeline, news.ValidFrom))
	if i := slices.IndexFunc(timeline, validAt(news.ValidFrom)); i >= 0 && news.repeats(timeline[i]) {
		// To repeat a fact that has expired is news: it holds after all.
		if belief := timeline[i]; belief.ValidTo.Equal(end) || belief.valid().endsAfter(w.now) {
			return belief, false, nil
		}
	}
	news.ValidTo = end
	if _, err := w.vacate(ctx, timeline, news.valid()); err != nil {
		return Item{}, false, err
	}
	news, err = w.believe(ctx, news)
	return news, true, err
}

// nextStart returns when the first version after t starts, or the zero time.
func nextStart(timeline []Item, t time.Time) time.Time {
	for _, it := range timeline {
		if it.ValidFrom.After(t) {
			return it.ValidFrom
		}
	}
	return time.Time{}
}

func validAt(t time.Time) func(Item) bool {
	return func(it Item) bool { return it.valid().holds(t) }
}
