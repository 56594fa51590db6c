package awl

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// A fakeHost's task fails if its goal is "bad", and otherwise reports the goal as a and b.
type fakeHost struct {
	before func(Step) error
	mu     sync.Mutex
	notes  []string
}

func (h *fakeHost) Task(_ context.Context, step Step, task Assignment) (Report, error) {
	if h.before != nil {
		if err := h.before(step); err != nil {
			return Report{}, err
		}
	}
	return Report{Failed: task.Goal == "bad", Values: Vars{"a": TextValue(task.Goal), "b": TextValue(task.Goal)}}, nil
}

func (h *fakeHost) Judge(_ context.Context, _ Step, c Criterion) (Verdict, error) {
	return Verdict{true, c.Success}, nil
}

func (h *fakeHost) Notify(_ context.Context, _ Step, text string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.notes = append(h.notes, text)
	return nil
}

func (h *fakeHost) Wait(context.Context, Step, time.Duration) error { return nil }
func (h *fakeHost) Log(Step, Severity, string)                      {}

const runVars = `{"xs": ["p", "bad", "q"], "n": "10", "quoted": "'7'", "py": "['a', {'k': (True, None)},]", "d": {"l": [{"k": 0.5}]}, "trap": "${n}"}`

func task(name, goal, expose string) string {
	return fmt.Sprintf("@task %s\nGoal: %s\nExpose: %s\n@end\n", name, goal, expose)
}

// Each want is the notifications, the return value and the result's error.
var runs = []struct{ body, want string }{
	{"@notify #${n} #4 a#b `c # d` it's # isn't kept\n@set s = “x # y” # gone\n@return s", "#10 #4 a#b `c # d` it's|x # y|<nil>"},
	{"@set s = say \"hi\"\n@notify '${ s }' ${trap} ${no} ${d.x} ${X:-y} ${d} ${len(py)} ${quoted}", `'say "hi"' ${n} ${no} ${d.x} ${X:-y} {"l":[{"k":0.5}]} 2 7|null|<nil>`},
	{"@task t\nGoal: one `a\n# note\n b # c` # cut\n#5\nExpose: a\n@end\n@return a", "|one `a b # c` #5|<nil>"},
	{"@set b = old\n@set c = old\n" + task("t", "x", "a, c") + "@notify ${a} ${b} ${c}", "x old ${c}|null|<nil>"},
	{"@set a = kept\n" + task("t @continue-on-failure", "bad", "a") + "@return a", `|kept|line 3: the task "t" failed: no reason was given`},
	{task("t", "bad", "a") + "@return 1", `|null|line 2: the task "t" failed: no reason was given`},
	{"@loop xs as x collect=r\n" + task("t", "${x}", "a") + "@notify ${a}\n@end\n@return r", `p,${a},q|[{"a":"p"},{"a":"q"}]|line 3, pass #2: the task "t" failed: no reason was given`},
	{"@loop py as x collect=r\n" + task("t", "x", "c") + "@end\n@return r", `|[{"_item":"a"},{"_item":{"k":[true,null]}}]|<nil>`},
	{"@loop d as x collect=r(b)\n@loop py as y\n" + task("t", "${len(y)}", "a, b") + "@continue on\n@end\n@end\n@return r", `|[{"b":"1"}]|<nil>`},
	{"@loop n as x collect=r\n@end\n@loop xs as x limit=0\n@fail no\n@end\n@return r", "|[]|<nil>"},
	{"@loop py as x parallel=2 collect=r\n@set n = 1\n" + task("t", "x", "a") + "@end\n@notify ${n} ${x} ${a} ${len(r)}", "10 ${x} ${a} 2|null|<nil>"},
	{"@while true max_iterations=2\n@notify on\n@end\n@break at ${n}", "on,on|null|line 5: @break outside a loop: at 10"},
	{"@goal g\nSuccess: ${a} is\nGoal: seen\n" + task("t", "x", "a") + "@end\n@return _goal_success_reason", "|x is Goal: seen|<nil>"},
	{"@while true\n@set n = ${n}${n}\n@end", "|null|line 3, pass #24: the text grows beyond 16 MB when its placeholders are filled in"},
}

