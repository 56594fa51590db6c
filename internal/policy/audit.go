package policy

import (
	"context"
	"database/sql"
	"math"
	"slices"
	"strings"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/clip"
	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
)

// The events of the audit trail.
const (
	eventAllowed     = "allowed"  // unasked
	eventAsked       = "asked"    // and the run stopped to wait
	eventApproved    = "approved" // by the user
	eventDenied      = "denied"   // by the user
	eventRefused     = "refused"  // by a rule
	eventDone        = "done"
	eventFailed      = "failed"
	eventInterrupted = "interrupted" // not run, or with an unknown outcome
)

// The whole of a call and its result is in the session's log.
const maxAudited = 2000

// An Entry is one line of the audit trail: a decision about a call, or its end.
type Entry struct {
	Time      store.Time `json:"time"`
	Run       string     `json:"run"`
	CallID    string     `json:"call_id"`
	Tool      string     `json:"tool"`
	Event     string     `json:"event"`
	Reason    string     `json:"reason"`
	Arguments string     `json:"arguments"`
}

// Decides says whether the entry is a decision about a call, and not its end.
func (e Entry) Decides() bool {
	return e.Event != eventDone && e.Event != eventFailed && e.Event != eventInterrupted
}

func (p *Policy) audit(ctx context.Context, run string, call steward.Call, event, reason string) error {
	return p.DB.Write(ctx, func(tx *sql.Tx) error { return p.auditIn(ctx, tx, run, call, event, reason) })
}

// Interrupted records, in the transaction that logs it, the result of a call that its run never finished.
func (p *Policy) Interrupted(ctx context.Context, tx *sql.Tx, run string, call steward.Call, result steward.Result) error {
	return p.auditIn(ctx, tx, run, call, eventInterrupted, result.Text)
}

func (p *Policy) auditIn(ctx context.Context, tx *sql.Tx, run string, call steward.Call, event, reason string) error {
	fit := func(text string) string {
		return strings.ToValidUTF8(clip.To(p.Home.Secrets.Mask(text), maxAudited), "")
	}
	_, err := tx.ExecContext(ctx, `
		INSERT INTO policy_audit (run_id, created_at, call_id, tool, event, reason, arguments) VALUES ($1, $2, $3, $4, $5, $6, $7)`,
		run, store.Now(), call.ID, fit(call.Name), event, fit(reason), fit(maskNamedSecrets(call.Args)))
	return err
}

var namedText = lazy.Regexp(`"([\w.-]+)":\s*"(?:[^"\\]|\\.)*"`)

// maskNamedSecrets hides an argument such as "password", whose value no setting holds.
func maskNamedSecrets(args []byte) string {
	return namedText().ReplaceAllStringFunc(string(args), func(member string) string {
		if name := namedText().FindStringSubmatch(member)[1]; home.IsSecret(name) && name != "key" {
			return `"` + name + `":"` + home.Masked + `"`
		}
		return member
	})
}

// Finished records how a call ended. That includes calls that never reach a
// gate: those of unknown tools, and reads whose result is reused.
func (p *Policy) Finished(ctx context.Context, run string, call steward.Call, result steward.Result) error {
	if result.IsError {
		return p.audit(ctx, run, call, eventFailed, result.Text)
	}
	return p.audit(ctx, run, call, eventDone, "")
}

// Trail returns the last entries, oldest first: of one run, or of all if run is "".
func (p *Policy) Trail(ctx context.Context, run string, limit int) ([]Entry, error) {
	if limit == 0 {
		limit = math.MaxInt32
	}
	whose := `run_id = $1`
	if run == "" {
		whose = `$1 = ''`
	}
	entries, err := store.All(ctx, p.DB,
		func(e *Entry) []any {
			return []any{&e.Time, &e.Run, &e.CallID, &e.Tool, &e.Event, &e.Reason, &e.Arguments}
		}, `
		SELECT created_at, run_id, call_id, tool, event, reason, arguments FROM policy_audit
		WHERE `+whose+` ORDER BY created_at DESC LIMIT $2`, run, limit)
	slices.Reverse(entries)
	return entries, err
}

// Prune forgets the trail before a time.
func (p *Policy) Prune(ctx context.Context, before store.Time) error {
	_, err := p.DB.Exec(ctx, `DELETE FROM policy_audit WHERE created_at < $1`, before)
	return err
}
