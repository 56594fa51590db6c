package web_test

import (
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

func TestUsageIsShownAgainstTheBudget(t *testing.T) {
	s := newSite(t, "STEWARD_BUDGET_DAY=4", "STEWARD_BUDGET_RUN=0")
	s.shows("/usage", "Nothing spent in 30 days", "No cap for a run")
	s.ask("", "Hello", testkit.Reply{Text: "Hi", Input: 1000, Output: 299_750})
	s.shows("/usage?days=7", "$3.00 <small>of $4.00", `<rect width="75.00%"`, "Budget: $4 a day", "gpt-4o", "(ask)", "<td>299,750</td>")
	s.shows("/usage?by=tokens", ": 301k</title>", "!Budget: $4")
}
