package session

import (
	"context"
	"encoding/json"
)

type outside struct {
	Source string `json:"source,omitempty"`
	Lifted bool   `json:"lifted,omitempty"` // the user vouches for all that came before
}

// Outside says whether the session holds content that strangers may have
// written. The mark is an item of the log, so a fork has it too.
func (s *Store) Outside(ctx context.Context, session string) (bool, error) {
	mark, err := lastNote(ctx, s.DB, session, KindOutside)
	if err != nil || mark.Seq == 0 {
		return false, err
	}
	var latest outside
	return json.Unmarshal(mark.Body, &latest) != nil || !latest.Lifted, nil
}

// Trust lifts a session's mark, until more outside content comes.
func (s *Store) Trust(ctx context.Context, session string) error {
	return s.Annotate(ctx, session, KindOutside, outside{Lifted: true})
}

// Outside is [Store.Outside] for the lease's session.
func (l *Lease) Outside(ctx context.Context) (bool, error) {
	if l.detached() {
		return l.Run.Outside, nil
	}
	return l.store.Outside(ctx, l.Run.Session)
}

// MarkOutside must be called before such content is logged.
func (l *Lease) MarkOutside(ctx context.Context, source string) error {
	if l.detached() {
		l.Run.Outside = true
	}
	if marked, err := l.Outside(ctx); marked || err != nil {
		return err
	}
	return l.Note(ctx, KindOutside, outside{Source: source})
}
