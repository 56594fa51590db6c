// Package usage counts the tokens of every request, says what they cost, and
// keeps runs within their budgets.
package usage

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"iter"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/tokens"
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
	Run, Root       string // Root is the run itself, unless that is a child
	Purpose, Action string
}

// label is the account's name in a [Summary].
func (a Account) label() string { return cmp.Or(a.Action, "("+a.Purpose+")") }

// Meter wraps a model so that each request is first checked against the budget,
// and afterwards recorded. It belongs inside any retrying, since a stream that
// broke off is billed too.
func (l *Ledger) Meter(model steward.Model, account Account, budget Budget) steward.Model {
	return steward.ModelFunc(func(ctx context.Context, req steward.Request) iter.Seq2[steward.Event, error] {
		return func(yield func(steward.Event, error) bool) {
			if err := l.check(ctx, account, budget); err != nil {
				yield(steward.Event{}, err)
				return
			}
			lasting := context.WithoutCancel(ctx)
			var streamed strings.Builder
			for event, err := range model.Stream(ctx, req) {
				streamed.WriteString(event.Text)
				failure, ok := errors.AsType[*steward.APIError](err)
				if ok && (failure.Usage != steward.Usage{} || streamed.Len() > 0) {
					partial := steward.Message{Parts: []steward.Part{steward.TextPart(streamed.String())}, Usage: failure.Usage}
					err = cmp.Or(l.record(lasting, account, failure.Model, counted(req, partial)), err)
				} else if err == nil && event.Kind == steward.EventReply {
					err = l.record(lasting, account, event.Message.Model, counted(req, *event.Message))
				}
				if !yield(event, err) || err != nil {
					return
				}
			}
		}
	})
}

// counted returns a reply's usage. If the server reported none, it is estimated
// from the length of the text, or else no budget would ever be reached.
func counted(req steward.Request, reply steward.Message) steward.Usage {
	if reply.Usage != (steward.Usage{}) {
		return reply.Usage
	}
	return steward.Usage{Input: tokens.In(req), Output: tokens.In(steward.Request{Messages: []steward.Message{reply}})}
}

func (l *Ledger) record(ctx context.Context, a Account, model string, u steward.Usage) error {
	err := l.DB.Write(ctx, func(tx *sql.Tx) error {
		now := store.Now()
		if err := enter(ctx, tx, now, a, model, u); err != nil {
			return err
		}
		if err := byRoot.add(ctx, tx, model, u, a.Root); err != nil {
			return err
		}
		return byQuarter.add(ctx, tx, model, u, quarterOf(now.Time))
	})
	if err != nil {
		return fmt.Errorf("recording usage: %w", err)
	}
	return nil
}

// enter puts a request where summaries look.
func enter(ctx context.Context, tx *sql.Tx, at store.Time, a Account, model string, u steward.Usage) error {
	if _, err := tx.ExecContext(ctx, `
		INSERT INTO usage_requests (run_id, root_id, created_at, purpose, action, model, input, output, cache_read, cache_write)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		a.Run, a.Root, at, a.Purpose, a.Action, model, u.Input, u.Output, u.CacheRead, u.CacheWrite); err != nil {
		return err
	}
	return byDay.add(ctx, tx, model, u, store.Time{Time: Midnight(at.Time)}, a.label())
}
