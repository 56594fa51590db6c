package web

import (
	"math"
	"net/http"
	"net/url"
	"slices"

	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/session"
)

const sessionsPerPage = 30

func (s *Server) chatRoutes(mux *http.ServeMux) {
	ok := s.answering(http.StatusOK)
	s.page(mux, "GET /chat", s.chatPage)
	mux.HandleFunc("GET /chat/{session}", func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, "/chat?session="+url.QueryEscape(r.PathValue("session")), http.StatusSeeOther)
	})
	mux.HandleFunc("GET /chat/events", s.chatEvents)
	mux.HandleFunc("GET /chat/earlier", ok(s.chatEarlier))
	mux.HandleFunc("GET /chat/image", s.chatImage)
	mux.HandleFunc("GET /chat/complete", ok(s.chatComplete))
	mux.HandleFunc("POST /chat/send", ok(s.chatSend))
	s.form(mux, "POST /chat/stop", s.chatStop)
}

// A chatView is the page around a conversation, which comes from [Server.chatEvents].
type chatView struct {
	Open     session.Session // its id is "" for a new chat
	Sessions []session.Session
	Paged    bool   // these are not the latest
	Older    string // the session after which the next page begins
}

func (s *Server) chatPage(r *http.Request) (page, error) {
	query := r.URL.Query()
	open, err := s.sessionSoFar(r.Context(), query.Get("session"))
	if err != nil {
		return page{}, err
	}
	view := chatView{Open: open, Paged: query.Get("before") != ""}
	view.Sessions, err = s.assistant.Sessions.ConversationsBefore(r.Context(), query.Get("before"), sessionsPerPage+1)
	if len(view.Sessions) > sessionsPerPage {
		view.Sessions, view.Older = view.Sessions[:sessionsPerPage], view.Sessions[sessionsPerPage-1].ID
	}
	return page{Title: "Chat", View: "chat", Data: view}, err
}

func (s *Server) chatComplete(r *http.Request, _ http.Header) (any, error) {
	c, err := s.completer(r)
	if err != nil {
		return nil, err
	}
	return c.Complete(r.Context(), r.URL.Query().Get("line")), nil
}

// completer is one chat for all requests, since a chat remembers the servers' prompts.
func (s *Server) completer(r *http.Request) (_ *chat.Chat, err error) {
	s.sends.mu.Lock()
	defer s.sends.mu.Unlock()
	if s.sends.completer == nil {
		s.sends.completer, err = s.openChat(r.Context(), "")
	}
	return s.sends.completer, err
}

// chatImage serves a picture of a message, which would otherwise make every reconnection send it again.
func (s *Server) chatImage(w http.ResponseWriter, r *http.Request) {
	seq, badSeq := wholeNumber(r, "item", 1, 1, math.MaxInt32)
	index, badIndex := wholeNumber(r, "index", 0, 0, math.MaxInt32)
	items, err := s.assistant.Sessions.ItemsAfter(r.Context(), r.URL.Query().Get("session"), seq-1, 1)
	if err != nil {
		s.fail(w, r, err)
		return
	}
	if badSeq == nil && badIndex == nil && len(items) == 1 {
		m, _ := items[0].Message()
		// A server chooses the type of its result's image, and a page in SVG or HTML would be one of this site's.
		if images := imagesOf(m); index < len(images) && slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, images[index].MediaType) {
			w.Header().Set("Content-Type", images[index].MediaType)
			_, _ = w.Write(images[index].Data) // only a client that has gone makes this fail
			return
		}
	}
	refuse(w, http.StatusNotFound, "there is no such image")
}
