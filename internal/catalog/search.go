// Package catalog lets a model find the tools that its requests do not declare,
// and call any tool by any of its names.
package catalog

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"
	"strings"
	"unicode"

	"github.com/steward/steward"
)

// The usual constants of BM25, and how much more a word counts in a name.
const (
	saturation = 1.2
	lengthBias = 0.75
	nameWeight = 3
)

// search returns the tools that best match a query in plain words, best first.
// It ranks by BM25 over names, descriptions and parameters, and needs no model.
func search(tools []steward.Tool, query string, limit int) []steward.Tool {
	type entry struct {
		tool          steward.Tool
		counts        map[string]float64
		length, score float64
	}
	entries, total := make([]entry, len(tools)), 0.0
	for i, tool := range tools {
		e := entry{tool: tool, counts: map[string]float64{}}
		for _, field := range []struct {
			text   string
			weight float64
		}{{tool.Name, nameWeight}, {tool.Description, 1}, {parameterText(tool.Schema), 0.5}} {
			for _, term := range terms(field.text) {
				e.counts[term] += field.weight
				e.length += field.weight
			}
		}
		entries[i], total = e, total+e.length
	}

	for term, weight := range expand(terms(query)) {
		holders := 0.0
		for _, e := range entries {
			holders += min(1, math.Ceil(e.counts[term]))
		}
		rarity := math.Log(1 + (float64(len(entries))-holders+0.5)/(holders+0.5))
		for i := range entries {
			e := &entries[i]
			norm := 1 - lengthBias + lengthBias*e.length*float64(len(entries))/total
			e.score += weight * rarity * e.counts[term] / (e.counts[term] + saturation*norm)
		}
	}
	for i, e := range entries {
		// Rounding hides the order in which the terms were added up, so that ties stay ties.
		if entries[i].score = math.Round(e.score * 1e9); slices.Contains(strings.Fields(query), e.tool.Name) && strings.Contains(e.tool.Name, "_") {
			entries[i].score = math.Inf(1)
		}
	}
	slices.SortStableFunc(entries, func(a, b entry) int { return cmp.Compare(b.score, a.score) })

	var found []steward.Tool
	for _, e := range entries[:min(limit, len(entries))] {
		if e.score > 0 {
			found = append(found, e.tool)
		}
	}
	return found
}

func parameterText(schema []byte) string {
	var parsed struct {
		Properties map[string]struct{ Description string }
	}
	_ = json.Unmarshal(schema, &parsed) // what can be read of an odd schema is enough
	var text strings.Builder
	for name, property := range parsed.Properties {
		text.WriteString(name + " " + property.Description + " ")
	}
	return text.String()
}

var stopWords = strings.Fields("s t ll re ve d m a an and are as at be by can do for from how i in is it its me my of on or please that the this to what which with you")

// terms splits text at anything but letters and digits, and inside camelCase.
// Scripts without spaces give a term for each character.
func terms(text string) (out []string) {
	var word []rune
	flush := func() {
		if w := strings.ToLower(string(word)); w != "" && !slices.Contains(stopWords, w) {
			out = append(out, stem(w))
		}
		word = word[:0]
	}
	for _, r := range text {
		switch {
		case unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana):
			flush()
			out = append(out, string(r))
		case !unicode.IsLetter(r) && !unicode.IsDigit(r):
			flush()
		case unicode.IsUpper(r) && len(word) > 0 && unicode.IsLower(word[len(word)-1]):
			flush()
			fallthrough
		default:
			word = append(word, r)
		}
	}
	flush()
	return out
}

// stem makes the common forms of an English word equal. It need not leave a word.
func stem(word string) string {
	for _, suffix := range []string{"ies", "ing", "est", "ed", "es", "s", "e", "y"} {
		if root, ok := strings.CutSuffix(word, suffix); ok && len(root) >= 3 && (suffix != "s" || !strings.HasSuffix(root, "s")) {
			if n := len(root); (suffix == "ing" || suffix == "ed" || suffix == "est") && root[n-1] == root[n-2] && !strings.ContainsRune("dls", rune(root[n-1])) {
				return root[:n-1]
			}
			return root
		}
	}
	return word
}

// synonyms are words that people and the authors of tools use for the same thing.
var synonyms = []string{
	"list show display view", "get read fetch open retrieve load", "search find look locate query",
	"create make new", "write save store", "delete remove erase discard", "edit change modify update replace fix correct",
	"move rename", "append add", "send post", "run execute", "book reserve schedule", "folder directory",
	"image picture photo", "web internet online", "url link address page", "ticket issue bug", "mail email",
	"size big large", "sum total plus add", "several multiple many", "slow long", "job task operation work",
	"agent subagent helper", "document file", "mention contain match", "time clock date today", "tree hierarchy structure",
	"disk space size", "zip gzip compress", "plugin extension",
}

// expand weighs each term of a query 1, and its synonyms less.
func expand(query []string) map[string]float64 {
	weights := map[string]float64{}
	for _, group := range synonyms {
		if alike := terms(group); slices.ContainsFunc(query, func(term string) bool { return slices.Contains(alike, term) }) {
			for _, term := range alike {
				weights[term] = 0.5
			}
		}
	}
	for _, term := range query {
		weights[term] = 1
	}
	return weights
}
