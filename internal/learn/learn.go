// Package learn has a model find facts and links, and trusts nothing that it
// says: whatever cannot be checked against the input is dropped.
package learn

import (
	"context"
	_ "embed" // the prompts
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/lazy"
)

var (
	//go:embed extract.md
	extractPrompt string
	//go:embed link.md
	linkPrompt string
)

const maxFactBytes = 500

// ErrJunk says that the model's answer was not a list at all.
var ErrJunk = errors.New("the model did not answer with a JSON list")

// An Entry is something that is already known.
type Entry struct {
	ID   string `json:"id"` // type:key
	Text string `json:"text"`
	New  bool   `json:"new,omitempty"`
}

// A Fact is something that the user has stated.
type Fact struct {
	Type  string `json:"type"`
	Key   string `json:"key"`
	Text  string `json:"text"`
	Quote string `json:"quote"`
	From  int    `json:"-"` // the message that holds the quote
}

var (
	factTypes = []string{"user_preference", "project_context", "decision_rationale", "lesson_learned"}
	relations = []string{"relates_to", "caused_by", "references", "contradicts", "supports", "part_of"}
	factKey   = lazy.Regexp(`^[^\s:]{1,80}$`)
)

// Extract returns the durable facts in a user's messages, in their order. A
// fact counts only if its quote is really in one of them.
func Extract(ctx context.Context, model steward.Model, messages []string, known []Entry) ([]Fact, error) {
	found, err := askForList[Fact](ctx, model, extractPrompt, struct {
		Known    []Entry  `json:"already_known"`
		Messages []string `json:"messages"`
	}{known, messages})
	var facts []Fact
	for _, f := range found {
		f.Text, f.From = strings.TrimSpace(f.Text), -1
		quote := plain(f.Quote)
		for i, message := range messages {
			if len(quote) >= 8 && strings.Contains(plain(message), quote) {
				f.From = i
			}
		}
		if f.From >= 0 && slices.Contains(factTypes, f.Type) && factKey().MatchString(f.Key) && len(plain(f.Text)) >= 8 &&
			supports(f.Quote, f.Text) && len(f.Text) <= maxFactBytes {
			facts = append(facts, f)
		}
	}
	slices.SortStableFunc(facts, func(a, b Fact) int { return a.From - b.From })
	return facts, err
}

// supports says whether a fact uses at least one of its quote's telling words.
func supports(quote, fact string) bool {
	fact = plain(fact)
	return slices.ContainsFunc(words(strings.ToLower(quote)), func(word string) bool {
		if letters := []rune(word); len(word) > 2*len(letters) { // a script with no spaces
			return slices.ContainsFunc(letters, func(r rune) bool { return strings.ContainsRune(fact, r) })
		}
		return len(word) > 2 && !slices.Contains(fillers, word) && strings.Contains(fact, word[:min(len(word), 5)])
	})
}

var (
	fillers   = strings.Fields("a an the is are s that this of to in and for with my our their")
	negations = strings.Fields("no not never t without")
)

// A Link relates two entries.
type Link struct {
	From     string `json:"from"`
	Relation string `json:"relation"`
	To       string `json:"to"`
}

// Links returns the relations among entries.
func Links(ctx context.Context, model steward.Model, entries []Entry) ([]Link, error) {
	links, err := askForList[Link](ctx, model, linkPrompt, entries)
	has := func(id string) bool { return slices.ContainsFunc(entries, func(e Entry) bool { return e.ID == id }) }
	return slices.DeleteFunc(links, func(l Link) bool {
		return l.From == l.To || !has(l.From) || !has(l.To) || !slices.Contains(relations, l.Relation)
	}), err
}

// askForList asks once, and skips the entries that do not fit.
func askForList[T any](ctx context.Context, model steward.Model, system string, input any) ([]T, error) {
	data, err := json.Marshal(input)
	if err != nil {
		return nil, err
	}
	answer, err := (&steward.Agent{Model: model, System: system}).Ask(ctx, string(data))
	if errors.As(err, new(*steward.IncompleteError)) {
		return nil, fmt.Errorf("%w: %w", ErrJunk, err)
	} else if err != nil {
		return nil, err
	}
	var entries []json.RawMessage
	first, last := strings.IndexByte(answer.Text, '['), strings.LastIndexByte(answer.Text, ']')
	if first < 0 || last < first || json.Unmarshal([]byte(answer.Text[first:last+1]), &entries) != nil {
		return nil, ErrJunk
	}
	var list []T
	for _, entry := range entries {
		if value := new(T); json.Unmarshal(entry, value) == nil {
			list = append(list, *value)
		}
	}
	return list, nil
}

func words(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func plain(text string) string { return strings.ToLower(strings.Join(words(text), " ")) }

// NearDuplicate says whether two texts state the same fact, given their cosine
// (0 if it is not known). It errs on the side of no: a wrong yes would end a
// fact that still holds, and a wrong no only stores one twice. So the two must
// also agree in every name, number and negation, in which embeddings see little difference.
func NearDuplicate(a, b string, cosine float64) bool {
	wordsA, wordsB := words(a), words(b)
	sameWords := len(wordsA) > 0
	for _, pair := range [][2][]string{{wordsA, wordsB}, {wordsB, wordsA}} {
		for _, word := range pair[0] {
			lower := strings.ToLower(word)
			switch {
			case slices.Contains(fillers, lower), slices.ContainsFunc(pair[1], func(other string) bool { return strings.EqualFold(word, other) }):
			case word != lower, strings.ContainsFunc(word, unicode.IsDigit), slices.Contains(negations, word):
				return false
			default:
				sameWords = false
			}
		}
	}
	return sameWords || cosine >= 0.96
}
