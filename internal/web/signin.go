package web

import (
	"crypto/hmac"
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"
)

// TicketLife is how long a link of [SignInLink] works.
const TicketLife = 10 * time.Minute

const cookieLife = 30 * 24 * time.Hour

// A pass proves until some time that its holder has had the token, and does not
// give the token away. Its purpose is signed too, so a ticket is no cookie.
const (
	ticketPass = "ticket"
	cookiePass = "cookie"
)

func pass(token, purpose string, until time.Time) string {
	expiry := strconv.FormatInt(until.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(token))
	mac.Write([]byte(purpose + " " + expiry))
	return expiry + "." + base64.RawURLEncoding.EncodeToString(mac.Sum(nil))
}

func (s *Server) honours(given, purpose string) bool {
	expiry, _, _ := strings.Cut(given, ".")
	seconds, err := strconv.ParseInt(expiry, 10, 64)
	until := time.Unix(seconds, 0)
	return err == nil && time.Now().Before(until) && matches(given, pass(s.Token, purpose, until))
}

// SignInLink returns a link that signs a browser in at the daemon with that address and token.
func SignInLink(base, token string) string {
	return base + "/signin?ticket=" + pass(token, ticketPass, time.Now().Add(TicketLife))
}

// cookieName differs between homes, since a browser keeps one jar for all the ports of a host.
func (s *Server) cookieName() string {
	sum := sha256.Sum256([]byte(s.assistant.Home.Dir))
	return fmt.Sprintf("steward_%x", sum[:4])
}

func (s *Server) signedIn(r *http.Request) bool {
	cookie, err := r.Cookie(s.cookieName())
	return err == nil && s.honours(cookie.Value, cookiePass)
}

func (s *Server) setCookie(w http.ResponseWriter, r *http.Request, value string, seconds int) {
	// A proxy may have ended the TLS, and may or may not pass on the name that the browser used.
	proxied := s.public != nil && s.public.Scheme == "https" && (strings.EqualFold(r.Host, s.public.Host) || r.Header.Get("X-Forwarded-Proto") == "https")
	http.SetCookie(w, &http.Cookie{ //nolint:gosec // plain HTTP on loopback cannot have Secure
		Name: s.cookieName(), Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, Secure: r.TLS != nil || proxied,
		SameSite: http.SameSiteLaxMode, // Strict would keep out the link in a notification
	})
}

//go:embed signin
var signInFiles embed.FS

var signInPage = sync.OnceValue(func() *template.Template { return template.Must(template.ParseFS(signInFiles, "signin/page.html")) })

func (s *Server) signInRoutes(mux *http.ServeMux) {
	mux.HandleFunc("GET /signin", s.takeTicket)
	mux.HandleFunc("POST /signin", s.takeToken)
	mux.Handle("GET /signin/style.css", http.FileServerFS(signInFiles))
}

func (s *Server) takeTicket(w http.ResponseWriter, r *http.Request) {
	switch ticket := r.URL.Query().Get("ticket"); {
	case s.honours(ticket, ticketPass) || s.signedIn(r):
		s.admit(w, r, "/")
	case ticket == "":
		s.askToSignIn(w, r, http.StatusOK, "/", "")
	case s.limits.strangers.allow(w):
		s.askToSignIn(w, r, http.StatusUnauthorized, "/", "That link has expired, or is for another bot.")
	}
}

func (s *Server) takeToken(w http.ResponseWriter, r *http.Request) {
	r.Body = http.MaxBytesReader(w, r.Body, maxSignInBody)
	switch next := r.PostFormValue("next"); {
	case matches(strings.TrimSpace(r.PostFormValue("token")), s.Token):
		s.admit(w, r, next)
	case s.limits.strangers.allow(w):
		s.askToSignIn(w, r, http.StatusUnauthorized, next, "That is not this bot’s token.")
	}
}

func (s *Server) admit(w http.ResponseWriter, r *http.Request, next string) {
	s.setCookie(w, r, pass(s.Token, cookiePass, time.Now().Add(cookieLife)), int(cookieLife.Seconds()))
	http.Redirect(w, r, ownPage(next), http.StatusSeeOther) //nolint:gosec // ownPage keeps it on this site
}

// ownPage returns next if it is a page of this site. To a browser, //host and /\host are not.
func ownPage(next string) string {
	if _, err := url.Parse(next); err != nil || !strings.HasPrefix(next, "/") || strings.HasPrefix(next, "//") || strings.Contains(next, `\`) {
		return "/"
	}
	return next
}

func (s *Server) signOut(w http.ResponseWriter, r *http.Request) {
	s.setCookie(w, r, "", -1)
	http.Redirect(w, r, "/signin", http.StatusSeeOther)
}

func (s *Server) askToSignIn(w http.ResponseWriter, r *http.Request, status int, next, problem string) {
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	w.WriteHeader(status)
	if err := signInPage().Execute(w, struct{ Next, Problem string }{ownPage(next), problem}); err != nil {
		s.assistant.Log.DebugContext(r.Context(), "the sign-in page was not sent", "error", err)
	}
}
