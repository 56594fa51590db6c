package web

import (
	"net/http"
	"slices"
	"strconv"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/session"
)

func (s *Server) inboxRoutes(mux *http.ServeMux) {
	s.page(mux, "GET /inbox", s.inboxPage)
	s.page(mux, "GET /inbox/{id}", s.inboxPage)
	s.form(mux, "POST /inbox/{id}", s.settleItem)
}

type inboxView struct {
	Items  []inboxItem
	One    bool // the address names an item, which may be gone
	Others int  // waiting, and not shown
}

// An inboxItem is a question with the run that waits for it.
type inboxItem struct {
	session.Exchange
	For session.Run
}

const inboxPageSize = 50

func (s *Server) inboxPage(r *http.Request) (page, error) {
	inbox, err := s.assistant.Sessions.Inbox(r.Context())
	if err != nil {
		return page{}, err
	}
	id, all := r.PathValue("id"), len(inbox)
	if id != "" {
		inbox = slices.DeleteFunc(inbox, func(e session.Exchange) bool { return e.ID != id })
	}
	view := inboxView{One: id != ""}
	for _, e := range firstOf(inbox, inboxPageSize) {
		run, err := s.assistant.Sessions.Run(r.Context(), e.Run)
		if err != nil {
			return page{}, err
		}
		view.Items = append(view.Items, inboxItem{e, run})
	}
	view.Others = all - len(view.Items)
	return page{Title: "Inbox", View: "inbox", Data: view}, nil
}

// settleItem takes the forms of the template "question".
func (s *Server) settleItem(r *http.Request) (result, error) {
	kind, answer, notice := access.KindQuestion, access.Answer{Text: formText(r, "text")}, "Answered."
	var err error
	switch verdict := r.FormValue("verdict"); {
	case r.Form.Has("choice"):
		if answer.Text, err = s.chosen(r); err != nil {
			return result{}, err
		}
	case verdict == "approve":
		kind, answer, notice = access.KindApproval, access.Answer{}, "Approved."
	case verdict == "always":
		kind, answer, notice = access.KindApproval, access.Answer{Always: true}, "Approved, and allowed from now on."
	case verdict == "deny":
		kind, answer.Denied, notice = "", true, "Denied."
	case verdict != "answer":
		return result{}, invalid("The verdict must be approve, always, deny or answer.")
	case answer.Text == "":
		return result{}, invalid("Type an answer first.")
	}
	_, err = s.assistant.AnswerLater(r.Context(), r.PathValue("id"), kind, answer)
	return result{Notice: notice}, err
}

// chosen returns the text of a choice. The form gives its place, since the page may have masked the text.
func (s *Server) chosen(r *http.Request) (string, error) {
	inbox, err := s.assistant.Sessions.Inbox(r.Context())
	if err != nil {
		return "", err
	}
	place, err := strconv.Atoi(r.FormValue("choice"))
	for _, item := range inbox {
		if item.ID == r.PathValue("id") && err == nil && place >= 0 && place < len(item.Choices) {
			return item.Choices[place], nil
		}
	}
	return "", invalid("No question that waits has that choice. It may have been answered or withdrawn.")
}
