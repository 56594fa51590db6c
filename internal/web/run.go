package web

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/awl/chart"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/terminal"
	"github.com/steward/steward/internal/workflow"
)

const (
	maxTimelineRows = 400      // the last ones, unless all are asked for
	maxRowText      = 16 << 10 // bytes of a prompt, a call's arguments or its result
)

type runView struct {
	runRow
	Inbox     []session.Exchange
	Timeline  []timelineRow
	Earlier   int // rows that are left out
	Flowchart template.HTML
	Files     []string // that undoing would restore
	Facts     int      // likewise

	CanResume, CanCancel, CanUndo bool
}

type timelineRow struct {
	assistant.Moment
	ID          string
	Icon, Title string
	Gist        string
	Status      string // if it has not simply ended well
	Took        time.Duration
	Left, Width string // of its bar

	Thinking, Text, Arguments, Output string
}

func (s *Server) runPage(r *http.Request) (page, error) {
	ctx, a := r.Context(), s.assistant
	report, err := a.Report(ctx, r.PathValue("id"))
	if err != nil {
		return page{}, err
	}
	run, view := report.Run, runView{runRow: newRunRow(report)}
	moments, momentsErr := a.Timeline(ctx, run)
	inbox, inboxErr := a.Sessions.Inbox(ctx)
	files, filesErr := a.Changes.Paths(ctx, run.ID)
	facts, factsErr := a.Memory.Changed(ctx, run.ID)
	if err := cmp.Or(momentsErr, inboxErr, filesErr, factsErr); err != nil {
		return page{}, err
	}
	view.Files, view.Facts = files, facts
	view.Inbox = slices.DeleteFunc(inbox, func(e session.Exchange) bool { return e.Run != run.ID && e.Asker != run.ID })
	if run.Parent == "" {
		view.CanResume = run.Status == session.Failed || run.Status == session.Interrupted
		view.CanCancel = !run.Status.Ended()
		view.CanUndo = len(files)+facts > 0 && run.Status != session.Running
	}
	if !r.URL.Query().Has("all") {
		view.Earlier = max(0, len(moments)-maxTimelineRows)
	}
	for i, m := range moments[view.Earlier:] {
		row := s.timelineRow(m, run)
		row.ID = fmt.Sprint("moment-", view.Earlier+i)
		row.measure(run.Created.Time, view.Took)
		view.Timeline = append(view.Timeline, row)
	}
	if run.Kind == assistant.KindWorkflow {
		if view.Flowchart, err = s.flowchart(ctx, run, moments); err != nil {
			return page{}, err
		}
	}
	return page{Title: clip(60, s.clean(cmp.Or(run.Action, run.Title(), run.ID))), View: "run", Section: "runs", Data: view}, nil
}

func (s *Server) timelineRow(m assistant.Moment, run session.Run) timelineRow {
	row := timelineRow{Moment: m, Status: statusOf(m, run)}
	switch {
	case m.Step != nil:
		row.describeStep(*m.Step)
	case m.Call != nil:
		_, gist := chat.Gist(*m.Call)
		row.Icon, row.Title, row.Gist, row.Arguments = "tool", m.Call.Name, cmp.Or(m.Call.Fault, gist), indented(m.Call.Args)
		if m.Result != nil {
			row.Output, _ = access.Unfence(m.Result.Text)
		}
	case m.Message.Role == steward.RoleAssistant:
		row.Icon, row.Title, row.Text = "model", cmp.Or(m.Message.Model, "Steward"), m.Message.Text()
		row.Thinking = assistant.Thinking(*m.Message)
		var tools []string
		for _, call := range m.Message.Calls() {
			tools = append(tools, call.Name)
		}
		if row.Gist = row.Text; row.Gist == "" && len(tools) > 0 {
			row.Gist = "calls " + strings.Join(tools, ", ")
		}
	default:
		row.Icon, row.Title, row.Gist, row.Output = "user", "Prompt", session.Said(*m.Message), m.Message.Text()
		if m.Message.Notice != "" {
			row.Icon, row.Title = "gate", "Notice"
		}
	}
	for _, text := range []*string{&row.Gist, &row.Thinking, &row.Arguments, &row.Output} {
		if more := len(*text) - maxRowText; more > 0 {
			*text = s.assistant.Home.Secrets.MaskCut(strings.ToValidUTF8((*text)[:maxRowText], "")) +
				fmt.Sprintf("\n… %s more bytes; see steward runs show %s", number(more), run.ID)
		}
	}
	return row
}

