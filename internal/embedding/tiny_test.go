package embedding

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var tinyVocabulary = strings.Fields("[PAD] [UNK] [CLS] [SEP] the cat ##s sat on mat cafe café The un ##aff ##able ##a , ! [ ] 東 京")

// A tiny is a random model, with a naive implementation to compare with. Its
// heads are 12 wide, so products have both whole tiles and a remainder.
type tiny struct {
	shapes  map[string][]int
	tensors map[string][]float32
}

const tinyHidden, tinyHeads, tinyInner, tinyLayers, tinyPositions = 36, 3, 50, 2, 70

func newTiny(seed uint64) tiny {
	m, random := tiny{map[string][]int{}, map[string][]float32{}}, rand.New(rand.NewPCG(seed, 0))
	add := func(name string, rows, cols int, shape ...int) {
		m.shapes[name] = shape
		for range rows * cols {
			m.tensors[name] = append(m.tensors[name], float32(random.NormFloat64()/2))
		}
	}
	table := func(name string, rows, cols int) { add(name+".weight", rows, cols, rows, cols) }
	dense := func(name string, out, in int) { table(name, out, in); add(name+".bias", out, 1, out) }
	norm := func(name string) {
		add(name+".LayerNorm.weight", tinyHidden, 1, tinyHidden)
		add(name+".LayerNorm.bias", tinyHidden, 1, tinyHidden)
	}
	table("embeddings.word_embeddings", len(tinyVocabulary), tinyHidden)
	table("embeddings.position_embeddings", tinyPositions, tinyHidden)
	table("embeddings.token_type_embeddings", 2, tinyHidden)
	norm("embeddings")
	for i := range tinyLayers {
		at := fmt.Sprintf("encoder.layer.%d.", i)
		for _, name := range []string{"self.query", "self.key", "self.value", "output.dense"} {
			dense(at+"attention."+name, tinyHidden, tinyHidden)
		}
		norm(at + "attention.output")
		dense(at+"intermediate.dense", tinyInner, tinyHidden)
		dense(at+"output.dense", tinyHidden, tinyInner)
		norm(at + "output")
	}
	return m
}

// files maps the names of a model's files to their contents.
type files map[string]string

func (m tiny) files(t testing.TB) files { return m.filesAligned(t, 0) }

// filesAligned starts the tensors this many bytes past a multiple of eight.
func (m tiny) filesAligned(t testing.TB, past int) files {
	header := map[string]any{"__metadata__": map[string]string{"format": "pt"}}
	var data []byte
	for _, name := range slices.Sorted(maps.Keys(m.tensors)) {
		start := len(data)
		for _, x := range m.tensors[name] {
			data = binary.LittleEndian.AppendUint32(data, math.Float32bits(x))
		}
		header[name] = tensor{"F32", m.shapes[name], [2]int{start, len(data)}}
	}
	text, err := json.Marshal(header)
	must(t, err)
	for len(text)%8 != past {
		text = append(text, ' ')
	}
	return files{
		weightsFile: string(slices.Concat(binary.LittleEndian.AppendUint64(nil, uint64(len(text))), text, data)),
		vocabFile:   strings.Join(tinyVocabulary, "\n") + "\n",
		poolingFile: `{"pooling_mode_mean_tokens": true, "pooling_mode_cls_token": false}`,
		configFile: fmt.Sprintf(`{"model_type": "bert", "hidden_size": %d, "num_attention_heads": %d, "intermediate_size": %d,
			"num_hidden_layers": %d, "max_position_embeddings": %d, "vocab_size": %d}`,
			tinyHidden, tinyHeads, tinyInner, tinyLayers, tinyPositions, len(tinyVocabulary)),
	}
}

func (f files) replace(name, from, to string) { f[name] = strings.Replace(f[name], from, to, 1) }

// source writes the files to a new folder.
func (f files) source(t *testing.T) Source {
	dir := t.TempDir()
	for name, content := range f {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		must(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return locate(t, dir)
}

// states returns the last hidden state of each token.
func (m tiny) states(ids []int32) [][]float64 {
	x := make([][]float64, len(ids))
	for t, id := range ids {
		x[t] = make([]float64, tinyHidden)
		for table, row := range map[string]int{"word": int(id), "position": t, "token_type": 0} {
			for i := range x[t] {
				x[t][i] += float64(m.tensors["embeddings."+table+"_embeddings.weight"][row*tinyHidden+i])
			}
		}
		x[t] = m.norm("embeddings", x[t], make([]float64, tinyHidden))
	}
	for layer := range tinyLayers {
		at := fmt.Sprintf("encoder.layer.%d.", layer)
		for t, blend := range m.attend(at+"attention.self.", x) {
			x[t] = m.norm(at+"attention.output", x[t], m.dense(at+"attention.output.dense", blend))
			inner := m.dense(at+"intermediate.dense", x[t])
			for i, v := range inner {
				inner[i] = exactGELU(v)
			}
			x[t] = m.norm(at+"output", x[t], m.dense(at+"output.dense", inner))
		}
	}
	return x
}

func exactGELU(x float64) float64 { return x * (1 + math.Erf(x/math.Sqrt2)) / 2 }

func (m tiny) attend(at string, x [][]float64) (blends [][]float64) {
	const size = tinyHidden / tinyHeads
	var keys, values [][]float64
	for _, token := range x {
		keys, values = append(keys, m.dense(at+"key", token)), append(values, m.dense(at+"value", token))
	}
	for _, token := range x {
		query, blend := m.dense(at+"query", token), make([]float64, tinyHidden)
		for i := range blend {
			head, total := i/size*size, 0.0
			for other, key := range keys {
				weight := math.Exp(dot(query[head:head+size], key[head:]) / math.Sqrt(size))
				blend[i] += weight * values[other][i]
				total += weight
			}
			blend[i] /= total
		}
		blends = append(blends, blend)
	}
	return blends
}

func (m tiny) dense(name string, x []float64) (y []float64) {
	for i, bias := range m.tensors[name+".bias"] {
		y = append(y, float64(bias)+dot(x, m.tensors[name+".weight"][i*len(x):]))
	}
	return y
}

func (m tiny) norm(name string, x, update []float64) []float64 {
	y, mean := make([]float64, len(x)), 0.0
	for i := range y {
		mean += (x[i] + update[i]) / tinyHidden
	}
	for i := range y {
		y[i] = x[i] + update[i] - mean
	}
	deviation := math.Sqrt(dot(y, y) / tinyHidden)
	for i := range y {
		y[i] = y[i]/deviation*float64(m.tensors[name+".LayerNorm.weight"][i]) + float64(m.tensors[name+".LayerNorm.bias"][i])
	}
	return y
}
