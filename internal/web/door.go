package web

import (
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/steward/steward/internal/assistant"
)

func (s *Server) handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", s.health)
	mux.HandleFunc("POST /hooks/{name}", s.hook)
	return s.door(mux)
}

// door keeps out the pages of other sites, which a browser lets send requests to loopback.
func (s *Server) door(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		switch {
		case r.URL.Path == "/healthz": // a probe knows the machine by any name, and learns nothing
		case !slices.Contains(s.hosts, strings.ToLower((&url.URL{Host: r.Host}).Hostname())):
			refuse(w, http.StatusMisdirectedRequest, "this server is not known by that name; if it should be, set "+assistant.PublicURL.Name)
			return
		case s.foreign(r):
			refuse(w, http.StatusForbidden, "requests from the pages of other sites are refused")
			return
		}
		next.ServeHTTP(w, r)
	})
}

func (s *Server) foreign(r *http.Request) bool {
	text := r.Header.Get("Origin")
	if text == "" {
		return false
	}
	origin, err := url.Parse(text)
	return err != nil || !strings.EqualFold(origin.Host, r.Host) && (s.public == nil || !strings.EqualFold(origin.Host, s.public.Host))
}

func bearer(r *http.Request) string {
	scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return strings.TrimSpace(token)
}

// matches compares in constant time. Nothing matches an empty secret.
func matches(given, secret string) bool {
	return secret != "" && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1
}

func (s *Server) health(w http.ResponseWriter, r *http.Request) {
	if _, err := s.assistant.DB.Metadata(r.Context(), "health"); err != nil {
		s.fail(w, r, err)
		return
	}
	reply(w, http.StatusOK, struct {
		Status string `json:"status"`
	}{"ok"})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // only a client that has gone makes this fail
}

func refuse(w http.ResponseWriter, status int, why string) {
	reply(w, status, struct {
		Error string `json:"error"`
	}{why})
}

// fail is for a fault of ours, whose details are for the log alone.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() == nil {
		s.assistant.Log.ErrorContext(r.Context(), r.Method+" "+r.URL.Path+" failed", "error", err)
	}
	refuse(w, http.StatusServiceUnavailable, "that could not be done now; the daemon's log says why")
}
