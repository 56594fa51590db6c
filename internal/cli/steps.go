package cli

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/terminal"
	"github.com/steward/steward/internal/workflow"
)

// A busyStep is one that the status line shows.
type busyStep struct {
	assistant.Progress
	since time.Time
}

// Step implements [assistant.Face]. A finished step gets a line, and those under
// way share one that is redrawn.
func (v *view) Step(p assistant.Progress) {
	v.emit(struct {
		Type string `json:"type"`
		assistant.Progress
	}{"step", p})
	watched := terminal.Is(v.Err) && !v.events
	if watched && terminal.Styled(v.Err) {
		v.track(p)
	}
	switch {
	case p.Kind == workflow.KindNotify && p.State == assistant.StepEnded:
		v.note(describeStep(p.Entry))
	case !watched && !v.verbose:
	case p.Kind == workflow.KindWait:
		if p.State == assistant.StepBegun {
			v.Note(describeStep(p.Entry))
		}
	case p.State == assistant.StepEnded:
		line := describeStep(p.Entry)
		if p.Cost != nil {
			line += "  " + dollars(p.Cost)
		}
		if values, _ := json.Marshal(p.Values); v.verbose && len(p.Values) > 0 { // values always encode
			line += "  " + terminal.Line(string(values), 400)
		}
		v.note(v.home.Secrets.Mask(line))
	}
}

func stepName(e workflow.Entry) string {
	words := []string{e.Name}
	for _, i := range e.Step.Iterations() {
		words = append(words, fmt.Sprint("#", i+1))
	}
	return strings.Join(words, " ")
}

func describeStep(e workflow.Entry) string {
	took := time.Duration(e.Seconds * float64(time.Second)).Round(100 * time.Millisecond)
	switch {
	case e.Kind == workflow.KindNotify:
		return "● " + e.Text
	case e.Kind == workflow.KindWait:
		return fmt.Sprintf("◷ wait %v, until %s", took, e.Until.Local().Format(time.DateTime))
	case e.Kind == workflow.KindGoal && e.Verdict.Met:
		return fmt.Sprintf("✓ goal %s is met: %s", stepName(e), terminal.Line(e.Verdict.Reason, 200))
	case e.Kind == workflow.KindGoal:
		return fmt.Sprintf("○ goal %s is not met: %s", stepName(e), terminal.Line(e.Verdict.Reason, 200))
	case e.Failed:
		return fmt.Sprintf("✗ %s: %s  %v", stepName(e), terminal.Line(e.Reason, 200), took)
	}
	return fmt.Sprintf("✓ %s  %v", stepName(e), took)
}

func (v *view) track(p assistant.Progress) {
	v.screen.Lock()
	defer v.screen.Unlock()
	v.busy = slices.DeleteFunc(v.busy, func(b busyStep) bool { return b.Workflow == p.Workflow && b.Step == p.Step })
	if p.State == assistant.StepBegun && p.Kind != workflow.KindNotify {
		v.busy = append(v.busy, busyStep{p, time.Now()})
	}
	v.drawStatus()
}

// drawStatus needs the screen. It draws again by itself while there is anything to show.
func (v *view) drawStatus() {
	v.eraseStatus()
	if v.redraw != nil {
		v.redraw.Stop()
	}
	if len(v.busy) == 0 {
		return
	}
	v.redraw = time.AfterFunc(100*time.Millisecond, func() {
		v.screen.Lock()
		defer v.screen.Unlock()
		v.drawStatus()
	})
	if !v.prompting.TryLock() {
		return // the last line is the user's
	}
	defer v.prompting.Unlock()
	var parts []string
	for _, b := range v.busy {
		if b.Kind == workflow.KindWait {
			parts = append(parts, fmt.Sprintf("%v left", time.Until(b.Until).Round(time.Second)))
		} else {
			parts = append(parts, fmt.Sprintf("%s %v", stepName(b.Entry), time.Since(b.since).Truncate(time.Second)))
		}
	}
	width, _ := terminal.Size(v.Err)
	fmt.Fprint(v.Err, terminal.Faint(v.Err, terminal.Line(terminal.Spinner(time.Now())+" "+strings.Join(parts, ", "), width-1)))
	v.statusShown = true
}

func (v *view) eraseStatus() {
	if v.statusShown {
		fmt.Fprint(v.Err, "\r\x1b[K")
		v.statusShown = false
	}
}
