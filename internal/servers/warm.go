package servers

import (
	"context"
	"errors"
	"time"
)

const (
	firstRetry = time.Second
	maxRetry   = 5 * time.Minute
	// steadyAfter is how long a server must stay up for its failures to be forgotten.
	steadyAfter = time.Minute
)

var errDied = errors.New("its program has ended")

// Warm starts the servers in the background, also those that an update adds,
// and until ctx ends starts again any that fail or die. Call it once.
func (k *keeper) Warm(ctx context.Context) {
	k.updating.Lock()
	defer k.updating.Unlock()
	k.warmth = ctx
	for _, m := range k.live.current() {
		k.warm(m)
	}
}

func (k *keeper) warm(m *member) {
	warmth := k.warmth
	if warmth == nil || m.fault != nil {
		return
	}
	k.workers.Go(func() {
		ctx, cancel := context.WithCancel(m.tenure)
		defer cancel()
		defer context.AfterFunc(warmth, cancel)()
		m.keepWarm(ctx)
	})
}

// keepWarm warns once for each spell of trouble, and sends nothing to a server that is up.
func (m *member) keepWarm(ctx context.Context) {
	var backoff time.Duration // 0 until it has failed
	for {
		uptime, err := m.attend(ctx)
		if err == nil || ctx.Err() != nil {
			return
		}
		if backoff == 0 || uptime >= steadyAfter {
			m.log.WarnContext(ctx, "MCP server "+m.Name+" is not working, and will be started again", "error", err)
			backoff = firstRetry
		} else {
			backoff = min(maxRetry, 2*backoff)
			m.log.DebugContext(ctx, "MCP server "+m.Name+" has failed again", "error", err, "wait", backoff)
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(backoff):
		}
	}
}

// attend starts the server if need be, and returns when its program ends. A
// remote server has no start to save, so it is left once its tools are known.
func (m *member) attend(ctx context.Context) (uptime time.Duration, err error) {
	client, _, err := m.ready(ctx, true)
	if err != nil || m.server.Command == "" {
		return 0, err
	}
	m.log.InfoContext(ctx, "MCP server "+m.Name+" is running")
	started := time.Now()
	select {
	case <-ctx.Done():
		return 0, nil
	case <-client.Lost():
		m.stale.Store(true) // listing the tools is what starts it again
		return time.Since(started), errDied
	}
}
