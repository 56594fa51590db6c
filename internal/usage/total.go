package usage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/store"
)

// A Total is what some requests used.
type Total struct {
	Usage    steward.Usage `json:"usage"`
	Cost     *float64      `json:"cost_usd"` // nil if one of their models has no known price
	Requests int           `json:"requests"`

	known    float64       // the cost of the models that have one
	unpriced steward.Usage // the tokens of the others
}

// A line is some requests of one model.
type line struct {
	model    string
	requests int
	tokens   steward.Usage
	billed   float64 // what they cost, if that does not follow from their tokens
}

const lineColumns = `model, count(*), sum(input), sum(output), sum(cache_read), sum(cache_write)`

func (l *line) fields() []any {
	return []any{&l.model, &l.requests, &l.tokens.Input, &l.tokens.Output, &l.tokens.CacheRead, &l.tokens.CacheWrite}
}

func (l *Ledger) total(lines []line) Total {
	var t Total
	priced := true
	for _, line := range byModel(lines) { // looking up a price is slow, so do it once a model
		t.Usage, t.Requests = t.Usage.Add(line.tokens), t.Requests+line.requests
		if line.billed > 0 {
			t.known += line.billed
		} else if usd, known := l.Prices.Cost(line.model, line.tokens); known {
			t.known += usd
		} else {
			t.unpriced, priced = t.unpriced.Add(line.tokens), false
		}
	}
	if priced {
		t.Cost = new(t.known)
	}
	return t
}

// byModel merges the lines of each model. They are sorted, so that rounding is the same each time.
func byModel(lines []line) []line {
	sums := map[string]line{}
	var billed []line // kept apart, since their tokens are not to be priced
	for _, next := range lines {
		if next.billed > 0 {
			billed = append(billed, next)
			continue
		}
		sum := sums[next.model]
		sums[next.model] = line{model: next.model, requests: sum.requests + next.requests, tokens: sum.tokens.Add(next.tokens)}
	}
	return append(billed, slices.SortedFunc(maps.Values(sums), func(a, b line) int { return cmp.Compare(a.model, b.model) })...)
}

// runsPerQuery is far below any database's limit on parameters.
const runsPerQuery = 100

// OfRuns adds up the requests of some runs.
func (l *Ledger) OfRuns(ctx context.Context, runs []string) (Total, error) {
	var all []line
	for batch := range slices.Chunk(runs, runsPerQuery) {
		marks, args := parameters(batch)
		lines, err := store.All(ctx, l.DB, (*line).fields,
			`SELECT `+lineColumns+` FROM usage_requests WHERE run_id IN (`+marks+`) GROUP BY model`, args...)
		if err != nil {
			return Total{}, err
		}
		all = append(all, lines...)
	}
	return l.total(all), nil
}

// OfRoots returns the total of each of some runs that are nobody's child, with their descendants.
func (l *Ledger) OfRoots(ctx context.Context, roots []string) ([]Total, error) {
	type row struct {
		line
		root string
	}
	totals := make([]Total, 0, len(roots))
	for batch := range slices.Chunk(roots, runsPerQuery) {
		marks, args := parameters(batch)
		lines := map[string][]line{}
		for r, err := range store.Each(ctx, l.DB, func(r *row) []any { return append(r.fields(), &r.root) },
			`SELECT model, requests, input, output, cache_read, cache_write, root_id FROM usage_by_root WHERE root_id IN (`+marks+`)`, args...) {
			if err != nil {
				return nil, err
			}
			lines[r.root] = append(lines[r.root], r.line)
		}
		for _, root := range batch {
			totals = append(totals, l.total(lines[root]))
		}
	}
	return totals, nil
}

// parameters returns the list and the arguments for an IN.
func parameters(values []string) (marks string, args []any) {
	names := make([]string, len(values))
	for i, value := range values {
		names[i], args = "$"+strconv.Itoa(i+1), append(args, value)
	}
	return strings.Join(names, ", "), args
}
