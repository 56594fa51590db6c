package session

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/fleet"
	"github.com/steward/steward/internal/store"
)

const queuePoll = 50 * time.Millisecond

// A Note is an item that has not been logged yet.
type Note struct {
	Kind string `json:"kind"`
	Body any    `json:"body"`
}

// A BusyError refuses a run because another with its subject is under way.
type BusyError struct{ With Run }

func (e *BusyError) Error() string {
	return fmt.Sprintf("%s is already %s as run %s; let that end, or stop it with steward runs cancel %s",
		e.With.Subject, e.With.Status, e.With.ID, e.With.RootID())
}

func vacant(ctx context.Context, tx *sql.Tx, run Run) error {
	if run.Subject == "" {
		return nil
	}
	other, err := store.First(ctx, tx, (*Run).fields, selectRuns+`
		WHERE subject <> '' AND status IN ('queued', 'running', 'waiting', 'sleeping') AND subject = $1 AND id <> $2`, run.Subject, run.ID)
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return cmp.Or(err, error(&BusyError{other}))
}

// Submit stores a message as a new, queued run, so that from here on nothing
// of it can be lost. Of run it takes the id and the session (new ones if they
// are empty), the parent, the kind, the prompt, the subject and the options.
// The notes are logged with the message.
func (s *Store) Submit(ctx context.Context, run Run, message steward.Message, notes ...Note) (*Lease, error) {
	run.ID, run.Session = cmp.Or(run.ID, store.NewID()), cmp.Or(run.Session, store.NewID())
	run.Status, run.Created = Queued, store.Now()
	input := append([]Note{{KindMessage, message}}, notes...)
	if run.Subject != "" {
		if err := s.Recover(ctx); err != nil {
			return nil, err
		}
	}
	return s.lease(ctx, func(tx *sql.Tx, holder string) (Run, error) {
		if err := insertRun(ctx, tx, run, input); err != nil {
			return run, err
		}
		_, err := tx.ExecContext(ctx, `UPDATE runs SET holder = $2, expires_at = $3 WHERE id = $1`, run.ID, holder, fleet.Expiry())
		return run, err
	})
}

func insertRun(ctx context.Context, tx *sql.Tx, run Run, input []Note) error {
	if err := vacant(ctx, tx, run); err != nil {
		return err
	}
	// Cancelling reaches only the children that exist, so a later one must not start.
	if late, err := store.First(ctx, tx, store.Column[int], `SELECT count(*) FROM runs WHERE id = $1 AND cancelling`, run.Parent); err != nil {
		return err
	} else if late > 0 {
		return ErrCancelled
	}
	if _, err := create(ctx, tx, run.Session, run.Title()); err != nil {
		return err
	}
	_, err := tx.ExecContext(ctx, `
		INSERT INTO runs (id, session_id, parent_id, kind, status, prompt, options, input, subject, daemon, wake_at, machine, created_at, updated_at)
		VALUES ($1, $2, $3, $4, 'queued', $5, $6, $7, $8, $9, $10, $11, $12, $12)`,
		run.ID, run.Session, run.Parent, run.Kind, run.Prompt, run.column(), store.JSON(input), run.Subject, run.Daemon, run.Wake, run.Machine, run.Created)
	return err
}

// A Turn is a run, as a conversation shows it.
type Turn struct {
	Run
	Begun bool // its message is in the log
}

// LatestRuns returns up to n of a session's runs, newest first.
func (s *Store) LatestRuns(ctx context.Context, session string, n int) ([]Turn, error) {
	if err := s.Recover(ctx); err != nil {
		return nil, err
	}
	return store.All(ctx, s.DB, func(t *Turn) []any { return append([]any{&t.Begun}, t.fields()...) },
		`SELECT input IS NULL,`+strings.TrimPrefix(selectRuns, "SELECT")+`WHERE session_id = $1 ORDER BY created_at DESC LIMIT $2`, session, n)
}

// Claim takes over a run that is waiting, sleeping, interrupted or failed.
// Calls that it had started, other than reads, get "outcome unknown" as their
// result, so that no effect is repeated.
func (s *Store) Claim(ctx context.Context, id string) (*Lease, error) {
	return s.claim(ctx, id, func(*sql.Tx) error { return nil })
}

func (s *Store) claim(ctx context.Context, id string, admit func(*sql.Tx) error) (*Lease, error) {
	if err := s.Recover(ctx); err != nil {
		return nil, err
	}
	return s.lease(ctx, func(tx *sql.Tx, holder string) (Run, error) {
		if err := admit(tx); err != nil {
			return Run{}, err
		}
		run, err := runIn(ctx, tx, id)
		if err != nil {
			return run, err
		}
		run.Wake = store.Time{}
		if run.Status, err = claimable(ctx, tx, run); err != nil {
			return run, fmt.Errorf("run %s cannot go on: %w", id, err)
		}
		if _, err := tx.ExecContext(ctx, `
			UPDATE runs SET status = $2, holder = $3, expires_at = $4, error = '', cancelling = FALSE, wake_at = $5, attempt = attempt + 1 WHERE id = $1`,
			id, run.Status, holder, fleet.Expiry(), run.Wake); err != nil {
			return run, err
		}
		return run, s.closeCalls(ctx, tx, run.Session, id, false)
	})
}

