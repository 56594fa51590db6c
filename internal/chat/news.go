package chat

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/notify"
	"github.com/steward/steward/internal/session"
)

const lookEvery = 500 * time.Millisecond

// News is something that has happened outside the conversation.
type News struct {
	Level notify.Level
	Title string
	Text  string
}

// Attend does until ctx ends what a daemon would do for a chat: it keeps the MCP
// servers warm, takes up edited files and drives background tasks. It also tells
// of notifications, and of what has come to wait for the user. Call it once.
func (c *Chat) Attend(ctx context.Context, tell func(News)) {
	a := c.assistant
	var tending sync.WaitGroup
	defer tending.Wait()
	latest, err := a.Outbox.Latest(ctx)
	l := &lookout{Chat: c, tell: tell, latest: latest}
	err = errors.Join(err, l.inbox(ctx)) // first, so that whatever a task asks is news
	tending.Go(func() { a.Tend(ctx) })
	a.Warm(ctx)
	for tick, reported := time.Tick(lookEvery), ""; ; err = nil {
		l.reload(ctx)
		if err = errors.Join(err, l.notifications(ctx), l.inbox(ctx)); err != nil && err.Error() != reported && ctx.Err() == nil {
			reported = err.Error()
			a.Log.WarnContext(ctx, "news may be missed", "error", err)
		}
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
	}
}

type lookout struct {
	*Chat
	tell   func(News)
	latest int64           // the last notification that was told
	seen   map[string]bool // items of the inbox; nil before the first look
}

func (l *lookout) reload(ctx context.Context) {
	changed, problems := l.assistant.Reload(ctx)
	if len(changed) > 0 {
		l.tell(News{Level: notify.Info, Title: "Reloaded " + strings.Join(changed, ", ")})
	}
	for _, problem := range problems {
		l.tell(News{Level: notify.Warning, Title: "A file is not valid", Text: l.assistant.Home.Secrets.Mask(problem.Error())})
	}
}

func (l *lookout) notifications(ctx context.Context) error {
	news, err := l.assistant.Outbox.After(ctx, l.latest, 20)
	for _, n := range news {
		if l.latest = n.Seq; !strings.HasPrefix(n.Key, "inbox:") { // the inbox itself says more
			l.tell(News{Level: n.Level, Title: n.Title, Text: n.Message})
		}
	}
	return err
}

func (l *lookout) inbox(ctx context.Context) error {
	inbox, err := l.assistant.Sessions.Inbox(ctx)
	if err != nil {
		return err
	}
	if l.seen == nil && len(inbox) > 0 {
		l.tell(News{Level: notify.Warning, Title: fmt.Sprintf("Waiting for you: %d. See /inbox.", len(inbox))})
	}
	seen := map[string]bool{}
	for _, item := range inbox {
		if seen[item.ID] = true; l.seen != nil && !l.seen[item.ID] && item.Session != l.Session() {
			run, err := l.assistant.Sessions.Run(ctx, item.Run)
			if err != nil {
				return err
			}
			l.seen[item.ID] = true
			l.tell(request(run, item))
		}
	}
	l.seen = seen
	return nil
}

func request(run session.Run, item session.Exchange) News {
	who := run.Action
	if who == "" {
		who = "“" + brief(run.Title(), 40) + "”"
	}
	if item.Kind == access.KindQuestion {
		lines := []string{item.Text}
		for i, choice := range item.Choices {
			lines = append(lines, fmt.Sprintf("%d. %s", i+1, choice))
		}
		return News{Level: notify.Warning, Title: who + " has a question", Text: strings.Join(lines, "\n") + "\n\n/answer " + item.ID + " TEXT"}
	}
	return News{Level: notify.Warning, Title: who + " needs your approval", Text: fmt.Sprintf("%s\n\n/approve %s, or /deny %[2]s", item.Text, item.ID)}
}
