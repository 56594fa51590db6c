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
	v.emit(p.Event(v.run))
	watched := terminal.Is(v.Err) && !v.events
	if watched && terminal.Styled(v.Err) {
		v.track(p)
	}
	switch {
	case p.Kind == workflow.KindNotify && p.State == assistant.StepEnded:
		v.note(terminal.Step(p.Entry))
	case !watched && !v.verbose:
	case p.Kind == workflow.KindWait:
		if p.State == assistant.StepBegun {
			v.Note(terminal.Step(p.Entry))
		}
	case p.State == assistant.StepEnded:
		line := terminal.Step(p.Entry)
		if p.Cost != nil {
			line += "  " + dollars(p.Cost)
		}
		if values, _ := json.Marshal(p.Values); v.verbose && len(p.Values) > 0 { // values always encode
			line += "  " + terminal.Line(string(values), 400)
		}
		v.note(v.home.Secrets.Mask(line))
	}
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

// patience is how long a run may show nothing before the status line says that it lives.
const patience = time.Second

// quiet says since when the run has had nothing to show, or with the zero time that it has again.
// A local model can take minutes over its first word.
func (v *view) quiet(since time.Time) {
	if !v.timed {
		return
	}
	v.screen.Lock()
	defer v.screen.Unlock()
	v.quietSince = since
	v.drawStatus()
}

// drawStatus needs the screen. It draws again by itself while there is anything to show.
func (v *view) drawStatus() {
	v.eraseStatus()
	if v.redraw != nil {
		v.redraw.Stop()
	}
	if len(v.busy) == 0 && v.quietSince.IsZero() {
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
			parts = append(parts, fmt.Sprintf("%s %v", terminal.StepName(b.Entry), time.Since(b.since).Truncate(time.Second)))
		}
	}
	if len(parts) == 0 {
		waited := time.Since(v.quietSince)
		if waited < patience {
			return
		}
		parts = []string{fmt.Sprint("working ", waited.Truncate(time.Second))}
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
