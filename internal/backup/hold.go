package backup

import (
	"context"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/schedule"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
)

// Held is the work that a restore has kept from going on by itself. The bot
// may have done it after the backup, and the archive cannot know.
type Held struct {
	Runs       []HeldRun `json:"interrupted_runs"`
	Actions    []string  `json:"skipped_actions"`
	Deliveries int64     `json:"dropped_deliveries"` // of notifications
}

// A HeldRun had not ended when the backup was taken.
type HeldRun struct {
	ID     string         `json:"run"`
	Was    session.Status `json:"was"`
	Prompt string         `json:"prompt"`
}

// hold changes the unpacked database, so no daemon can ever see the work as open.
func (r *restorer) hold(ctx context.Context, db *store.DB) (Held, error) {
	const why = "restored from a backup; it may have been done since that was taken"
	held := Held{Runs: []HeldRun{}, Actions: []string{}}
	if r.Resume {
		return held, nil // its leases expire, as after a crash
	}
	runs, err := (&session.Store{DB: db}).Halt(ctx, why)
	if err != nil {
		return held, err
	}
	for _, run := range runs {
		held.Runs = append(held.Runs, HeldRun{run.ID, run.Status, run.Prompt})
	}

	book := action.Book{Home: &home.Home{Bot: r.home.Bot, Dir: r.staged(""), Secrets: r.home.Secrets}}
	file, err := book.Load()
	if err != nil {
		r.notef("The backup's %s has a fault; see steward actions list.", action.BookFile)
	}
	skipped, err := (&schedule.Scheduler{Agenda: agenda.Agenda{DB: db}}).Forgo(ctx, file.Actions, why)
	if err != nil {
		return held, err
	}
	held.Actions = append(held.Actions, skipped...)
	held.Deliveries, err = (&notify.Outbox{DB: db}).Abandon(ctx, why)
	return held, err
}
