package usage

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/steward/steward/internal/store"
)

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

// A breakdown holds lines by the name of a day, a model or an action.
type breakdown map[string][]line

func (b breakdown) add(name string, l line) { b[name] = append(b[name], l) }

// Since sums up the requests from a time on. Days are those of the local time zone.
func (l *Ledger) Since(ctx context.Context, from time.Time) (Summary, error) {
	days, models, actions := breakdown{}, breakdown{}, breakdown{}
	cut, err := l.wholeDays(ctx, from, days)
	if err != nil {
		return Summary{}, err
	}
	if err := l.wholeActions(ctx, cut, actions); err != nil {
		return Summary{}, err
	}
	if err := l.minutes(ctx, from, cut, days, actions); err != nil {
		return Summary{}, err
	}
	if err := l.billed(ctx, from, days, actions); err != nil {
		return Summary{}, err
	}
	all := slices.Concat(slices.Collect(maps.Values(days))...)
	for _, line := range all {
		models.add(line.model, line)
	}
	return Summary{l.share("", all), l.shares(days), l.shares(models), l.shares(actions)}, nil
}

// tallyColumns make a line of a tally's rows.
const tallyColumns = `model, sum(requests), sum(input), sum(output), sum(cache_read), sum(cache_write)`

// wholeDays adds the daily totals, which hold everything from the returned
// midnight on. That is the first one after from, and after every total that
// was written in another time zone.
func (l *Ledger) wholeDays(ctx context.Context, from time.Time, days breakdown) (cut time.Time, err error) {
	const longestDay = 25 * time.Hour
	type row struct {
		line
		start store.Time
	}
	cut = midnightFrom(from)
	for r, err := range store.Each(ctx, l.DB, func(r *row) []any { return append(r.fields(), &r.start) },
		`SELECT `+tallyColumns+`, starts_at FROM usage_by_day WHERE starts_at > $1 GROUP BY starts_at, model ORDER BY starts_at`,
		store.Time{Time: from.Add(-longestDay)}) {
		switch {
		case err != nil:
			return cut, err
		case !Midnight(r.start.Time).Equal(r.start.Time):
			clear(days)
			cut = midnightFrom(r.start.Add(longestDay))
		case !r.start.Before(cut):
			days.add(r.start.Local().Format(time.DateOnly), r.line)
		}
	}
	return cut, nil
}

func (l *Ledger) wholeActions(ctx context.Context, from time.Time, actions breakdown) error {
	type row struct {
		line
		action string
	}
	rows, err := store.All(ctx, l.DB, func(r *row) []any { return append(r.fields(), &r.action) },
		`SELECT `+tallyColumns+`, action FROM usage_by_day WHERE starts_at >= $1 GROUP BY action, model`, store.Time{Time: from})
	for _, r := range rows {
		actions.add(r.action, r.line)
	}
	return err
}

// midnightFrom returns the first start of a local day that is not before t.
func midnightFrom(t time.Time) time.Time {
	day := Midnight(t)
	if day.Before(t) {
		return Midnight(day.Add(36 * time.Hour))
	}
	return day
}

// minutes adds the requests themselves. SQL knows no time zones, and every
// zone's days start on a whole minute.
func (l *Ledger) minutes(ctx context.Context, from, to time.Time, days, actions breakdown) error {
	type row struct {
		line
		Account
		at string
	}
	for r, err := range store.Each(ctx, l.DB, func(r *row) []any { return append(r.fields(), &r.at, &r.Purpose, &r.Action) },
		`SELECT `+lineColumns+`, substr(created_at, 1, 16) AS at, purpose, action FROM usage_requests
		WHERE created_at >= $1 AND created_at < $2 GROUP BY model, at, purpose, action`, store.Time{Time: from}, store.Time{Time: to}) {
		if err != nil {
			return err
		}
		at, err := time.Parse("2006-01-02T15:04", r.at)
		if err != nil {
			return err
		}
		days.add(at.Local().Format(time.DateOnly), r.line)
		actions.add(r.label(), r.line)
	}
	return nil
}

func (l *Ledger) shares(groups breakdown) []Share {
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
