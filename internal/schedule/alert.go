package schedule

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/agenda"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/session"
)

// approvalTerm is how long a daemon's run waits for the user.
const approvalTerm = 24 * time.Hour

// AlertChannels is the setting for where trouble is reported.
var AlertChannels = home.Setting[[]string]{
	Name: "STEWARD_ALERT_CHANNELS", Default: "console,desktop", Help: "The channels for failures, spent budgets and waiting approvals, besides the action's own",
	Kind: home.Kind[[]string]{Want: "notification channels, separated by commas", Parse: func(text string) ([]string, bool) {
		names, ok := home.List.Parse(text)
		return names, ok && notify.CheckChannels(names) == nil
	}},
}

// post returns the step that notifies on an action's channels.
func (s *Scheduler) post(a action.Action, n notify.Notification) agenda.Step {
	n.Action, n.Channels = a.Name, slices.Concat(a.Channels, n.Channels)
	return func(ctx context.Context, tx *sql.Tx) error { return s.Outbox.PostIn(ctx, tx, n) }
}

// alert is [Scheduler.post] for what the user must hear of, whatever the action says.
func (s *Scheduler) alert(a action.Action, n notify.Notification) agenda.Step {
	return func(ctx context.Context, tx *sql.Tx) (err error) {
		if n.Channels, err = AlertChannels.Get(s.Book.Home); err != nil {
			return err
		}
		return s.post(a, n)(ctx, tx)
	}
}

// Alert reports trouble that is no action's, at most once a day if it stays the same.
func (s *Scheduler) Alert(ctx context.Context, title string, trouble error) error {
	return s.Agenda.CommitAll(ctx, []agenda.Step{s.alert(action.Action{}, notify.Notification{
		Key: "trouble:" + digest(title, trouble.Error(), time.Now().Format(time.DateOnly)), Level: notify.Warning, Title: title, Message: trouble.Error(),
	})})
}

// mindInbox tells the user what the daemon's runs wait for, and refuses what has
// been ignored. told holds the items that it need not announce again.
func (s *Scheduler) mindInbox(ctx context.Context, told map[string]bool) (map[string]bool, error) {
	inbox, err := s.Sessions.Inbox(ctx)
	if err != nil {
		return told, err
	}
	still := map[string]bool{}
	for _, item := range inbox {
		if overdue := time.Since(item.Asked.Time) >= approvalTerm; overdue || !told[item.ID] {
			if failure := s.mind(ctx, item, overdue); failure != nil {
				err = errors.Join(err, failure)
				continue
			}
		}
		still[item.ID] = true
	}
	return still, err
}

func (s *Scheduler) mind(ctx context.Context, item session.Exchange, overdue bool) error {
	run, err := s.Sessions.Run(ctx, item.Run)
	if err != nil || !run.Daemon {
		return err
	}
	who := run.Action
	if who == "" {
		who = "Run " + run.ID
	}
	// A model wrote the text, and may have had it from anywhere.
	n := notify.Notification{Key: "inbox:" + item.ID, Level: notify.Warning, Run: run.ID, Outside: true}
	if s.Console != "" && !overdue {
		n.Link = s.Console + "/inbox/" + item.ID
	}
	switch text := head(item.Text, maxNotified); {
	case overdue:
		n.Key, n.Title, n.Message = "expired:"+item.ID, who+" got no answer", "This was denied, because it had waited for 24 hours:\n\n"+text
	case item.Kind == access.KindQuestion:
		n.Title, n.Message = who+" has a question", fmt.Sprintf("%s\n\nsteward answer %s TEXT", text, item.ID)
	default:
		n.Title, n.Message = who+" needs your approval", fmt.Sprintf("%s\n\nSee all of it with steward inbox; then steward approve %s, or steward deny %[2]s", text, item.ID)
	}
	if err := s.Agenda.CommitAll(ctx, []agenda.Step{s.alert(action.Action{Name: run.Action, Channels: run.Channels}, n)}); err != nil || !overdue {
		return err
	}
	return s.Host.Refuse(ctx, item, "(nobody answered within 24 hours)")
}
