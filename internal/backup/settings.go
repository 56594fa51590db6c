package backup

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/steward/steward/internal/action"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/plugin"
	"github.com/steward/steward/internal/report"
	"github.com/steward/steward/internal/servers"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/internal/workflow"
)

func readEnv(path string) ([]home.EnvLine, error) {
	text, err := userfile.Read(path)
	if err != nil {
		return nil, err
	}
	return home.SplitEnv(path, text)
}

// mergeSettings adds to the archive's .env what the home keeps of its own: where
// its data is, which no archive may choose, and the secrets that the archive lacks.
// Unless the home is being replaced, it keeps all its settings.
func (r *restorer) mergeSettings() error {
	theirs, err := readEnv(r.staged(home.EnvFile))
	ours, ourErr := readEnv(r.home.Path(home.EnvFile))
	if err := errors.Join(err, ourErr); err != nil {
		return err
	}
	isPlace := func(name string) bool { return name == assistant.DatabaseURL.Name || name == report.DirVariable }
	kept := map[string]string{}
	for name, value := range redact(r.home).values {
		wanted := slices.ContainsFunc(r.manifest.Missing, func(s Secret) bool { return s.Variable == name }) || slices.Contains(r.home.Saved(), name)
		if wanted && !slices.ContainsFunc(theirs, func(l home.EnvLine) bool { return l.Name == name && l.Value != "" }) {
			kept[name] = value
		}
	}
	for _, l := range ours {
		if l.Value != "" && (!r.Force || isPlace(l.Name)) {
			kept[l.Name] = l.Value
		}
	}

	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(kept)) { // first, since the others may refer to them
		text.WriteString(home.NewEnvLine(name, kept[name]).Text)
	}
	for _, l := range theirs {
		if l.Name == report.DirVariable && r.manifest.ReportsDir != r.reports {
			r.notef("The reports were in %s, and are now in %s. To move them, set %s.", r.manifest.ReportsDir, r.reports, report.DirVariable)
		}
		if kept[l.Name] == "" && !isPlace(l.Name) {
			text.WriteString(l.Text)
		}
	}
	if _, source := r.home.Lookup(assistant.DatabaseURL.Name); source != "" && kept[assistant.DatabaseURL.Name] == "" {
		r.notef("To go on using this database, run steward config set %s.", assistant.DatabaseURL.Name)
	}
	if text.Len() == 0 && len(r.home.Saved()) == 0 {
		return unlessMissing(os.Remove(r.staged(home.EnvFile)))
	}
	return userfile.Write(r.staged(home.EnvFile), []byte(text.String()))
}

// dropSupplied leaves in the result only the secrets that the restored home lacks.
func (r *restorer) dropSupplied() {
	lines, _ := readEnv(r.home.Path(home.EnvFile)) // it has just been written
	r.result.Missing = slices.DeleteFunc(r.result.Missing, func(s Secret) bool {
		if s.Variable == "" {
			_, err := os.Lstat(r.home.Path(s.File))
			return err == nil
		}
		return os.Getenv(s.Variable) != "" || slices.ContainsFunc(lines, func(l home.EnvLine) bool { return l.Name == s.Variable && l.Value != "" })
	})
}

// relocate rewrites the paths that lead into the home as it was.
func (r *restorer) relocate(ctx context.Context, db *store.DB) error {
	from, to := r.manifest.Home, r.home.Dir
	if from == to || !filepath.IsAbs(from) || filepath.Dir(from) == from {
		return nil
	}
	for _, name := range append(plugin.Files(), "plugin-marketplaces.json", action.BookFile, servers.File, home.EnvFile, workflow.DefaultsFile) {
		text, err := userfile.Read(r.staged(name))
		if err != nil {
			continue // it is restored as it is, for its owner to mend
		}
		from, to := from, to
		if filepath.Ext(name) == ".json" {
			from, to = inJSON(from), inJSON(to)
		}
		whole := regexp.MustCompile(`(^|[\s"'=:,\[])` + regexp.QuoteMeta(from) + `($|[/\s"',\]}])`)
		if moved := whole.ReplaceAllString(text, "${1}"+strings.ReplaceAll(to, "$", "$$")+"${2}"); moved != text {
			if err := userfile.Write(r.staged(name), []byte(moved)); err != nil {
				return err
			}
		}
	}
	// An action's script must not seem new, or it would count as approved in its present form.
	return db.Write(ctx, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `UPDATE action_state SET memo = replace(memo, $1, $2)`, `"script":"`+inJSON(from)+"/", `"script":"`+inJSON(to)+"/")
		_, failure := tx.ExecContext(ctx, `UPDATE goal_states SET script = $2 || substr(script, length($1) + 1) WHERE instr(script, $1) = 1`, from+"/", to+"/")
		return errors.Join(err, failure)
	})
}

func inJSON(text string) string {
	quoted, _ := json.Marshal(text) // a string always encodes
	return string(quoted[1 : len(quoted)-1])
}
