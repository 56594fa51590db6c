package web

import (
	_ "embed" // the API's description
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strconv"
	"strings"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/memory"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
)

const (
	usualLimit = 50
	maxLimit   = 500
)

//go:embed openapi.yaml
var openAPI []byte

// An endpoint is one operation of openapi.yaml.
type endpoint struct {
	pattern string
	handle  http.HandlerFunc
}

func (s *Server) endpoints() []endpoint {
	ok, created, accepted := s.answering(http.StatusOK), s.answering(http.StatusCreated), s.answering(http.StatusAccepted)
	return []endpoint{
		{"GET /api/openapi.yaml", describeAPI},
		{"POST /api/runs", accepted(s.apiStartRun)},
		{"GET /api/runs", ok(s.apiRuns)},
		{"GET /api/runs/{run}", ok(s.apiRun)},
		{"GET /api/runs/{run}/events", s.runEvents},
		{"POST /api/runs/{run}/cancel", ok(s.apiCancel)},
		{"POST /api/runs/{run}/resume", accepted(s.apiResume)},
		{"POST /api/runs/{run}/undo", ok(s.apiUndo)},
		{"GET /api/sessions", ok(s.apiSessions)},
		{"GET /api/sessions/{session}", ok(s.apiSession)},
		{"GET /api/sessions/{session}/items", ok(s.apiItems)},
		{"GET /api/inbox", ok(s.apiInbox)},
		{"POST /api/inbox/{id}/approve", accepted(s.apiApprove)},
		{"POST /api/inbox/{id}/deny", accepted(s.apiDeny)},
		{"POST /api/inbox/{id}/answer", accepted(s.apiAnswer)},
		{"GET /api/actions", ok(s.apiActions)},
		{"GET /api/actions/{name}", ok(s.apiAction)},
		{"POST /api/actions/{name}/run", accepted(s.apiFire)},
		{"POST /api/actions/{name}/enable", ok(s.apiEnable(true))},
		{"POST /api/actions/{name}/disable", ok(s.apiEnable(false))},
		{"GET /api/memory", ok(s.apiSearch)},
		{"POST /api/memory", created(s.apiRemember)},
		{"GET /api/reports", ok(s.apiReports)},
		{"GET /api/reports/{name}", ok(s.apiReport)},
		{"GET /api/usage", ok(s.apiUsage)},
		{"GET /api/notifications", ok(s.apiNotifications)},
	}
}

// api has a mux of its own, so that a wrong path or method gets its error as JSON too.
func (s *Server) api() http.Handler {
	mux := http.NewServeMux()
	for _, e := range s.endpoints() {
		mux.Handle(e.pattern, e.handle)
	}
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		for _, method := range []string{http.MethodGet, http.MethodPost} {
			if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
				w.Header().Add("Allow", method)
			}
		}
		if allowed := w.Header().Values("Allow"); len(allowed) > 0 {
			refuse(w, http.StatusMethodNotAllowed, "use "+strings.Join(allowed, " or "))
		} else {
			refuse(w, http.StatusNotFound, "the API has no such path; see /api/openapi.yaml")
		}
	})
	return mux
}

func describeAPI(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", "application/yaml")
	_, _ = w.Write(openAPI) // only a client that has gone makes this fail
}

// An operation returns the body of its answer, and may add to the header.
type operation func(r *http.Request, header http.Header) (any, error)

func (s *Server) answering(status int) func(operation) http.HandlerFunc {
	return func(do operation) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			if body, err := do(r, w.Header()); err != nil {
				s.refuseCall(w, r, err)
			} else {
				reply(w, status, body)
			}
		}
	}
}

// refuseCall gives an error its status. What is left over is one that the command
// line would print too: the thing cannot be done as matters stand.
func (s *Server) refuseCall(w http.ResponseWriter, r *http.Request, err error) {
	status := http.StatusConflict
	switch known, ok := errors.AsType[*pageError](err); {
	case ok:
		status = known.status
	case errors.As(err, new(*http.MaxBytesError)):
		refuseBody(w, err)
		return
	case store.Fault(err):
		s.fail(w, r, err)
		return
	case errors.Is(err, session.ErrNotFound), errors.Is(err, action.ErrNotFound), errors.As(err, new(*assistant.NotWaitingError)):
		status = http.StatusNotFound
	case errors.As(err, new(memory.InvalidError)), errors.As(err, new(*assistant.UnknownCommandError)), errors.Is(err, assistant.ErrBadPlace):
		status = http.StatusBadRequest
	}
	s.assistant.Log.DebugContext(r.Context(), r.Method+" "+r.URL.Path+" was refused", "error", err)
	refuse(w, status, s.assistant.Home.Secrets.Mask(err.Error()))
}

// decode reads a body, which may be empty. A misspelt field is an error.
func decode[T any](r *http.Request) (body T, _ error) {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	switch err := decoder.Decode(&body); {
	case errors.As(err, new(*http.MaxBytesError)):
		return body, err
	case err != nil && !errors.Is(err, io.EOF):
		return body, invalid("the body is not the JSON object that /api/openapi.yaml describes: %v", err)
	case decoder.More():
		return body, invalid("the body must be one JSON object, with nothing after it")
	}
	return body, nil
}

// wholeNumber reads a parameter of the query.
func wholeNumber(r *http.Request, name string, usual, least, most int) (int, error) {
	text := r.URL.Query().Get(name)
	if text == "" {
		return usual, nil
	}
	n, err := strconv.Atoi(text)
	if err != nil || n < least || n > most {
		return 0, invalid("%s must be a number from %d to %d", name, least, most)
	}
	return n, nil
}

func limitOf(r *http.Request) (int, error) { return wholeNumber(r, "limit", usualLimit, 1, maxLimit) }

// paged is given one row more than the limit, if there is one, and then links to the next page.
func paged[T any](r *http.Request, header http.Header, rows []T, limit int, parameter string, cursor func(T) string) []T {
	if len(rows) <= limit {
		return rows
	}
	query := r.URL.Query()
	query.Set(parameter, cursor(rows[limit-1]))
	header.Set("Link", "<"+r.URL.EscapedPath()+"?"+query.Encode()+`>; rel="next"`)
	return rows[:limit]
}
