package awl

import (
	"context"
	"fmt"
	"strconv"
)

// A tally is what the tasks of one iteration did, those of nested loops included.
type tally struct {
	ranTask  bool
	exposed  nested
	failures []Failure
}

func (t *tally) add(inner *tally) {
	t.ranTask = t.ranTask || inner.ranTask
	t.failures = append(t.failures, inner.failures...)
	for i, key := range inner.exposed.keys {
		t.exposed.set(key, inner.exposed.items[i])
	}
}

// row returns what collect= keeps of an iteration.
func (t *tally) row(item Value, keep []string) Value {
	row := t.exposed
	if len(row.keys) == 0 {
		row.set("_item", item)
	}
	if keep == nil {
		return row.value(kindObject)
	}
	var kept nested
	for _, key := range keep {
		if v, ok := row.get(key); ok {
			kept.set(key, v)
		}
	}
	return kept.value(kindObject)
}

// A pass is an iteration that is over.
type pass struct {
	tally tally
	end   *exit
}

// endsLoop reports whether no iteration may follow one that ended so.
func (e *exit) endsLoop() bool { return e != nil && e.to != endOfIteration }

// beyondLoop returns what is left of e once a loop has acted on it.
func (e *exit) beyondLoop() *exit {
	if e != nil && e.to == endOfScript {
		return e
	}
	return nil
}

func (t *thread) iteration(index int) *thread {
	inner := *t
	inner.iterations += "." + strconv.Itoa(index)
	return &inner
}

func (t *thread) while(ctx context.Context, s *While) *exit {
	for i := 0; t.eval(s.Cond).Truth(); i++ {
		if i >= s.MaxIterations {
			t.host.Log(t.step(s), Warning, fmt.Sprintf("@while stopped at max_iterations=%d with its condition still true", s.MaxIterations))
			break
		}
		if end := t.iteration(i).body(ctx, s.Body); end.endsLoop() {
			return end.beyondLoop()
		}
	}
	return nil
}

func (t *thread) loop(ctx context.Context, s *Loop) *exit {
	items := t.items(s)
	if s.Limit != nil {
		items = items[:min(len(items), *s.Limit)]
	}
	passAt := func(i int) *pass { return t.iteration(i).pass(ctx, s, items[i]) }
	if s.Parallel > 0 {
		passes, err := t.parallel(ctx, s, items)
		if err != nil {
			return interrupted(err)
		}
		passAt = func(i int) *pass { return passes[i] }
	}

	var rows []Value
	for i, item := range items {
		p := passAt(i)
		t.tally.add(&p.tally)
		if end := p.end.beyondLoop(); end != nil {
			return end
		}
		if p.end.endsLoop() {
			break
		}
		if s.Collect != "" && p.end == nil && p.tally.ranTask && len(p.tally.failures) == 0 {
			rows = append(rows, p.tally.row(item, s.Keep))
		}
	}
	if s.Collect != "" {
		collected := listValue(rows)
		if collected.nested.depth > MaxValueDepth {
			return t.abort(s, errTooDeep.Error()) // it could be stored, but never read back
		}
		t.vars.own[s.Collect] = collected
	}
	return nil
}

// pass runs the body of s on a thread made for one iteration.
func (t *thread) pass(ctx context.Context, s *Loop, item Value) *pass {
	p := &pass{}
	t.tally, t.vars.own[s.As] = &p.tally, item
	p.end = t.body(ctx, s.Body)
	return p
}

// items returns what s loops over, and stores it back as a list.
func (t *thread) items(s *Loop) []Value {
	written, defined := t.vars.lookup(s.Over)
	if !defined {
		return nil
	}
	v := written.unquoted().structured()
	if v.kind == kindObject && v.nested.depth < MaxValueDepth {
		v = listValue([]Value{v})
	}
	if v.kind != kindList {
		t.host.Log(t.step(s), Error, fmt.Sprintf("the loop is skipped, because %s is not a list but %s", quote(s.Over), quote(written.String())))
		return nil
	}
	t.vars.own[s.Over] = v
	return v.nested.items
}
