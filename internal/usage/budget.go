package usage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
)

// tokensPerDollar turns a budget into a cap for models with no known price.
// It is a price of $5 for a million, between what input and output usually cost.
const tokensPerDollar = 200_000

// ErrBudget is wrapped by the error of a request that was not sent.
var ErrBudget = errors.New("the budget is spent")

// DayBudgetName is in the text of an [ErrBudget] that is about the whole day.
const DayBudgetName = "STEWARD_BUDGET_DAY"

var (
	runBudget = home.Setting[float64]{Name: "STEWARD_BUDGET_RUN", Default: "5", Kind: home.Amount, Help: "US dollars for one run; 0 for no cap"}
	dayBudget = home.Setting[float64]{Name: DayBudgetName, Default: "25", Kind: home.Amount, Help: "US dollars for one day; 0 for no cap"}
)

// Settings describes this package's settings.
func Settings() []home.Info { return []home.Info{runBudget.Info(), dayBudget.Info()} }

// A Budget is in US dollars. Zero is no cap.
type Budget struct {
	Run, Day float64
	// RunSource is what the user must raise when Run is spent, if that is not STEWARD_BUDGET_RUN.
	RunSource string
}

// BudgetFrom reads the budget from the settings.
func BudgetFrom(r *home.Reader) Budget {
	return Budget{Run: runBudget.From(r), Day: dayBudget.From(r)}
}

// Midnight returns the start of the local day.
func Midnight(t time.Time) time.Time {
	year, month, day := t.Local().Date()
	return time.Date(year, month, day, 0, 0, 0, 0, time.Local)
}

// Charged returns how much of a budget t takes, in dollars. That is more than
// its known cost if a model has no price.
func (t Total) Charged() float64 { return t.known + float64(t.unpricedTokens())/tokensPerDollar }

func (t Total) unpricedTokens() int {
	return t.unpriced.Input + t.unpriced.Output + t.unpriced.CacheWrite + t.unpriced.CacheRead/10
}

// check reads the running totals afresh, so that it sees other processes and earlier attempts.
func (l *Ledger) check(ctx context.Context, account Account, budget Budget) error {
	if account.Root != "" {
		source := cmp.Or(budget.RunSource, runBudget.Name)
		if err := l.within(ctx, budget.Run, source, "this run", spentByRoot, account.Root); err != nil {
			return err
		}
	}
	return l.within(ctx, budget.Day, dayBudget.Name, "today", spentSince, quarterOf(Midnight(time.Now())))
}

func (l *Ledger) within(ctx context.Context, limit float64, variable, scope, query string, arg any) error {
	if limit == 0 {
		return nil
	}
	lines, err := store.All(ctx, l.DB, (*line).fields, query, arg)
	if err != nil {
		return fmt.Errorf("checking the budget: %w", err)
	}
	t := l.total(lines)
	unpriced := t.unpricedTokens()
	switch {
	case t.Charged() < limit:
		return nil
	case unpriced == 0:
		return fmt.Errorf("%w: %s has cost $%.2f, and %s is %g; raise it to go on", ErrBudget, scope, t.known, variable, limit)
	}
	return fmt.Errorf("%w: %s has used %d tokens of a model with no known price, and %s=%g allows %.0f; raise it, or put the price in models.yaml",
		ErrBudget, scope, unpriced, variable, limit, max(0, limit-t.known)*tokensPerDollar)
}
