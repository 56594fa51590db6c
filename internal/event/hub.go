package event

import (
	"cmp"
	"context"
	"log/slog"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/steward/steward/internal/trigger"
)

// startWait is how long Set waits for a source that neither starts nor fails.
const startWait = 3 * time.Second

// A listener is a source of events. Its value is its settings, and
// must be comparable: the hub restarts a source only when that value changes.
type listener interface {
	// Listen follows [feed.Wanted], says [feed.Ready] whenever it has caught up
	// with it, and passes events to [feed.Emit]. It returns an error when ctx
	// ends or the source breaks, and in the second case is called again.
	Listen(ctx context.Context, f *feed) error
}

// sourceOf returns the source that serves t and its name, or nil if none does.
func sourceOf(t trigger.Trigger, s Settings) (string, listener) {
	switch t.Type {
	case trigger.File:
		return "file", fileSource(s.File)
	case trigger.MQTT:
		return "mqtt", mqttSource(s.MQTT)
	case trigger.DBus:
		bus := cmp.Or(t.Bus, s.DBus.Bus, "session")
		return "dbus:" + bus, dbusSource(bus)
	default:
		return "", nil
	}
}

// Config connects a [Hub] to its owner. Only Store is required. Its functions
// are called from several goroutines, and must not call Set or Close.
type Config struct {
	// Store keeps an event durably for the named subscriptions. If it fails, it
	// is called again, and the source's later events wait.
	Store func(ctx context.Context, e Event, names []string) error

	// Turn is for hubs of which only one may listen to a source. It calls standBy
	// if it must wait, and then listen, whose context is the one that Store gets.
	// It returns nil if it has ended that context to let another hub listen.
	Turn func(ctx context.Context, source string, standBy func(), listen func(context.Context) error) error

	Log    *slog.Logger
	Getenv func(name string) string

	// Ignore says that a file's change is no event. It is asked just before
	// Store, with a path that has its links resolved.
	Ignore func(path string) bool

	// ClientID names the session at an MQTT broker, unless the settings do. It
	// must be the same after a restart, and differ from every other client's.
	ClientID string

	// Trouble is called once when a source stops working, wholly or in part,
	// and with nil when it works again.
	Trouble func(source string, err error)
}

// Status describes one source that is needed.
type Status struct {
	Source        string `json:"source"` // "file", "mqtt", "dbus:session" or "dbus:system"
	Subscriptions int    `json:"subscriptions"`
	Live          bool   `json:"live"`
	Standby       bool   `json:"standby,omitempty"` // another worker of the fleet is listening
	Error         string `json:"error,omitempty"`   // a live source with an error serves only some subscriptions
}

// A Hub runs the sources that its subscriptions need.
type Hub struct {
	config Config

	changing sync.Mutex // makes Set and Close take turns
	closed   bool

	mu    sync.Mutex // lets Status read feeds during a change
	feeds map[string]*feed
}

// NewHub returns a hub with no subscriptions.
func NewHub(c Config) *Hub {
	if c.Log == nil {
		c.Log = slog.New(slog.DiscardHandler)
	}
	if c.Getenv == nil {
		c.Getenv = os.Getenv
	}
	if c.Ignore == nil {
		c.Ignore = func(string) bool { return false }
	}
	if c.Trouble == nil {
		c.Trouble = func(string, error) {}
	}
	if c.Turn == nil {
		c.Turn = func(ctx context.Context, _ string, _ func(), listen func(context.Context) error) error {
			return listen(ctx)
		}
	}
	return &Hub{config: c}
}

// Set replaces the subscriptions, passing over those that no source serves,
// such as webhooks. It returns when each source is live or has failed once, or
// after three seconds. Only that wait ends with ctx; the sources go on.
func (h *Hub) Set(ctx context.Context, settings Settings, subscriptions []Subscription) {
	sources, wanted := map[string]listener{}, map[string][]Subscription{}
	for _, sub := range subscriptions {
		if name, source := sourceOf(sub.Trigger, settings); source != nil {
			sources[name], wanted[name] = source, append(wanted[name], sub)
		}
	}
	answers := h.change(sources, wanted)

	ctx, cancel := context.WithTimeout(ctx, startWait)
	defer cancel()
	for _, answered := range answers {
		select {
		case <-answered:
		case <-ctx.Done():
		}
	}
}

func (h *Hub) change(sources map[string]listener, wanted map[string][]Subscription) (answers []<-chan struct{}) {
	h.changing.Lock()
	defer h.changing.Unlock()
	if h.closed {
		return nil
	}
	for name, f := range h.feeds {
		if sources[name] == nil {
			f.stop(errUnwanted)
		}
	}
	feeds := map[string]*feed{}
	for name, source := range sources {
		f := h.feeds[name]
		if f == nil {
			f = &feed{name: name, config: h.config}
		}
		feeds[name] = f
		answers = append(answers, f.set(source, wanted[name]))
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.feeds = feeds
	return answers
}

// Status describes the sources, in the order of their names.
func (h *Hub) Status() []Status {
	h.mu.Lock()
	defer h.mu.Unlock()
	var all []Status
	for _, name := range slices.Sorted(maps.Keys(h.feeds)) {
		all = append(all, h.feeds[name].status())
	}
	return all
}

// Close stops the sources. Nothing in the [Config] is called after it returns.
func (h *Hub) Close() {
	h.changing.Lock()
	defer h.changing.Unlock()
	for _, f := range h.feeds {
		f.stop(nil)
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.feeds, h.closed = nil, true
}
