// Package syntax cuts source code into tokens to colour.
//
// It knows each language only as a row of a table: its comments, quotes and
// words. That is enough for the snippets in an answer, and costs nothing at
// start-up. Tokens are never wrong in their text: joined, they are the source.
package syntax

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// A Kind says how to colour a [Token]. It can serve as a CSS class.
type Kind string

// The kinds of token.
const (
	Plain    Kind = ""
	Comment  Kind = "comment"
	Keyword  Kind = "keyword"
	String   Kind = "string"
	Constant Kind = "constant" // a number, or a word such as true
	Type     Kind = "type"
	Name     Kind = "name" // of a function, key, tag or shell variable
	Added    Kind = "added"
	Removed  Kind = "removed"
)

// A Token is a piece of source code.
type Token struct {
	Kind Kind   `json:"kind,omitempty"`
	Text string `json:"text"`
}

// Tokens cuts up source in a language, which is named as on a Markdown fence.
// Source in an unknown language is all [Plain].
func Tokens(language, source string) []Token {
	var tokens []Token
	lexer := NewLexer(language)
	for line := range strings.Lines(source) {
		tokens = append(tokens, lexer.Line(line)...)
	}
	return tokens
}

// A Lexer is [Tokens] for source that arrives a line at a time. A copy goes on
// independently, so a line can be tried before it is complete.
type Lexer struct {
	language *language // nil if unknown
	open     span      // the one that the last line ended in
}

// NewLexer returns a lexer at the start of some source.
func NewLexer(language string) Lexer { return Lexer{language: find(language)} }

// Line cuts up the next line, which may have its line feed or not.
func (l *Lexer) Line(line string) []Token {
	switch {
	case line == "":
		return nil
	case l.language == nil:
		return []Token{{Plain, line}}
	case l.language.wholeLine != nil:
		return []Token{{l.language.wholeLine(line), line}}
	}
	var tokens []Token
	for start, at := 0, 0; at < len(line); {
		kind, n := l.next(line[:at], line[at:])
		if len(tokens) == 0 || tokens[len(tokens)-1].Kind != kind {
			tokens, start = append(tokens, Token{Kind: kind}), at
		}
		at += n
		tokens[len(tokens)-1].Text = line[start:at]
	}
	return tokens
}

// next returns the kind and length of what rest starts with.
func (l *Lexer) next(before, rest string) (Kind, int) {
	if l.open.end != "" {
		return l.within(l.open, rest, 0)
	}
	last, _ := utf8.DecodeLastRuneInString(before)
	for _, s := range l.language.spans {
		if strings.HasPrefix(rest, s.start) && (s.opens == nil || s.opens(last, rest)) {
			return l.within(s, rest, len(s.start))
		}
	}
	first, size := utf8.DecodeRuneInString(rest)
	switch {
	case unicode.IsDigit(first):
		return Constant, size + lengthOfWord(rest[size:], ".")
	case first == '$' && l.language.variables:
		return Name, size + lengthOfWord(rest[size:], "{}")
	case inWord(first):
		n := lengthOfWord(rest, l.language.joiners)
		return l.language.classify(before, rest[:n], rest[n:]), n
	}
	return Plain, size
}

// within reads to the end of a span, or of the line.
func (l *Lexer) within(s span, text string, at int) (Kind, int) {
	l.open = span{}
	for ; s.end != "" && at < len(text); at++ {
		if s.escapes && text[at] == '\\' {
			at++
		} else if strings.HasPrefix(text[at:], s.end) {
			if at += len(s.end); s.kind == String && l.language.isKey(text[at:]) {
				return Name, at
			}
			return s.kind, at
		}
	}
	if s.multiline {
		l.open = s
	}
	return s.kind, len(text)
}

func (g *language) classify(before, word, after string) Kind {
	if g.anyCase {
		word = strings.ToLower(word)
	}
	switch {
	case g.isKey(after), g.tags && (strings.HasSuffix(before, "<") || strings.HasSuffix(before, "</")):
		return Name
	case listed(g.keywords, word) && !strings.HasSuffix(before, ".") && !strings.HasSuffix(before, "-"):
		return Keyword
	case listed(g.constants, word):
		return Constant
	case listed(g.types, word):
		return Type
	case strings.HasPrefix(after, "("):
		return Name
	}
	return Plain
}

// isKey says whether a word or string is a key, by what comes after it.
func (g *language) isKey(after string) bool {
	return g.afterKey != "" && strings.HasPrefix(strings.TrimLeft(after, " "), g.afterKey) && !strings.HasPrefix(after, "://")
}

func inWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

func lengthOfWord(text, joiners string) int {
	return len(text) - len(strings.TrimLeftFunc(text, func(r rune) bool { return inWord(r) || strings.ContainsRune(joiners, r) }))
}

func listed(words, word string) bool {
	for listed := range strings.SplitSeq(words, " ") {
		if listed == word {
			return true
		}
	}
	return false
}

func find(name string) *language {
	name = strings.ToLower(name)
	if i := slices.IndexFunc(languages, func(g language) bool { return listed(g.names, name) }); i >= 0 {
		return &languages[i]
	}
	return nil
}
