package web

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/usage"
)

// usagePeriods are the numbers of days that the page offers.
var usagePeriods = []int{7, 30, 90, 365}

// maxShares is the most models or actions in a chart.
const maxShares = 12

type usageView struct {
	Periods []int
	Days    int
	Tokens  bool // is what the charts measure, and not cost

	Total           usageRow
	Budget          usage.Budget
	Charged         float64 // today, against the budget
	Spent, Hits     dayChart
	Models, Actions shareChart
	ByDay           []usageRow // the latest first
}

// A usageRow is a share, with the words for it.
type usageRow struct {
	usage.Share
	Dollars, Tokens, Hits string
	Value                 float64 // in the chosen measure
	Amount                string  // that value
	Bar                   percent
}

// A shareChart ranks models or actions.
type shareChart struct {
	Title    string
	Top, All []usageRow
}

func (s *Server) usagePage(r *http.Request) (page, error) {
	days, _ := strconv.Atoi(cmp.Or(r.FormValue("days"), "30"))
	if !slices.Contains(usagePeriods, days) {
		return page{}, invalid("The number of days must be one of %v.", usagePeriods)
	}
	settings := &home.Reader{Home: s.assistant.Home}
	v := usageView{Periods: usagePeriods, Days: days, Budget: usage.BudgetFrom(settings)}
	if err := settings.Err; err != nil {
		return page{}, err
	}
	noon := usage.Midnight(time.Now()).Add(12 * time.Hour) // some days have no midnight
	summary, err := s.assistant.Usage.Since(r.Context(), usage.Midnight(noon.AddDate(0, 0, 1-days)))
	if err != nil {
		return page{}, err
	}
	// Local models are free, and charts of their cost would be blank.
	v.Tokens = r.FormValue("by") == "tokens" || r.FormValue("by") == "" && summary.Requests > 0 && summary.KnownCost == 0
	v.Total, v.Models, v.Actions = v.row(summary.Share), v.rank("By model", summary.Models), v.rank("By action", summary.Actions)

	byName := map[string]usageRow{}
	for _, day := range slices.Backward(summary.Days) {
		byName[day.Name] = v.row(day)
		v.ByDay = append(v.ByDay, byName[day.Name])
	}
	var spent, hits []dayValue
	for back := days - 1; back >= 0; back-- {
		date := noon.AddDate(0, 0, -back)
		day, used := byName[date.Format(time.DateOnly)]
		spent, hits = append(spent, dayValue{date, day.Value, day.Amount, used}), append(hits, dayValue{date, 100 * day.CacheHitRate, day.Hits, used})
		v.Charged = day.Charged()
	}
	if v.Tokens {
		v.Spent = newDayChart(spent, 0, 0, func(n float64) string { return compact(int(n)) })
	} else {
		v.Spent = newDayChart(spent, 0, v.Budget.Day, func(usd float64) string { return "$" + strconv.FormatFloat(usd, 'g', 6, 64) })
	}
	v.Hits = newDayChart(hits, 100, 0, func(n float64) string { return strconv.Itoa(int(n)) + "%" })
	return page{Title: "Usage", View: "usage", Data: v}, nil
}

func (v usageView) row(s usage.Share) usageRow {
	tokens := s.Usage.Input + s.Usage.Output + s.Usage.CacheRead + s.Usage.CacheWrite
	row := usageRow{Share: s, Dollars: money(s.Cost), Tokens: compact(tokens), Hits: strconv.FormatFloat(100*s.CacheHitRate, 'f', 0, 64) + "%"}
	if s.Cost == nil && s.KnownCost > 0 {
		row.Dollars = money(s.KnownCost) + "+"
	}
	if row.Value, row.Amount = s.KnownCost, row.Dollars; v.Tokens {
		row.Value, row.Amount = float64(tokens), row.Tokens
	}
	return row
}

func (v usageView) rank(title string, shares []usage.Share) shareChart {
	rows := make([]usageRow, len(shares))
	for i, share := range shares {
		rows[i] = v.row(share)
	}
	slices.SortStableFunc(rows, func(a, b usageRow) int { return cmp.Compare(b.Value, a.Value) })
	for i, row := range rows {
		rows[i].Bar = part(row.Value, rows[0].Value)
	}
	return shareChart{title, rows[:min(len(rows), maxShares)], rows}
}

// Used returns how much of the day's budget is gone.
func (v usageView) Used() percent { return part(v.Charged, v.Budget.Day) }

// compact shows a count to about three figures.
func compact(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	value, units := float64(n)/1000, "kMBT"
	for value >= 999.5 && len(units) > 1 {
		value, units = value/1000, units[1:]
	}
	return strconv.FormatFloat(value, 'g', 3, 64) + units[:1]
}
