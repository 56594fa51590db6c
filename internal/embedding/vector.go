package embedding

import (
	"math"

	"github.com/tphakala/simd/f32"
	"github.com/tphakala/simd/i8"
)

// Quantize returns v in a quarter of the space: v[i] is close to q[i] * scale.
// The dot product of two vectors is then close to that of their q, as [Scores]
// gives it, times both scales.
func Quantize(v []float32) (q []int8, scale float32) {
	q = make([]int8, len(v))
	if scale = f32.MaxAbs(v) / math.MaxInt8; scale > 0 {
		i8.Quantize(q, v, scale, 0)
	}
	return q, scale
}

// Scores sets dst[i] to the dot product of query with row i. The rows lie end
// to end, each as long as query. It panics if dst is too short for them.
func Scores(dst []int32, query []int8, rows []int8) {
	dim := len(query)
	if dim == 0 {
		clear(dst)
		return
	}
	n := len(rows) / dim
	dst = dst[:n:len(dst)]

	var batch [64][]int8
	for len(dst) > 0 {
		n := min(len(dst), len(batch))
		for i := range n {
			batch[i], rows = rows[:dim], rows[dim:]
		}
		i8.DotProductBatch(dst, batch[:n], query)
		dst = dst[n:]
	}
}
