package awl

import (
	"strings"

	"github.com/steward/steward/internal/base/spell"
)

// suggest returns the fix for a word that is none of choices.
func suggest(word string, choices []string) string {
	if meant := spell.Nearest(word, choices); meant != "" {
		return didYouMean(meant)
	}
	return "use one of " + strings.Join(choices, ", ")
}

func didYouMean(word string) string { return "did you mean " + quote(word) + "?" }
