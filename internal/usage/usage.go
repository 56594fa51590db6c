// Package usage counts the tokens of every request, and says what they cost.
package usage

import (
	"context"
	"embed"
	"fmt"
	"iter"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/store"
)

//go:embed migrations
var migrations embed.FS

// Schema is this package's tables.
var Schema = store.Schema{Scope: "usage", Files: migrations}

// A Pricer knows what a model's tokens cost, in US dollars.
type Pricer interface {
	Cost(model string, tokens steward.Usage) (usd float64, known bool)
}

// A Ledger records requests and adds them up.
type Ledger struct {
	DB     *store.DB
	Prices Pricer
}

// An Account is what a request is charged to.
type Account struct {
	Run, Purpose, Action string
}

// Meter wraps a model so that each of its replies is recorded.
func (l *Ledger) Meter(model steward.Model, account Account) steward.Model {
	return steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		return func(yield func(steward.Event, error) bool) {
			for event, err := range model.Stream(ctx, req) {
				if err == nil && event.Kind == steward.EventReply {
					err = l.record(context.WithoutCancel(ctx), account, event.Message.Model, event.Message.Usage)
				}
				if !yield(event, err) || err != nil {
					return
				}
			}
		}
	})
}

func (l *Ledger) record(ctx context.Context, a Account, model string, u steward.Usage) error {
	if _, err := l.DB.Exec(ctx, `
		INSERT INTO usage_requests (run_id, created_at, purpose, action, model, input, output, cache_read, cache_write)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9)`,
		a.Run, store.Now(), a.Purpose, a.Action, model, u.Input, u.Output, u.CacheRead, u.CacheWrite); err != nil {
		return fmt.Errorf("recording usage: %w", err)
	}
	return nil
}

// A Total is what some requests used.
type Total struct {
	Usage    steward.Usage `json:"usage"`
	Cost     *float64      `json:"cost_usd"` // nil if one of their models has no known price
	Requests int           `json:"requests"`
}

// A line is the requests of one model.
type line struct {
	model    string
	requests int
	tokens   steward.Usage
}

const selectLines = `
	SELECT model, count(*), sum(input), sum(output), sum(cache_read), sum(cache_write) FROM usage_requests `

func (l *line) fields() []any {
	return []any{&l.model, &l.requests, &l.tokens.Input, &l.tokens.Output, &l.tokens.CacheRead, &l.tokens.CacheWrite}
}

// OfRuns adds up the requests of some runs.
func (l *Ledger) OfRuns(ctx context.Context, runs []string) (Total, error) {
	total := Total{Cost: new(0.0)}
	for _, run := range runs {
		lines, err := store.All(ctx, l.DB, (*line).fields, selectLines+`WHERE run_id = $1 GROUP BY model`, run)
		if err != nil {
			return Total{}, err
		}
		for _, line := range lines {
			total.Usage, total.Requests = total.Usage.Add(line.tokens), total.Requests+line.requests
			if usd, known := l.Prices.Cost(line.model, line.tokens); !known {
				total.Cost = nil
			} else if total.Cost != nil {
				*total.Cost += usd
			}
		}
	}
	return total, nil
}
