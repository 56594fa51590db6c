package awl

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
)

// Run executes a script that [Check] has passed, on a copy of vars. How the
// script fared is in the result. The error is a host's or the cause of ctx, and
// means that the script has not ended; several from a parallel loop are joined.
func Run(ctx context.Context, s *Script, vars Vars, host Host) (Result, error) {
	t := &thread{
		run:  &run{script: s, host: host, top: s.Goal(), spare: make(chan struct{}, MaxParallel-1)},
		vars: &scope{own: Vars{}}, tally: &tally{},
	}
	maps.Copy(t.vars.own, vars)
	end := t.body(ctx, s.Body)
	if end == nil {
		end = &exit{}
	}
	return Result{Return: end.value, Vars: t.vars.own, Failures: t.tally.failures, Abort: end.abort, Verdict: t.verdict}, end.err
}

// A run is what the threads of one script share. Only statements outside loops change it.
type run struct {
	script  *Script
	host    Host
	top     *Goal
	spare   chan struct{} // holds a token for each goroutine beside the caller's
	steps   int
	verdict *Verdict
}

// A thread executes statements. Each iteration and each goal has its own.
type thread struct {
	*run
	vars       *scope
	tally      *tally
	iterations string // the end of a Step, such as ".3.0"; "" outside loops
	maxTurns   int    // of the innermost goal
	batch      *batch // of the innermost parallel loop
}

// An exit is why statements did not run to their end. A nil one means that they did.
type exit struct {
	to    target
	value Value
	abort *Failure
	err   error
}

type target uint8

const (
	endOfScript target = iota
	endOfLoop
	endOfIteration
)

func interrupted(err error) *exit {
	if err == nil {
		return nil
	}
	return &exit{err: err}
}

func (t *thread) step(s Stmt) Step { return Step(strconv.Itoa(s.Pos().Line) + t.iterations) }

func (t *thread) abort(s Stmt, reason string) *exit {
	return &exit{abort: &Failure{Step: t.step(s), Reason: reason}}
}

func (t *thread) eval(e Expr) Value { return e.compiled().root.eval(t.vars) }

// body looks at ctx even if it is empty, since a loop around it may be long.
func (t *thread) body(ctx context.Context, body []Stmt) *exit {
	for i := 0; ; i++ {
		if ctx.Err() != nil {
			return interrupted(context.Cause(ctx))
		}
		if i == len(body) {
			return nil
		}
		if end := t.statement(ctx, body[i]); end != nil {
			return end
		}
	}
}

func (t *thread) statement(ctx context.Context, stmt Stmt) *exit {
	switch s := stmt.(type) {
	case *Task:
		return t.task(ctx, s)
	case *If:
		if t.eval(s.Cond).Truth() {
			return t.body(ctx, s.Then)
		}
		return t.body(ctx, s.Else)
	case *Loop:
		return t.loop(ctx, s)
	case *While:
		return t.while(ctx, s)
	case *Goal:
		return t.goal(ctx, s)
	case *Return:
		return &exit{value: t.eval(s.Value)}
	case *Wait:
		return interrupted(t.host.Wait(ctx, t.step(s), s.For))
	case *Set:
		return t.with(s, s.Text, func(text string) *exit {
			t.vars.own[s.Name] = Value{kind: kindText, scalar: text}
			return nil
		})
	case *Notify:
		return t.with(s, s.Text, func(text string) *exit { return interrupted(t.host.Notify(ctx, t.step(s), text)) })
	case *Fail:
		return t.with(s, s.Text, func(text string) *exit { return t.abort(s, text) })
	case *Continue:
		return t.with(s, s.Text, func(text string) *exit { return t.jump(s, endOfIteration, "@continue", text) })
	case *Break:
		return t.with(s, s.Text, func(text string) *exit { return t.jump(s, endOfLoop, "@break", text) })
	}
	return t.abort(stmt, fmt.Sprintf("%T is not a statement", stmt))
}

// with calls use with text filled in, unless that is too long.
func (t *thread) with(s Stmt, text Text, use func(string) *exit) *exit {
	filled, undefined, ok := text.fill(t.vars)
	if !ok {
		return t.abort(s, fmt.Sprintf("the text grows beyond %d MB when its placeholders are filled in", MaxText>>20))
	}
	for _, name := range undefined {
		t.host.Log(t.step(s), Warning, quote(name)+" is not defined, so its placeholder stays as written")
	}
	return use(filled)
}

func (t *thread) jump(s Stmt, to target, directive, message string) *exit {
	if t.iterations == "" {
		return t.abort(s, directive+" outside a loop: "+message)
	}
	t.host.Log(t.step(s), Info, directive+": "+message)
	return &exit{to: to}
}

// enter counts a task or a goal against max_steps.
func (t *thread) enter(s Stmt) *exit {
	if t.iterations != "" {
		return nil
	}
	if t.steps++; t.steps > t.script.MaxSteps {
		return t.abort(s, fmt.Sprintf("the script takes more than max_steps=%d tasks and goals; raise it on the @start line", t.script.MaxSteps))
	}
	return nil
}

func (t *thread) task(ctx context.Context, s *Task) *exit {
	if end := t.enter(s); end != nil {
		return end
	}
	a := Assignment{Name: s.Name, Expose: slices.Clone(s.Expose), TaskOptions: s.TaskOptions}
	a.MaxTurns = cmp.Or(a.MaxTurns, t.maxTurns)
	fields := []*string{&a.Goal, &a.Context, &a.Constraints, &a.Success}
	for i, text := range []Text{s.Goal, s.Context, s.Constraints, s.Success} {
		if end := t.with(s, text, func(filled string) *exit { *fields[i] = filled; return nil }); end != nil {
			return end
		}
	}
	step := t.step(s)
	report, err := t.host.Task(ctx, step, a)
	if err != nil {
		return interrupted(err)
	}
	t.tally.ranTask = true
	if report.Failed {
		return t.failed(s, Failure{step, s.Name, cmp.Or(report.Reason, "no reason was given")})
	}
	for _, name := range s.Expose {
		v, found := report.Values[name]
		if t.vars.own[name] = v; found {
			t.tally.exposed.set(name, v)
		} else {
			t.host.Log(step, Warning, fmt.Sprintf("the task %s did not report %s, which is now null", quote(s.Name), quote(name)))
		}
	}
	return nil
}

func (t *thread) failed(s *Task, failure Failure) *exit {
	t.tally.failures = append(t.tally.failures, failure)
	switch {
	case t.iterations != "":
		for _, name := range s.Expose {
			t.vars.own[name] = Value{} // or what follows would take the last pass's answer for this one's
		}
	case !s.ContinueOnFailure:
		return &exit{abort: &failure}
	}
	return nil
}

func (t *thread) goal(ctx context.Context, s *Goal) *exit {
	if end := t.enter(s); end != nil {
		return end
	}
	inner := *t
	inner.maxTurns = s.MaxActions
	if end := inner.body(ctx, s.Body); end != nil {
		return end
	}
	return t.with(s, s.Success, func(success string) *exit {
		verdict, err := t.host.Judge(ctx, t.step(s), Criterion{Goal: s.Name, Success: success, Vars: t.vars.all()})
		if err != nil {
			return interrupted(err)
		}
		t.vars.own[goalMet], t.vars.own[goalReason] = BoolValue(verdict.Met), TextValue(verdict.Reason)
		if s == t.top {
			t.verdict = &verdict
		}
		return nil
	})
}
