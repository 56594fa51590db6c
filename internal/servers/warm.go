package servers

import (
	"context"
	"time"
)

const (
	probeEvery = 30 * time.Second
	firstRetry = time.Second
	maxRetry   = 5 * time.Minute
)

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
		ctx, cancel := context.WithCancel(m.life)
		defer cancel()
		defer context.AfterFunc(warmth, cancel)()
		m.keepWarm(ctx, k.probeEvery)
	})
}

func (m *member) keepWarm(ctx context.Context, every time.Duration) {
	var backoff time.Duration // 0 while it works
	for {
		err := m.probe(ctx)
		wait := every
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			if backoff == 0 {
				m.log.WarnContext(ctx, "MCP server "+m.Name+" is not working, and will be tried again", "error", err)
			}
			backoff = min(maxRetry, max(firstRetry, 2*backoff))
			wait = backoff
		case backoff > 0:
			m.log.InfoContext(ctx, "MCP server "+m.Name+" works again")
			backoff = 0
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(wait):
		}
	}
}

// probe starts the server if need be. Any request makes the client restart a
// program that has died. None is sent to a remote server, which has no start to
// save, nor to one that is in use, whose users do that for it.
func (m *member) probe(ctx context.Context) error {
	client, _, err := m.ready(ctx, true)
	if err != nil || m.server.Command == "" || m.holds.Load() > 1 {
		return err
	}
	_, err = client.Definitions(ctx)
	return err
}
