package workflow

import (
	"context"
	"time"

	"github.com/steward/steward/internal/awl"
)

// The kinds of [Entry].
const (
	KindTask   = "task"
	KindGoal   = "goal"
	KindNotify = "notify"
	KindWait   = "wait"
)

// An Entry is the outcome of one step.
type Entry struct {
	Step awl.Step `json:"step"`
	Kind string   `json:"kind"`
	Name string   `json:"name,omitempty"` // of a task or a goal
	Run  string   `json:"run,omitempty"`  // the task's

	awl.Report
	Verdict awl.Verdict `json:"verdict,omitzero"`
	Text    string      `json:"text,omitempty"` // of a notification
	Until   time.Time   `json:"until,omitzero"` // the end of a wait
	Seconds float64     `json:"seconds,omitempty"`
}

// A Journal remembers the steps of a run, so that replaying its script does none twice.
type Journal struct {
	done   map[awl.Step]Entry // before this attempt, which visits each step once
	record func(context.Context, Entry) error
}

// NewJournal takes up a run after the entries that have been recorded.
func NewJournal(entries []Entry, record func(context.Context, Entry) error) *Journal {
	j := &Journal{done: make(map[awl.Step]Entry, len(entries)), record: record}
	for _, entry := range entries {
		j.done[entry.Step] = entry
	}
	return j
}

// Forget has a step done again. Call it before the replay.
func (j *Journal) Forget(step awl.Step) { delete(j.done, step) }

// Once returns a step's entry, and calls do for it only if there is none yet.
func (j *Journal) Once(ctx context.Context, step awl.Step, do func() (Entry, error)) (entry Entry, fresh bool, err error) {
	if entry, ok := j.done[step]; ok {
		return entry, false, nil
	}
	if entry, err = do(); err != nil {
		return entry, false, err
	}
	entry.Step = step
	// What has been paid for is kept even while the run is being stopped.
	err = j.record(context.WithoutCancel(ctx), entry)
	return entry, err == nil, err
}

// SleepUntil waits by the wall clock, since timers stand still while a laptop is suspended.
func SleepUntil(ctx context.Context, deadline time.Time) error {
	for deadline = deadline.Round(0); time.Now().Before(deadline); {
		select {
		case <-time.After(min(time.Until(deadline), 10*time.Second)):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}
