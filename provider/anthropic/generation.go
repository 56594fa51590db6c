package anthropic

import (
	"strconv"
	"strings"
)

// A generation is a Claude version times ten, so 46 is Claude 4.6. It is 0
// for any other model. Going by number, not by a list of names, lets a model
// that is newer than this package work.
type generation int

// generationOf reads names such as "claude-3-5-haiku-latest",
// "claude-opus-4@20250514" and "us.anthropic.claude-sonnet-4-6-v1:0".
func generationOf(name string) generation {
	_, rest, ok := strings.Cut(strings.ToLower(name), "claude-")
	if !ok {
		return 0
	}
	words := strings.FieldsFunc(rest, func(r rune) bool { return strings.ContainsRune("-.@", r) })
	for i, word := range words {
		major, ok := versionNumber(word)
		if !ok {
			continue
		}
		minor := 0
		if i+1 < len(words) {
			minor, _ = versionNumber(words[i+1])
		}
		return generation(10*major + min(minor, 9))
	}
	if strings.HasPrefix(rest, "mythos") || strings.HasPrefix(rest, "fable") {
		return 50 // these lines have names with no number, but none that is old
	}
	return 0
}

// versionNumber tells a number in a version from a date or a word.
func versionNumber(word string) (int, bool) {
	n, err := strconv.Atoi(word)
	if err != nil || len(word) > 2 {
		return 0, false
	}
	return n, true
}

func (g generation) thinksAdaptively() bool { return g >= 46 }

// maxTokens is a limit on output that every model of the generation accepts.
func (g generation) maxTokens() int {
	switch {
	case g >= 45:
		return 64_000
	case g >= 37:
		return 32_000
	case g >= 35, g == 0:
		return 8192
	}
	return 4096
}
