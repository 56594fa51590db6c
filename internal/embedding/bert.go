package embedding

import (
	"fmt"
	"math"

	"github.com/tphakala/simd/f32"
)

// A bert is the encoder's weights, which point into the mapped file.
type bert struct {
	config
	words, positions, tokenTypes []float32
	inputNorm                    layerNorm
	layers                       []layer
}

type layer struct {
	query, key, value, mix linear
	mixNorm                layerNorm
	up, down               linear
	downNorm               layerNorm
}

func newBERT(c config, w *weights) (*bert, error) {
	h := c.Hidden
	dense := func(name string, out, in int) linear {
		return linear{w.floats(name+".weight", out, in), w.floats(name+".bias", out)}
	}
	norm := func(name string) layerNorm {
		return layerNorm{w.floats(name+".LayerNorm.weight", h), w.floats(name+".LayerNorm.bias", h), c.Epsilon}
	}
	b := &bert{
		config:     c,
		words:      w.floats("embeddings.word_embeddings.weight", c.Vocabulary, h),
		positions:  w.floats("embeddings.position_embeddings.weight", c.Positions, h),
		tokenTypes: w.floats("embeddings.token_type_embeddings.weight", c.TokenTypes, h),
		inputNorm:  norm("embeddings"),
	}
	for i := 0; i < c.Layers && w.err == nil; i++ {
		at := fmt.Sprintf("encoder.layer.%d.", i)
		b.layers = append(b.layers, layer{
			query:    dense(at+"attention.self.query", h, h),
			key:      dense(at+"attention.self.key", h, h),
			value:    dense(at+"attention.self.value", h, h),
			mix:      dense(at+"attention.output.dense", h, h),
			mixNorm:  norm(at + "attention.output"),
			up:       dense(at+"intermediate.dense", c.Intermediate, h),
			down:     dense(at+"output.dense", h, c.Intermediate),
			downNorm: norm(at + "output"),
		})
	}
	return b, w.err
}

// A workspace is the memory for one text at a time.
type workspace struct {
	state, query, key, value, attention, update, expanded matrix

	spare matrix // three rows, for statistics of columns
}

// embed returns the pooled vector of a text's tokens, not yet of unit length.
//
// The columns past the last token are computed like the others, but nothing
// attends to them and they are not pooled.
func (b *bert) embed(s *workspace, ids []int32) []float32 {
	n, h := len(ids), b.Hidden
	for _, m := range []*matrix{&s.state, &s.query, &s.key, &s.value, &s.update} {
		m.reshape(h, n)
	}
	s.attention.reshape(n, n)
	s.expanded.reshape(b.Intermediate, n)
	s.spare.reshape(3, n)

	x := s.state
	clear(x.data)
	for t, id := range ids {
		word, position := b.words[int(id)*h:][:h], b.positions[t*h:][:h]
		for i := range h {
			x.data[i*x.width+t] = word[i] + b.tokenTypes[i] + position[i]
		}
	}
	b.inputNorm.apply(x, s.spare)

	for _, l := range b.layers {
		l.query.apply(s.query, x)
		l.key.apply(s.key, x)
		l.value.apply(s.value, x)
		s.attend(b.Heads)
		l.mix.apply(s.update, s.query)
		f32.Add(x.data, x.data, s.update.data)
		l.mixNorm.apply(x, s.spare)

		l.up.apply(s.expanded, x)
		gelu(s.expanded.data)
		l.down.apply(s.update, s.expanded)
		f32.Add(x.data, x.data, s.update.data)
		l.downNorm.apply(x, s.spare)
	}

	if b.poolFirst {
		n = 1
	}
	pooled := make([]float32, h)
	for i := range pooled {
		pooled[i] = f32.Mean(x.row(i)[:n])
	}
	return pooled
}

// attend replaces each query with the blend of values that it asks for.
func (s *workspace) attend(heads int) {
	size, width := s.query.rows/heads, s.query.width
	f32.Scale(s.query.data, s.query.data, float32(1/math.Sqrt(float64(size))))
	for i := 0; i < s.query.rows; i += size {
		query, key, value := s.query.band(i, size), s.key.band(i, size), s.value.band(i, size)
		multiply(s.attention, factor{key.data, 1, width}, query, nil) // the keys, transposed
		softmax(s.attention, s.spare)
		multiply(query, factor{value.data, width, 1}, s.attention, nil)
	}
}