func (row *timelineRow) describeStep(e workflow.Entry) {
	row.Icon, row.Title, row.Gist = "runs", terminal.StepName(e), e.Reason
	switch e.Kind {
	case workflow.KindNotify:
		row.Icon, row.Title, row.Gist = "inbox", "Notify", e.Text
	case workflow.KindWait:
		row.Icon, row.Title, row.Gist = "actions", "Wait", "until "+e.Until.Local().Format(time.DateTime)
	case workflow.KindGoal:
		if row.Icon, row.Gist = "check", "met: "+e.Verdict.Reason; !e.Verdict.Met {
			row.Icon, row.Gist = "cross", "not "+row.Gist
		}
	}
	row.Output = row.Gist
	if values, err := json.Marshal(e.Values); err == nil && len(e.Values) > 0 {
		row.Gist, row.Arguments = cmp.Or(row.Gist, unescapeHTML.Replace(string(values))), indented(values)
	}
}

// statusOf returns "" for what has ended well.
func statusOf(m assistant.Moment, run session.Run) string {
	switch {
	case m.Result != nil && m.Result.IsError, m.Step != nil && m.Step.Failed:
		return string(session.Failed)
	case m.Step != nil && len(m.Children) > 0 && m.Children[0].Status != session.Done:
		return string(m.Children[0].Status)
	case m.End.IsZero():
		return string(run.Status)
	}
	return ""
}

// measure places the row's bar within the run's time. What is not over reaches to the end.
func (row *timelineRow) measure(start time.Time, whole time.Duration) {
	const thinnest = 1.5 // percent
	place := func(t time.Time) float64 { return 100 * float64(t.Sub(start)) / float64(max(whole, 1)) }
	left, right := min(max(place(row.Start), 0), 100-thinnest), 100.0
	if !row.End.IsZero() {
		row.Took, right = row.End.Sub(row.Start), min(place(row.End), 100)
	}
	row.Left, row.Width = fmt.Sprintf("%.1f%%", left), fmt.Sprintf("%.1f%%", max(right-left, thinnest))
}

func indented(value json.RawMessage) string {
	var out bytes.Buffer
	if json.Indent(&out, value, "", "  ") != nil {
		return string(value)
	}
	return unescapeHTML.Replace(out.String())
}

// flowchart draws the script as the run has it. A line in a loop shows the worst of its iterations.
func (s *Server) flowchart(ctx context.Context, run session.Run, moments []assistant.Moment) (template.HTML, error) {
	if items, err := s.assistant.Sessions.RunItems(ctx, run); err != nil || len(items) == 0 {
		return "", err // until its turn comes, the script is not in the log
	}
	start, err := s.assistant.Script(ctx, run)
	if err != nil {
		return "", err
	}
	script, err := awl.Parse(start.File, s.clean(start.Source))
	if err != nil {
		return "", nil //nolint:nilerr // masking has spoilt it, and the timeline stands alone
	}
	rank := []chart.State{chart.Done, chart.Failed, chart.Running, chart.Waiting}
	progress := map[int]chart.State{}
	for _, m := range moments {
		if m.Step == nil {
			continue
		}
		state := chart.Waiting
		switch session.Status(statusOf(m, run)) {
		case "", session.Done:
			state = chart.Done
		case session.Failed, session.Cancelled:
			state = chart.Failed
		case session.Running, session.Queued:
			state = chart.Running
		case session.Waiting, session.Sleeping, session.Interrupted:
		}
		if line := m.Step.Step.Line(); slices.Index(rank, state) > slices.Index(rank, progress[line]) {
			progress[line] = state
		}
	}
	return template.HTML(chart.SVG(script, progress)), nil //nolint:gosec // chart escapes all text
}

func flowchartStyle(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "text/css; charset=utf-8")
	_, _ = io.WriteString(w, chart.CSS) // only a client that has gone makes this fail
}
