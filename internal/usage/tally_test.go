package usage_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/usage"
	"github.com/steward/steward/stewardtest"
)

func ledgerIn(t testing.TB, dir string, p usage.Pricer) *usage.Ledger {
	t.Helper()
	db := testkit.Must(store.Open(t.Context(), testkit.Database(filepath.Join(dir, "state.db")), usage.Schema))
	t.Cleanup(func() { db.Close() })
	return &usage.Ledger{DB: db, Prices: p}
}

func TestTheCheckSeesOtherWritersAndTodaysPrices(t *testing.T) {
	dir, p, dollar := t.TempDir(), prices{"m": 1}, reply("m", steward.Usage{Output: 1})
	one, other := ledgerIn(t, dir, p), ledgerIn(t, dir, p)
	account, budget := usage.Account{Run: "a", Root: "a"}, usage.Budget{Run: 2, RunSource: "--budget"}
	testkit.Check(t, errors.Join(spend(t, one, account, budget, dollar), spend(t, other, account, budget, dollar)))
	testkit.Fails(t, spend(t, one, account, budget), "this run has cost $2.00, and --budget is 2")
	p["m"] = 0.5
	testkit.Check(t, spend(t, one, account, budget, dollar))
}

func TestTheDayFollowsTheTimeZone(t *testing.T) {
	defer func(zone *time.Location) { time.Local = zone }(time.Local)
	synctest.Test(t, func(t *testing.T) { // which starts at midnight in UTC
		l, budget := newLedger(t, prices{"m": 1}), usage.Budget{Day: 1}
		time.Sleep(18*time.Hour + 14*time.Minute)
		testkit.Check(t, spend(t, l, usage.Account{}, usage.Budget{}, reply("m", steward.Usage{Output: 10})))
		time.Sleep(time.Minute)
		testkit.Check(t, spend(t, l, usage.Account{}, usage.Budget{}, reply("m", steward.Usage{Output: 1})))

		time.Local = time.FixedZone("Kathmandu", (5*60+45)*60) // where a day has just begun
		testkit.Fails(t, spend(t, l, usage.Account{}, budget), "today has cost $1.00")
		time.Local = time.FixedZone("Los Angeles", -8*60*60)
		testkit.Fails(t, spend(t, l, usage.Account{}, budget), "today has cost $11.00")
	})
}

type countedPrices struct{ lookups int }

func (p *countedPrices) Cost(_ string, tokens steward.Usage) (float64, bool) {
	p.lookups++
	return float64(tokens.Output), true
}

// family stores one request for each of n runs.
func family(t testing.TB, l *usage.Ledger, n int) (runs []string) {
	t.Helper()
	testkit.Must(l.DB.Exec(t.Context(), `
		WITH RECURSIVE runs (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM runs WHERE i + 1 < $1)
		INSERT INTO usage_requests SELECT 'r' || i, 'r0', $2, '', '', 'm', 0, 1, 0, 0 FROM runs`, n, store.Now()))
	for i := range n {
		runs = append(runs, fmt.Sprint("r", i))
	}
	return runs
}

func TestALargeFamilyIsAddedUpAndPricedOnce(t *testing.T) {
	p := new(countedPrices)
	l := ledgerIn(t, t.TempDir(), p)
	total := testkit.Must(l.OfRuns(t.Context(), family(t, l, 50_000)[1:]))
	testkit.Equal(t, []int{total.Requests, int(*total.Cost), p.lookups}, []int{49_999, 49_999, 1})
}

func BenchmarkOfRuns(b *testing.B) {
	for _, n := range []int{5000, 50_000} {
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			l := ledgerIn(b, b.TempDir(), prices{"m": 1})
			runs := family(b, l, n)
			for b.Loop() {
				testkit.Must(l.OfRuns(b.Context(), runs))
			}
		})
	}
}

// BenchmarkMeter checks and records a request, after so many earlier ones of the same run and day.
func BenchmarkMeter(b *testing.B) {
	for _, earlier := range []int{0, 10_000} {
		b.Run(fmt.Sprint(earlier), func(b *testing.B) {
			l := ledgerIn(b, b.TempDir(), prices{"m": 0})
			request := func(ctx context.Context) {
				model := l.Meter(stewardtest.Script(reply("m", steward.Usage{Output: 1})), usage.Account{Run: "a", Root: "a"}, usage.Budget{Run: 1, Day: 1})
				for _, err := range model.Stream(ctx, steward.Request{}) {
					testkit.Check(b, err)
				}
			}
			for range earlier {
				request(b.Context())
			}
			for b.Loop() {
				request(b.Context())
			}
		})
	}
}

// The daily totals must give what the requests themselves do, whichever zones wrote and read them.
func TestASummaryAgreesWithItsRequestsInEveryZone(t *testing.T) {
	defer func(zone *time.Location) { time.Local = zone }(time.Local)
	zones := []*time.Location{time.UTC, time.FixedZone("Kathmandu", (5*60+45)*60), time.FixedZone("Honolulu", -10*60*60), time.FixedZone("Kiritimati", 14*60*60)}
	synctest.Test(t, func(t *testing.T) {
		l, random := newLedger(t, prices{"m": 1}), rand.New(rand.NewPCG(1, 2))
		var times []time.Time
		for i := range 120 {
			if i%20 == 0 {
				time.Local = zones[random.IntN(len(zones))]
			}
			time.Sleep(time.Duration(random.Int64N(int64(12 * time.Hour))))
			testkit.Check(t, spend(t, l, usage.Account{}, usage.Budget{}, reply("m", steward.Usage{Output: 1})))
			times = append(times, time.Now())
		}
		for _, time.Local = range zones {
			for i := 0; i < len(times); i += 3 {
				from, want, got := times[i].Truncate(time.Microsecond), map[string]int{}, map[string]int{}
				for _, at := range times[i:] {
					want[at.Local().Format(time.DateOnly)]++
				}
				summary := testkit.Must(l.Since(t.Context(), from))
				for _, day := range summary.Days {
					got[day.Name] = day.Requests
				}
				testkit.Equal(t, got, want)
				testkit.Equal(t, summary.Actions[0].Requests, len(times)-i)
			}
		}
	})
}

func TestRootsAreAddedUpWithTheirChildren(t *testing.T) {
	l := newLedger(t, prices{"m": 1})
	for _, account := range []usage.Account{{Run: "a", Root: "a"}, {Run: "child", Root: "a"}, {Run: "b", Root: "b"}} {
		testkit.Check(t, spend(t, l, account, usage.Budget{}, reply("m", steward.Usage{Output: 1})))
	}
	totals := testkit.Must(l.OfRoots(t.Context(), []string{"b", "idle", "a"}))
	testkit.Equal(t, []float64{*totals[0].Cost, *totals[1].Cost, *totals[2].Cost}, []float64{1, 0, 2})
}
