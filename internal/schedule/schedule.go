// Package schedule turns the slots and events of actions into runs, and deals
// with how those end.
//
// A daemon calls [Scheduler.Run]. Any process may fire an action by hand, or
// ask where one stands. All that must outlast a process is in the agenda, and
// changes there together with its consequences: see [agenda.Agenda.Commit].
// The package drives no run, and leaves what a run is told to its [Host].
package schedule

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/event"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/session"
)

// A Host does for a scheduler what takes an agent, its tools or its memory.
type Host interface {
	// Draft prepares the run for an occasion, and stores nothing of it.
	Draft(ctx context.Context, o Occasion) (session.Draft, error)
	// Look makes the call that an action watches.
	Look(ctx context.Context, a action.Action) (Sight, error)
	// HashScript identifies the present text of an action's workflow.
	HashScript(a action.Action) (string, error)
	// Author returns the action that has just written what a file holds, or "".
	Author(ctx context.Context, path string) (string, error)
	// Keep puts a run's answer in the memory.
	Keep(ctx context.Context, run session.Run, entityType string, outside bool) error
	// Refuse denies an item of the inbox, and leaves its run to the daemon.
	Refuse(ctx context.Context, item session.Exchange, why string) error
}

// An Occasion is all that one firing of an action knows.
type Occasion struct {
	Action action.Action
	Cause  agenda.Cause
	Slot   time.Time // when it was due, or else when it fired
	Events []event.Event
	Last   agenda.Result // zero if no run has succeeded yet

	Sight  *Sight  // of its watch
	Before *string // what the watch gave for the last run; nil the first time

	// Approved is the hash of the one script whose backticks may be grants.
	Approved string
}

// A Sight is the result of a watched call.
type Sight struct {
	Text    string
	Outside bool
}

// A Scheduler is safe for concurrent use.
type Scheduler struct {
	Book     *action.Book
	Agenda   agenda.Agenda
	Sessions *session.Store
	Outbox   *notify.Outbox
	Log      *slog.Logger
	Host     Host
	// Console is the address of the web console, for links. A daemon sets it before [Scheduler.Run].
	Console string

	mu      sync.Mutex
	actions map[string]action.Action // the last good ones by key, enabled or not; nil until a reload
	pace    map[string][]time.Time   // when files have lately fired each action
	over    bool                     // a one-time action may be ready for the archive
	nudged  chan struct{}
}

// Action returns the action with a key, unless it is gone or was never valid.
func (s *Scheduler) Action(key string) (action.Action, bool) {
	s.mu.Lock()
	actions := s.actions
	s.mu.Unlock()
	if actions == nil { // no daemon, so the file is all there is
		a, err := s.Book.Get(key)
		return a, err == nil
	}
	a, ok := actions[key]
	return a, ok
}
