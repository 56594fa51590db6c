package store

import (
	"context"
	"time"
)

// closingPatience is how long [DB.Close] waits for writes that were put aside.
const closingPatience = 2 * time.Second

// Aside runs a write that is not worth holding up its caller for, such as a
// count. It returns when write does, or else after patience, and write goes on
// in the background. A deadline would not do, since SQLite sits out its own
// while another process writes.
func (db *DB) Aside(ctx context.Context, patience time.Duration, write func(context.Context)) {
	if !db.asides.TryRLock() {
		return // the database is being closed
	}
	within(patience, func() {
		defer db.asides.RUnlock()
		write(context.WithoutCancel(ctx))
	})
}

// awaitAsides keeps a short command from ending before its count is written.
func (db *DB) awaitAsides() {
	within(closingPatience, func() {
		db.asides.Lock()
		defer db.asides.Unlock()
	})
}

// within starts do, and waits for it no longer than patience.
func within(patience time.Duration, do func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		do()
	}()
	select {
	case <-done:
	case <-time.After(patience):
	}
}
