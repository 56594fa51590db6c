package memory_test

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/store"
)

// The naive model has no periods: it paints a row of years, and copies all rows
// at every step. The years are long past, and the last cell is all time since.
const years = 7

type cell struct {
	text string // "" if nothing is valid
	step int    // that painted it, which tells neighbouring versions apart
}

type row [years]cell

func (r *row) add(at int, text string, step int) {
	end := at + 1
	for end < years && (r[end] == r[end-1] || r[end].text == "") {
		end++
	}
	if r[at].text == text && r[end-1] == r[at] {
		return
	}
	for i := at; i < end; i++ {
		r[i] = cell{text, step}
	}
}

func (r *row) expire(at int) { clear(r[at:]) }

func (r *row) retract(at int) {
	for i, wrong := 0, r[at]; i < years; i++ {
		if r[i] == wrong {
			r[i] = cell{}
		}
	}
}

type belief struct {
	knownAt time.Time
	rows    map[string]row
}

func TestAgainstANaiveModel(t *testing.T) {
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) { checkAgainstModel(t, rand.New(rand.NewPCG(seed, 0))) })
		})
	}
}

func checkAgainstModel(t *testing.T, random *rand.Rand) {
	f, ctx := setUp(t), t.Context()
	beliefs := []belief{{time.Now(), map[string]row{}}}
	for step := range 30 {
		f.disturbClock(random)
		rows := maps.Clone(beliefs[len(beliefs)-1].rows)
		beliefs = append(beliefs, belief{testkit.Must(f.Now(ctx)), maps.Clone(rows)})

		key, at := fmt.Sprint("k", random.IntN(2)), random.IntN(years)
		r := rows[key]
		var err error
		switch random.IntN(6) {
		case 0:
			r.expire(at)
			_, err = f.Expire(ctx, key, year(1980+at), user)
		case 1:
			r.retract(at)
			_, err = f.Retract(ctx, key, year(1980+at), user)
		default:
			text := fmt.Sprint(key, " colour ", random.IntN(3))
			r.add(at, text, step)
			f.add(key, text, year(1980+at))
		}
		if refused := errors.Is(err, memory.ErrUnknown) || errors.Is(err, memory.ErrNotValid); err != nil && (!refused || r != rows[key]) {
			t.Fatalf("step %d: %v", step, err)
		}
		rows[key] = r
		beliefs = append(beliefs, belief{testkit.Must(f.Now(ctx)), rows})
		f.check(time.Time{}, rows)
	}
	// What was right at each step must be right still, after all later writes.
	for _, b := range beliefs {
		f.check(b.knownAt, b.rows)
	}
}

// disturbClock lets time pass, stand still or step back.
func (f fixture) disturbClock(random *rand.Rand) {
	switch random.IntN(4) {
	case 0:
		time.Sleep(time.Duration(random.IntN(3)) * time.Microsecond)
	case 1:
		time.Sleep(time.Hour)
	case 2:
		// A test's clock cannot step back, but to memory that is the same as
		// having last written at a time that is still to come.
		ahead := store.Time{Time: testkit.Must(f.Now(f.t.Context())).Add(10 * time.Minute)}
		testkit.Must(f.DB.Exec(f.t.Context(), `UPDATE memory_clock SET latest = $1`, ahead))
	}
}

// check compares the tables and the index with the model, for every valid time.
func (f fixture) check(knownAt time.Time, rows map[string]row) {
	f.t.Helper()
	for at := -1; at <= years; at++ {
		validAt := year(1980 + at)
		var want []string
		for _, r := range rows {
			if at >= 0 && r[min(at, years-1)].text != "" {
				want = append(want, r[min(at, years-1)].text)
			}
		}
		slices.Sort(want)
		for how, items := range map[string][]memory.Item{
			"listed": testkit.Must(f.List(f.t.Context(), memory.Filter{ValidAt: validAt, KnownAt: knownAt})),
			"found":  testkit.Must(f.Browse(f.t.Context(), recall.Query{Text: "colour", ValidAt: validAt, KnownAt: knownAt})),
		} {
			var got []string
			for _, it := range items {
				got = append(got, it.Text)
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				f.t.Fatalf("valid at %v and known at %v: %s %q, want %q", validAt, knownAt, how, got, want)
			}
		}
	}
}
