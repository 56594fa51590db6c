package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/session"
)

// standingKept is how long a session's model and cost are not looked up again, unless its log has grown.
const standingKept = 2 * time.Second

// A chatUpdate is one event of the Chat page. The entries and the reply in progress
// travel together, so that a reply is never shown twice, or not at all, as it ends.
type chatUpdate struct {
	Entries string `json:"entries,omitempty"`
	Earlier int    `json:"earlier,omitempty"` // the last item that has been left out
	// Regions has the new HTML of those that have changed, by their id.
	Regions map[string]string `json:"regions,omitempty"`
	Busy    bool              `json:"busy"`
}

// A chatState is all of a conversation that is not in its log.
type chatState struct {
	Partial   assistant.Partial
	Running   bool
	Queued    []session.Run
	Last      session.Run // the latest that is not queued
	Questions []session.Exchange
	Late      []chatEntry // what commands have said since their runs began
	Standing  assistant.Standing
}

func (c chatState) Busy() bool { return c.Running || len(c.Queued) > 0 }

// Percent says how full the context is.
func (c chatState) Percent() int { return 100 * c.Standing.Context / max(1, c.Standing.Window) }

// A chatWatch is one browser's view of one session.
type chatWatch struct {
	*Server
	log      *chatLog
	state    chatState
	surveyed time.Time         // when state.Standing was looked up
	shown    map[string]string // the regions, as the browser has them
}

// chatEvents streams a conversation: from its last page, or after the item that the browser has last had.
func (s *Server) chatEvents(w http.ResponseWriter, r *http.Request) {
	ctx, id := r.Context(), r.URL.Query().Get("session")
	earlier := 0
	after, err := strconv.Atoi(cmp.Or(r.Header.Get("Last-Event-ID"), r.URL.Query().Get("after")))
	if err != nil || after < 0 {
		log, err := s.sessionSoFar(ctx, id)
		if err != nil {
			s.fail(w, r, err)
			return
		}
		after = max(0, log.Items-itemsPerPage)
		earlier = after
	}
	watch := &chatWatch{Server: s, shown: map[string]string{}}
	if watch.log, err = s.logAfter(ctx, id, after); err != nil {
		s.fail(w, r, err)
		return
	}
	for stream := openStream(w); ; earlier = 0 {
		began, read := time.Now(), watch.log.read
		update, err := watch.look(ctx)
		if err != nil {
			s.logFault(r, err)
			return
		}
		if update.Earlier = earlier; update.Entries != "" || len(update.Regions) > 0 {
			stream.send(strconv.Itoa(watch.log.read), "update", update)
		}
		pause := lookSeldom
		if update.Busy || watch.log.read > read {
			pause = lookOften
		}
		// A long reply is rendered whole each time, so it is rendered less often.
		if !stream.rest(ctx, max(pause, 4*time.Since(began), time.Duration(len(update.Regions["partial"]))*5*time.Microsecond)) {
			return
		}
	}
}

func (c *chatWatch) look(ctx context.Context) (u chatUpdate, _ error) {
	// In this order, the log has all that the runs and the partial reply imply.
	state, err := c.survey(ctx)
	if err != nil {
		return u, err
	}
	entries, err := c.readLog(ctx, c.log, itemsPerPage)
	if err != nil {
		return u, err
	}
	if state.Partial.After != c.log.read {
		state.Partial = assistant.Partial{}
	}
	if state.Standing = c.state.Standing; len(entries) > 0 || state.Busy() != c.state.Busy() || time.Since(c.surveyed) > standingKept {
		if state.Standing, err = c.assistant.Standing(ctx, c.log.session); err != nil {
			c.assistant.Log.DebugContext(ctx, "a session's standing is not known in full", "error", err) // the next message says what is wrong
		}
		c.surveyed = time.Now()
	}
	c.state = state

	html, err := c.renderPart("chat", "entries", entries)
	u = chatUpdate{Entries: string(html), Regions: map[string]string{}, Busy: state.Busy()}
	for _, region := range []string{"partial", "pending", "standing"} {
		html, failure := c.renderPart("chat", region, state)
		if err = cmp.Or(err, failure); string(html) != c.shown[region] {
			u.Regions[region], c.shown[region] = string(html), string(html)
		}
	}
	return u, err
}

func (c *chatWatch) survey(ctx context.Context) (state chatState, _ error) {
	state.Late = c.sends.lateIn(c.log.session)
	runs, err := c.assistant.Sessions.LatestRuns(ctx, c.log.session, maxQueued)
	for _, run := range slices.Backward(runs) {
		// One that has been answered, or has outlived a daemon, is about to go on.
		goesOn := run.Daemon && run.Status == session.Interrupted || run.Status == session.Queued && run.Begun
		switch {
		case run.Status == session.Running || goesOn:
			state.Running, state.Last = true, run.Run
			state.Partial, _ = c.assistant.Partial(run.ID)
		case run.Status == session.Queued:
			state.Queued = append(state.Queued, run.Run)
		case !state.Running:
			state.Last = run.Run
		}
	}
	if err != nil || state.Last.Status != session.Waiting {
		return state, err
	}
	inbox, err := c.assistant.Sessions.Inbox(ctx)
	state.Questions = slices.DeleteFunc(inbox, func(e session.Exchange) bool { return e.Session != c.log.session })
	return state, err
}
