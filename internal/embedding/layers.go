package embedding

import (
	"math"
	"slices"

	"github.com/tphakala/simd/f32"
)

// A linear layer has a row of weights and a bias for each output.
type linear struct{ weight, bias []float32 }

func (l linear) apply(out, in matrix) { multiply(out, factor{l.weight, in.rows, 1}, in, l.bias) }

// A layerNorm standardises each column, and then scales and shifts each row.
type layerNorm struct {
	scale, shift []float32
	epsilon      float32
}

func (l layerNorm) apply(m, spare matrix) {
	mean, spread := spare.row(0), spare.row(1)
	clear(spare.data)
	for i := range m.rows {
		f32.Add(mean, mean, m.row(i))
	}
	f32.Scale(mean, mean, 1/float32(m.rows))
	for i := range m.rows {
		row := m.row(i)
		f32.Sub(row, row, mean)
		f32.MulAdd(spread, row, row)
	}
	for t, squares := range spread {
		spread[t] = float32(1 / math.Sqrt(float64(squares/float32(m.rows)+l.epsilon)))
	}
	for i := range m.rows {
		row := m.row(i)
		f32.Mul(row, row, spread)
		f32.Affine(row, row, l.scale[i], l.shift[i])
	}
}

// softmax turns each column into weights that add up to one.
func softmax(m, spare matrix) {
	peak, rise, sum := spare.row(0), spare.row(1), spare.row(2)
	copy(peak, m.row(0))
	for i := 1; i < m.rows; i++ {
		// The vector library has no maximum by element, but max(a, b) = a + relu(b-a).
		f32.Sub(rise, m.row(i), peak)
		f32.ReLUInPlace(rise)
		f32.Add(peak, peak, rise)
	}
	for i := range m.rows {
		f32.Sub(m.row(i), m.row(i), peak)
	}
	f32.Clamp(m.data, m.data, -50, 0) // denormal weights would slow the product that follows
	f32.ExpInPlace(m.data)
	clear(sum)
	for i := range m.rows {
		f32.Add(sum, sum, m.row(i))
	}
	f32.Reciprocal(sum, sum)
	for i := range m.rows {
		f32.Mul(m.row(i), m.row(i), sum)
	}
}

// gelu replaces each x with x·Φ(x), to within 4e-5. There is no vector erf, so Φ
// is the sigmoid of an odd polynomial, which holds only where Φ is not yet flat.
func gelu(values []float32) {
	const c1, c3, c5, flat = 1.5950158, 0.07401129, -0.00070303, 6
	var scratch [3][1024]float32
	for x := range slices.Chunk(values, len(scratch[0])) {
		clamped, square, p := scratch[0][:len(x)], scratch[1][:len(x)], scratch[2][:len(x)]
		f32.Clamp(clamped, x, -flat, flat)
		f32.Mul(square, clamped, clamped)
		f32.Affine(p, square, c5, c3)
		f32.Mul(p, p, square)
		f32.AddScalar(p, p, c1)
		f32.Mul(p, p, clamped)
		f32.SigmoidInPlace(p)
		f32.Mul(x, x, p)
	}
}
