package steward

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"
)

const (
	maxParallelReads = 16
	// toolGrace is how long a tool is waited for once its context is done.
	toolGrace = 2 * time.Second
)

var errToolTimeout = errors.New("the tool timed out")

// A job is a call with the means to answer it.
type job struct {
	call      Call
	parallel  bool
	signature string // set if the result may be reused
	do        func() (Result, error)

	result Result
	err    error // the run was suspended or cancelled, and there is no result
}

// answerCalls gives each open call its result.
func (r *run) answerCalls(ctx context.Context) error {
	for len(r.progress.open) > 0 {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		if err := r.runBatch(ctx, r.nextBatch(ctx)); err != nil {
			return err
		}
	}
	return nil
}

// nextBatch returns the next call, or the next reads that are neighbours. A
// read after a write must see what was written, so it cannot join an earlier batch.
func (r *run) nextBatch(ctx context.Context) []*job {
	var batch []*job
	for _, call := range r.progress.open[:min(len(r.progress.open), maxParallelReads)] {
		j := r.plan(ctx, call)
		if !j.parallel {
			if len(batch) > 0 {
				break
			}
			r.reads = nil
			return []*job{j}
		}
		batch = append(batch, j)
	}
	return batch
}

func (r *run) plan(ctx context.Context, call Call) *job {
	refuse := func(err error) *job {
		return &job{call: call, parallel: true, do: func() (Result, error) { return settle(ctx, Result{}, err) }}
	}
	if over, _ := r.progress.outcome(); over && !r.concludes(ctx, call) {
		return refuse(errors.New("not run, because the run has ended"))
	}
	if call.Fault != "" {
		return refuse(errors.New("not run: " + call.Fault))
	}
	tool, err := r.tool(ctx, call)
	if err != nil {
		return refuse(err)
	}

	j := &job{call: call, parallel: tool.EffectOf(call.Args) == EffectRead}
	j.do = func() (Result, error) { return r.invoke(ctx, tool, call) }
	if j.parallel && !tool.Repeatable {
		j.signature = signatureOf(call)
		if r.reads == nil {
			r.reads = map[string]func() (Result, error){}
		}
		if r.reads[j.signature] == nil {
			r.reads[j.signature] = sync.OnceValues(j.do)
		}
		j.do = r.reads[j.signature]
	}
	return j
}

// runBatch stores each result as it comes, and returns only when no job is running.
func (r *run) runBatch(ctx context.Context, batch []*job) error {
	finished := make(chan *job, len(batch))
	for _, j := range batch {
		r.emit(Event{Kind: EventToolCall, Call: &j.call})
		go func() {
			j.result, j.err = j.do()
			finished <- j
		}()
	}
	var stopped, unstored error
	for range batch {
		j := <-finished
		if j.err != nil || unstored != nil {
			stopped = cmp.Or(stopped, j.err)
			continue
		}
		if j.result.IsError {
			delete(r.reads, j.signature)
		}
		j.result.CallID = j.call.ID
		unstored = r.record(ctx, Message{Role: RoleTool, Parts: []Part{{Kind: PartResult, Result: &j.result}}})
		if unstored == nil {
			r.emit(Event{Kind: EventToolResult, Call: &j.call, Result: &j.result})
		}
	}
	return cmp.Or(unstored, stopped)
}

func (r *run) tool(ctx context.Context, call Call) (Tool, error) {
	if i := slices.IndexFunc(r.declared, func(t Tool) bool { return t.Name == call.Name && t.Run != nil }); i >= 0 {
		return r.declared[i], nil
	}
	tool, err := Tool{}, ErrUnknownTool
	if r.agent.Resolve != nil {
		tool, err = r.agent.Resolve(ctx, call)
	}
	if err != nil {
		return Tool{}, fmt.Errorf("%q: %w", call.Name, err)
	}
	return tool, nil
}

func (r *run) concludes(ctx context.Context, call Call) bool {
	if r.progress.concluder == "" {
		return false
	}
	tool, err := r.tool(ctx, call)
	return err == nil && tool.Concludes
}

func (r *run) repeatable(ctx context.Context) func(Call) bool {
	return func(call Call) bool {
		tool, err := r.tool(ctx, call)
		return err == nil && tool.Repeatable
	}
}

// invoke runs one call within its timeout.
func (r *run) invoke(ctx context.Context, tool Tool, call Call) (Result, error) {
	if ctx.Err() != nil {
		return Result{}, context.Cause(ctx)
	}
	timeout := cmp.Or(tool.Timeout, r.agent.ToolTimeout, defaultToolTimeout)
	callCtx, clock := startClock(context.WithValue(ctx, callIDKey{}, call.ID), timeout, errToolTimeout)
	defer clock.stop()

	result, err := contain(callCtx, func() (Result, error) { return tool.Run(callCtx, call.Args) })
	if err != nil && !errors.Is(err, ErrSuspended) && errors.Is(context.Cause(callCtx), errToolTimeout) {
		err = fmt.Errorf("%s timed out after %v", call.Name, timeout)
		if tool.EffectOf(call.Args) != EffectRead {
			err = fmt.Errorf("%w; whether it took effect is unknown, so check before you repeat it", err)
		}
	}
	return settle(ctx, result, err)
}

// settle decides who hears of a tool's error: the model, or the run.
func settle(ctx context.Context, result Result, err error) (Result, error) {
	switch {
	case err == nil:
		return result, nil
	case errors.Is(err, ErrSuspended):
		return Result{}, err
	case ctx.Err() != nil:
		return Result{}, context.Cause(ctx)
	}
	return Result{Text: "Error: " + err.Error(), IsError: true}, nil
}

// contain protects the run from a tool that panics or ignores its context.
func contain(ctx context.Context, run func() (Result, error)) (Result, error) {
	var result Result
	err := errors.New("the tool's goroutine exited")
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			if cause := recover(); cause != nil {
				err = fmt.Errorf("the tool panicked: %v", cause)
			}
		}()
		result, err = run()
	}()
	select {
	case <-done:
		return result, err
	case <-ctx.Done():
	}
	select {
	case <-done:
		return result, err
	case <-time.After(toolGrace):
		return Result{}, context.Cause(ctx)
	}
}
