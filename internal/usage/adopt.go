package usage

import (
	"context"
	"database/sql"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/store"
)

// A Past is some requests that another program made.
type Past struct {
	Time           time.Time
	Purpose, Model string
	Requests       []steward.Usage
	Billed         float64 // US dollars for them all, or 0 to go by their tokens
}

// Adopt adds past requests to the summaries. They count toward no budget.
func Adopt(ctx context.Context, tx *sql.Tx, p Past) error {
	at := store.Time{Time: p.Time}
	if p.Billed > 0 {
		var u steward.Usage
		for _, request := range p.Requests {
			u = u.Add(request)
		}
		_, err := tx.ExecContext(ctx, `
			INSERT INTO usage_billed (created_at, purpose, model, requests, input, output, cache_read, cache_write, cost_usd)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
			at, p.Purpose, p.Model, len(p.Requests), u.Input, u.Output, u.CacheRead, u.CacheWrite, p.Billed)
		return err
	}
	for _, u := range p.Requests {
		if err := enter(ctx, tx, at, Account{Purpose: p.Purpose}, p.Model, u); err != nil {
			return err
		}
	}
	return nil
}

func (l *Ledger) billed(ctx context.Context, from time.Time, days, actions breakdown) error {
	type row struct {
		line
		Account
		at store.Time
	}
	for r, err := range store.Each(ctx, l.DB, func(r *row) []any { return append(r.fields(), &r.billed, &r.at, &r.Purpose) }, `
		SELECT model, requests, input, output, cache_read, cache_write, cost_usd, created_at, purpose FROM usage_billed
		WHERE created_at >= $1 ORDER BY created_at`, store.Time{Time: from}) {
		if err != nil {
			return err
		}
		days.add(r.at.Local().Format(time.DateOnly), r.line)
		actions.add(r.label(), r.line)
	}
	return nil
}
