package web

import (
	"cmp"
	"net/http"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/recall"
	"github.com/steward/steward/internal/report"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/usage"
)

func (s *Server) apiActions(r *http.Request, _ http.Header) (any, error) {
	file, err := s.assistant.Actions.Load()
	if err != nil {
		return nil, err
	}
	statuses, err := s.assistant.ActionStatuses(r.Context(), file.Actions)
	var rows []action.Row
	for i, status := range statuses {
		rows = append(rows, file.Actions[i].Row(&status))
	}
	for _, p := range file.Problems {
		rows = append(rows, action.Row{Name: p.Name, Problem: &p})
	}
	return rows, err
}

func (s *Server) apiAction(r *http.Request, _ http.Header) (any, error) {
	history, err := wholeNumber(r, "history", 10, 0, maxLimit)
	if err != nil {
		return nil, err
	}
	act, err := s.assistant.Actions.Get(r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	status, err := s.assistant.ActionStatus(r.Context(), act, history)
	return act.Row(&status), err
}

func (s *Server) apiFire(r *http.Request, header http.Header) (any, error) {
	act, err := s.assistant.Actions.Get(r.PathValue("name"))
	if err != nil {
		return nil, err
	}
	firing, err := s.assistant.Schedule.FireLater(r.Context(), act)
	if err == nil && !firing.HasRun { // a reminder needs none
		return assistant.Report{Run: session.Run{Status: session.Done}}, nil
	}
	return s.underWay(r, header, firing.ID, err)
}

func (s *Server) apiEnable(enabled bool) operation {
	return func(r *http.Request, _ http.Header) (any, error) {
		act, err := s.assistant.Actions.SetEnabled(r.Context(), r.PathValue("name"), enabled)
		if err != nil {
			return nil, err
		}
		return act.Row(nil), nil
	}
}

// readTime leaves a time zero if its text is empty.
func readTime(to *time.Time, name, text string) (err error) {
	if text == "" {
		return nil
	}
	if *to, err = memory.ParseTime(text); err != nil {
		return invalid("%s: %v", name, err)
	}
	return nil
}

func (s *Server) apiSearch(r *http.Request, _ http.Header) (_ any, err error) {
	query := r.URL.Query()
	q := recall.Query{Text: query.Get("q"), Type: query.Get("type"), Tags: query["tag"]}
	q.K, err = wholeNumber(r, "limit", 10, 1, maxLimit)
	if err := cmp.Or(err, readTime(&q.ValidAt, "valid_at", query.Get("valid_at")), readTime(&q.KnownAt, "known_at", query.Get("known_at")),
		readTime(&q.Since, "since", query.Get("since"))); err != nil {
		return nil, err
	}
	return s.assistant.Memory.Search(r.Context(), q)
}

func (s *Server) apiRemember(r *http.Request, _ http.Header) (any, error) {
	in, err := decode[struct {
		Type       string   `json:"type"`
		Key        string   `json:"key"`
		Text       string   `json:"text"`
		Tags       []string `json:"tags"`
		Confidence float64  `json:"confidence"`
		ValidFrom  string   `json:"valid_from"`
		ValidTo    string   `json:"valid_to"`
	}](r)
	fact := memory.Fact{
		Type: cmp.Or(in.Type, memory.Context), Key: in.Key, Text: in.Text, Tags: in.Tags, Confidence: in.Confidence,
		Source: memory.Source{Kind: memory.FromUser},
	}
	if err := cmp.Or(err, readTime(&fact.ValidFrom, "valid_from", in.ValidFrom), readTime(&fact.ValidTo, "valid_to", in.ValidTo)); err != nil {
		return nil, err
	}
	return s.assistant.Memory.Add(r.Context(), fact)
}

func (s *Server) apiReports(*http.Request, http.Header) (any, error) {
	return s.assistant.ReportFiles().List()
}

func (s *Server) apiReport(r *http.Request, _ http.Header) (any, error) {
	reports := s.assistant.ReportFiles()
	found, err := reports.Find(r.PathValue("name"), "")
	if err != nil {
		return nil, missing("%v", err)
	}
	text, err := reports.Read(found)
	return struct {
		report.Report
		Content string `json:"content"`
	}{found, text}, err
}

func (s *Server) apiUsage(r *http.Request, _ http.Header) (any, error) {
	from, err := usage.PeriodStart(r.URL.Query().Get("period"), time.Now())
	if err != nil {
		return nil, invalid("%v", err)
	}
	return s.assistant.Usage.Since(r.Context(), from)
}

func (s *Server) apiNotifications(r *http.Request, _ http.Header) (any, error) {
	limit, err := limitOf(r)
	if err != nil {
		return nil, err
	}
	return s.assistant.Outbox.Records(r.Context(), limit)
}
