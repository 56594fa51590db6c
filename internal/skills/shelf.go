// Package skills offers a bot's skills to the model, as tools and a few lines
// of prompt, and to the user, as commands. It counts their uses, and runs their
// scripts in the sandbox. It installs nothing.
package skills

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/steward/steward/internal/base/spell"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/skill"
)

const folderName = "skills"

// promptBudget is what skills may add to every request, in bytes.
const promptBudget = 1200

// A Shelf is a bot's skills as they were when it was opened. It is safe for
// concurrent use.
type Shelf struct {
	home   *home.Home
	db     *store.DB
	log    *slog.Logger
	byName map[string]skill.Skill
}

// Open reads the home's skills folder, and adds the installed skills. Of two
// with the same name the user's own wins, and otherwise the first. Whatever is
// skipped is a problem.
func Open(h *home.Home, db *store.DB, log *slog.Logger, installed []skill.Skill) (_ *Shelf, problems []error) {
	own, err := skill.Load(h.Path(folderName))
	if joined, ok := err.(interface{ Unwrap() []error }); ok {
		problems = joined.Unwrap()
	} else if err != nil {
		problems = []error{err}
	}
	byName := map[string]skill.Skill{}
	for _, s := range slices.Concat(own, installed) {
		if first, taken := byName[s.Name]; taken {
			problems = append(problems, userfile.Errorf(s.Path, 1, "the name %q is taken by %s", s.Name, first.Path))
			continue
		}
		byName[s.Name] = s
	}
	return &Shelf{home: h, db: db, log: log, byName: byName}, problems
}

// WithLastGood returns the shelf, plus those skills of an earlier one that are
// missing because their files are among the problems.
func (sh *Shelf) WithLastGood(earlier *Shelf, problems []error) *Shelf {
	broken := map[string]bool{}
	for _, problem := range problems {
		if fault, ok := errors.AsType[*userfile.Error](problem); ok {
			broken[fault.Path] = true
		} else if fault, ok := errors.AsType[*fs.PathError](problem); ok && !errors.Is(fault, fs.ErrNotExist) {
			broken[fault.Path] = true
		}
	}
	merged := *sh
	merged.byName = maps.Clone(earlier.byName)
	maps.DeleteFunc(merged.byName, func(_ string, s skill.Skill) bool { return !broken[s.Path] })
	maps.Copy(merged.byName, sh.byName)
	return &merged
}

// Files names the files in the home that [Open] would look for.
func Files(h *home.Home) []string {
	names := []string{folderName}
	entries, _ := os.ReadDir(h.Path(folderName)) // Open reports it
	for _, entry := range entries {
		names = append(names, filepath.Join(folderName, entry.Name(), "SKILL.md"))
	}
	return names
}

// List returns the skills, sorted by name.
func (sh *Shelf) List() []skill.Skill {
	return slices.SortedFunc(maps.Values(sh.byName), func(a, b skill.Skill) int { return strings.Compare(a.Name, b.Name) })
}

// Find returns the skill of that name.
func (sh *Shelf) Find(name string) (skill.Skill, error) {
	s, ok := sh.byName[name]
	if !ok {
		if near := spell.Nearest(name, slices.Sorted(maps.Keys(sh.byName))); near != "" {
			return s, fmt.Errorf("there is no skill %q; did you mean %s?", name, near)
		}
		return s, fmt.Errorf("there is no skill %q", name)
	}
	return s, nil
}

// Prompt returns the skills' part of the system prompt, which is empty if the
// model may use none. It changes only when a skill does.
func (sh *Shelf) Prompt() string { return sh.catalogue(promptBudget) }

func (sh *Shelf) catalogue(budget int) string {
	const rest = "\nThere are %d more skills; search for them with find_tools."
	text, omitted := skill.Prompt(sh.List(), budget-len(rest)-len("00000"))
	if omitted > 0 {
		text += fmt.Sprintf(rest, omitted)
	}
	return text
}

// Dirs returns the folders whose files the model may read, with links resolved.
func (sh *Shelf) Dirs() (dirs []string) {
	for _, s := range sh.byName {
		if dir, err := sh.folder(s); err == nil {
			dirs = append(dirs, dir)
		}
	}
	slices.Sort(dirs)
	return slices.Compact(dirs)
}

// folder returns where a skill's files really are, if they may be opened up.
func (sh *Shelf) folder(s skill.Skill) (string, error) {
	if s.Dir == "" {
		return "", fmt.Errorf("%s is a single file, and has no folder", s.Name)
	}
	dir, err := userfile.Resolve(s.Dir)
	if err != nil {
		return "", fmt.Errorf("%s: %w", s.Dir, err)
	}
	if private, err := userfile.Resolve(sh.home.Dir); err != nil || userfile.Within(private, dir) {
		return "", fmt.Errorf("the folder of %s holds the bot's home, so its files are off limits", s.Name)
	}
	return dir, nil
}

// Invoke turns a message such as `/greet "Ada L" French` into the prompt that
// it stands for, and counts a use. Ok says whether the message names a skill;
// if it does not, it may be a path or any other text, and that is no error.
func (sh *Shelf) Invoke(ctx context.Context, text string) (prompt string, s skill.Skill, ok bool, err error) {
	command, slashed := strings.CutPrefix(strings.TrimSpace(text), "/")
	name, arguments := command, ""
	if i := strings.IndexFunc(command, unicode.IsSpace); i >= 0 {
		name, arguments = command[:i], command[i:]
	}
	if s, ok = sh.byName[name]; !ok || !slashed {
		return "", skill.Skill{}, false, nil
	}
	if s.ModelOnly {
		return "", s, true, fmt.Errorf(`/%s is not a command, since %s says "user-invocable: false"; ask for it in words`, name, s.Path)
	}
	sh.count(ctx, name)
	prompt = s.Expand(arguments)
	if s.Dir != "" {
		prompt += fmt.Sprintf("\n\n(From the skill %s. Its paths are relative to its folder, %s)", name, s.Dir)
	}
	return prompt, s, true, nil
}
