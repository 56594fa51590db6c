package chat

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/steward/steward/internal/base/testkit"
)

func FuzzSplittingLosesOnlyQuotesAndSpaces(f *testing.F) {
	f.Add(`add "two words" --name='a b' it's "open` + "\nthe rest,\n as it is")
	f.Fuzz(func(t *testing.T, text string) {
		bare := func(text string) string {
			return strings.Map(func(r rune) rune {
				if r == '"' || r == '\'' || unicode.IsSpace(r) {
					return -1
				}
				return r
			}, text)
		}
		if utf8.ValidString(text) {
			testkit.Equal(t, bare(strings.Join(split(text), " ")), bare(text))
		}
	})
}
