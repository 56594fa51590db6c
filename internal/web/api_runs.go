package web

import (
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/policy"
	"github.com/steward/steward/internal/session"
)

func (s *Server) apiStartRun(r *http.Request, header http.Header) (any, error) {
	in, err := decode[struct {
		Prompt   string `json:"prompt"`
		Session  string `json:"session"`
		Model    string `json:"model"`
		Autonomy string `json:"autonomy"`
	}](r)
	if err != nil {
		return nil, err
	} else if strings.TrimSpace(in.Prompt) == "" {
		return nil, invalid("the prompt is empty")
	}
	m := assistant.Message{Session: in.Session, Text: in.Prompt, Options: session.Options{Model: in.Model}}
	if in.Autonomy != "" {
		var ok bool
		if m.Autonomy, ok = policy.Autonomy.Kind.Parse(in.Autonomy); !ok {
			return nil, invalid("autonomy must be %s", policy.Autonomy.Kind.Want)
		}
	}
	if m.Workspace, err = s.assistant.UsualWorkspace(); err != nil {
		return nil, err
	}
	run, err := s.assistant.AskLater(r.Context(), m, r.Header.Get("Idempotency-Key"))
	return s.underWay(r, header, run, err)
}

// underWay answers with a run that has been left to the daemon.
func (s *Server) underWay(r *http.Request, header http.Header, run string, err error) (any, error) {
	if err != nil {
		return nil, err
	}
	header.Set("Location", "/api/runs/"+run)
	return s.assistant.Report(r.Context(), run)
}

func (s *Server) apiRuns(r *http.Request, header http.Header) (any, error) {
	limit, err := limitOf(r)
	if err != nil {
		return nil, err
	}
	query := r.URL.Query()
	filter := session.Filter{Session: query.Get("session"), Status: session.Status(query.Get("status")), Kind: query.Get("kind"), Limit: limit + 1}
	statuses := []session.Status{session.Queued, session.Running, session.Waiting, session.Sleeping, session.Interrupted, session.Done, session.Failed, session.Cancelled}
	if filter.Status != "" && !slices.Contains(statuses, filter.Status) {
		return nil, invalid("status must be one of %v", statuses)
	}
	filter.Before = query.Get("before")
	reports, err := s.assistant.Reports(r.Context(), filter)
	return paged(r, header, reports, limit, "before", func(run assistant.Report) string { return run.ID }), err
}

func (s *Server) apiRun(r *http.Request, _ http.Header) (any, error) {
	return s.assistant.Report(r.Context(), r.PathValue("run"))
}

func (s *Server) apiCancel(r *http.Request, header http.Header) (any, error) {
	if err := s.assistant.Cancel(r.Context(), r.PathValue("run")); err != nil {
		return nil, err
	}
	return s.apiRun(r, header)
}

func (s *Server) apiResume(r *http.Request, header http.Header) (any, error) {
	return s.underWay(r, header, r.PathValue("run"), s.assistant.ResumeLater(r.Context(), r.PathValue("run")))
}

func (s *Server) apiUndo(r *http.Request, _ http.Header) (any, error) {
	in, err := decode[struct {
		Force bool `json:"force"`
	}](r)
	if err != nil {
		return nil, err
	}
	return s.assistant.Undo(r.Context(), r.PathValue("run"), in.Force)
}

func (s *Server) apiSessions(r *http.Request, header http.Header) (any, error) {
	limit, err := limitOf(r)
	if err != nil {
		return nil, err
	}
	sessions, err := s.assistant.Sessions.ConversationsBefore(r.Context(), r.URL.Query().Get("before"), limit+1)
	return paged(r, header, sessions, limit, "before", func(s session.Session) string { return s.ID }), err
}

func (s *Server) apiSession(r *http.Request, _ http.Header) (any, error) {
	return s.assistant.Sessions.Session(r.Context(), r.PathValue("session"))
}

func (s *Server) apiItems(r *http.Request, header http.Header) (any, error) {
	limit, err := limitOf(r)
	if err != nil {
		return nil, err
	}
	after, err := wholeNumber(r, "after", 0, 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	log, err := s.assistant.Sessions.Session(r.Context(), r.PathValue("session"))
	if err != nil {
		return nil, err
	}
	items, err := s.assistant.Sessions.ItemsAfter(r.Context(), log.ID, after, limit+1)
	return paged(r, header, items, limit, "after", func(item session.Item) string { return strconv.Itoa(item.Seq) }), err
}

func (s *Server) apiInbox(r *http.Request, _ http.Header) (any, error) {
	return s.assistant.Sessions.Inbox(r.Context())
}

func (s *Server) apiApprove(r *http.Request, header http.Header) (any, error) {
	in, err := decode[struct {
		Always bool `json:"always"`
	}](r)
	if err != nil {
		return nil, err
	}
	run, err := s.assistant.AnswerLater(r.Context(), r.PathValue("id"), access.KindApproval, access.Answer{Always: in.Always})
	return s.underWay(r, header, run, err)
}

func (s *Server) apiDeny(r *http.Request, header http.Header) (any, error) {
	in, err := decode[struct {
		Reason string `json:"reason"`
	}](r)
	if err != nil {
		return nil, err
	}
	run, err := s.assistant.AnswerLater(r.Context(), r.PathValue("id"), "", access.Answer{Denied: true, Text: in.Reason})
	return s.underWay(r, header, run, err)
}

func (s *Server) apiAnswer(r *http.Request, header http.Header) (any, error) {
	in, err := decode[struct {
		Text string `json:"text"`
	}](r)
	if err != nil {
		return nil, err
	} else if strings.TrimSpace(in.Text) == "" {
		return nil, invalid("the text is empty; to give no answer, deny the question")
	}
	run, err := s.assistant.AnswerLater(r.Context(), r.PathValue("id"), access.KindQuestion, access.Answer{Text: in.Text})
	return s.underWay(r, header, run, err)
}
