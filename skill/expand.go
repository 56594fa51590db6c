package skill

import (
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/steward/steward/internal/base/lazy"
)

// placeholder also matches an escape and an amount of money, to keep them whole.
var placeholder = lazy.Regexp(`\\?\$(ARGUMENTS\[\d+\]|ARGUMENTS\b|\d+([.,]\d+)?)`)

// Expand returns the body with the text that a person typed after the skill's
// name put in place:
//
//	$ARGUMENTS     all of it, as typed
//	$ARGUMENTS[N]  word N, counting from 0
//	$N             word N, counting from 1; or from 0, if the body has $0 or $ARGUMENTS[N]
//
// Quotes group words, as in a shell. What is put in is not expanded again. An
// amount such as $1.50 stays, as does a placeholder that has no word, and \$1
// gives $1. If no placeholder took any of the arguments, they are appended.
func (s Skill) Expand(arguments string) string {
	arguments = strings.TrimSpace(arguments)
	words := split(arguments)
	first := 1
	if slices.ContainsFunc(placeholder().FindAllString(s.Body, -1), countsFromZero) {
		first = 0
	}
	placed := false
	body := placeholder().ReplaceAllStringFunc(s.Body, func(match string) string {
		if literal, escaped := strings.CutPrefix(match, `\`); escaped {
			return literal
		}
		if match == "$ARGUMENTS" {
			placed = true
			return arguments
		}
		n, err := strconv.Atoi(strings.Trim(match, "$ARGUMENTS[]"))
		if n -= first; err != nil || n < 0 || n >= len(words) {
			return match
		}
		placed = true
		return words[n]
	})
	if !placed && arguments != "" {
		body += "\n\nARGUMENTS: " + arguments
	}
	return body
}

func countsFromZero(match string) bool {
	return match == "$0" || strings.HasPrefix(match, "$ARGUMENTS[")
}

// split divides text into words as a shell would, but expands nothing and
// forgives prose: an apostrophe, a quote that is never closed and the
// backslashes of a Windows path are ordinary characters.
func split(text string) (words []string) {
	var (
		runes  = []rune(text)
		word   []rune
		inWord bool // even if word is empty, as after ""
		quote  rune
	)
	for i := 0; i < len(runes); i++ {
		r, rest := runes[i], runes[i+1:]
		apostrophe := r == '\'' && i > 0 && unicode.IsLetter(runes[i-1])
		switch {
		case r == '\\' && quote != '\'' && len(rest) > 0 && strings.ContainsRune(`"'\ `, rest[0]):
			word = append(word, rest[0])
			i++
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\'') && !apostrophe && slices.Contains(rest, r):
			quote = r
		case quote == 0 && unicode.IsSpace(r):
			if inWord {
				words = append(words, string(word))
			}
			word, inWord = word[:0], false
			continue
		default:
			word = append(word, r)
		}
		inWord = true
	}
	if inWord {
		words = append(words, string(word))
	}
	return words
}
