package policy

import (
	"slices"
	"testing"
)

// A grant is stored as quoted words, so they must be read back as the same words.
func FuzzALinesWordsSurviveQuoting(f *testing.F) {
	for _, seed := range []string{`git log -n 3 | head`, `a "b c" 'd"e' f\ g > out 2>&1`, `x $(y) "$z"`, "a \\\n b; c *.go", `a "it's" ''`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		parsed, ok := parseLine(text)
		if !ok {
			return
		}
		for _, c := range parsed.commands {
			words := append([]string{"x"}, c.words...)
			again, ok := parseLine(quoteWords(words))
			if ok && (len(again.commands) != 1 || len(again.files) != 0 || !slices.Equal(again.commands[0].words, words)) {
				t.Errorf("%q is quoted as %q, which reads as %+v", words, quoteWords(words), again)
			}
		}
	})
}
