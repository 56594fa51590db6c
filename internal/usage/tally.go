package usage

import (
	"context"
	"database/sql"
	"fmt"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/store"
)

// A tally is a table of running totals, with one row for each key and model.
type tally struct{ table, key, marks string }

var (
	byRoot    = tally{"usage_by_root", "root_id", "$6"}
	byQuarter = tally{"usage_by_quarter", "starts_at", "$6"}
	byDay     = tally{"usage_by_day", "starts_at, action", "$6, $7"}
)

// These return lines. The second reads at most 100 rows a model for one day.
const (
	spentByRoot = `SELECT model, requests, input, output, cache_read, cache_write FROM usage_by_root WHERE root_id = $1`
	spentSince  = `SELECT model, sum(requests), sum(input), sum(output), sum(cache_read), sum(cache_write)
		FROM usage_by_quarter WHERE starts_at >= $1 GROUP BY model`
)

func quarterOf(t time.Time) store.Time { return store.Time{Time: t.Truncate(15 * time.Minute)} }

// add counts one request.
func (t tally) add(ctx context.Context, tx *sql.Tx, model string, u steward.Usage, key ...any) error {
	_, err := tx.ExecContext(ctx, fmt.Sprintf(`
		INSERT INTO %s AS t (%s, model, requests, input, output, cache_read, cache_write) VALUES (%s, $1, 1, $2, $3, $4, $5)
		ON CONFLICT (%[2]s, model) DO UPDATE SET requests = t.requests + 1,
			input = t.input + excluded.input, output = t.output + excluded.output,
			cache_read = t.cache_read + excluded.cache_read, cache_write = t.cache_write + excluded.cache_write`, t.table, t.key, t.marks),
		append([]any{model, u.Input, u.Output, u.CacheRead, u.CacheWrite}, key...)...)
	return err
}
