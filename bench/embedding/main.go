// Embedding measures the encoder against ONNX Runtime, and the vector scan
// against sqlite-vec. Start it with the script beside it, bench/embedding/run.
//
// The two sides take turns, and each figure is the least CPU time of its rounds,
// so that other work on the machine counts for as little as it can.
package main

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/tphakala/simd/f32"
	"golang.org/x/sys/unix"

	"github.com/steward/steward/internal/embedding"
	"github.com/steward/steward/internal/home"
)

const (
	rounds   = 30
	memories = 100_000
	top      = 10
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "bench/embedding:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, command []string) error {
	if len(command) == 0 {
		return errors.New("start this with bench/embedding/run")
	}
	h, err := home.Open("")
	if err != nil {
		return err
	}
	source, err := embedding.Locate(h)
	if err != nil {
		return err
	}
	if err := source.Download(ctx, nil); err != nil {
		return err
	}
	if err := measureStart(ctx, source); err != nil {
		return err
	}
	model, err := source.Open()
	if err != nil {
		return err
	}
	defer model.Close()
	r, err := startRivals(command)
	if err != nil {
		return err
	}
	defer r.Close()
	if err := compareEmbedding(ctx, model, r); err != nil {
		return err
	}
	return compareScan(h.Path("vectors"), model.Dim(), r)
}

func measureStart(ctx context.Context, source embedding.Source) (err error) {
	var id, open, first timings
	for range rounds {
		var model *embedding.Model
		id.measure(func() { source.ID() })
		if open.measure(func() { model, err = source.Open() }); err != nil {
			return err
		}
		first.measure(func() { _, err = model.Embed(ctx, []string{"Where did I leave the spare key?"}) })
		if err := errors.Join(err, model.Close()); err != nil {
			return err
		}
	}
	fmt.Printf("ID %v, Open %v, first query after Open %v\n\n", id, open, first)
	return nil
}

func compareEmbedding(ctx context.Context, model *embedding.Model, r *rivals) (err error) {
	words := strings.Fields(strings.Repeat("the ferry leaves at seven and the market closes before noon ", 30))
	fmt.Println("| Tokens | Steward | ONNX Runtime | Ratio (goal: at most 2) |\n|---|---|---|---|")
	for _, tokens := range []int{4, 10, 17, 32, 64, 128, 256} {
		var (
			text         = strings.Join(words[:tokens-2], " ")
			ours, theirs timings
			vectors      [][]float32
			answer       reply
		)
		for range rounds {
			if ours.measure(func() { vectors, err = model.Embed(ctx, []string{text}) }); err != nil {
				return err
			}
			if answer, err = r.call("embed", text); err != nil {
				return err
			}
			theirs = append(theirs, answer.Took)
		}
		if cosine := f32.DotProduct(vectors[0], answer.Vector); cosine < 0.999 {
			return fmt.Errorf("the two sides disagree at %d tokens: cosine %f", tokens, cosine)
		}
		fmt.Printf("| %d | %v | %v | %.2f |\n", answer.Tokens, ours, theirs, ours.ms()/theirs.ms())
	}
	return nil
}

func compareScan(path string, dim int, r *rivals) error {
	random := rand.New(rand.NewPCG(1, 2))
	vectors, x := make([]float32, memories*dim), index{scores: make([]int32, memories)}
	for v := range slices.Chunk(vectors, dim) {
		for i := range v {
			v[i] = float32(random.NormFloat64())
		}
		f32.Normalize(v, v)
		q, scale := embedding.Quantize(v)
		x.rows, x.scales = append(x.rows, q...), append(x.scales, scale)
	}
	data, err := binary.Append(nil, binary.LittleEndian, vectors)
	if err != nil {
		return err
	}
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return err
	}
	if _, err := r.call("load", path, dim); err != nil {
		return err
	}

	var ours timings
	theirs, shared := map[string]timings{}, 0
	kinds := []string{"float", "int8"}
	for row := range rounds {
		var found []int
		ours.measure(func() { found = x.nearest(vectors[row*dim:][:dim]) })
		for _, kind := range kinds {
			answer, err := r.call("nearest", kind, row, top)
			if err != nil {
				return err
			}
			theirs[kind] = append(theirs[kind], answer.Took)
			for _, exact := range answer.Rows {
				if kind == "float" && slices.Contains(found, exact) {
					shared++
				}
			}
		}
	}
	fmt.Printf("\n| Nearest %d of %d | Time | Ratio (goal: at least 10) |\n|---|---|---|\n| Steward, int8 | %v | |\n", top, memories, ours)
	for _, kind := range kinds {
		fmt.Printf("| sqlite-vec, %s | %v | %.1f |\n", kind, theirs[kind], theirs[kind].ms()/ours.ms())
	}
	fmt.Printf("\nSteward found %d of the %d exact neighbours.\n", shared, rounds*top)
	return nil
}

// An index does all that a search does with [embedding.Scores].
type index struct {
	rows   []int8
	scales []float32
	scores []int32
}

func (x index) nearest(query []float32) []int {
	q, _ := embedding.Quantize(query)
	embedding.Scores(x.scores, q, x.rows)
	score := func(row int) float32 { return float32(x.scores[row]) * x.scales[row] }

	best, floor := make([]int, 0, top+1), float32(-math.MaxFloat32)
	for row := range x.scores {
		if s := score(row); s > floor {
			at := len(best)
			for at > 0 && score(best[at-1]) < s {
				at--
			}
			if best = slices.Insert(best, at, row); len(best) > top {
				best, floor = best[:top], score(best[top-1])
			}
		}
	}
	return best
}

// timings are the CPU times of the rounds of one measurement.
type timings []time.Duration

func (t *timings) measure(work func()) {
	start := cpuTime()
	work()
	*t = append(*t, cpuTime()-start)
}

func (t timings) ms() float64    { return slices.Min(t).Seconds() * 1000 }
func (t timings) String() string { return fmt.Sprintf("%.1f ms", t.ms()) }

func cpuTime() time.Duration {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &now); err != nil {
		panic(err)
	}
	return time.Duration(now.Nano())
}
