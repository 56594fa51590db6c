package embedding

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/tphakala/simd/f32"
)

// A Model embeds texts. It is safe for concurrent use.
type Model struct {
	source     Source
	tokenizer  *tokenizer
	bert       *bert
	workspaces sync.Pool

	mu      sync.RWMutex // held for reading while the weights are in use
	weights *weights     // nil once closed
}

// Open maps the model into memory. The weights are not read until they are used.
func (s Source) Open() (*Model, error) {
	if s.Off() {
		return nil, errOff
	}
	if s.hub.repo != "" && !s.Ready() {
		return nil, fmt.Errorf("the embedding model %s has not been downloaded", s.Name)
	}
	m := &Model{source: s, workspaces: sync.Pool{New: func() any { return new(workspace) }}}
	if err := m.load(s.Dir); err != nil {
		return nil, s.unusable(errors.Join(err, m.Close()))
	}
	return m, nil
}

func (m *Model) load(dir string) error {
	c, err := readConfig(dir)
	if err != nil {
		return err
	}
	if m.tokenizer, err = newTokenizer(dir, c); err != nil {
		return err
	}
	if m.weights, err = openWeights(dir); err != nil {
		return err
	}
	m.bert, err = newBERT(c, m.weights)
	return err
}

// unusable adds to a fault of the model's what to do about it.
func (s Source) unusable(err error) error {
	advice := "set " + modelSetting.Name + " to another"
	if s.hub.repo != "" && !errors.Is(err, errUnsupported) {
		advice = "delete " + s.Dir + " and download it again"
	}
	return fmt.Errorf("cannot use the embedding model %s: %w; %s", s.Name, err, advice)
}

// ID identifies the model by its contents, wherever it is kept: vectors can be
// compared only if they were made under the same ID. It covers the small files
// and a sample of every tensor, and is empty if the model cannot be read.
func (s Source) ID() string {
	if s.Off() {
		return ""
	}
	w, err := openWeights(s.Dir)
	if err != nil {
		return ""
	}
	defer w.close()

	sum := sha256.New()
	for _, name := range []string{configFile, casingFile, sentenceFile, poolingFile, vocabularyIn(s.Dir)} {
		data, err := os.ReadFile(filepath.Join(s.Dir, name))
		if optional(err) != nil {
			return ""
		}
		fmt.Fprintln(sum, name, len(data))
		sum.Write(data)
	}
	for _, name := range slices.Sorted(maps.Keys(w.tensors)) {
		data := w.bytes(w.tensors[name])
		fmt.Fprintln(sum, name, len(data))
		middle := data[len(data)/2:]
		sum.Write(middle[:min(len(middle), 512)])
	}
	return hex.EncodeToString(sum.Sum(nil)[:12])
}

func vocabularyIn(dir string) string {
	if _, err := os.Stat(filepath.Join(dir, vocabFile)); err != nil {
		return tokenizerFile
	}
	return vocabFile
}

// Dim returns the length of the model's vectors.
func (m *Model) Dim() int { return m.bert.Hidden }

// Embed returns a vector of unit length for each text, which does not depend on
// the other texts. Only the beginning of a long text counts.
func (m *Model) Embed(ctx context.Context, texts []string) ([][]float32, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	var (
		vectors = make([][]float32, len(texts))
		taken   atomic.Int64
		workers sync.WaitGroup
	)
	cores := runtime.GOMAXPROCS(0)
	for range min(len(texts), cores, cmp.Or(m.source.threads, cores)) {
		workers.Go(func() {
			for i := taken.Add(1) - 1; i < int64(len(texts)) && ctx.Err() == nil; i = taken.Add(1) - 1 {
				var err error
				if vectors[i], err = m.embed(texts[i]); err != nil {
					stop(err)
				}
			}
		})
	}
	workers.Wait()
	if err := context.Cause(ctx); err != nil {
		return nil, err
	}
	return vectors, nil
}

func (m *Model) embed(text string) ([]float32, error) {
	m.mu.RLock()
	defer m.mu.RUnlock()
	if m.weights == nil {
		return nil, errors.New("the embedding model is closed")
	}
	s := m.workspaces.Get().(*workspace)
	defer m.workspaces.Put(s)

	v := m.bert.embed(s, m.tokenizer.encode(text))
	length := math.Sqrt(float64(f32.SumOfSquares(v)))
	if length == 0 || math.IsNaN(length) || math.IsInf(length, 0) {
		return nil, m.source.unusable(errDamagedWeights)
	}
	f32.Scale(v, v, float32(1/length))
	return v, nil
}

// Close releases the weights. Calls to [Model.Embed] that are under way fail
// after the text that they are at.
func (m *Model) Close() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	w := m.weights
	if w == nil {
		return nil
	}
	m.weights = nil
	return w.close()
}
