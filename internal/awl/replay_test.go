package awl

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"
)

var errKilled = errors.New("killed")

// A journalHost does each step once, and is killed when it comes to the one at index killAt.
type journalHost struct {
	fakeHost
	t      *testing.T
	killAt int
	steps  []string      // each with what was asked of it
	index  map[Step]int  // in steps
	seen   map[Step]bool // in this attempt
}

func (h *journalHost) once(step Step, asked any) error {
	if h.seen[step] {
		h.t.Fatalf("two steps are named %s", step)
	}
	h.seen[step] = true
	entry := fmt.Sprint(step, " ", asked)
	if i, done := h.index[step]; done {
		equal(h.t, entry, h.steps[i])
		return nil
	}
	if len(h.steps) == h.killAt {
		h.killAt = -1
		return errKilled
	}
	h.index[step], h.steps = len(h.steps), append(h.steps, entry)
	return nil
}

func (h *journalHost) Task(ctx context.Context, step Step, task Assignment) (Report, error) {
	if err := h.once(step, task); err != nil {
		return Report{}, err
	}
	return h.fakeHost.Task(ctx, step, task)
}

func (h *journalHost) Judge(_ context.Context, step Step, c Criterion) (Verdict, error) {
	return Verdict{len(c.Success)%2 == 0, c.Success}, h.once(step, c)
}

func (h *journalHost) Notify(_ context.Context, step Step, text string) error {
	return h.once(step, text)
}

func (h *journalHost) Wait(_ context.Context, step Step, d time.Duration) error {
	return h.once(step, d)
}

func (h *journalHost) run(s *Script) (Result, error) {
	h.seen = map[Step]bool{}
	return Run(h.t.Context(), s, Vars{"xs": listValue([]Value{TextValue("p"), TextValue("bad")})}, h)
}

// randomBody writes statements of every kind, in blocks up to depth deep.
func randomBody(random *rand.Rand, depth int) string {
	choices := []string{
		task("tNAME", "${x}", "a"), task("tNAME", "${r}", "b"), "@notify ${a} ${b}\n", "@wait 1s\n", "@set a = ${a}+\n",
		"@if a == 'p'\n@continue on\n@end\n", "@if b and not a\n@break off\n@end\n", "@if _goal_success_met\n@return r\n@end\n",
	}
	if depth > 0 {
		choices = append(choices[:3],
			"@loop xs as x collect=r\nBODY@end\n", "@loop xs as x collect=r parallel=1\nBODY@end\n",
			"@while not b max_iterations=2\nBODY@end\n", "@goal gNAME\nSuccess: ${a}\nBODY@end\n", "@if a\nBODY@else\nBODY@end\n")
	}
	var body strings.Builder
	for range 3 {
		stmt := strings.Replace(choices[random.IntN(len(choices))], "NAME", fmt.Sprint(random.Uint64()), 1)
		for strings.Contains(stmt, "BODY") {
			stmt = strings.Replace(stmt, "BODY", randomBody(random, depth-1), 1)
		}
		body.WriteString(stmt)
	}
	return body.String()
}

func TestAKillAtAnyStepChangesNothing(t *testing.T) {
	for seed := range uint64(60) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			s := parse(t, randomBody(rand.New(rand.NewPCG(seed, 0)), 2))
			whole := &journalHost{t: t, killAt: -1, index: map[Step]int{}}
			want, err := whole.run(s)
			equal(t, err, nil)
			for killAt := range whole.steps {
				host := &journalHost{t: t, killAt: killAt, index: map[Step]int{}}
				_, err := host.run(s)
				equal(t, errors.Is(err, errKilled), true)
				got, err := host.run(s)
				equal(t, err, nil)
				equal(t, got, want)
				equal(t, host.steps, whole.steps)
			}
		})
	}
}

// A rememberingHost does each task once.
type rememberingHost struct {
	fakeHost
	reports sync.Map // by step
}

func (h *rememberingHost) Task(ctx context.Context, step Step, task Assignment) (Report, error) {
	if report, done := h.reports.Load(step); done {
		return report.(Report), nil
	}
	report, err := h.fakeHost.Task(ctx, step, task)
	h.reports.Store(step, report)
	return report, err
}

// BenchmarkLoop runs a loop of tasks, and replays it. Both are linear if ns/task
// is the same for every length, and B/op grows as the length does.
func BenchmarkLoop(b *testing.B) {
	for _, parallel := range []string{"", "parallel=8"} {
		s := parse(b, "@loop xs as x collect=r "+parallel+"\n"+task("t", "Do ${x} of ${len(xs)}.", "a")+"@end")
		for _, n := range []int{1000, 10_000, 100_000} {
			vars := Vars{"xs": numbers(n)}
			run := func(b *testing.B, host Host) {
				if result, err := Run(b.Context(), s, vars, host); err != nil || result.Vars["r"].length() != n {
					b.Fatalf("collected %d of %d: %v", result.Vars["r"].length(), n, err)
				}
			}
			measure := func(name string, host func() Host) {
				b.Run(strings.TrimSpace(fmt.Sprint(name, " ", n, " ", parallel)), func(b *testing.B) {
					b.ReportAllocs()
					for b.Loop() {
						run(b, host())
					}
					b.ReportMetric(float64(b.Elapsed())/float64(b.N*n), "ns/task")
				})
			}
			measure("run", func() Host { return &rememberingHost{} })
			finished := &rememberingHost{}
			run(b, finished)
			measure("replay", func() Host { return finished })
		}
	}
}
