package queue

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"
)

// complainEvery is how often DBOS may warn. It does so at every poll while its database is away.
const complainEvery = 30 * time.Second

// A muffler passes on DBOS's log, with its repeated complaints at the level for debugging.
type muffler struct {
	slog.Handler
	quietUntil *atomic.Int64 // in Unix nanoseconds
}

func (m muffler) Handle(ctx context.Context, r slog.Record) error {
	if r.Level >= slog.LevelWarn {
		if until := m.quietUntil.Load(); r.Time.UnixNano() < until || !m.quietUntil.CompareAndSwap(until, r.Time.Add(complainEvery).UnixNano()) {
			r.Level = slog.LevelDebug
		}
	}
	if !m.Enabled(ctx, r.Level) {
		return nil
	}
	return m.Handler.Handle(ctx, r)
}

func (m muffler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return muffler{m.Handler.WithAttrs(attrs), m.quietUntil}
}

func (m muffler) WithGroup(name string) slog.Handler {
	return muffler{m.Handler.WithGroup(name), m.quietUntil}
}
