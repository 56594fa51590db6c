package web

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/steward/steward/internal/event"
	"github.com/steward/steward/internal/trigger"
)

type hookReply struct {
	Stored bool `json:"stored"`
}

// hook stores a request as an event of the action that it names.
func (s *Server) hook(w http.ResponseWriter, r *http.Request) {
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxBody))
	if err != nil {
		refuseBody(w, err)
		return
	}
	// Who is calling is settled first, so that a stranger cannot learn the actions' names.
	a, known := s.assistant.Schedule.Action(r.PathValue("name"))
	secret, _ := s.assistant.WebhookSecret(a) // the daemon has told the user
	switch {
	case !matches(bearer(r), s.Token) && !knowsSecret(r, body, secret):
		s.turnAway(w, r, "send the token of serve.json, or the trigger's secret, as Authorization: Bearer")
	case !s.limits.hooks.allow(w):
	case !known || a.Trigger.Type != trigger.Webhook:
		refuse(w, http.StatusNotFound, "no action of that name has a webhook trigger")
	case !a.Enabled:
		refuse(w, http.StatusConflict, "that action is disabled")
	case !a.Trigger.Matches(string(body)):
		reply(w, http.StatusOK, hookReply{Stored: false})
	default:
		if err := s.assistant.Schedule.Accept(r.Context(), hookEvent(r, body), []string{a.Key()}); err != nil {
			s.fail(w, r, err)
			return
		}
		reply(w, http.StatusAccepted, hookReply{Stored: true})
	}
}

// knowsSecret accepts the ways in which the common senders prove themselves.
func knowsSecret(r *http.Request, body []byte, secret string) bool {
	if secret == "" {
		return false
	}
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return matches(bearer(r), secret) || matches(r.Header.Get("X-Gitlab-Token"), secret) ||
		matches(cmp.Or(r.Header.Get("X-Hub-Signature-256"), r.Header.Get("X-Hub-Signature")), fmt.Sprintf("sha256=%x", mac.Sum(nil)))
}

func hookEvent(r *http.Request, body []byte) event.Event {
	e := event.Event{
		Source: trigger.Webhook, Type: "request", Payload: event.Payload(string(body)), Time: time.Now(),
		Metadata: map[string]string{"content_type": event.Payload(r.Header.Get("Content-Type"))},
	}
	if kind := cmp.Or(r.Header.Get("X-GitHub-Event"), r.Header.Get("X-Gitlab-Event")); kind != "" {
		e.Type = event.Payload(kind)
	}
	if id := cmp.Or(r.Header.Get("Idempotency-Key"), r.Header.Get("X-GitHub-Delivery")); id != "" {
		e.ID = fmt.Sprintf("%x", sha256.Sum256([]byte(id)))[:32]
	}
	return e
}
