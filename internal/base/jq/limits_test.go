package jq

import (
	"testing"

	"github.com/steward/steward/internal/base/testkit"
)

// The limits are lowered, since reaching the real ones takes many seconds.
func TestRunawaysEnd(t *testing.T) {
	for program, want := range map[string]string{
		`repeat(1)`:                           "stopped after 1000 results",
		`[range(1e12)]`:                       "too much memory (over 8 MB)",
		`def f: 1 + f; f`:                     "too much memory",
		`reduce range(40) as $i ("x"; . + .)`: "too much memory",
	} {
		t.Run(program, func(t *testing.T) {
			query := testkit.Must(Compile(program))
			query.limits = limits{results: 1000, growth: 8 << 20}
			_, err := query.Run(t.Context(), []byte("null"), Options{})
			testkit.Fails(t, err, want)
		})
	}
}
