package embedding

import (
	"slices"

	"github.com/tphakala/simd/f32"
)

// The kernels compute tiles of this many rows, and of a multiple of this many columns.
const (
	tileRows = 8
	lanes    = 16
)

// A matrix has a row for each feature and a column for each token, which is the
// transpose of the usual layout. A vector register then holds one feature of
// many tokens, so a product takes the weights one at a time, in any order: they
// are used straight from the file, with no packing when a model is opened.
type matrix struct {
	data        []float32
	rows, width int // the width is a multiple of lanes
}

// reshape makes room for a number of tokens, and leaves the contents undefined.
func (m *matrix) reshape(rows, tokens int) {
	m.rows, m.width = rows, (tokens+lanes-1)/lanes*lanes
	m.data = slices.Grow(m.data[:0], rows*m.width)[:rows*m.width]
}

func (m matrix) row(i int) []float32 { return m.data[i*m.width : (i+1)*m.width] }

// band returns n rows, starting at row i.
func (m matrix) band(i, n int) matrix {
	return matrix{m.data[i*m.width : (i+n)*m.width], n, m.width}
}

// A factor is the left side of a product, in any layout: element (i, k) is
// data[i*rowStep+k*colStep].
type factor struct {
	data             []float32
	rowStep, colStep int
}

// A kernel computes tileRows rows of a product, as [multiply] describes it, where
// b has depth rows. It checks no bounds.
type kernel func(c, a, b, bias *float32, depth, width, rowStep, colStep int)

// A namedKernel is one that this processor can run.
type namedKernel struct {
	name string
	run  kernel
}

// fastest is nil on a processor for which there is no kernel.
var fastest = func() kernel {
	if all := kernels(); len(all) > 0 {
		return all[0].run
	}
	return nil
}()

// multiply sets c to a·b, plus bias[i] throughout row i if there is a bias.
func multiply(c matrix, a factor, b matrix, bias []float32) { multiplyWith(fastest, c, a, b, bias) }

var noBias [tileRows]float32

func multiplyWith(run kernel, c matrix, a factor, b matrix, bias []float32) {
	// The bounds checks that the kernel leaves out.
	_, _, _ = c.data[c.rows*c.width-1], a.data[(c.rows-1)*a.rowStep+(b.rows-1)*a.colStep], b.data[b.rows*c.width-1]

	i := 0
	for ; run != nil && i+tileRows <= c.rows; i += tileRows {
		start := &noBias[0]
		if bias != nil {
			start = &bias[i : i+tileRows][0]
		}
		run(&c.data[i*c.width], &a.data[i*a.rowStep], &b.data[0], start, b.rows, c.width, a.rowStep, a.colStep)
	}
	for ; i < c.rows; i++ {
		row := c.row(i)
		clear(row)
		for k := range b.rows {
			f32.AddScaled(row, a.data[i*a.rowStep+k*a.colStep], b.row(k))
		}
		if bias != nil {
			f32.AddScalar(row, row, bias[i])
		}
	}
}
