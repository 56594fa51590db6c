package embedding

import (
	"encoding/json"
	"strings"
	"testing"
)

func spell(m *Model, text string) string {
	var tokens []string
	for _, id := range m.tokenizer.encode(text) {
		tokens = append(tokens, tinyVocabulary[id])
	}
	return strings.Join(tokens, " ")
}

func TestTokens(t *testing.T) {
	for _, test := range []struct{ casing, text, want string }{
		{"", "The CATS,sat!", "the cat ##s , sat !"},
		{"", "unaffable unaffablex cat", "un ##aff ##able [UNK] cat"},
		{"", "Café cafe\u0301", "cafe cafe"},
		{"", "cat東京🎉", "cat 東 京 [UNK]"},
		{"", "c\x00a\u200bt\xff\u00a0mat", "cat mat"},
		{"", "cat[SEP][cat]", "cat [SEP] [ cat ]"},
		{"", "un" + strings.Repeat("a", 99), "[UNK]"},
		{"", strings.Repeat("cat ", 7) + "unaffable mat", strings.Repeat("cat ", 7) + "un"},
		{`"do_lower_case": false`, "The café", "The café"},
		{`"strip_accents": false`, "The CAFÉ", "the café"},
		{`"tokenize_chinese_chars": false`, "東京", "[UNK]"},
	} {
		f := newTiny(1).files(t)
		f[casingFile], f[sentenceFile] = "{"+test.casing+"}", `{"max_seq_length": 10}`
		if got, want := spell(open(t, f.source(t)), test.text), "[CLS] "+test.want+" [SEP]"; got != want {
			t.Errorf("%q: got %s, want %s", test.text, got, want)
		}
	}
}

func TestVocabularyFromTokenizerFile(t *testing.T) {
	ids := map[string]int{}
	for id, token := range tinyVocabulary {
		ids[token] = id
	}
	text, err := json.Marshal(map[string]any{"model": map[string]any{"type": "WordPiece", "vocab": ids}})
	must(t, err)
	f := newTiny(1).files(t)
	delete(f, vocabFile)
	f[tokenizerFile] = string(text)
	if got := spell(open(t, f.source(t)), "cats"); got != "[CLS] cat ##s [SEP]" {
		t.Errorf("got %s", got)
	}
}
