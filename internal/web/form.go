package web

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"
)

const (
	maxFormBody  = 1 << 20
	noticeCookie = "steward_notice"
)

// A result is what comes of a form.
type result struct {
	Notice string `json:"notice,omitempty"` // says what was done
	Next   string `json:"next,omitempty"`   // the path to go to; "" to stay
}

// form registers the target of a form. The text of handle's error is shown to
// the user. live.js asks for JSON; a browser without it is redirected.
func (s *Server) form(mux *http.ServeMux, pattern string, handle func(*http.Request) (result, error)) {
	mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		scripted := strings.Contains(r.Header.Get("Accept"), "application/json")
		mask := s.assistant.Home.Secrets.Mask
		done, err := result{}, parseForm(w, r)
		if err == nil {
			done, err = handle(r)
		}
		if err != nil {
			status, text := http.StatusUnprocessableEntity, sentence(mask(err.Error()))
			if known, ok := errors.AsType[*pageError](err); ok {
				status = known.status
			}
			s.assistant.Log.InfoContext(r.Context(), r.Method+" "+r.URL.Path+" was refused", "error", err)
			if scripted {
				refuse(w, status, text)
			} else {
				s.showPage(w, r, problemPage(status, text))
			}
			return
		}
		if done.Notice = mask(done.Notice); done.Notice != "" && (done.Next != "" || !scripted) {
			leaveNotice(w, url.QueryEscape(clip(300, done.Notice)), 30)
		}
		if scripted {
			reply(w, http.StatusOK, done)
		} else {
			http.Redirect(w, r, cmp.Or(done.Next, cameFrom(r)), http.StatusSeeOther)
		}
	})
}

func parseForm(w http.ResponseWriter, r *http.Request) error {
	r.Body = http.MaxBytesReader(w, r.Body, maxFormBody)
	if err := r.ParseForm(); errors.As(err, new(*http.MaxBytesError)) {
		return &pageError{http.StatusRequestEntityTooLarge, "A form must be at most 1 MB."}
	} else if err != nil {
		return invalid("The form could not be read: %v.", err)
	}
	return nil
}

// formText returns a field without the space around it, and with the line ends of a file.
func formText(r *http.Request, name string) string {
	return strings.TrimSpace(strings.ReplaceAll(r.FormValue(name), "\r\n", "\n"))
}

// cameFrom returns the path of the page that a form was on, which is never another site's.
func cameFrom(r *http.Request) string {
	from, err := url.Parse(r.Referer())
	if err != nil {
		return "/"
	}
	return "/" + strings.TrimLeft(from.RequestURI(), `/\`)
}

// leaveNotice uses a cookie, since anyone could write a link with a notice in it.
func leaveNotice(w http.ResponseWriter, value string, seconds int) {
	http.SetCookie(w, &http.Cookie{Name: noticeCookie, Value: value, Path: "/", MaxAge: seconds, HttpOnly: true, SameSite: http.SameSiteStrictMode})
}

func takeNotice(w http.ResponseWriter, r *http.Request) string {
	cookie, err := r.Cookie(noticeCookie)
	if err != nil {
		return ""
	}
	leaveNotice(w, "", -1)
	text, _ := url.QueryUnescape(cookie.Value) // a garbled one is no notice
	return text
}
