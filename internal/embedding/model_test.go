package embedding

import (
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
)

func TestAgreesWithNaiveModel(t *testing.T) {
	reference := newTiny(1)
	first := reference.files(t)
	first[poolingFile] = `{"pooling_mode": "cls"}`
	for name, test := range map[string]struct {
		files  files
		pooled int
	}{
		"mean":        {reference.files(t), tinyPositions},
		"first token": {first, 1},
		"unaligned":   {reference.filesAligned(t, 3), tinyPositions},
	} {
		t.Run(name, func(t *testing.T) {
			m := open(t, test.files.source(t))
			var texts []string
			for _, words := range []int{200, 0, 1, 14, 15, 30, 31, 46, 5} { // around the edges of tiles
				texts = append(texts, strings.Join(strings.Fields(strings.Repeat("the cat sat on mat ", 40))[:words], " "))
			}
			for i, got := range embed(t, m, texts...) {
				states := reference.states(m.tokenizer.encode(texts[i]))
				want := make([]float64, m.Dim())
				for _, state := range states[:min(len(states), test.pooled)] {
					for j := range want {
						want[j] += state[j]
					}
				}
				length := math.Sqrt(dot(want, want))
				for j := range want {
					if !(math.Abs(float64(got[j])-want[j]/length) < 1e-4) {
						t.Fatalf("%d tokens: element %d is %v, want %v", len(states), j, got[j], want[j]/length)
					}
				}
			}
		})
	}
}

func TestEmbedWhileClosing(t *testing.T) {
	m := open(t, newTiny(1).files(t).source(t))
	want := embed(t, m, "the cat")[0]
	var callers, started sync.WaitGroup
	for range 4 {
		started.Add(1)
		callers.Go(func() {
			begin := sync.OnceFunc(started.Done)
			for {
				got, err := m.Embed(t.Context(), []string{strings.Repeat("mat ", 50), "the cat"})
				if begin(); err != nil {
					wantError(t, err, "closed")
					return
				}
				if !slices.Equal(got[1], want) {
					t.Error("a vector depends on the texts around it")
				}
			}
		})
	}
	started.Wait()
	must(t, m.Close())
	callers.Wait()
}

func TestEmbedCancelled(t *testing.T) {
	m := open(t, newTiny(1).files(t).source(t))
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := m.Embed(ctx, []string{"cat"}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestOpenExplainsFaults(t *testing.T) {
	for want, spoil := range map[string]func(files){
		"damaged or cut short":     func(f files) { f[weightsFile] = f[weightsFile][:len(f[weightsFile])-1] },
		"safetensors is damaged":   func(f files) { f[weightsFile] = "version https://git-lfs" },
		"cut short":                func(f files) { f[weightsFile] = "" },
		"safetensors: no such":     func(f files) { delete(f, weightsFile) },
		"is F16":                   func(f files) { f.replace(weightsFile, "F32", "F16") },
		"config.json is damaged":   func(f files) { f[configFile] = "{" },
		"its type is mpnet":        func(f files) { f.replace(configFile, "bert", "mpnet") },
		"its activation is relu":   func(f files) { f.replace(configFile, "{", `{"hidden_act": "relu",`) },
		"impossible sizes":         func(f files) { f.replace(configFile, `heads": 3`, `heads": 0`) },
		"lacks encoder.layer.2":    func(f files) { f.replace(configFile, `layers": 2`, `layers": 3`) },
		"config.json implies":      func(f files) { f.replace(configFile, "50", "51") },
		"its pooling is max":       func(f files) { f[poolingFile] = `{"pooling_mode_max_tokens": true}` },
		"modules is Dense":         func(f files) { f[modulesFile] = `[{"type": "sentence_transformers.models.Dense"}]` },
		"vocabulary is larger":     func(f files) { f[vocabFile] += "extra\n" },
		"vocabulary lacks [SEP]":   func(f files) { f.replace(vocabFile, "[SEP]", "sep") },
		"its tokenizer is Unigram": func(f files) { delete(f, vocabFile); f[tokenizerFile] = `{"model": {"type": "Unigram", "vocab": []}}` },
	} {
		f := newTiny(1).files(t)
		spoil(f)
		_, err := f.source(t).Open()
		wantError(t, err, want)
	}
}

func TestEmbedNoticesNaN(t *testing.T) {
	broken := newTiny(1)
	broken.tensors["encoder.layer.0.output.dense.bias"][0] = float32(math.NaN())
	_, err := open(t, broken.files(t).source(t)).Embed(t.Context(), []string{"cat"})
	wantError(t, err, "damaged")
}

func TestID(t *testing.T) {
	id := newTiny(1).files(t).source(t).ID()
	if elsewhere := newTiny(1).files(t).source(t).ID(); id == "" || id != elsewhere {
		t.Errorf("one model has the IDs %q and %q", id, elsewhere)
	}
	tuned := newTiny(1)
	const name = "encoder.layer.1.attention.self.value.weight"
	tuned.tensors[name] = newTiny(2).tensors[name]
	pooled := newTiny(1).files(t)
	pooled[poolingFile] = `{"pooling_mode": "cls"}`
	if tuned.files(t).source(t).ID() == id || pooled.source(t).ID() == id {
		t.Error("a changed model kept its ID")
	}
}

func TestLocate(t *testing.T) {
	cache := t.TempDir()
	t.Setenv("XDG_CACHE_HOME", cache)
	for name, want := range map[string]string{
		"":                  "sentence-transformers--all-MiniLM-L6-v2",
		"all-MiniLM-L12-v2": "sentence-transformers--all-MiniLM-L12-v2",
		"acme/tiny.v2":      "acme--tiny.v2",
	} {
		s := locate(t, name)
		if s.Off() || s.Ready() || s.Dir != filepath.Join(cache, "steward", "models", want) {
			t.Errorf("%q: got %+v", name, s)
		}
		_, err := s.Open()
		wantError(t, err, "has not been downloaded")
	}
	if s := locate(t, "None"); !s.Off() || s.Ready() || s.ID() != "" {
		t.Errorf("none: got %+v", s)
	}
	for _, name := range []string{filepath.Join(cache, "missing"), "a/b/c", "../missing", "a b", "a/b?c"} {
		_, err := Locate(homeWith(t, name))
		wantError(t, err, "a folder that exists")
	}

	h := homeWith(t, "./mine")
	must(t, os.Mkdir(h.Path("mine"), 0o700))
	if s, err := Locate(h); err != nil || s.Dir != h.Path("mine") {
		t.Errorf("a relative folder: got %+v, %v", s, err)
	}
}
