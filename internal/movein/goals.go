package movein

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/goal"
	"github.com/steward/steward/internal/store"
)

// workflows copies the scripts in the old folder, those of goals among them, to the same places in the home.
func (m *move) workflows(ctx context.Context) error {
	m.scripts = map[string]bool{}
	installed := slices.Clone(m.used)
	return filepath.WalkDir(m.old.Dir, func(path string, entry fs.DirEntry, err error) error {
		name, _ := filepath.Rel(m.old.Dir, path) // both are absolute
		switch {
		case err != nil:
			m.leave(name, err)
		case entry.IsDir() && name != "." && (name[0] == '.' || strings.HasSuffix(name, "-cache") || path == m.real.Dir || slices.Contains(installed, path)):
			return fs.SkipDir
		case !entry.IsDir() && userfile.HasExt(name, ".awl"):
			m.used = append(m.used, path)
			m.scripts[name], err = m.carryFile(ctx, name, path, m.real.Path(name))
			return err
		}
		return nil
	})
}

// filesIn returns what stands between a prefix and a suffix in the names in a part of the old folder.
func (m *move) filesIn(folder, prefix, suffix string) (middles []string) {
	entries, err := os.ReadDir(m.old.Path(folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		m.leave(folder, err)
	}
	for _, entry := range entries {
		rest, starts := strings.CutPrefix(entry.Name(), prefix)
		if middle, ends := strings.CutSuffix(rest, suffix); starts && ends {
			middles = append(middles, middle)
		}
	}
	return middles
}

func (m *move) goals(ctx context.Context) error {
	var rows []row
	for _, id := range m.filesIn("state", "goal_", ".json") {
		var state struct {
			Status  goal.Status `json:"status"`
			Vars    awl.Vars    `json:"variables"`
			Cycles  int         `json:"cycle_count"`
			Created localTime   `json:"created_at"`
			LastRun localTime   `json:"last_run"`
			Reason  string      `json:"success_reason"`
		}
		if err := userfile.ReadJSON(m.old.Path("state", "goal_"+id+".json"), &state); err != nil {
			m.leave(id, err)
			continue
		}
		g := goal.Goal{
			ID: id, Status: cmp.Or(state.Status, goal.Active), Vars: state.Vars, Cycles: state.Cycles, Reason: m.clean(state.Reason),
			Created: store.Time{Time: cmp.Or(state.Created.Time, time.Now())},
		}
		if g.Vars == nil {
			g.Vars = awl.Vars{}
		}
		if !state.LastRun.IsZero() {
			g.LastRun = &store.Time{Time: state.LastRun.Time}
		}
		script := filepath.Join("goals", id+".awl")
		if taken, found := m.scripts[script]; taken {
			g.Script = m.real.Path(script)
		} else if found {
			m.leave(id, errors.New("its script was left out"))
			continue
		}
		rows = append(rows, row{mark: m.markOf(id, state), item: id, put: func(tx *sql.Tx) error { return goal.Adopt(ctx, tx, g) }})
	}
	return m.carryRows(ctx, rows)
}
