package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/store"
)

// ErrWaiting suspends a run until a question of its is answered. The inbox is
// no table: it is the open questions in the logs of waiting runs. So whatever
// ends the wait also withdraws them.
var ErrWaiting = fmt.Errorf("waiting for the user: %w", steward.ErrSuspended)

// A Prompter asks someone who is present. It may return [ErrWaiting] to leave
// the question for later.
type Prompter func(ctx context.Context, q access.Question) (access.Answer, error)

// asked is a question as it is logged: with the fields that the inbox does not print.
type asked struct {
	access.Question
	Key      string `json:"key"`
	Bookmark string `json:"bookmark,omitempty"`
}

type answered struct {
	ID string `json:"id"`
	access.Answer
}

// An Exchange is a question and, once there is one, its answer.
type Exchange struct {
	access.Question
	Asker   string         `json:"-"`   // the run in whose log it is
	Run     string         `json:"run"` // and that run's root
	Session string         `json:"session"`
	Asked   store.Time     `json:"asked"`
	Answer  *access.Answer `json:"-"`
}

func exchanges(ctx context.Context, q store.Querier, run Run) ([]Exchange, error) {
	questions, err := runNotes(ctx, q, run, KindAsked)
	if err != nil || len(questions) == 0 {
		return nil, err
	}
	answers, err := runNotes(ctx, q, run, KindAnswered)
	if err != nil {
		return nil, err
	}
	var all []Exchange
	for _, item := range questions {
		var a asked
		err = errors.Join(err, json.Unmarshal(item.Body, &a))
		e := Exchange{Question: a.Question, Asker: run.ID, Asked: item.Time}
		e.Key, e.Bookmark = a.Key, a.Bookmark
		all = append(all, e)
	}
	for _, item := range answers {
		var a answered
		err = errors.Join(err, json.Unmarshal(item.Body, &a))
		if i := slices.IndexFunc(all, func(e Exchange) bool { return e.ID == a.ID }); i >= 0 {
			all[i].Answer = &a.Answer
		}
	}
	return all, err
}

// Ask returns the answer to a question: the logged one if this very question
// has been answered, or else the prompter's. With no prompter it returns [ErrWaiting].
func (l *Lease) Ask(ctx context.Context, q access.Question, prompt Prompter) (access.Answer, error) {
	defer steward.Waiting(ctx)()
	l.asking.Lock()
	defer l.asking.Unlock()
	earlier, err := exchanges(ctx, l.store.DB, l.Run)
	if err != nil {
		return access.Answer{}, access.Halt(err)
	}
	earlier = slices.DeleteFunc(earlier, func(e Exchange) bool { return e.CallID != q.CallID })
	for _, e := range earlier {
		if e.Key == q.Key && e.Answer != nil {
			return *e.Answer, nil
		}
	}
	if n := len(earlier); n > 0 && earlier[n-1].Key == q.Key {
		q.ID = earlier[n-1].ID
	} else {
		q.ID = store.NewID()[:8]
		if err := l.Note(ctx, KindAsked, asked{q, q.Key, q.Bookmark}); err != nil {
			return access.Answer{}, access.Halt(err)
		}
	}
	if prompt == nil {
		return access.Answer{}, ErrWaiting
	}
	answer, err := prompt(ctx, q)
	if errors.Is(err, ErrWaiting) {
		return answer, err
	} else if err == nil {
		err = l.Note(ctx, KindAnswered, answered{q.ID, answer})
	}
	return answer, access.Halt(err)
}

// Answer logs the answer to one of the run's open questions.
func (l *Lease) Answer(ctx context.Context, id string, answer access.Answer) error {
	open, err := l.store.open(ctx, l.Run)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(open, func(e Exchange) bool { return e.ID == id }) {
		return fmt.Errorf("%q has been answered or withdrawn meanwhile; see steward inbox", id)
	}
	return l.Note(ctx, KindAnswered, answered{id, answer})
}

// Denial returns the user's refusal to approve a call, or nil if there is none.
func (l *Lease) Denial(ctx context.Context, callID string) (*access.Answer, error) {
	all, err := exchanges(ctx, l.store.DB, l.Run)
	for _, e := range all {
		if e.CallID == callID && e.Kind == access.KindApproval && e.Answer != nil && e.Answer.Denied {
			return e.Answer, nil
		}
	}
	return nil, err
}

// Bookmark returns that of a call's last question, or "".
func (l *Lease) Bookmark(ctx context.Context, callID string) (bookmark string, err error) {
	all, err := exchanges(ctx, l.store.DB, l.Run)
	for _, e := range all {
		if e.CallID == callID {
			bookmark = e.Bookmark
		}
	}
	return bookmark, err
}

// Inbox lists what waits for the user, oldest first.
func (s *Store) Inbox(ctx context.Context) ([]Exchange, error) {
	runs, err := store.All(ctx, s.DB, (*Run).fields, selectRuns+`WHERE status = 'waiting' ORDER BY created_at`)
	if err != nil {
		return nil, err
	}
	var inbox []Exchange
	for _, run := range runs {
		// An answer goes on with the root, which cannot be done while that still runs.
		root := slices.IndexFunc(runs, func(r Run) bool { return r.ID == run.RootID() })
		if root < 0 {
			continue
		}
		open, err := s.open(ctx, run)
		if err != nil {
			return nil, err
		}
		for _, e := range open {
			e.Run, e.Session = runs[root].ID, runs[root].Session
			inbox = append(inbox, e)
		}
	}
	return inbox, nil
}

// open returns, for each call that has no result, its last question unless that is answered.
func (s *Store) open(ctx context.Context, run Run) ([]Exchange, error) {
	all, err := exchanges(ctx, s.DB, run)
	if err != nil {
		return nil, err
	}
	items, err := s.RunItems(ctx, run)
	if err != nil {
		return nil, err
	}
	var open []Exchange
	for _, call := range openCalls(items) {
		var last *Exchange
		for i := range all {
			if all[i].CallID == call.ID {
				last = &all[i]
			}
		}
		if last != nil && last.Answer == nil {
			open = append(open, *last)
		}
	}
	return open, nil
}
