package session

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/fleet"
	"github.com/steward/steward/internal/store"
)

// A Status is the state of a run.
type Status string

// The statuses.
const (
	Queued      Status = "queued"      // behind another run of its session, or for a daemon
	Running     Status = "running"     // a live process holds its lease
	Waiting     Status = "waiting"     // for a person
	Sleeping    Status = "sleeping"    // until a time
	Interrupted Status = "interrupted" // its process was stopped or died
	Done        Status = "done"
	Failed      Status = "failed"
	Cancelled   Status = "cancelled"
)

// Ended says whether a run has got to its end, though one that has failed can be resumed.
func (s Status) Ended() bool { return s == Done || s == Failed || s == Cancelled }

// A Run is one piece of work in a session.
type Run struct {
	ID      string     `json:"run"`
	Session string     `json:"session"`
	Parent  string     `json:"parent,omitempty"`
	Kind    string     `json:"kind"`
	Status  Status     `json:"status"`
	Prompt  string     `json:"prompt"`
	Answer  string     `json:"answer"` // the last reply
	Error   string     `json:"error"`
	Created store.Time `json:"created,omitzero"`
	Updated store.Time `json:"updated,omitzero"`
	Subject string     `json:"-"`                 // such as a script's path; see [BusyError]
	Erased  bool       `json:"-"`                 // see [Store.MarkErased]
	Daemon  bool       `json:"daemon,omitempty"`  // see [Enqueue]
	Wake    store.Time `json:"wake,omitzero"`     // a daemon leaves it alone until then
	Machine string     `json:"machine,omitempty"` // in a fleet, the only one whose daemons may drive it
	Options

	held bool
}

// Options are what a run was started with, and keeps when it is resumed from
// another folder or shell.
type Options struct {
	Workspace string `json:"workspace"`
	Model     string `json:"model,omitempty"` // only if one was chosen for this run
	Autonomy  string `json:"autonomy"`

	Action   string   `json:"action,omitempty"`      // the one that fired it, or its root
	Cause    string   `json:"cause,omitempty"`       // of that firing
	MaxTurns int      `json:"max_turns,omitempty"`   // instead of the setting
	Seconds  int      `json:"max_seconds,omitempty"` // instead of the setting
	Budget   *float64 `json:"budget_usd,omitempty"`  // instead of the setting
	Channels []string `json:"channels,omitempty"`    // for its notifications

	Context string `json:"context,omitempty"` // the level of recall
	Report  string `json:"report,omitempty"`  // the one that a background task's answer is saved as
	Guest   string `json:"client,omitempty"`  // the MCP client that started it or its root, if the user did not

	Allow   []string `json:"allow,omitempty"`   // grants for this run and its children
	Outside bool     `json:"outside,omitempty"` // its message comes of outside content
	Root    string   `json:"root,omitempty"`    // of a child: the ancestor that is nobody's child

	Workings `json:"-"`
}

// Workings are the options that are stored but never printed, and so not promised to scripts.
type Workings struct {
	NoHistory bool   `json:"no_history,omitempty"` // the session's earlier messages are not sent
	Planning  bool   `json:"planning,omitempty"`   // it and its children may only read
	Role      Role   `json:"role,omitzero"`
	Scratch   string `json:"scratch,omitempty"` // a folder that counts as part of the workspace
	Depth     int    `json:"depth,omitempty"`   // of a child: how many calls have led to it
}

// column is how all of o is written to the database, and read from it.
func (o *Options) column() any {
	return store.JSON(&struct {
		*Options
		*Workings
	}{o, &o.Workings})
}

// A Role is what limits an agent's run, and whatever that starts. An ordinary run has none.
type Role struct {
	Agent  string     `json:"agent"`
	Domain string     `json:"domain"`
	Level  string     `json:"level,omitempty"` // of its model
	Tools  access.Kit `json:"tools,omitzero"`
	Agents []string   `json:"agents,omitempty"` // whom it may dispatch to
}

// Title is what lists call the run: its prompt, or the name of its script.
func (r Run) Title() string {
	if r.Kind == "workflow" && r.Prompt != "" {
		return filepath.Base(r.Prompt)
	}
	return r.Prompt
}