func TestRun(t *testing.T) {
	for _, c := range runs {
		host, vars := &fakeHost{}, varsOf(t, runVars)
		result, err := Run(t.Context(), parse(t, c.body), vars, host)
		equal(t, err, nil)
		equal(t, fmt.Sprintf("%s|%s|%v", strings.Join(host.notes, ","), result.Return, result.Err()), c.want)
		equal(t, vars, varsOf(t, runVars))
	}
}

func TestTrueExpressions(t *testing.T) {
	for _, expr := range []string{
		"n>'9'", "n == 10.0", "n != '10.0'", "-1 < -0.5", "'2.5' > 2", "'b' > 'a'", "d.l[0].k == .5", "quoted == ‘7’",
		"n == true", "no == false", "no == null", "not no <= null", "not xs > 1", "len(d.l[0].k) == 0", "d == d", "'[]'",
		"9007199254740993 > 9007199254740992", "true or false and false", "not (not 0 and 0)", "(no or 'x') == 'x'", "'a # b' != 'a'",
	} {
		result, _ := Run(t.Context(), parse(t, "@return "+expr), varsOf(t, runVars), nil)
		if !result.Return.Truth() {
			t.Errorf("%s is %s", expr, result.Return)
		}
	}
}

func numbers(n int) Value {
	items := make([]Value, n)
	for i := range items {
		items[i] = TextValue(fmt.Sprint(i))
	}
	return listValue(items)
}

func TestReplayGivesTheSameResult(t *testing.T) {
	killed := errors.New("killed")
	for seed := range uint64(200) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
			modes := []string{"", "parallel=2", "parallel=5"}
			s := parse(t, "@loop xs as x collect=r "+pick(modes...)+"\n@loop xs as y collect=inner "+pick(modes...)+"\n"+
				task("t", "${x}${y}", "a")+"@if a > "+pick("12", "31", "43")+"\n"+
				pick("@break b", "@continue c", "@return a", "@fail ${a}", task("f", "bad", "a"))+"\n@end\n@end\n"+
				task("u", "${inner}", "b")+"@end\n@return r")
			vars := Vars{"xs": numbers(5)}
			want, _ := Run(t.Context(), s, vars, &fakeHost{})

			var mu sync.Mutex
			answered := map[Step]bool{}
			host := &fakeHost{before: func(step Step) error {
				mu.Lock()
				delay, remembered := random.IntN(8), answered[step]
				answered[step] = remembered || delay > 0
				mu.Unlock()
				if remembered {
					return nil
				}
				if time.Sleep(time.Duration(delay)); delay == 0 {
					return killed
				}
				return nil
			}}
			got, err := Run(t.Context(), s, vars, host)
			for errors.Is(err, killed) {
				got, err = Run(t.Context(), s, vars, host)
			}
			equal(t, got, want)
		})
	}
}

func TestParallelIsBounded(t *testing.T) {
	for inner, want := range map[string]int32{"": 20, "parallel=20": MaxParallel} {
		synctest.Test(t, func(t *testing.T) {
			var working atomic.Int32
			host := &fakeHost{before: func(Step) error {
				working.Add(1)
				defer working.Add(-1)
				time.Sleep(time.Second)
				return nil
			}}
			s := parse(t, "@loop xs as x parallel=20\n@loop xs as y "+inner+"\n"+task("t", "x", "a")+"@end\n@end")
			var wg sync.WaitGroup
			wg.Go(func() { _, _ = Run(t.Context(), s, Vars{"xs": numbers(30)}, host) })
			synctest.Wait()
			equal(t, working.Load(), want)
			wg.Wait()
		})
	}
}

func TestALoopWithoutTasksHonoursTheContext(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
	defer cancel()
	_, err := Run(ctx, parse(t, "@while true max_iterations=999999999999\n@end"), nil, nil)
	equal(t, errors.Is(err, context.DeadlineExceeded), true)
}
