package awl

import (
	"context"
	"errors"
	"slices"
	"sync"
)

// A batch hands out the iterations of one parallel loop, in order. So when one
// ends the loop, all before it have started, and the first to end it by index is
// the same however they were timed.
type batch struct {
	outer *batch
	spare chan struct{}
	do    func(index int)
	wg    sync.WaitGroup

	mu      sync.Mutex
	next    int
	count   int
	helpers int // how many more goroutines the loop may have
}

// parallel returns a pass for each item, up to the first that ends the loop at least.
func (t *thread) parallel(ctx context.Context, s *Loop, items []Value) ([]*pass, error) {
	passes := make([]*pass, len(items))
	b := &batch{outer: t.batch, spare: t.spare, count: len(items), helpers: s.Parallel - 1}
	b.do = func(i int) {
		inner := t.iteration(i)
		inner.vars, inner.batch = &scope{own: Vars{}, outer: t.vars}, b
		passes[i] = inner.pass(ctx, s, items[i])
		if end := passes[i].end; end.endsLoop() {
			b.stop()
			// An error is sure to reach the loops around this one, which need not wait to hear of it.
			for outer := b.outer; outer != nil && end.err != nil; outer = outer.outer {
				outer.stop()
			}
		}
	}
	b.work()
	b.wg.Wait()

	var errs []error
	for _, p := range passes {
		if p != nil && p.end != nil && p.end.err != nil {
			// Many iterations meet the same error, such as the cause of ctx.
			if !slices.ContainsFunc(errs, func(err error) bool { return errors.Is(err, p.end.err) }) {
				errs = append(errs, p.end.err)
			}
		}
	}
	if len(errs) == 1 {
		return nil, errs[0]
	}
	return passes, errors.Join(errs...)
}

func (b *batch) work() {
	for i, ok := b.take(); ok; i, ok = b.take() {
		b.do(i)
	}
}

// take also starts a helper if the run has one to spare. It never waits for
// one: the loop's own goroutine works too, so nested loops cannot deadlock.
func (b *batch) take() (index int, ok bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.next == b.count {
		return 0, false
	}
	index = b.next
	if b.next++; b.next < b.count && b.helpers > 0 {
		select {
		case b.spare <- struct{}{}:
			b.helpers--
			b.wg.Go(func() {
				defer func() { <-b.spare }()
				b.work()
			})
		default:
		}
	}
	return index, true
}

// stop lets no more iterations start.
func (b *batch) stop() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.count = b.next
}
