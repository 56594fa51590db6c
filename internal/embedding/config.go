package embedding

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// The files of a model.
const (
	weightsFile   = "model.safetensors"
	configFile    = "config.json"
	vocabFile     = "vocab.txt"
	tokenizerFile = "tokenizer.json" // read only if there is no vocabFile, as it is slower to parse
	casingFile    = "tokenizer_config.json"
	sentenceFile  = "sentence_bert_config.json"
	modulesFile   = "modules.json"
	poolingFile   = "1_Pooling/config.json"
)

// A config is what a model's small files say about it.
type config struct {
	architecture
	casing
	maxTokens int
	poolFirst bool // take the vector of [CLS], not the mean of all
}

type architecture struct {
	Type         string  `json:"model_type"`
	Activation   string  `json:"hidden_act"`
	PositionType string  `json:"position_embedding_type"`
	Hidden       int     `json:"hidden_size"`
	Intermediate int     `json:"intermediate_size"`
	Heads        int     `json:"num_attention_heads"`
	Layers       int     `json:"num_hidden_layers"`
	Positions    int     `json:"max_position_embeddings"`
	Vocabulary   int     `json:"vocab_size"`
	TokenTypes   int     `json:"type_vocab_size"`
	Epsilon      float32 `json:"layer_norm_eps"`
}

type casing struct {
	Lower        bool   `json:"do_lower_case"`
	StripAccents *bool  `json:"strip_accents"` // nil: as Lower
	SplitHan     bool   `json:"tokenize_chinese_chars"`
	Class        string `json:"tokenizer_class"`
}

func unsupported(what string, value any) error {
	return fmt.Errorf("%w: %s is %v", errUnsupported, what, value)
}

var errUnsupported = errors.New("only BERT models with a WordPiece vocabulary and float32 weights are supported")

// readConfig assumes the defaults of sentence-transformers where a file is missing.
func readConfig(dir string) (config, error) {
	c := config{
		architecture: architecture{Activation: "gelu", PositionType: "absolute", TokenTypes: 2, Epsilon: 1e-12},
		casing:       casing{Lower: true, SplitHan: true, Class: "BertTokenizer"},
	}
	var (
		sentence struct {
			MaxTokens int  `json:"max_seq_length"`
			Lower     bool `json:"do_lower_case"`
		}
		tokenizer struct {
			MaxTokens float64 `json:"model_max_length"` // 1e30 stands for no limit
		}
		modules []struct{ Type string }
		pooling map[string]any
	)
	err := cmp.Or(
		readJSON(dir, configFile, &c.architecture),
		optional(readJSON(dir, casingFile, &c.casing)),
		optional(readJSON(dir, casingFile, &tokenizer)),
		optional(readJSON(dir, sentenceFile, &sentence)),
		optional(readJSON(dir, modulesFile, &modules)),
		optional(readJSON(dir, poolingFile, &pooling)),
	)
	if err != nil {
		return config{}, err
	}
	for _, module := range modules {
		switch kind := module.Type[strings.LastIndex(module.Type, ".")+1:]; kind {
		case "Transformer", "Pooling", "Normalize":
		default:
			return config{}, unsupported("one of its modules", kind)
		}
	}
	switch mode := poolingMode(pooling); mode {
	case "", "mean", "mean_tokens":
	case "cls", "cls_token":
		c.poolFirst = true
	default:
		return config{}, unsupported("its pooling", mode)
	}
	c.StripAccents = cmp.Or(c.StripAccents, new(c.Lower))
	c.Lower = c.Lower || sentence.Lower
	c.maxTokens = min(c.Positions, cmp.Or(sentence.MaxTokens, int(min(tokenizer.MaxTokens, maxSize)), c.Positions))
	return c, c.check()
}

// poolingMode reads both ways to write it: as a name, and as a flag for each mode.
func poolingMode(pooling map[string]any) string {
	if mode, ok := pooling["pooling_mode"]; ok {
		return fmt.Sprint(mode)
	}
	var modes []string
	for _, key := range slices.Sorted(maps.Keys(pooling)) {
		if mode, ok := strings.CutPrefix(key, "pooling_mode_"); ok && pooling[key] == true {
			modes = append(modes, mode)
		}
	}
	return strings.Join(modes, " and ")
}

// maxSize is beyond any real dimension, and keeps products of two from overflowing.
const maxSize = 1 << 24

func (c config) check() error {
	sizes := []int{c.Hidden, c.Intermediate, c.Heads, c.Layers, c.Positions, c.Vocabulary, c.TokenTypes}
	switch {
	case c.Type != "bert":
		return unsupported("its type", cmp.Or(c.Type, "not given"))
	case c.Activation != "gelu":
		return unsupported("its activation", c.Activation)
	case c.PositionType != "absolute":
		return unsupported("its position embedding", c.PositionType)
	case strings.TrimSuffix(c.Class, "Fast") != "BertTokenizer":
		return unsupported("its tokenizer", c.Class)
	case slices.Min(sizes) < 1 || slices.Max(sizes) > maxSize || c.Hidden%c.Heads != 0 || c.maxTokens < 2 || c.Epsilon <= 0:
		return fmt.Errorf("%s has impossible sizes", configFile)
	}
	return nil
}

func readJSON(dir, name string, into any) error {
	data, err := os.ReadFile(filepath.Join(dir, name))
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s is damaged: %w", name, err)
	}
	return nil
}

func optional(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
