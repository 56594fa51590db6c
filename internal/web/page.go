package web

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/steward/steward/internal/session"
)

// A page is what a handler gives to be rendered.
type page struct {
	Title string
	// View names templates/VIEW.html, which defines "content". If static/VIEW.css
	// or static/VIEW.js exists, the page loads it.
	View    string
	Section string // the entry of the navigation that it is under, if that is not View
	Data    any    // the dot of "content"
	Status  int    // if not 200
}

// A pageError is the fault of a request, in words for the user.
type pageError struct {
	status int
	text   string
}

func (e *pageError) Error() string { return e.text }

// missing is the error for an address that names nothing.
func missing(format string, args ...any) error {
	return &pageError{http.StatusNotFound, fmt.Sprintf(format, args...)}
}

// invalid is the error for a parameter or a field that makes no sense.
func invalid(format string, args ...any) error {
	return &pageError{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

// page registers a page. To a request for an event stream, the same address
// sends the page whenever it has changed, so build must only read.
func (s *Server) page(mux *http.ServeMux, pattern string, build func(*http.Request) (page, error)) {
	mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Add("Vary", "Accept")
		p, err := build(r)
		switch {
		case err != nil:
			s.showPage(w, r, s.errorPage(r, err))
		case strings.Contains(r.Header.Get("Accept"), "text/event-stream"):
			s.keepLive(w, r, p, build)
		default:
			s.showPage(w, r, p)
		}
	})
}

// showPage answers with a page.
func (s *Server) showPage(w http.ResponseWriter, r *http.Request, p page) {
	html, err := s.renderPage(r.Context(), p, takeNotice(w, r))
	if err != nil {
		s.fail(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(cmp.Or(p.Status, http.StatusOK))
	_, _ = w.Write(html) // only a client that has gone makes this fail
}

// keepLive renders a page over and over. That sees the changes of every process,
// with nothing to invalidate. It rests at least ten times as long as it works.
func (s *Server) keepLive(w http.ResponseWriter, r *http.Request, p page, build func(*http.Request) (page, error)) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	var sent []byte
	for began := time.Now(); ; {
		html, err := s.renderPage(r.Context(), p, "")
		if err != nil {
			s.logFault(r, err)
			return
		}
		if !bytes.Equal(html, sent) {
			line, _ := json.Marshal(string(html)) // a string always encodes
			if _, err := fmt.Fprintf(w, "data: %s\n\n", line); err != nil || http.NewResponseController(w).Flush() != nil {
				return
			}
			sent = html
		}
		select {
		case <-r.Context().Done():
			return
		case <-time.After(max(time.Second, 10*time.Since(began))):
		}
		began = time.Now()
		if p, err = build(r); err != nil {
			p = s.errorPage(r, err)
		}
	}
}

func (s *Server) errorPage(r *http.Request, err error) page {
	if known, ok := errors.AsType[*pageError](err); ok {
		return problemPage(known.status, known.text)
	} else if errors.Is(err, session.ErrNotFound) {
		return problemPage(http.StatusNotFound, sentence(err.Error()))
	}
	s.logFault(r, err)
	return problemPage(http.StatusInternalServerError, sentence(err.Error()))
}

func problemPage(status int, text string) page {
	title := "That did not work"
	if status == http.StatusNotFound {
		title = "Not found"
	}
	return page{Title: title, View: "error", Status: status, Data: struct{ Title, Text string }{title, text}}
}

func (s *Server) logFault(r *http.Request, err error) {
	if r.Context().Err() == nil {
		s.assistant.Log.ErrorContext(r.Context(), r.Method+" "+r.URL.Path+" failed", "error", err)
	}
}
