package recall

import (
	"slices"
	"testing"
	"time"
)

func FuzzAQuestionHasTermsAndPeriods(f *testing.F) {
	f.Add("When did Ada's cats run, on the 3rd of May, 2023 or 2024-02-30?")
	f.Add("how long was I in 東京都 during 1999, last week or in march")
	now := time.Date(2027, 3, 31, 12, 0, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		q := parseQuestion(text, map[uint64]bool{hash("ada"): true, hash("user"): true}, now)
		if len(q.terms) > mostTerms || slices.Contains(q.terms, "") {
			t.Errorf("the terms are %q", q.terms)
		}
		for _, p := range q.periods {
			if p.from >= p.to {
				t.Errorf("%v is empty", p)
			}
		}
	})
}