// claimable returns the status in which a run goes on.
func claimable(ctx context.Context, tx *sql.Tx, run Run) (Status, error) {
	switch {
	case run.held:
		return "", fmt.Errorf("it is %s in another process", run.Status)
	case run.Status == Done || run.Status == Cancelled:
		return "", fmt.Errorf("it is %s; continue its session with steward ask --session %q", run.Status, run.Session)
	}
	if err := vacant(ctx, tx, run); err != nil {
		return "", err
	}
	begun, err := store.First(ctx, tx, store.Column[bool], `SELECT input IS NULL FROM runs WHERE id = $1`, run.ID)
	if err != nil || !begun {
		return Queued, err
	}
	last, err := lastWriter(ctx, tx, run.Session)
	if err == nil && last != run.ID {
		err = fmt.Errorf("session %q has moved on to a newer message", run.Session)
	}
	return Running, err
}

// lastWriter returns the run that wrote a session's last item, or "".
func lastWriter(ctx context.Context, tx *sql.Tx, session string) (string, error) {
	run, err := store.First(ctx, tx, store.Column[string],
		`SELECT run_id FROM session_items WHERE session_id = $1 ORDER BY seq DESC LIMIT 1`, session)
	if errors.Is(err, sql.ErrNoRows) {
		return "", nil
	}
	return run, err
}

// Begin waits until the runs ahead in the session have stopped, and calls
// queued once if there are any. It then moves the run's message to the log,
// which cancels a run that was left unfinished there.
func (l *Lease) Begin(ctx context.Context, queued func(behind string)) error {
	for told := false; l.Run.Status == Queued; told = true {
		if err := l.store.Recover(ctx); err != nil {
			return err
		}
		ahead, err := l.tryBegin(ctx)
		if err != nil || ahead == "" {
			return err
		}
		if !told {
			queued(ahead)
		}
		select {
		case <-time.After(queuePoll):
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return nil
}

func (l *Lease) tryBegin(ctx context.Context) (ahead string, err error) {
	run := l.Run
	err = l.store.DB.Write(ctx, func(tx *sql.Tx) error {
		// The || '' makes SQLite look among the few held runs, and not among all of the session's.
		ahead, err = store.First(ctx, tx, store.Column[string], `
			SELECT id FROM runs WHERE holder IS NOT NULL AND session_id || '' = $1
			AND (status = 'running' OR (created_at, id) < ($2, $3)) ORDER BY status DESC`, run.Session, run.Created, run.ID)
		if !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		if err := l.store.supersede(ctx, tx, run); err != nil {
			return err
		}
		if err := adoptStranded(ctx, tx, run); err != nil {
			return err
		}
		input, err := store.First(ctx, tx, store.Column[[]byte], `SELECT input FROM runs WHERE id = $1 AND holder = $2`, run.ID, l.holder)
		if errors.Is(err, sql.ErrNoRows) {
			return ErrLeaseLost
		} else if err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE runs SET status = 'running', input = NULL WHERE id = $1`, run.ID); err != nil {
			return err
		}
		return logInput(ctx, tx, run.Session, run.ID, input)
	})
	if err == nil && ahead == "" {
		l.Run.Status = Running
	}
	return ahead, err
}

func logInput(ctx context.Context, tx *sql.Tx, session, run string, input []byte) error {
	var items []Item
	if err := json.Unmarshal(input, &items); err != nil {
		return fmt.Errorf("the message of run %s is damaged: %w", run, err)
	}
	for _, item := range items {
		if err := insertItem(ctx, tx, session, run, item.Kind, item.Body); err != nil {
			return err
		}
	}
	return nil
}

// supersede closes what the session's last run left open.
func (s *Store) supersede(ctx context.Context, tx *sql.Tx, by Run) error {
	last, err := lastWriter(ctx, tx, by.Session)
	if err != nil || last == "" {
		return err
	}
	if err := s.closeCalls(ctx, tx, by.Session, last, true); err != nil {
		return err
	}
	// In a fork, the last writer is a run of the original, which must be spared.
	own, err := store.First(ctx, tx, store.Column[int], `SELECT count(*) FROM runs WHERE id = $1 AND session_id = $2`, last, by.Session)
	if err != nil || own == 0 {
		return err
	}
	return cancelFamily(ctx, tx, last, supersededBy(by))
}

// adoptStranded logs the messages of runs that nobody holds in the queue,
// so that the model hears them before the newer one, and cancels those runs.
func adoptStranded(ctx context.Context, tx *sql.Tx, by Run) error {
	type stranded struct {
		id    string
		input []byte
	}
	runs, err := store.All(ctx, tx, func(s *stranded) []any { return []any{&s.id, &s.input} }, `
		SELECT id, input FROM runs WHERE session_id = $1 AND created_at < $2 AND status IN ('queued', 'interrupted')
		AND holder IS NULL AND input IS NOT NULL
		ORDER BY created_at`, by.Session, by.Created)
	if err != nil {
		return err
	}
	for _, run := range runs {
		if err := logInput(ctx, tx, by.Session, run.id, run.input); err != nil {
			return err
		}
		if _, err := tx.ExecContext(ctx, `UPDATE runs SET input = NULL WHERE id = $1`, run.id); err != nil {
			return err
		}
		if err := cancelFamily(ctx, tx, run.id, supersededBy(by)); err != nil {
			return err
		}
	}
	return nil
}

func supersededBy(run Run) string { return "a newer message took its place (run " + run.ID + ")" }
