package session

import "context"

type outside struct {
	Source string `json:"source"`
}

// Outside says whether the session holds content that strangers may have
// written. The mark is an item of the log, so a fork has it too.
func (s *Store) Outside(ctx context.Context, session string) (bool, error) {
	marks, err := notes(ctx, s.DB, session, KindOutside)
	return len(marks) > 0, err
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
	return l.Note(ctx, KindOutside, outside{source})
}
