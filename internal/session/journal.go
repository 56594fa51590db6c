package session

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/fleet"
)

// Journal wraps a tool so that a "started" mark is logged before it runs. If
// that fails, or the run has been cancelled, the tool does not run and the run stops.
//
// A tool that passes on [ErrWaiting] vouches that calling it again is safe.
func (l *Lease) Journal(inner access.Tool) steward.Tool {
	tool := inner.Tool
	tool.Run = func(ctx context.Context, args json.RawMessage) (steward.Result, error) {
		mark := started{CallID: steward.CallID(ctx), Effect: inner.EffectOf(args), Rejoins: inner.Rejoins}
		write := l.store.DB.WriteDurably
		if mark.Effect == steward.EffectRead {
			write = l.store.DB.Write // a read may be repeated, so its mark need not outlast a power cut
		}
		begun := time.Now().Round(0) // the monotonic clock stands still while a machine sleeps
		err := write(ctx, func(tx *sql.Tx) error {
			if err := l.check(ctx, tx); err != nil {
				return err
			}
			return l.append(ctx, tx, KindStarted, mark, nil)
		})
		// The mark has renewed the lease, but the process may have been paused since.
		if err == nil && time.Since(begun) > fleet.RenewEvery {
			err = l.check(ctx, l.store.DB)
		}
		if err != nil {
			return steward.Result{}, access.Halt(fmt.Errorf("%s was not run: %w", inner.Name, err))
		}

		result, err := inner.Run(ctx, args)
		if errors.Is(err, ErrWaiting) && !inner.Rejoins {
			if err := l.Note(context.WithoutCancel(ctx), KindPaused, mark); err != nil {
				return result, access.Halt(err)
			}
		}
		return result, err
	}
	return tool
}

// started is the body of a [KindStarted] or [KindPaused] item.
type started struct {
	CallID  string         `json:"call_id"`
	Effect  steward.Effect `json:"effect"`
	Rejoins bool           `json:"rejoins,omitempty"`
}

// An openCall has no result.
type openCall struct {
	steward.Call
	mayHaveActed bool // it was started, and does more than read
	rejoins      bool
}

func openCalls(items []Item) []openCall {
	var open []openCall
	for _, item := range items {
		var mark started
		if (item.Kind == KindStarted || item.Kind == KindPaused) && json.Unmarshal(item.Body, &mark) == nil {
			if i := slices.IndexFunc(open, func(c openCall) bool { return c.ID == mark.CallID }); i >= 0 {
				open[i].mayHaveActed = item.Kind == KindStarted && mark.Effect != steward.EffectRead
				open[i].rejoins = mark.Rejoins
			}
		}
		m, _ := item.Message()
		for _, part := range m.Parts {
			if part.Call != nil {
				open = append(open, openCall{Call: *part.Call})
			} else if part.Result != nil {
				open = slices.DeleteFunc(open, func(c openCall) bool { return c.ID == part.Result.CallID })
			}
		}
	}
	return open
}

// closeCalls gives results to a stopped run's open calls. One that may have had
// an effect must never run again, so its outcome is declared unknown. The
// others are left to be run, unless the run is abandoned.
func (s *Store) closeCalls(ctx context.Context, tx *sql.Tx, session, run string, abandoned bool) error {
	items, err := runItems(ctx, tx, session, run)
	if err != nil {
		return err
	}
	for _, call := range openCalls(items) {
		result := &steward.Result{CallID: call.ID, IsError: true}
		switch {
		case call.mayHaveActed && (abandoned || !call.rejoins):
			result.Text = "Error: the call was interrupted, and its outcome is unknown. " +
				"It may have taken effect: check, or ask the user, before you repeat it."
		case abandoned:
			result.Text = "Error: not run, because the run was stopped first."
		default:
			continue
		}
		m := steward.Message{Role: steward.RoleTool, Parts: []steward.Part{{Kind: steward.PartResult, Result: result}}}
		if err := insertItem(ctx, tx, session, run, KindMessage, m); err != nil {
			return err
		}
		if err := s.Closed(ctx, tx, run, call.Call, *result); err != nil {
			return err
		}
	}
	return nil
}
