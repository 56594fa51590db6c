package queue

import (
	"context"
	"slices"
	"sync"
)

// A line gives a fixed number of workers to jobs, in the order that they joined.
//
// DBOS can limit a queue itself, but it looks for a free worker only when it
// polls: either each job waits for the next poll, or an idle daemon is kept busy.
type line struct {
	mu      sync.Mutex
	free    int                      // workers
	waiting []string                 // first to last
	turns   map[string]chan struct{} // of waiting and running jobs; closed when a job has a worker
}

func newLine(workers int) *line {
	return &line{free: workers, turns: map[string]chan struct{}{}}
}

// join puts a job at the end, unless it is waiting or running already.
func (l *line) join(id string) (joined bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.turns[id] != nil {
		return false
	}
	l.turns[id], l.waiting = make(chan struct{}), append(l.waiting, id)
	l.advance()
	return true
}

// has says whether a job is waiting or running.
func (l *line) has(id string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.turns[id] != nil
}

// wait returns when a job that has joined has a worker, or ctx ends.
func (l *line) wait(ctx context.Context, id string) {
	l.mu.Lock()
	turn := l.turns[id]
	l.mu.Unlock()
	select {
	case <-turn:
	case <-ctx.Done():
	}
}

// leave gives up a job's place, or its worker.
func (l *line) leave(id string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	select {
	case <-l.turns[id]:
		l.free++
	default:
		l.waiting = slices.DeleteFunc(l.waiting, func(other string) bool { return other == id })
	}
	delete(l.turns, id)
	l.advance()
}

func (l *line) advance() {
	for ; l.free > 0 && len(l.waiting) > 0; l.free-- {
		close(l.turns[l.waiting[0]])
		l.waiting = l.waiting[1:]
	}
}
