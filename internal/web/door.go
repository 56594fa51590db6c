package web

import (
	"crypto/subtle"
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/nonull"
	"github.com/steward/steward/internal/mcpserve"
)

const contentPolicy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; " +
	"form-action 'self'; frame-ancestors 'none'; base-uri 'none'"

// routes are the owner's alone, but for /mcp.
func (s *Server) routes() *http.ServeMux {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /signout", s.signOut)
	guests := mcpserve.Handler(s.assistant, s.assistant.UsualWorkspace)
	for _, method := range []string{"GET", "POST", "PUT", "PATCH", "DELETE"} { // with none, it would conflict with "GET /"
		mux.Handle(method+" /api/", s.api())
		mux.Handle(method+" /mcp", guests)
	}
	s.console(mux)
	return mux
}

func (s *Server) handler() http.Handler {
	open := http.NewServeMux()
	open.HandleFunc("GET /healthz", s.health)
	open.HandleFunc("POST /hooks/{name}", s.hook)
	s.signInRoutes(open)
	open.Handle("/", s.ownerOnly(s.routes()))
	return s.door(open)
}

func (s *Server) ownerOnly(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		admitted, remedy := matches(bearer(r), s.Token) || s.signedIn(r), "sign in with steward web, or send the token of serve.json"
		if r.URL.Path == "/mcp" {
			admitted, remedy = admitted || matches(bearer(r), s.MCPToken), "send the mcp_token of serve.json"
		}
		if !admitted {
			s.turnAway(w, r, remedy+" as Authorization: Bearer")
			return
		}
		size := int64(maxBody)
		if r.URL.Path == "/chat/send" {
			size = maxUploadBody
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(uploadPatience)) // or else the usual one holds
		}
		if r.Body = http.MaxBytesReader(w, r.Body, size); r.ContentLength > size {
			refuseBody(w, &http.MaxBytesError{Limit: size})
		} else if s.limits.owner.allow(w) {
			next.ServeHTTP(w, r)
		}
	})
}

// turnAway answers a stranger. A browser gets the sign-in page, whatever the limit, since that is the owner's way in.
func (s *Server) turnAway(w http.ResponseWriter, r *http.Request, remedy string) {
	w.Header().Set("WWW-Authenticate", "Bearer")
	if r.Method == http.MethodGet && strings.Contains(r.Header.Get("Accept"), "text/html") {
		s.askToSignIn(w, r, http.StatusUnauthorized, r.URL.RequestURI(), "")
	} else if s.limits.strangers.allow(w) {
		refuse(w, http.StatusUnauthorized, remedy)
	}
}

// door keeps out the pages of other sites, which a browser lets send requests to loopback.
func (s *Server) door(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Content-Security-Policy", contentPolicy)
		w.Header().Set("Cross-Origin-Resource-Policy", "same-origin")
		w.Header().Set("Referrer-Policy", "same-origin") // with no-referrer, our own forms would have no Origin
		w.Header().Set("Cache-Control", "no-store")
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
		// Another port of this host is the same site, so its pages' requests carry the cookie. They may only link to us.
		site := r.Header.Get("Sec-Fetch-Site")
		return (site == "same-site" || site == "cross-site") && (r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Mode") != "navigate")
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
	_ = json.NewEncoder(w).Encode(nonull.Filled(body)) // only a client that has gone makes this fail
}

func refuse(w http.ResponseWriter, status int, why string) {
	reply(w, status, struct {
		Error string `json:"error"`
	}{why})
}

// fail is for a fault of ours, whose details are for the log alone.
func (s *Server) fail(w http.ResponseWriter, r *http.Request, err error) {
	s.logFault(r, err)
	refuse(w, http.StatusServiceUnavailable, "that could not be done now; the daemon's log says why")
}
