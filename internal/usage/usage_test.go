package usage_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/usage"
	"github.com/steward/steward/stewardtest"
)

// prices are dollars for each output token.
type prices map[string]float64

func (p prices) Cost(model string, tokens steward.Usage) (float64, bool) {
	each, known := p[model]
	return each * float64(tokens.Output), known
}

func newLedger(t *testing.T, p prices) *usage.Ledger {
	t.Helper()
	return ledgerIn(t, t.TempDir(), p)
}

func reply(model string, tokens steward.Usage) stewardtest.Step {
	step := stewardtest.Say("four")
	step.Reply.Model, step.Reply.Usage = model, tokens
	return step
}

func spend(t *testing.T, l *usage.Ledger, account usage.Account, budget usage.Budget, steps ...stewardtest.Step) error {
	t.Helper()
	_, err := (&steward.Agent{Model: l.Meter(stewardtest.Script(steps...), account, budget)}).Ask(t.Context(), strings.Repeat("four", 10))
	return err
}

func TestBudgets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, budget, dollar := newLedger(t, prices{"m": 1}), usage.Budget{Run: 2, Day: 3}, reply("m", steward.Usage{Output: 1})
		parent, child, other := usage.Account{Run: "a", Root: "a"}, usage.Account{Run: "b", Root: "a"}, usage.Account{Run: "c", Root: "c"}
		testkit.Check(t, errors.Join(spend(t, l, parent, budget, dollar), spend(t, l, child, budget, dollar)))
		testkit.Fails(t, spend(t, l, parent, budget), "STEWARD_BUDGET_RUN")
		testkit.Check(t, spend(t, l, other, budget, dollar))
		testkit.Fails(t, spend(t, l, other, budget), "STEWARD_BUDGET_DAY")
		testkit.Check(t, spend(t, l, parent, usage.Budget{}, dollar))

		time.Sleep(24 * time.Hour)
		testkit.Check(t, spend(t, l, other, budget, reply("unpriced", steward.Usage{Input: 200_000})))
		testkit.Fails(t, spend(t, l, other, budget), "200000 tokens of a model with no known price")
	})
}

func TestABrokenStreamAndASilentServerAreCountedToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := newLedger(t, prices{"m": 1})
		broken := stewardtest.Fail(&steward.APIError{Model: "m", Temporary: true, Usage: steward.Usage{CacheWrite: 7}})
		testkit.Check(t, spend(t, l, usage.Account{Run: "a"}, usage.Budget{}, broken, reply("m", steward.Usage{})))
		testkit.Equal(t, testkit.Must(l.OfRuns(t.Context(), []string{"a"})).Usage, steward.Usage{Input: 10, Output: 1, CacheWrite: 7})
	})
}

func TestASummaryUsesTodaysPrices(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p := prices{"m": 1}
		l := newLedger(t, p)
		testkit.Check(t, spend(t, l, usage.Account{Purpose: "ask"}, usage.Budget{}, reply("m", steward.Usage{Input: 10, CacheRead: 30, Output: 2})))
		time.Sleep(48 * time.Hour)
		testkit.Check(t, spend(t, l, usage.Account{Action: "digest"}, usage.Budget{}, reply("new", steward.Usage{Input: 20, Output: 5})))

		describe := func(from time.Time) (texts []string) {
			s := testkit.Must(l.Since(t.Context(), from))
			for _, share := range slices.Concat([]usage.Share{s.Share}, s.Models, s.Actions) {
				texts = append(texts, fmt.Sprint(share.Name, " ", share.KnownCost, share.Cost != nil, share.CacheHitRate))
			}
			return append(texts, fmt.Sprint(len(s.Days), " days"))
		}
		testkit.Equal(t, describe(time.Time{}), []string{" 2 false 0.5", "m 2 true 0.75", "new 0 false 0", "(ask) 2 true 0.75", "digest 0 false 0", "2 days"})
		p["new"] = 2
		testkit.Equal(t, describe(time.Now()), []string{" 10 true 0", "new 10 true 0", "digest 10 true 0", "1 days"})
	})
}
