package recall

import (
	"slices"
	"strings"
	"time"
	"unicode/utf8"
)

// A question is what the text of a query tells the ranking.
type question struct {
	terms    []string
	names    map[string]bool // the terms that name a speaker
	about    []uint64        // the speaker whom it is about
	periods  []period
	asksWhen bool
	vague    bool // it has no subject, like "hello" or "what is 2+2"
}

// mostTerms bounds the cost of a long message.
const mostTerms = 48

func parseQuestion(text string, speakers map[uint64]bool, now time.Time) question {
	q := question{names: map[string]bool{}, periods: periodsIn(text, now), vague: true}
	all := words(text)
	var subject []string
	for i, word := range all {
		if speaker := speakerMeant(word); speakers[speaker] && len(q.about) == 0 {
			q.about = append(q.about, speaker)
		}
		if word == "when" || word == "long" && i > 0 && all[i-1] == "how" {
			q.asksWhen = true
		}
		if stopWords[word] || insidePair(all, i) {
			continue
		}
		subject = append(subject, word)
		if speakers[speakerMeant(word)] {
			q.names[term(word)] = true
		}
		q.vague = q.vague && len(word) < 3 && strings.Trim(word, "0123456789") == ""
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

// speakerMeant returns the speaker that a word would refer to, if there is one.
func speakerMeant(word string) uint64 {
	switch {
	case firstPerson[word]:
		return hash("user")
	case secondPerson[word]:
		return hash("assistant")
	case word == "user", word == "assistant", stopWords[word]: // as in "the user table"
		return hash("#")
	}
	return hash(word)
}

// insidePair reports whether a word is a single character of a longer run
// without spaces, which its pairs describe better.
func insidePair(words []string, i int) bool {
	isPair := func(i int) bool {
		return 0 <= i && i < len(words) && isUnspaced(words[i]) && utf8.RuneCountInString(words[i]) == 2
	}
	return isUnspaced(words[i]) && !isPair(i) && (isPair(i-1) || isPair(i+1))
}
