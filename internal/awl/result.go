package awl

import (
	"errors"
	"fmt"
	"strings"
)

// A Result is how a script ended.
type Result struct {
	Return   Value     `json:"return"`
	Vars     Vars      `json:"vars,omitempty"`     // as they were at the end
	Failures []Failure `json:"failures,omitempty"` // the failed tasks, tolerated or not
	Abort    *Failure  `json:"abort,omitempty"`    // what stopped the script, if anything did
	Verdict  *Verdict  `json:"verdict,omitempty"`  // of the top-level goal, if it was judged
}

// A Failure is a failed task or, without a Task, another reason to abort.
type Failure struct {
	Step   Step   `json:"step"`
	Task   string `json:"task,omitempty"`
	Reason string `json:"reason"`
}

// String describes f in one short line.
func (f Failure) String() string {
	reason := harmless(strings.Join(strings.Fields(clip(f.Reason, 500)), " "))
	if f.Task != "" {
		reason = fmt.Sprintf("the task %s failed: %s", quote(f.Task), reason)
	}
	var where strings.Builder
	for _, index := range f.Step.Iterations() {
		fmt.Fprintf(&where, " #%d", index+1)
	}
	if where.Len() > 0 {
		return fmt.Sprintf("line %d, pass%s: %s", f.Step.Line(), &where, reason)
	}
	return fmt.Sprintf("line %d: %s", f.Step.Line(), reason)
}

// OK reports whether the script did not abort and no task failed. A script that is not OK may still return a value.
func (r Result) OK() bool { return r.Abort == nil && len(r.Failures) == 0 }

// Err says in a few lines why the result is not OK, or returns nil.
func (r Result) Err() error {
	if r.OK() {
		return nil
	}
	var lines []string
	others := r.Failures
	if r.Abort != nil {
		lines = append(lines, r.Abort.String())
		if last := len(others) - 1; last >= 0 && others[last] == *r.Abort {
			others = others[:last]
		}
	}
	shown := min(len(others), 3)
	for _, f := range others[:shown] {
		lines = append(lines, f.String())
	}
	if len(others) > shown {
		lines = append(lines, fmt.Sprintf("and %d more; %d tasks failed in all", len(others)-shown, len(r.Failures)))
	}
	return errors.New(strings.Join(lines, "\n"))
}
