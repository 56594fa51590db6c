package web

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/undo"
)

const (
	runsPageSize   = 50
	maxSearchWords = 20
)

func (s *Server) runRoutes(mux *http.ServeMux) {
	s.page(mux, "GET /runs", s.runsPage)
	s.page(mux, "GET /runs/{id}", s.runPage)
	mux.HandleFunc("GET /static/flowchart.css", flowchartStyle)
	s.form(mux, "POST /runs/{id}/resume", func(r *http.Request) (result, error) {
		return result{Notice: "The run goes on."}, s.assistant.ResumeLater(r.Context(), r.PathValue("id"))
	})
	s.form(mux, "POST /runs/{id}/cancel", func(r *http.Request) (result, error) {
		return result{Notice: "The run is cancelled."}, s.assistant.Cancel(r.Context(), r.PathValue("id"))
	})
	s.form(mux, "POST /runs/{id}/undo", s.undoRun)
}

type runsView struct {
	Filter       session.Filter
	Statuses     []session.Status
	Kinds        []string
	Rows         []runRow
	Newest, Next string // the addresses of other pages
}

type runRow struct {
	assistant.Report
	Took time.Duration
}

func newRunRow(report assistant.Report) runRow {
	if report.Status == session.Running {
		return runRow{report, time.Since(report.Created.Time).Truncate(time.Second)}
	}
	return runRow{report, report.Updated.Sub(report.Created.Time)}
}

func (s *Server) runsPage(r *http.Request) (page, error) {
	query := r.URL.Query()
	view := runsView{
		Filter: session.Filter{
			Words: query.Get("q"), Status: session.Status(query.Get("status")), Kind: query.Get("kind"),
			Session: query.Get("session"), Before: query.Get("before"), Limit: runsPageSize + 1,
		},
		Statuses: []session.Status{session.Running, session.Waiting, session.Queued, session.Sleeping, session.Interrupted, session.Done, session.Failed, session.Cancelled},
		Kinds:    []string{assistant.KindAsk, assistant.KindAction, assistant.KindWorkflow, assistant.KindBackground, assistant.KindSynthesis},
	}
	if status := view.Filter.Status; status != "" && !slices.Contains(view.Statuses, status) {
		return page{}, invalid("%q is not the status of a run.", status)
	}
	view.Filter.Words = strings.Join(firstOf(strings.Fields(view.Filter.Words), maxSearchWords), " ")
	reports, err := s.assistant.Reports(r.Context(), view.Filter)
	if err != nil {
		return page{}, err
	}
	for _, report := range firstOf(reports, runsPageSize) {
		view.Rows = append(view.Rows, newRunRow(report))
	}
	if query.Del("before"); view.Filter.Before != "" {
		view.Newest = "/runs?" + query.Encode()
	}
	if len(reports) > runsPageSize {
		query.Set("before", reports[runsPageSize-1].ID)
		view.Next = "/runs?" + query.Encode()
	}
	return page{Title: "Runs", View: "runs", Data: view}, nil
}

// undoRun reports a file that it has had to leave as an error, which stays on the screen.
func (s *Server) undoRun(r *http.Request) (result, error) {
	undone, err := s.assistant.Undo(r.Context(), r.PathValue("id"), false)
	if err != nil {
		return result{}, err
	}
	var skipped []string
	for _, file := range undone.Files {
		if file.Outcome == undo.Skipped {
			skipped = append(skipped, file.Path+": "+file.Reason)
		}
	}
	notice := fmt.Sprintf("Took back %s to files, and %d to the memory.", plural(len(undone.Files)-len(skipped), "change"), len(undone.Facts))
	if len(skipped) > 0 {
		return result{}, fmt.Errorf("%s These were left as they are:\n%s\nTo undo them anyway, run steward undo %s --force", notice, strings.Join(skipped, "\n"), undone.Run)
	}
	return result{Notice: notice}, nil
}
