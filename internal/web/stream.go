package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

const (
	// A stream polls, and so sees what every process writes.
	lookOften  = 50 * time.Millisecond
	lookSeldom = 300 * time.Millisecond
	// keepAlive is shorter than the time after which proxies drop a silent connection.
	keepAlive = 15 * time.Second
)

// An eventStream is a response of server-sent events.
type eventStream struct {
	w    http.ResponseWriter
	sent time.Time
	err  error // the first; it means that the client has gone
}

func openStream(w http.ResponseWriter) *eventStream {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no")
	stream := &eventStream{w: w}
	stream.write("retry: 1000\n\n")
	return stream
}

func (s *eventStream) send(id, kind string, event any) {
	if data, err := json.Marshal(event); err != nil {
		s.err = err
	} else {
		s.write(fmt.Sprintf("id: %s\nevent: %s\ndata: %s\n\n", id, kind, data))
	}
}

func (s *eventStream) write(text string) {
	if s.err == nil {
		_, s.err = s.w.Write([]byte(text))
		s.sent = time.Now()
	}
}

// rest lets the client have what was sent, waits, and says whether to go on.
func (s *eventStream) rest(ctx context.Context, pause time.Duration) bool {
	if time.Since(s.sent) >= keepAlive {
		s.write(":\n\n")
	}
	if s.err != nil || http.NewResponseController(s.w).Flush() != nil {
		return false
	}
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

// runEvents streams a run's events until it stops.
func (s *Server) runEvents(w http.ResponseWriter, r *http.Request) {
	follower, err := s.assistant.Follow(r.PathValue("run"), r.Header.Get("Last-Event-ID"))
	if err != nil {
		s.refuseCall(w, r, err)
		return
	}
	news, stopped, err := follower.Next(r.Context())
	if err != nil {
		s.refuseCall(w, r, err)
		return
	} else if stopped && len(news) == 0 {
		w.WriteHeader(http.StatusNoContent) // which is how an EventSource is told not to come back
		return
	}
	for stream := openStream(w); ; {
		for _, told := range news {
			stream.send(told.Place, told.Type, told.Event)
		}
		pause := lookOften
		if time.Since(stream.sent) > 10*time.Second {
			pause = lookSeldom
		}
		if stopped || !stream.rest(r.Context(), pause) {
			return
		}
		if news, stopped, err = follower.Next(r.Context()); err != nil {
			s.logFault(r, err)
			return
		}
	}
}
