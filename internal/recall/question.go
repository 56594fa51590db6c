package recall

import (
	"cmp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// A question is what the text of a query tells the ranking.
type question struct {
	terms    []string
	topic    string // the text to embed
	about    uint64 // the speaker whose turns it asks about, or 0
	periods  []period
	asksWhen bool
	vague    bool // it has no subject, like "hello" or "what is 2+2"
}

// mostTerms bounds the cost of a long message.
const mostTerms = 48

func parseQuestion(text string, speakers map[uint64]bool, now time.Time) question {
	q := question{topic: withoutNames(text, speakers), periods: periodsIn(text, now), vague: true}
	all := words(text)
	q.about = speakerMeant(all, speakers)
	var subject []string
	for i, word := range all {
		if word == "when" || word == "long" && i > 0 && all[i-1] == "how" {
			q.asksWhen = true
		}
		if stopWords[word] || insidePair(all, i) {
			continue
		}
		subject = append(subject, word)
		q.vague = q.vague && (smallTalk[word] || isSmallNumber(word))
	}
	if len(subject) == 0 {
		subject = all // "The Who"
	}
	for _, word := range subject {
		if t := term(word); !slices.Contains(q.terms, t) {
			q.terms = append(q.terms, t)
		}
		if len(q.terms) == mostTerms {
			break
		}
	}
	return q
}

func isSmallNumber(word string) bool {
	return len(word) < 3 && strings.Trim(word, "0123456789") == ""
}

// speakerMeant returns the first speaker whom the words name. Failing that, a
// question about "me" and not "you" is about the user.
func speakerMeant(words []string, speakers map[uint64]bool) uint64 {
	var me, you bool
	for _, word := range words {
		if isName(word) && speakers[hash(word)] {
			return hash(word)
		}
		me, you = me || firstPerson[word], you || secondPerson[word]
	}
	if user := hash("user"); me && !you && speakers[user] {
		return user
	}
	return 0
}

// isName reports whether a word could be a name. The roles are not: "the user
// table" is about a table.
func isName(word string) bool { return word != "user" && word != "assistant" && !stopWords[word] }

// withoutNames drops the names of speakers, which would draw the query's vector
// to the turns that greet them and away from those that they spoke.
func withoutNames(text string, speakers map[uint64]bool) string {
	rest := slices.DeleteFunc(strings.Fields(text), func(field string) bool {
		w := words(field)
		return len(w) > 0 && isName(w[0]) && speakers[hash(w[0])]
	})
	return cmp.Or(strings.Join(rest, " "), text)
}

// insidePair reports whether a word is a single character of a longer run
// without spaces, which its pairs describe better.
func insidePair(words []string, i int) bool {
	isPair := func(i int) bool {
		return 0 <= i && i < len(words) && isUnspaced(words[i]) && utf8.RuneCountInString(words[i]) == 2
	}
	return isUnspaced(words[i]) && !isPair(i) && (isPair(i-1) || isPair(i+1))
}
