package spell_test

import (
	"strings"
	"testing"

	"github.com/steward/steward/internal/base/spell"
)

func TestNearest(t *testing.T) {
	long := strings.Repeat("a", 65)
	candidates := []string{"recall", "remember", "remembers", "Größe", "if", long}
	for word, want := range map[string]string{
		"recal":     "recall",
		"reacll":    "recall", // a swap is one slip
		"RECALL":    "recall",
		"rememberz": "remember", // the first of two that are as near
		"remembers": "remembers",
		"grüße":     "Größe",
		"it":        "", // too short to have a slip
		"forget":    "",
		"":          "",
		long:        "",
	} {
		if got := spell.Nearest(word, candidates); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
