package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/chat"
)

const (
	maxAttachments = 20
	// maxQueued is how many messages the Chat page may have under way in one session.
	maxQueued = 20
	// maxLate is how many of a session's late entries are kept.
	maxLate = 100
)

// sends are the messages and commands of the Chat page that are under way. They
// belong to the server and not to their requests, so closing a tab stops nothing.
type sends struct {
	mu        sync.Mutex
	active    map[*send]bool
	late      map[string][]chatEntry // by session: what commands have said since their runs began, until its next send
	closed    bool
	running   sync.WaitGroup
	completer *chat.Chat
}

func (all *sends) start(one *send, do func()) error {
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closed {
		return assistant.ErrSuspend
	} else if len(all.in(one.from)) >= maxQueued {
		return fmt.Errorf("%d messages of this session have not been answered yet; wait for them, or stop them", maxQueued)
	}
	if all.active == nil {
		all.active, all.late = map[*send]bool{}, map[string][]chatEntry{}
	}
	delete(all.late, one.from)
	all.active[one] = true
	all.running.Go(func() {
		do()
		all.mu.Lock()
		defer all.mu.Unlock()
		delete(all.active, one)
	})
	return nil
}

func (all *sends) addLate(session string, entry chatEntry) {
	all.mu.Lock()
	defer all.mu.Unlock()
	entries := withEntry(all.late[session], entry)
	all.late[session] = entries[max(0, len(entries)-maxLate):]
}

func (all *sends) lateIn(session string) []chatEntry {
	all.mu.Lock()
	defer all.mu.Unlock()
	return slices.Clone(all.late[session])
}

// in needs the lock.
func (all *sends) in(session string) (found []*send) {
	for one := range all.active {
		if one.from == session {
			found = append(found, one)
		}
	}
	return found
}

// suspend leaves the runs interrupted, for the next daemon.
func (all *sends) suspend() {
	all.mu.Lock()
	all.closed = true
	for one := range all.active {
		one.cancel(assistant.ErrSuspend)
	}
	all.mu.Unlock()
	all.running.Wait()
}

// Busy says whether a message of the Chat page is being worked on.
func (s *Server) Busy() bool {
	s.sends.mu.Lock()
	defer s.sends.mu.Unlock()
	return len(s.sends.active) > 0
}

func (s *Server) openChat(ctx context.Context, id string) (*chat.Chat, error) {
	dir, err := s.assistant.UsualWorkspace()
	if err != nil {
		return nil, err
	}
	return chat.Open(ctx, s.assistant, s.Shell, chat.Options{Session: id, Workspace: dir})
}

// A sendReply is what a send has come to, as far as the browser waits for it.
type sendReply struct {
	Session string `json:"session"`
	Run     string `json:"run,omitempty"`
	HTML    string `json:"html"`
	Asks    bool   `json:"asks,omitempty"` // the same is to be sent again, with an answer
	Failed  bool   `json:"failed,omitempty"`
}

// chatSend answers when a command has ended or needs an answer, or a run has begun.
func (s *Server) chatSend(r *http.Request, _ http.Header) (any, error) {
	one := &send{assistant: s.assistant, answers: map[string]string{}, settled: make(chan struct{})}
	in, err := one.read(r)
	if err != nil {
		return nil, err
	}
	c, err := s.openChat(r.Context(), one.from)
	if err != nil {
		return nil, err
	}
	one.from, one.told.Session = c.Session(), c.Session()
	ctx, cancel := context.WithCancelCause(context.WithoutCancel(r.Context()))
	one.cancel, one.entrust = cancel, func(run string) error { return s.assistant.Sessions.Entrust(context.WithoutCancel(ctx), run) }
	if strings.HasPrefix(strings.TrimSpace(in.Text), "/") {
		one.late = func(entry chatEntry) { s.sends.addLate(one.from, entry) }
	}
	if err := s.sends.start(one, func() { defer cancel(nil); one.end(ctx, c.Send(ctx, in, one)) }); err != nil {
		cancel(nil)
		return nil, err
	}

	select {
	case <-one.settled:
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}
	told := one.told // which no longer changes
	html, err := s.renderPart("chat", "told", told)
	return sendReply{Session: told.Session, Run: told.Run.ID, HTML: string(html), Asks: told.Question != nil, Failed: told.Error != ""}, err
}

// chatStop stops all that a session is doing, in whichever process.
func (s *Server) chatStop(r *http.Request) (result, error) {
	id := r.FormValue("session")
	runs, err := s.assistant.Sessions.LatestRuns(r.Context(), id, maxQueued)
	for _, run := range runs { // newest first, or each would let the next one start
		if run.Status.Ended() || run.Parent != "" {
			continue
		}
		if failure := s.assistant.Cancel(r.Context(), run.ID); failure != nil {
			if now, _ := s.assistant.Sessions.Run(r.Context(), run.ID); !now.Status.Ended() { // or else it has only been quicker
				err = errors.Join(err, failure)
			}
		}
	}
	s.sends.mu.Lock()
	defer s.sends.mu.Unlock()
	for _, one := range s.sends.in(id) {
		one.stopCommand()
	}
	return result{}, err
}
