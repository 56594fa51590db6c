package web

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/session"
)

// itemsPerPage is how much of a log is sent at a time.
const itemsPerPage = 200

// A chatEntry is one element of a conversation. A later one with the same id replaces it.
type chatEntry struct {
	ID   string
	Kind string // user, reply, tool, note or output

	Text, Thinking string
	Files          []string
	Images         []string // addresses

	Tool, Gist, Arguments string
	Result                *steward.Result
}

// A chatLog turns a session's items into entries.
type chatLog struct {
	session string
	read    int // the last item that has been
	calls   map[string]steward.Call
}

// sessionSoFar describes a session, which is stored only with its first message.
func (s *Server) sessionSoFar(ctx context.Context, id string) (session.Session, error) {
	found, err := s.assistant.Sessions.Session(ctx, id)
	if errors.Is(err, session.ErrNotFound) {
		return session.Session{ID: id}, nil
	}
	return found, err
}

// logAfter begins a page early, to know the calls whose results are to come.
func (s *Server) logAfter(ctx context.Context, id string, seq int) (*chatLog, error) {
	log := &chatLog{session: id, read: max(0, seq-itemsPerPage), calls: map[string]steward.Call{}}
	_, err := s.readLog(ctx, log, seq-log.read)
	return log, err
}

func (s *Server) readLog(ctx context.Context, log *chatLog, n int) (entries []chatEntry, _ error) {
	items, err := s.assistant.Sessions.ItemsAfter(ctx, log.session, log.read, n)
	for _, item := range items {
		entries, log.read = append(entries, log.entriesOf(item)...), item.Seq
	}
	return entries, err
}

func (l *chatLog) entriesOf(item session.Item) (entries []chatEntry) {
	e := chatEntry{ID: "entry-" + strconv.Itoa(item.Seq), Kind: "note"}
	var answer access.Answer
	if item.Kind == session.KindAnswered && json.Unmarshal(item.Body, &answer) == nil {
		e.Kind, e.Text = verdictOf(answer)
		return []chatEntry{e}
	}

	m, ok := item.Message()
	for i := range imagesOf(m) {
		e.Images = append(e.Images, fmt.Sprintf("/chat/image?session=%s&item=%d&index=%d", url.QueryEscape(l.session), item.Seq, i))
	}
	switch {
	case !ok:
	case m.Notice != "":
		e.Text = "Told to the model: " + m.Text()
		entries = append(entries, e)
	case m.Role == steward.RoleUser:
		e.Kind = "user"
		e.Text, e.Files = assistant.Typed(m)
		entries = append(entries, e)
	case m.Text() != "" || assistant.Thinking(m) != "":
		e.Kind, e.Text, e.Thinking = "reply", m.Text(), assistant.Thinking(m)
		entries = append(entries, e)
	}
	for _, part := range m.Parts {
		if part.Call != nil {
			l.calls[part.Call.ID] = *part.Call
			entries = append(entries, toolEntry(*part.Call))
		} else if part.Result != nil {
			call := l.calls[part.Result.CallID]
			delete(l.calls, call.ID)
			call.ID = part.Result.CallID
			card := toolEntry(call)
			card.Result, card.Images = part.Result, e.Images
			entries = append(entries, card)
		}
	}
	return entries
}

func verdictOf(answer access.Answer) (kind, text string) {
	switch {
	case answer.Denied && answer.Text != "":
		return "note", "Denied: " + answer.Text
	case answer.Denied:
		return "note", "Denied."
	case answer.Text != "":
		return "user", answer.Text
	case answer.Always:
		return "note", "Approved, and allowed from now on."
	}
	return "note", "Approved."
}

func toolEntry(call steward.Call) chatEntry {
	call, gist := chat.Gist(call)
	return chatEntry{ID: "call-" + call.ID, Kind: "tool", Tool: call.Name, Gist: gist, Arguments: indented(call.Args)}
}

// unescapeHTML undoes what encoding/json does for the sake of pages, and leaves an escaped backslash alone.
var unescapeHTML = strings.NewReplacer(`\\`, `\\`, `\u003c`, "<", `\u003e`, ">", `\u0026`, "&")

func imagesOf(m steward.Message) (images []steward.Image) {
	for _, part := range m.Parts {
		if part.Image != nil {
			images = append(images, *part.Image)
		} else if part.Result != nil {
			images = append(images, part.Result.Images...)
		}
	}
	return images
}

// chatEarlier returns the page of entries that ends with the item "upto".
func (s *Server) chatEarlier(r *http.Request, _ http.Header) (any, error) {
	upto, err := wholeNumber(r, "upto", 0, 0, math.MaxInt32)
	if err != nil {
		return nil, err
	}
	from := max(0, upto-itemsPerPage)
	log, err := s.logAfter(r.Context(), r.URL.Query().Get("session"), from)
	if err != nil {
		return nil, err
	}
	entries, err := s.readLog(r.Context(), log, upto-from)
	if err != nil {
		return nil, err
	}
	html, err := s.renderPart("chat", "entries", entries)
	return chatUpdate{Entries: string(html), Earlier: from}, err
}
