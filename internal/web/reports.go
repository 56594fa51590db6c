package web

import (
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"

	"github.com/steward/steward/internal/report"
)

// How much of a report a page shows. A download has all of it.
const (
	rowsPerPage   = 100
	maxColumns    = 40
	maxReportText = 200_000 // bytes
)

func (s *Server) reportRoutes(mux *http.ServeMux) {
	s.page(mux, "GET /reports", s.reportsPage)
	s.page(mux, "GET /reports/{file}", s.reportPage)
	mux.HandleFunc("GET /reports/{file}/download", s.downloadReport)
}

type reportRow struct {
	report.Entry
	Length string
}

func (s *Server) reportsPage(r *http.Request) (page, error) {
	var view struct {
		Reports []reportRow
		Pager   pager
	}
	entries, err := s.assistant.ReportFiles().List()
	if err != nil {
		return page{}, err
	}
	if view.Pager, err = newPager(r, 50); err != nil {
		return page{}, err
	}
	for _, e := range pageOf(&view.Pager, entries) {
		view.Reports = append(view.Reports, reportRow{e, byteCount(int(e.Size))})
	}
	return page{Title: "Reports", View: "reports", Data: view}, nil
}

func byteCount(n int) string {
	switch {
	case n >= 1e6:
		return fmt.Sprintf("%.1f MB", float64(n)/1e6)
	case n >= 1e3:
		return fmt.Sprintf("%.0f KB", float64(n)/1e3)
	}
	return plural(n, "byte")
}

func (s *Server) readReport(r *http.Request) (report.Report, string, error) {
	found, err := s.assistant.ReportFiles().Find(r.PathValue("file"), "")
	if err != nil {
		return found, "", missing("%s.", sentence(err.Error()))
	}
	text, err := s.assistant.ReportFiles().Read(found)
	return found, text, err
}

type reportView struct {
	report.Report
	Length      string
	Sheet       *report.Sheet // or else there is Text
	First, Last int           // the numbers of its rows
	Pager       pager
	Text        string
	Cut         bool // some columns or some text are left out
}

func (s *Server) reportPage(r *http.Request) (page, error) {
	found, text, err := s.readReport(r)
	if err != nil {
		return page{}, err
	}
	v := reportView{Report: found, Length: byteCount(len(text))}
	if v.Pager, err = newPager(r, rowsPerPage); err != nil {
		return page{}, err
	}
	if sheet, ok := found.Format.Sheet(text, v.Pager.Skip, v.Pager.Size); ok && text != "" {
		v.Pager.outOf(sheet.Total)
		v.Sheet, v.First, v.Last = &sheet, v.Pager.Skip+1, v.Pager.Skip+len(sheet.Rows)
		if v.Cut = len(sheet.Header) > maxColumns; v.Cut {
			sheet.Header = sheet.Header[:maxColumns]
			for i, row := range sheet.Rows {
				sheet.Rows[i] = row[:maxColumns]
			}
		}
	} else {
		v.Text = s.assistant.Home.Secrets.Mask(text) // half a secret could not be masked
		if v.Cut = len(v.Text) > maxReportText; v.Cut {
			v.Text = strings.ToValidUTF8(v.Text[:maxReportText], "")
		}
	}
	return page{Title: found.Name, View: "report", Section: "reports", Data: v}, nil
}

// downloadReport sends a report as a file that no browser will show in the console's name.
func (s *Server) downloadReport(w http.ResponseWriter, r *http.Request) {
	found, text, err := s.readReport(r)
	if err != nil {
		s.showPage(w, r, s.errorPage(r, err))
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": found.File()}))
	w.Header().Set("Cache-Control", "no-store")
	_, _ = io.WriteString(w, s.assistant.Home.Secrets.Mask(text)) // only a client that has gone makes this fail
}