// RootID returns the run that answers for this one: its first ancestor, or itself.
func (r Run) RootID() string { return cmp.Or(r.Root, r.ID) }

const selectRuns = `SELECT id, session_id, parent_id, kind, status, prompt, answer, error, created_at, updated_at, subject, erased,
	daemon, wake_at, machine, holder IS NOT NULL, options FROM runs `

func (r *Run) fields() []any {
	return []any{
		&r.ID, &r.Session, &r.Parent, &r.Kind, &r.Status, &r.Prompt, &r.Answer, &r.Error, &r.Created, &r.Updated, &r.Subject, &r.Erased,
		&r.Daemon, &r.Wake, &r.Machine, &r.held, r.column(),
	}
}

// Run returns one run.
func (s *Store) Run(ctx context.Context, id string) (Run, error) {
	if err := s.Recover(ctx); err != nil {
		return Run{}, err
	}
	return runIn(ctx, s.DB, id)
}

func runIn(ctx context.Context, q store.Querier, id string) (Run, error) {
	run, err := store.First(ctx, q, (*Run).fields, selectRuns+`WHERE id = $1`, id)
	if errors.Is(err, sql.ErrNoRows) {
		err = fmt.Errorf("run %q: %w; see steward runs list", id, ErrNotFound)
	}
	return run, err
}

// Family returns the ids of a run and of all its descendants.
func (s *Store) Family(ctx context.Context, id string) ([]string, error) {
	return family(ctx, s.DB, id)
}

func family(ctx context.Context, q store.Querier, id string) ([]string, error) {
	return store.All(ctx, q, store.Column[string], `
		WITH RECURSIVE family (id) AS (
			SELECT id FROM runs WHERE id = $1
			UNION SELECT runs.id FROM runs JOIN family ON runs.parent_id = family.id
		) SELECT id FROM family`, id)
}

// Cancel stops a run and its descendants, in whichever process they are, and
// waits until they have stopped.
func (s *Store) Cancel(ctx context.Context, id string) error {
	run, err := s.Run(ctx, id)
	if err != nil {
		return err
	}
	if run.Parent != "" {
		return fmt.Errorf("run %s is part of another; cancel it with its parent, run %s", id, run.RootID())
	}
	if run.Status == Done || run.Status == Failed {
		return fmt.Errorf("run %s has already ended as %s", id, run.Status)
	}
	if err := s.DB.Write(ctx, func(tx *sql.Tx) error { return cancelFamily(ctx, tx, id, "cancelled by the user") }); err != nil {
		return err
	}
	for patience := time.After(fleet.Term); ; {
		if run, err = s.Run(ctx, id); err != nil || run.Status != Running && run.Status != Queued {
			return err
		}
		select {
		case <-time.After(queuePoll):
		case <-patience:
			return fmt.Errorf("the process of run %s does not respond; the run can start no more tools, and ends when that process wakes or dies", id)
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// CancelChildren cancels those of the run's children that it leaves unfinished.
func (l *Lease) CancelChildren(ctx context.Context) error {
	return l.store.DB.Write(ctx, func(tx *sql.Tx) error {
		left, err := store.All(ctx, tx, store.Column[string],
			`SELECT id FROM runs WHERE parent_id = $1 AND status NOT IN ('done', 'failed', 'cancelled')`, l.Run.ID)
		for _, id := range left {
			err = errors.Join(err, cancelFamily(ctx, tx, id, "its parent no longer needs it"))
		}
		return err
	})
}

// cancelFamily cancels what is unfinished of a run and its descendants. A run
// that has a holder is only flagged, since the holder alone may write to its log.
func cancelFamily(ctx context.Context, tx *sql.Tx, id, why string) error {
	ids, err := family(ctx, tx, id)
	if err != nil {
		return err
	}
	for _, id := range ids {
		if _, err := tx.ExecContext(ctx, `
			UPDATE runs SET cancelling = TRUE, error = $2, updated_at = $3,
				status = CASE WHEN holder IS NULL THEN 'cancelled' ELSE status END
			WHERE id = $1 AND status NOT IN ('done', 'failed', 'cancelled')`, id, why, store.Now()); err != nil {
			return err
		}
	}
	return nil
}
