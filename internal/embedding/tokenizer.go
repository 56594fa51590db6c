package embedding

import (
	"errors"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// maxWordRunes is the length beyond which BERT takes a word as unknown.
const maxWordRunes = 100

// A tokenizer is BERT's WordPiece, as the tokenizers library does it.
type tokenizer struct {
	casing
	ids                  map[string]int32
	first, last, unknown int32
	limit                int
}

func newTokenizer(dir string, c config) (*tokenizer, error) {
	ids, err := readVocabulary(dir, c.Vocabulary)
	if err != nil {
		return nil, err
	}
	for _, id := range ids {
		if id < 0 || int(id) >= c.Vocabulary {
			return nil, fmt.Errorf("the vocabulary is larger than the %d tokens of %s", c.Vocabulary, configFile)
		}
	}
	for _, token := range []string{"[CLS]", "[SEP]", "[UNK]"} {
		if _, ok := ids[token]; !ok {
			return nil, fmt.Errorf("the vocabulary lacks %s", token)
		}
	}
	return &tokenizer{casing: c.casing, ids: ids, first: ids["[CLS]"], last: ids["[SEP]"], unknown: ids["[UNK]"], limit: c.maxTokens}, nil
}

func readVocabulary(dir string, size int) (map[string]int32, error) {
	data, err := os.ReadFile(filepath.Join(dir, vocabFile))
	if errors.Is(err, fs.ErrNotExist) {
		return readTokenizerFile(dir)
	} else if err != nil {
		return nil, err
	}
	ids := make(map[string]int32, min(size, len(data)))
	var id int32
	for line := range strings.Lines(string(data)) {
		ids[strings.TrimRight(line, "\r\n")] = id
		id++
	}
	return ids, nil
}

func readTokenizerFile(dir string) (map[string]int32, error) {
	var file struct {
		Model struct {
			Type  string
			Vocab map[string]int32
		}
	}
	err := readJSON(dir, tokenizerFile, &file)
	if kind := file.Model.Type; kind != "" && kind != "WordPiece" {
		return nil, unsupported("its tokenizer", kind)
	}
	return file.Model.Vocab, err
}

// encode returns the tokens of as much of text as the model can take, between
// [CLS] and [SEP]. It does not look at the rest.
func (t *tokenizer) encode(text string) []int32 {
	ids := []int32{t.first}
	for word := range t.words(text) {
		if ids = t.appendPieces(ids, word); len(ids) >= t.limit-1 {
			ids = ids[:t.limit-1]
			break
		}
	}
	return append(ids, t.last)
}

// words splits text at spaces, and around punctuation, ideographs and the
// special tokens. A word is valid until the next.
func (t *tokenizer) words(text string) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		var word []byte
		flush := func() bool {
			ok := len(word) == 0 || yield(word)
			word = word[:0]
			return ok
		}
		for len(text) > 0 {
			if special := t.special(text); special != "" {
				if !flush() || !yield([]byte(special)) {
					return
				}
				text = text[len(special):]
				continue
			}
			letters, size := t.normalize(text)
			text = text[size:]
			for _, r := range letters {
				space, alone := unicode.IsSpace(r), isPunctuation(r) || t.SplitHan && isIdeograph(r)
				if (space || alone) && !flush() {
					return
				}
				if t.Lower {
					r = unicode.ToLower(r)
				}
				if !space && len(word) <= maxWordRunes*utf8.UTFMax {
					word = utf8.AppendRune(word, r)
				}
				if alone && !flush() {
					return
				}
			}
		}
		flush()
	}
}

// special returns the special token with which text begins, if any.
func (t *tokenizer) special(text string) string {
	if text[0] != '[' {
		return ""
	}
	for _, token := range []string{"[CLS]", "[SEP]", "[UNK]", "[PAD]", "[MASK]"} {
		if _, known := t.ids[token]; known && strings.HasPrefix(text, token) {
			return token
		}
	}
	return ""
}

// normalize returns what is kept of the first character of text, and its size there.
func (t *tokenizer) normalize(text string) (letters string, size int) {
	r, size := utf8.DecodeRuneInString(text)
	switch {
	case r >= ' ' && r <= '~', r == '\t', r == '\n', r == '\r':
		return text[:size], size
	case r == utf8.RuneError, unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co):
		return "", size
	case !*t.StripAccents:
		return text[:size], size
	}
	return strings.Map(dropAccent, norm.NFD.String(text[:size])), size
}

func dropAccent(r rune) rune {
	if unicode.Is(unicode.Mn, r) {
		return -1
	}
	return r
}

func isPunctuation(r rune) bool {
	return unicode.IsPunct(r) || r < utf8.RuneSelf && unicode.IsSymbol(r)
}

// isIdeograph is narrower than [unicode.Han]: these are the blocks that the
// tokenizers library knows.
func isIdeograph(r rune) bool {
	return r >= 0x3400 && r <= 0x4DBF || r >= 0x4E00 && r <= 0x9FFF || r >= 0xF900 && r <= 0xFAFF ||
		r >= 0x20000 && r <= 0x2A6DF || r >= 0x2A700 && r <= 0x2B81F || r >= 0x2B920 && r <= 0x2CEAF ||
		r >= 0x2F800 && r <= 0x2FA1F
}

// appendPieces spells word with the longest pieces first. If any part cannot be
// spelt, the whole word is unknown.
func (t *tokenizer) appendPieces(ids []int32, word []byte) []int32 {
	if utf8.RuneCount(word) > maxWordRunes {
		return append(ids, t.unknown)
	}
	before := len(ids)
	key := make([]byte, 0, 64)
	for prefix := ""; len(word) > 0; prefix = "##" {
		key = append(append(key[:0], prefix...), word...)
		id, ok := t.ids[string(key)]
		for !ok {
			_, size := utf8.DecodeLastRune(key)
			if key = key[:len(key)-size]; len(key) == len(prefix) {
				return append(ids[:before], t.unknown)
			}
			id, ok = t.ids[string(key)]
		}
		ids, word = append(ids, id), word[len(key)-len(prefix):]
	}
	return ids
}
