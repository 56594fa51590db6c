package skills

import (
	"cmp"
	"context"
	"database/sql"
	"embed"
	"slices"
	"time"

	"github.com/steward/steward/internal/store"
)

//go:embed migrations
var migrations embed.FS

// Schema is this package's tables.
var Schema = store.Schema{Scope: "skills", Files: migrations}

// countPatience is how long a run waits for a use to be counted.
const countPatience = 250 * time.Millisecond

// A Stat says how much a skill has been used, by the model or as a command.
type Stat struct {
	Name     string     `json:"name"`
	Uses     int        `json:"uses"`
	LastUsed store.Time `json:"last_used,omitzero"`
}

// Stats returns a Stat for each skill on the shelf, the most used first.
func (sh *Shelf) Stats(ctx context.Context) ([]Stat, error) {
	counted := map[string]Stat{}
	fields := func(s *Stat) []any { return []any{&s.Name, &s.Uses, &s.LastUsed} }
	for stat, err := range store.Each(ctx, sh.db, fields, `SELECT name, uses, last_used FROM skill_uses`) {
		if err != nil {
			return nil, err
		}
		counted[stat.Name] = stat
	}
	var stats []Stat
	for _, s := range sh.List() {
		stats = append(stats, cmp.Or(counted[s.Name], Stat{Name: s.Name}))
	}
	slices.SortStableFunc(stats, func(a, b Stat) int { return b.Uses - a.Uses })
	return stats, nil
}

// AdoptUses adds the uses that a skill has had in another program.
func AdoptUses(ctx context.Context, tx *sql.Tx, s Stat) error {
	_, err := tx.ExecContext(ctx, `
		INSERT INTO skill_uses (name, uses, last_used) VALUES ($1, $2, $3)
		ON CONFLICT (name) DO UPDATE SET uses = skill_uses.uses + excluded.uses`, s.Name, s.Uses, s.LastUsed)
	return err
}

// count records a use, which is not worth holding up a run for.
func (sh *Shelf) count(ctx context.Context, name string) {
	sh.db.Aside(ctx, countPatience, func(ctx context.Context) {
		if _, err := sh.db.Exec(ctx, `
			INSERT INTO skill_uses (name, uses, last_used) VALUES ($1, 1, $2)
			ON CONFLICT (name) DO UPDATE SET uses = skill_uses.uses + 1, last_used = $2`, name, store.Now()); err != nil {
			sh.log.InfoContext(ctx, "a use of a skill was not counted", "skill", name, "error", err)
		}
	})
}
