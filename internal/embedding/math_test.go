package embedding

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// wholeNumbers have exact sums and products, in whatever order they are added.
func wholeNumbers(random *rand.Rand, n int) []float32 {
	v := make([]float32, n)
	for i := range v {
		v[i] = float32(random.IntN(41) - 20)
	}
	return v
}

func TestEveryKernel(t *testing.T) {
	for _, k := range append(kernels(), namedKernel{name: "portable"}) {
		t.Run(k.name, func(t *testing.T) {
			random := rand.New(rand.NewPCG(1, 2))
			for trial := range 200 {
				rows, depth, width := 1+random.IntN(30), 1+random.IntN(30), lanes*(1+random.IntN(5))
				a := factor{wholeNumbers(random, rows*depth), depth, 1}
				if trial%2 == 1 {
					a.rowStep, a.colStep = 1, rows
				}
				b, bias := matrix{wholeNumbers(random, depth*width), depth, width}, wholeNumbers(random, rows)

				// The rows above and below must stay as they are.
				got := matrix{wholeNumbers(random, (rows+2)*width), rows + 2, width}
				want := slices.Clone(got.data)
				for i := range rows {
					for j := range width {
						sum := bias[i]
						for d := range depth {
							sum += a.data[i*a.rowStep+d*a.colStep] * b.row(d)[j]
						}
						want[(i+1)*width+j] = sum
					}
				}
				if multiplyWith(k.run, got.band(1, rows), a, b, bias); !slices.Equal(got.data, want) {
					t.Fatalf("wrong product of %d×%d and %d×%d", rows, depth, depth, width)
				}
			}
		})
	}
}

func TestGELU(t *testing.T) {
	inputs := []float32{-1e4, 1e4}
	for i := -12000; i <= 12000; i++ {
		inputs = append(inputs, float32(i)/1000)
	}
	got := slices.Clone(inputs)
	gelu(got)
	for i, x := range inputs {
		if want := exactGELU(float64(x)); !(math.Abs(float64(got[i])-want) < 4e-5) {
			t.Fatalf("gelu(%v) = %v, want %v", x, got[i], want)
		}
	}
}

func TestQuantize(t *testing.T) {
	v := wholeNumbers(rand.New(rand.NewPCG(1, 2)), 385)
	q, scale := Quantize(v)
	for i := range v {
		if math.Abs(float64(float32(q[i])*scale-v[i])) > 0.501*20/127 {
			t.Fatalf("%v became %d × %v", v[i], q[i], scale)
		}
	}
	if q, scale := Quantize(make([]float32, 2)); scale != 0 || !slices.Equal(q, []int8{0, 0}) {
		t.Errorf("zeros became %v × %v", q, scale)
	}
}

func TestScores(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, dim := range []int{1, 31, 64, 384, 385} {
		for _, n := range []int{0, 1, 5, 64, 131} {
			all := make([]int8, (n+1)*dim)
			for i := range all {
				all[i] = int8(random.Uint32())
			}
			query, rows, got := all[:dim], all[dim:], make([]int32, n+1)
			Scores(got, query, rows)
			for i := range n {
				if want := dot(query, rows[i*dim:]); float64(got[i]) != want {
					t.Fatalf("row %d of %d×%d: got %d, want %v", i, n, dim, got[i], want)
				}
			}
			if got[n] != 0 {
				t.Fatalf("%d×%d: wrote past the last row", n, dim)
			}
		}
	}
}
