package embedding

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// FuzzAModelIsRefusedOrEmbeds replaces one file of a sound model. Of the weights, that is the header.
func FuzzAModelIsRefusedOrEmbeds(f *testing.F) {
	sound := newTiny(1).files(f)
	end := 8 + binary.LittleEndian.Uint64([]byte(sound[weightsFile]))
	header, tensors := sound[weightsFile][8:end], sound[weightsFile][end:]
	sound[casingFile] = `{"do_lower_case": false, "strip_accents": true, "tokenizer_class": "BertTokenizerFast", "model_max_length": 1e30}`
	sound[sentenceFile] = `{"max_seq_length": 10, "do_lower_case": true}`
	sound[modulesFile] = `[{"type": "sentence_transformers.models.Transformer"}, {"type": "Pooling"}]`
	sound[tokenizerFile] = `{"model": {"type": "WordPiece", "vocab": {"[UNK]": 1, "[CLS]": 2, "[SEP]": 3, "cat": 5, "##s": 6}}}`

	names := []string{weightsFile, configFile, vocabFile, tokenizerFile, casingFile, sentenceFile, modulesFile, poolingFile}
	f.Add(uint8(0), header)
	for i := 1; i < len(names); i++ {
		f.Add(uint8(i), sound[names[i]])
	}

	dir := f.TempDir()
	must(f, os.Mkdir(filepath.Join(dir, filepath.Dir(poolingFile)), 0o700))
	write := func(name, content string) error {
		return os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600)
	}
	for name, content := range sound {
		must(f, write(name, content))
	}
	f.Fuzz(func(t *testing.T, which uint8, content string) {
		name := names[int(which)%len(names)]
		switch name {
		case weightsFile:
			content = string(binary.LittleEndian.AppendUint64(nil, uint64(len(content)))) + content + tensors
		case tokenizerFile:
			must(t, os.Remove(filepath.Join(dir, vocabFile)))
			defer func() { must(t, write(vocabFile, sound[vocabFile])) }()
		}
		must(t, write(name, content))
		defer func() { must(t, write(name, sound[name])) }()

		m := new(Model)
		defer func() { must(t, m.Close()) }()
		if m.load(dir) != nil {
			return
		}
		m.workspaces.New = func() any { return new(workspace) }
		if v, err := m.embed("The cats [SEP] sat, café 東京"); len(v) != m.Dim() && !errors.Is(err, errDamagedWeights) {
			t.Errorf("got %v, %v", v, err)
		}
	})
}

func FuzzTokensFitTheModel(f *testing.F) {
	f.Add("The CATS,sat! unaffable cafe\u0301 東京🎉 c\x00a\u200bt\xff[SEP][cat]", true, true)
	f.Add("un"+strings.Repeat("a", 99)+" ##s İ 한", false, false)
	ids := map[string]int32{}
	for id, token := range tinyVocabulary {
		ids[token] = int32(id)
	}
	f.Fuzz(func(t *testing.T, text string, lower, strip bool) {
		k := &tokenizer{casing: casing{Lower: lower, StripAccents: &strip, SplitHan: true}, ids: ids, unknown: 1, first: 2, last: 3, limit: 20}
		if got := k.encode(text); len(got) > k.limit || got[0] != k.first || got[len(got)-1] != k.last {
			t.Errorf("got %v", got)
		}
	})
}
