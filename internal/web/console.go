package web

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"fmt"
	"net/http"
	"time"
)

//go:embed templates static
var files embed.FS

// console registers the pages.
func (s *Server) console(mux *http.ServeMux) {
	mux.HandleFunc("GET /static/{file}", s.static)
	s.page(mux, "GET /{$}", s.todayPage)
	s.inboxRoutes(mux)
	s.runRoutes(mux)
	s.actionRoutes(mux)
	s.chatRoutes(mux)
	s.memoryRoutes(mux)
	s.reportRoutes(mux)
	s.page(mux, "GET /usage", s.usagePage)
	s.page(mux, "GET /", func(*http.Request) (page, error) { return page{}, missing("There is no page at this address.") })
}

// static has the browser ask each time, so that an upgrade shows at once.
func (s *Server) static(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("file")
	content, err := files.ReadFile("static/" + name)
	if err != nil {
		http.NotFound(w, r)
		return
	}
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", fmt.Sprintf(`"%.8x"`, sha256.Sum256(content)))
	http.ServeContent(w, r, name, time.Time{}, bytes.NewReader(content))
}

// A section is an entry of the navigation. Its name is also its icon's.
type section struct{ Name, Label, Path string }

var sections = []section{
	{"today", "Today", "/"},
	{"chat", "Chat", "/chat"},
	{"inbox", "Inbox", "/inbox"},
	{"runs", "Runs", "/runs"},
	{"actions", "Actions", "/actions"},
	{"memory", "Memory", "/memory"},
	{"reports", "Reports", "/reports"},
	{"usage", "Usage", "/usage"},
}
