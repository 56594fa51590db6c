package steward

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// DelegateOptions limit [Agent.Delegate].
type DelegateOptions struct {
	// MaxParallel is how many tasks run at once. The default is 4.
	MaxParallel int
	// Timeout stops a task, counted from its own start. Time spent [Waiting]
	// does not count. Zero means none.
	Timeout time.Duration
}

// A TaskStatus says how a delegated task ended.
type TaskStatus string

// The statuses of a task.
const (
	TaskSuccess TaskStatus = "success"
	TaskError   TaskStatus = "error"
	TaskTimeout TaskStatus = "timeout"
)

// A TaskResult is the outcome of one delegated task.
type TaskResult struct {
	Task   string
	Status TaskStatus
	Answer Answer // as far as it got
	Err    error  // nil on success
}

// Delegate works on tasks side by side, and returns a result for each, in
// order. Each is an [Agent.Ask] of its own: it has the agent's model and tools,
// and knows nothing of the others. One that fails spares the rest.
func (a *Agent) Delegate(ctx context.Context, tasks []string, options DelegateOptions) []TaskResult {
	if options.MaxParallel <= 0 {
		options.MaxParallel = 4
	}
	results := make([]TaskResult, len(tasks))
	slots := make(chan struct{}, options.MaxParallel)
	var wg sync.WaitGroup
	for i, task := range tasks {
		slots <- struct{}{}
		wg.Go(func() {
			defer func() { <-slots }()
			results[i] = a.delegate(ctx, task, options.Timeout)
		})
	}
	wg.Wait()
	return results
}

func (a *Agent) delegate(ctx context.Context, task string, timeout time.Duration) TaskResult {
	ctx, clock := startClock(ctx, timeout, &IncompleteError{Reason: ErrTimeLimit, Detail: fmt.Sprint("the task had ", timeout)})
	defer clock.stop()
	answer, err := a.Ask(ctx, task)
	status := TaskError
	if err == nil {
		status = TaskSuccess
	} else if errors.Is(err, ErrTimeLimit) {
		status = TaskTimeout
	}
	return TaskResult{Task: task, Status: status, Answer: answer, Err: err}
}
