package usage

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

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
		if usd, known := l.Prices.Cost(line.model, line.tokens); known {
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
	for _, next := range lines {
		sum := sums[next.model]
		sums[next.model] = line{next.model, sum.requests + next.requests, sum.tokens.Add(next.tokens)}
	}
	return slices.SortedFunc(maps.Values(sums), func(a, b line) int { return cmp.Compare(a.model, b.model) })
}

// runsPerQuery is far below any database's limit on parameters.
const runsPerQuery = 100

// OfRuns adds up the requests of some runs.
func (l *Ledger) OfRuns(ctx context.Context, runs []string) (Total, error) {
	var all []line
	for batch := range slices.Chunk(runs, runsPerQuery) {
		marks, args := make([]string, len(batch)), make([]any, len(batch))
		for i, run := range batch {
			marks[i], args[i] = "$"+strconv.Itoa(i+1), run
		}
		lines, err := store.All(ctx, l.DB, (*line).fields,
			`SELECT `+lineColumns+` FROM usage_requests WHERE run_id IN (`+strings.Join(marks, ", ")+`) GROUP BY model`, args...)
		if err != nil {
			return Total{}, err
		}
		all = append(all, lines...)
	}
	return l.total(all), nil
}

// A Share is the total of one day, model or action, or of them all.
type Share struct {
	Name string `json:"name,omitempty"`
	Total
	KnownCost    float64 `json:"known_cost_usd"` // without the models that have no price
	CacheHitRate float64 `json:"cache_hit_rate"` // of the prompts' tokens, from 0 to 1
}

// A Summary is the spending of a period.
type Summary struct {
	Share
	Days    []Share `json:"by_day"`
	Models  []Share `json:"by_model"`
	Actions []Share `json:"by_action"` // or by purpose, where no action was behind a request
}

// Since sums up the requests from a time on. Days are those of the local time zone.
func (l *Ledger) Since(ctx context.Context, from time.Time) (Summary, error) {
	type minute struct {
		line
		at, purpose, action string
	}
	// SQL knows no time zones, and every zone's days start on a whole minute.
	minutes, err := store.All(ctx, l.DB, func(m *minute) []any { return append(m.fields(), &m.at, &m.purpose, &m.action) },
		`SELECT `+lineColumns+`, substr(created_at, 1, 16) AS at, purpose, action FROM usage_requests
		WHERE created_at >= $1 GROUP BY model, at, purpose, action`, store.Time{Time: from})
	if err != nil {
		return Summary{}, err
	}
	var all []line
	days, models, actions := map[string][]line{}, map[string][]line{}, map[string][]line{}
	for _, m := range minutes {
		at, err := time.Parse("2006-01-02T15:04", m.at)
		if err != nil {
			return Summary{}, err
		}
		day, action := at.Local().Format(time.DateOnly), cmp.Or(m.action, "("+m.purpose+")")
		all, days[day] = append(all, m.line), append(days[day], m.line)
		models[m.model], actions[action] = append(models[m.model], m.line), append(actions[action], m.line)
	}
	return Summary{l.share("", all), l.shares(days), l.shares(models), l.shares(actions)}, nil
}

func (l *Ledger) shares(groups map[string][]line) []Share {
	shares := []Share{}
	for _, name := range slices.Sorted(maps.Keys(groups)) {
		shares = append(shares, l.share(name, groups[name]))
	}
	return shares
}

func (l *Ledger) share(name string, lines []line) Share {
	t := l.total(lines)
	prompts := t.Usage.Input + t.Usage.CacheRead + t.Usage.CacheWrite
	return Share{Name: name, Total: t, KnownCost: t.known, CacheHitRate: float64(t.Usage.CacheRead) / float64(max(1, prompts))}
}
