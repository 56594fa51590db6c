package recall

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/kljensen/snowball/english"
	"golang.org/x/text/unicode/norm"
)

// What this file makes of a text is stored, so a change to it reaches only the
// documents put afterwards.

// fold removes the differences of case, accent and width.
func fold(text string) string {
	return norm.NFC.String(strings.Map(func(r rune) rune {
		switch {
		case 0x300 <= r && r <= 0x36f, unicode.Is(unicode.Variation_Selector, r):
			return -1
		case r == '’':
			return '\''
		}
		return unicode.ToLower(r)
	}, norm.NFKD.String(text)))
}

// joiners hold together the parts of an identifier or a path.
const joiners = `-_./\:@`

// words splits a text into folded words. An identifier gives its parts and
// each adjacent pair of them, so that it is found whole or by any piece. Text
// without spaces gives its characters and their pairs in the same way.
func words(text string) []string {
	var all []string
	text = fold(text)
	previous := ""
	for text != "" {
		start := strings.IndexFunc(text, inWord)
		if start < 0 {
			break
		}
		gap, word := text[:start], firstWord(text[start:])
		text = text[start+len(word):]
		switch {
		case gap == "'" && word == "t" && previous != "":
			all[len(all)-1] = "not" // lest "won't" be taken for "won"
			continue
		case gap == "" && isUnspaced(previous) && isUnspaced(word):
			all = append(all, previous+word)
		case len(gap) == 1 && strings.Contains(joiners, gap) && previous != "":
			all = append(all, previous+"_"+word)
		}
		all, previous = append(all, word), word
	}
	return all
}

func firstWord(text string) string {
	if first, size := utf8.DecodeRuneInString(text); unspaced(first) {
		return text[:size]
	}
	if end := strings.IndexFunc(text, func(r rune) bool { return !inWord(r) || unspaced(r) }); end >= 0 {
		return text[:end]
	}
	return text
}

func inWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }

// unspaced reports whether r is of a script in which spaces do not mark off words.
func unspaced(r rune) bool {
	return r >= 0xe00 && (r == 'ー' || unicode.In(r,
		unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul, unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar))
}

func isUnspaced(word string) bool {
	first, _ := utf8.DecodeRuneInString(word)
	return unspaced(first)
}

// longestTerm bounds what an encoded blob can add to the index, in bytes.
const longestTerm = 64

// term returns the form in which a word is indexed.
func term(word string) string {
	if len(word) > longestTerm {
		return strings.ToValidUTF8(word[:longestTerm], "")
	}
	if stopWords[word] || strings.ContainsFunc(word, func(r rune) bool { return r < 'a' || r > 'z' }) {
		return word
	}
	if base, ok := irregular[word]; ok {
		word = base
	}
	return english.Stem(word, true)
}

// tagTerm returns a term that no text can produce.
func tagTerm(tag string) string { return fmt.Sprintf("#%x", hash(tag)) }

// docTerms returns all terms of a document, whose text has the given words.
func docTerms(d Doc, text []string) []string {
	terms := slices.Concat(text, words(d.Keywords))
	for i, word := range terms {
		terms[i] = term(word)
	}
	for _, tag := range d.Tags {
		terms = append(terms, tagTerm(tag))
	}
	return terms
}

func sameTerms(a, b Doc) bool {
	return a.Text == b.Text && a.Keywords == b.Keywords && slices.Equal(a.Tags, b.Tags)
}
