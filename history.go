package steward

import (
	"context"
	"slices"
	"sync"
)

// A History stores conversations by id. It must be safe for concurrent use.
type History interface {
	// Load returns a conversation's messages, oldest first, and none for an
	// id that is new.
	Load(ctx context.Context, id string) ([]Message, error)
	// Append stores one more. A run waits for it before acting on the
	// message, and stops if it fails. It is also called while a run is being
	// cancelled, with a context that is not.
	Append(ctx context.Context, id string, m Message) error
}

// A MemoryHistory is a [History] in memory. The zero value is ready to use.
type MemoryHistory struct {
	mu       sync.Mutex
	messages map[string][]Message
}

// Load implements [History].
func (h *MemoryHistory) Load(_ context.Context, id string) ([]Message, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.messages[id]), nil
}

// Append implements [History].
func (h *MemoryHistory) Append(_ context.Context, id string, m Message) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.messages == nil {
		h.messages = map[string][]Message{}
	}
	h.messages[id] = append(h.messages[id], m)
	return nil
}

// locks lets one run at a time into each conversation.
type locks struct {
	held sync.Map // id to a channel that is closed on release
}

func (l *locks) acquire(ctx context.Context, id string) (release func(), err error) {
	mine := make(chan struct{})
	for {
		theirs, taken := l.held.LoadOrStore(id, mine)
		if !taken {
			return func() { l.held.Delete(id); close(mine) }, nil
		}
		released, _ := theirs.(chan struct{})
		select {
		case <-released:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}
