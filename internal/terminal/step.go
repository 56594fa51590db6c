package terminal

import (
	"fmt"
	"strings"
	"time"

	"github.com/steward/steward/internal/workflow"
)

// StepName names a step of a workflow, with its iterations.
func StepName(e workflow.Entry) string {
	words := []string{e.Name}
	for _, i := range e.Step.Iterations() {
		words = append(words, fmt.Sprint("#", i+1))
	}
	return strings.Join(words, " ")
}

// Step describes how a step of a workflow ended. The text is not yet [Safe].
func Step(e workflow.Entry) string {
	took := time.Duration(e.Seconds * float64(time.Second)).Round(100 * time.Millisecond)
	switch {
	case e.Kind == workflow.KindNotify:
		return "● " + e.Text
	case e.Kind == workflow.KindWait:
		return fmt.Sprintf("◷ wait %v, until %s", took, e.Until.Local().Format(time.DateTime))
	case e.Kind == workflow.KindGoal && e.Verdict.Met:
		return fmt.Sprintf("✓ goal %s is met: %s", StepName(e), Line(e.Verdict.Reason, 200))
	case e.Kind == workflow.KindGoal:
		return fmt.Sprintf("○ goal %s is not met: %s", StepName(e), Line(e.Verdict.Reason, 200))
	case e.Failed:
		return fmt.Sprintf("✗ %s: %s  %v", StepName(e), Line(e.Reason, 200), took)
	}
	return fmt.Sprintf("✓ %s  %v", StepName(e), took)
}
