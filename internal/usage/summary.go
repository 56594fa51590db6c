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

// An entry is some requests of one model and action, on one local day.
type entry struct {
	line
	day, action string
}

// Since sums up the requests from a time on. Days are those of the local time zone.
func (l *Ledger) Since(ctx context.Context, from time.Time) (Summary, error) {
	whole, cut, err := l.wholeDays(ctx, from)
	if err != nil {
		return Summary{}, err
	}
	rest, err := l.minutes(ctx, from, cut)
	if err != nil {
		return Summary{}, err
	}
	var all []line
	days, models, actions := map[string][]line{}, map[string][]line{}, map[string][]line{}
	for _, e := range append(whole, rest...) {
		all, days[e.day] = append(all, e.line), append(days[e.day], e.line)
		models[e.model], actions[e.action] = append(models[e.model], e.line), append(actions[e.action], e.line)
	}
	return Summary{l.share("", all), l.shares(days), l.shares(models), l.shares(actions)}, nil
}

// wholeDays reads the daily totals, which hold everything from the returned
// midnight on. That is the first one after from, and after every total that
// was written in another time zone.
func (l *Ledger) wholeDays(ctx context.Context, from time.Time) (entries []entry, cut time.Time, err error) {
	const longestDay = 25 * time.Hour
	type row struct {
		entry
		start store.Time
	}
	rows, err := store.All(ctx, l.DB, func(r *row) []any { return append(r.fields(), &r.start, &r.action) }, `
		SELECT model, requests, input, output, cache_read, cache_write, starts_at, action FROM usage_by_day
		WHERE starts_at > $1 ORDER BY starts_at`, store.Time{Time: from.Add(-longestDay)})
	cut = midnightFrom(from)
	for _, r := range rows {
		switch {
		case !Midnight(r.start.Time).Equal(r.start.Time):
			entries, cut = nil, midnightFrom(r.start.Add(longestDay))
		case !r.start.Before(cut):
			r.day = r.start.Local().Format(time.DateOnly)
			entries = append(entries, r.entry)
		}
	}
	return entries, cut, err
}

// midnightFrom returns the first start of a local day that is not before t.
func midnightFrom(t time.Time) time.Time {
	day := Midnight(t)
	if day.Before(t) {
		return Midnight(day.Add(36 * time.Hour))
	}
	return day
}

// minutes reads the requests themselves. SQL knows no time zones, and every
// zone's days start on a whole minute.
func (l *Ledger) minutes(ctx context.Context, from, to time.Time) (entries []entry, err error) {
	type row struct {
		line
		Account
		at string
	}
	for r, err := range store.Each(ctx, l.DB, func(r *row) []any { return append(r.fields(), &r.at, &r.Purpose, &r.Action) },
		`SELECT `+lineColumns+`, substr(created_at, 1, 16) AS at, purpose, action FROM usage_requests
		WHERE created_at >= $1 AND created_at < $2 GROUP BY model, at, purpose, action`, store.Time{Time: from}, store.Time{Time: to}) {
		if err != nil {
			return nil, err
		}
		at, err := time.Parse("2006-01-02T15:04", r.at)
		if err != nil {
			return nil, err
		}
		entries = append(entries, entry{r.line, at.Local().Format(time.DateOnly), r.label()})
	}
	return entries, nil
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
