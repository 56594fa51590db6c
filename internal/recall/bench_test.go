package recall

import (
	"database/sql"
	"flag"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
)

var memories = flag.Int("memories", 100_000, "the size of the memory in benchmarks")

// A babbler makes up text whose words are as unevenly common as a language's.
type babbler struct{ *rand.Zipf }

func newBabbler(seed uint64) babbler {
	return babbler{rand.NewZipf(rand.New(rand.NewPCG(seed, 0)), 1.1, 10, 50_000)}
}

func (b babbler) say(words int) string {
	var text strings.Builder
	for range words {
		fmt.Fprintf(&text, "w%d ", b.Uint64())
	}
	return text.String()
}

func (b babbler) turn(n int) Doc {
	return turn(fmt.Sprint(n), fmt.Sprint(n/20), []string{"user", "assistant"}[n%2], "I think that the "+b.say(20))
}

func (b babbler) query() Query { return Query{Text: "What did I say about " + b.say(6)} }

func openIndex(tb testing.TB) *Index {
	h := testkit.Must(home.Open(""))
	db := testkit.Must(store.Open(tb.Context(), testkit.Database(h.Path("state.db")), Schema))
	x := New(h, db, slog.Default())
	tb.Cleanup(func() {
		x.Close()
		db.Close()
	})
	return x
}

// fill stores made-up turns, with random vectors if there is a model.
func fill(b *testing.B, x *Index) {
	ctx, babble, model := b.Context(), newBabbler(1), testkit.Must(x.encoder.id())
	var pool [][]byte
	if model == "" {
		b.Log("there is no model, so this measures words alone")
	} else {
		v := testkit.Must(x.encoder.embed(ctx, []string{"size"}))[0]
		for range 10_000 {
			for i := range v {
				v[i] = float32(rand.NormFloat64() / math.Sqrt(float64(len(v))))
			}
			pool = append(pool, encodeVector(v))
		}
	}
	for first := 0; first < *memories; first += 1000 {
		var docs []Doc
		vectors := map[int][]byte{}
		for id := first; id < first+1000; id++ {
			if docs = append(docs, babble.turn(id)); pool != nil {
				vectors[id] = pool[id%len(pool)]
			}
		}
		testkit.Check(b, x.db.Write(ctx, func(tx *sql.Tx) error {
			testkit.Check(b, x.Put(ctx, tx, docs...))
			return x.vectors.write(ctx, tx, model, vectors)
		}))
	}
}

// percentiles reports the median and the 95th percentile of what measure returns.
func percentiles(b *testing.B, measure func() time.Duration) {
	var took []time.Duration
	for b.Loop() {
		took = append(took, measure())
	}
	slices.Sort(took)
	b.ReportMetric(took[len(took)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(took[len(took)*95/100].Seconds()*1000, "p95-ms")
}

func timed(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

func BenchmarkMemory(b *testing.B) {
	b.Setenv("STEWARD_HOME", b.TempDir())
	ctx, x, babble, next := b.Context(), openIndex(b), newBabbler(2), *memories
	fill(b, x)
	put := func() {
		next++
		testkit.Check(b, x.db.Write(ctx, func(tx *sql.Tx) error { return x.Put(ctx, tx, babble.turn(next)) }))
	}
	search := func() { testkit.Must(x.Search(ctx, babble.query())) }
	search()

	b.Run("search", func(b *testing.B) {
		percentiles(b, func() time.Duration {
			put() // as in a chat, where each search follows a change
			return timed(search)
		})
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		b.ReportMetric(float64(stats.HeapAlloc)/1e6, "heap-MB")
	})
	b.Run("first search", func(b *testing.B) {
		var cpu time.Duration
		percentiles(b, func() time.Duration {
			child := exec.CommandContext(ctx, os.Args[0], "-test.run=^TestFirstSearch$")
			child.Env = append(os.Environ(), "RECALL_FIRST_SEARCH=1")
			took, _, _ := strings.Cut(string(testkit.Must(child.Output())), "\n")
			cpu += child.ProcessState.UserTime() + child.ProcessState.SystemTime()
			return testkit.Must(time.ParseDuration(took))
		})
		b.ReportMetric(cpu.Seconds()*1000/float64(b.N), "process-cpu-ms")
	})
	b.Run("put", func(b *testing.B) {
		percentiles(b, func() time.Duration { return timed(put) })
	})
}

// TestFirstSearch is the fresh process of BenchmarkMemory.
func TestFirstSearch(t *testing.T) {
	if os.Getenv("RECALL_FIRST_SEARCH") == "" {
		t.Skip("only BenchmarkMemory runs this")
	}
	x, query := openIndex(t), newBabbler(rand.Uint64()).query()
	fmt.Println(timed(func() { testkit.Must(x.Search(t.Context(), query)) }))
}
