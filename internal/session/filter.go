package session

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"strings"

	"github.com/steward/steward/internal/store"
)

// A Filter chooses runs. A field that is zero admits all.
type Filter struct {
	Parent  string // unlike the others, "" admits only the runs that are nobody's child
	Session string
	Status  Status
	Kind    string
	Daemon  bool   // only those of the daemon that are no message of the user's
	Words   string // that the prompt's first 200 characters must all hold
	Before  string // only those that follow this run in the list
	Limit   int
}

// Runs lists the runs that a filter admits, newest first.
func (s *Store) Runs(ctx context.Context, f Filter) ([]Run, error) {
	if err := s.Recover(ctx); err != nil {
		return nil, err
	}
	// Only the conditions that are set are written, or no index could serve them.
	// SQLite cannot tell which index serves best, so || '' takes the others from it.
	parent, status, kind := `parent_id`, `status`, `kind`
	if f.Session != "" {
		parent += ` || ''`
	} else if f.Words != "" {
		status, kind = status+` || ''`, kind+` || ''`
	}
	where, args := parent+` = $2`, []any{cmp.Or(f.Limit, math.MaxInt32), f.Parent}
	if f.Before != "" {
		last, err := runIn(ctx, s.DB, f.Before)
		if err != nil {
			return nil, err
		}
		where, args = where+` AND (created_at, id) < ($3, $4)`, append(args, last.Created, last.ID)
	}
	and := func(condition, value string) {
		if value != "" {
			args = append(args, value)
			where += " AND " + fmt.Sprintf(condition, len(args))
		}
	}
	and(`session_id = $%d`, f.Session)
	and(status+` = $%d`, string(f.Status))
	and(kind+` = $%d`, f.Kind)
	escape := strings.NewReplacer(`!`, `!!`, `%`, `!%`, `_`, `!_`)
	for word := range strings.FieldsSeq(f.Words) {
		and(`lower(substr(prompt, 1, 200)) LIKE LOWER($%d) ESCAPE '!'`, "%"+escape.Replace(word)+"%")
	}
	if f.Daemon {
		where += ` AND daemon AND kind <> 'ask'`
	}
	return store.All(ctx, s.DB, (*Run).fields, selectRuns+`WHERE `+where+` ORDER BY created_at DESC, id DESC LIMIT $1`, args...)
}
