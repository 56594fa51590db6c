package awl

import (
	"context"
	"strconv"
	"strings"
	"time"
)

// A Host does all that reaches outside a script. In a parallel loop it is
// called from several goroutines.
//
// Given the same variables and the same answers, a script asks for the same
// steps. So a host that remembers each answer by its [Step] can resume a script
// by running it again.
//
// An error is not a failed task: it stops the script where it is, and [Run] returns it.
type Host interface {
	Task(ctx context.Context, step Step, task Assignment) (Report, error)
	Judge(ctx context.Context, step Step, criterion Criterion) (Verdict, error)
	Notify(ctx context.Context, step Step, text string) error
	Wait(ctx context.Context, step Step, d time.Duration) error
	// Log is told what the user may want to know, but is no notification.
	Log(step Step, severity Severity, text string)
}

// A Step names one execution of a statement: its line, and then the index of
// the iteration in each loop around it, outermost first, as in "12.3.0".
type Step string

// Line returns the line of the statement.
func (s Step) Line() int {
	line, _, _ := strings.Cut(string(s), ".")
	n, _ := strconv.Atoi(line)
	return n
}

// Iterations returns the index, from 0, in each loop around the statement.
func (s Step) Iterations() []int {
	var indexes []int
	for _, part := range strings.Split(string(s), ".")[1:] {
		n, _ := strconv.Atoi(part)
		indexes = append(indexes, n)
	}
	return indexes
}

// An Assignment is a task with its placeholders filled in.
type Assignment struct {
	Name                                string
	Goal, Context, Constraints, Success string
	Expose                              []string
	TaskOptions                         // inside a goal, MaxTurns defaults to its max_actions
}

// A Report is how a task ended.
type Report struct {
	Failed bool   `json:"failed,omitempty"`
	Reason string `json:"reason,omitempty"`
	Values Vars   `json:"values,omitempty"` // a name that was never found is absent, which differs from null
}

// A Criterion is what a goal is judged by.
type Criterion struct {
	Goal    string
	Success string
	Vars    Vars
}

// A Verdict says whether a goal is met.
type Verdict struct {
	Met    bool   `json:"success_met"`
	Reason string `json:"reason"`
}
