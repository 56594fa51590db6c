package web

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/usage"
)

// How much of each list the first page shows.
const (
	todayWaiting       = 2
	todayRuns          = 8
	todayFirings       = 5
	todayNotifications = 4
)

type todayView struct {
	Date          string
	Inbox         []session.Exchange
	Waiting       int
	Running       int
	Queued        int // or asleep
	Interrupted   int
	Runs          []assistant.Report
	Next          []dueAction
	Spent         usage.Share
	Budget        float64 // for a day; 0 is none
	Notifications []notify.Notification
}

type dueAction struct {
	action.Action
	At time.Time
}

func (s *Server) todayPage(r *http.Request) (page, error) {
	ctx, a, now := r.Context(), s.assistant, time.Now()
	settings := &home.Reader{Home: a.Home}
	budget := usage.BudgetFrom(settings)
	inbox, inboxErr := a.Sessions.Inbox(ctx)
	counts, countsErr := a.Sessions.Counts(ctx)
	runs, runsErr := a.Reports(ctx, session.Filter{Limit: todayRuns})
	spent, spentErr := a.Usage.Since(ctx, usage.Midnight(now))
	news, newsErr := a.Outbox.Recent(ctx, now.Add(-24*time.Hour), 50)
	next, nextErr := s.dueNext(ctx)
	if err := cmp.Or(settings.Err, inboxErr, countsErr, runsErr, spentErr, newsErr, nextErr); err != nil {
		return page{}, err
	}
	// Those that link to an item of the inbox would repeat it, or ask for what is settled.
	news = slices.DeleteFunc(news, func(n notify.Notification) bool { return n.Link != "" })
	slices.Reverse(news)
	return page{Title: "Today", View: "today", Data: todayView{
		Date: now.Format("Monday 2 January"), Inbox: firstOf(inbox, todayWaiting), Waiting: len(inbox),
		Running: counts[session.Running], Queued: counts[session.Queued] + counts[session.Sleeping], Interrupted: counts[session.Interrupted],
		Runs: runs, Next: firstOf(next, todayFirings), Spent: spent.Share, Budget: budget.Day, Notifications: firstOf(news, todayNotifications),
	}}, nil
}

// dueNext lists the actions that have a next time, soonest first.
func (s *Server) dueNext(ctx context.Context) (due []dueAction, _ error) {
	file, _ := s.assistant.Actions.Load() // the Actions page says what is wrong with it
	for _, act := range file.Actions {
		status, err := s.assistant.Schedule.Status(ctx, act, 0)
		if err != nil {
			return nil, err
		}
		if status.Next != nil {
			due = append(due, dueAction{act, *status.Next})
		}
	}
	slices.SortStableFunc(due, func(a, b dueAction) int { return a.At.Compare(b.At) })
	return due, nil
}

func firstOf[T any](list []T, n int) []T { return list[:min(len(list), n)] }
