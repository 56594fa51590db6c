package assistant

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/session"
	"github.com/steward/steward/internal/store"
)

// ErrSuspend is the cause with which a context ends when it is the process that is
// stopping, and not the user. A run is then left interrupted, and not cancelled.
var ErrSuspend = errors.New("the daemon is stopping")

// errKeyUsed refuses a message whose key is that of a different one.
var errKeyUsed = errors.New("that key has been used for another message")

// AskLater is [Assistant.Ask] for a face that drives no run. It returns once the
// run is stored for the daemon. A message that is sent again with the same key,
// unless that is "", only gets the same run.
func (a *Assistant) AskLater(ctx context.Context, m Message, key string) (run string, err error) {
	id := store.NewID()
	if key != "" {
		id = fmt.Sprintf("%.8x", sha256.Sum256([]byte("message/"+key)))
		if run, err := a.sentBefore(ctx, m, id); run != "" || err != nil {
			return run, err
		}
	}
	if question, err := a.questionIn(ctx, m); err != nil {
		return "", err
	} else if question != "" {
		run, err := a.AnswerLater(ctx, question, access.KindQuestion, access.Answer{Text: userMessage(m.parts()...).Text()})
		if err == nil && key != "" {
			err = a.DB.SetMetadata(ctx, answerKey+id, run)
		}
		return run, err
	}

	draft, _, err := a.draftMessage(ctx, m, logFace{a.Log})
	if err != nil {
		return "", err
	}
	draft.Run.ID = id
	if err := a.DB.WriteDurably(ctx, func(tx *sql.Tx) error { return session.Enqueue(ctx, tx, draft) }); err != nil {
		if run, lookup := a.sentBefore(ctx, m, id); run != "" || errors.Is(lookup, errKeyUsed) {
			return run, lookup // its twin has overtaken it
		}
		return "", fmt.Errorf("storing the message: %w", err)
	}
	a.Schedule.Nudge()
	return id, nil
}

// answerKey notes which run a message has answered, since it has none of its own to be found by.
const answerKey = "answer "

func (a *Assistant) sentBefore(ctx context.Context, m Message, id string) (string, error) {
	run, err := a.Sessions.Run(ctx, id)
	if errors.Is(err, session.ErrNotFound) {
		return a.DB.Metadata(ctx, answerKey+id)
	}
	if m.takeDirectives(); err != nil || run.Prompt != m.Text || run.Session != cmp.Or(m.Session, run.Session) {
		return "", cmp.Or(err, errKeyUsed)
	}
	return id, nil
}

// AnswerLater is [Assistant.Answer] for a face that drives no run. It returns
// the run that was waiting, which is the daemon's from then on.
func (a *Assistant) AnswerLater(ctx context.Context, id, kind string, answer access.Answer) (run string, err error) {
	item, err := a.waitingItem(ctx, id, kind)
	if err != nil {
		return "", err
	}
	root, err := a.Sessions.Run(ctx, item.Run)
	if err != nil {
		return "", err
	}
	answer.Text = Chosen(item.Choices, answer.Text)
	return root.ID, a.handBack(ctx, root, item, answer)
}

// ResumeLater is [Assistant.Resume] for a face that drives no run. The run is the daemon's from then on.
func (a *Assistant) ResumeLater(ctx context.Context, id string) error {
	run, err := a.Sessions.Run(ctx, id)
	if err == nil && run.Parent != "" {
		run, err = a.Sessions.Run(ctx, run.RootID())
	}
	if err != nil {
		return err
	}
	if _, err := a.planFor(ctx, run); err != nil {
		return err
	}
	return a.handOver(ctx, run, func(lease *session.Lease) error {
		if run.Action == "" || run.Status != session.Failed {
			return nil
		}
		return a.Schedule.Reopen(context.WithoutCancel(ctx), lease.Run.ID)
	})
}

// handOver does something under a run's lease, and queues the run for the daemon.
func (a *Assistant) handOver(ctx context.Context, run session.Run, first func(*session.Lease) error) error {
	lease, err := a.claim(ctx, run, func(lease *session.Lease) error {
		if err := a.Sessions.Entrust(ctx, run.ID); err != nil {
			return err
		}
		return first(lease)
	})
	if err != nil {
		return err
	}
	defer a.Schedule.Nudge()
	return lease.Release(ctx, session.Queued, "")
}
