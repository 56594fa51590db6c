// Package skill gives an agent instructions that it reads only when it needs them.
//
// A skill is a folder with a SKILL.md: YAML front matter that names and
// describes it, then a body in Markdown. Other files may lie beside it.
//
// [Load] a folder of skills, and choose how bodies reach the model. To let the
// model fetch them, put [Prompt] in the system prompt and [Tool] among the
// tools. To have them chosen beforehand, pass what [Attach] returns along with
// a prompt. Either way each request starts with the one before, so the
// provider's prompt cache keeps hitting.
//
// The package runs no scripts and grants no rights.
package skill

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/userfile"
)

const (
	fileName       = "SKILL.md"
	maxDescription = 1024 // characters, as the format has it
)

// A Skill is a set of instructions with a name.
type Skill struct {
	Name        string
	Description string // says when the skill is of use
	Body        string

	Dir  string // the folder with its bundled files; "" for a command, which has none
	Path string // the file that it was read from

	// ArgumentHint shows a person what to type after the name, as in "[file]".
	ArgumentHint string
	// AllowedTools are the tools that the author would like to use unasked,
	// such as "Bash(git log:*)". Honour them only if you trust the author.
	AllowedTools []string

	ModelOnly bool // "user-invocable: false": people should not be offered it
	UserOnly  bool // "disable-model-invocation: true": this package hides it from models

	// Warnings are faults that did not stop it loading, as "FILE:LINE: reason".
	Warnings []string
}

// Load reads each folder in dir that has a SKILL.md, following symbolic links,
// and returns the skills sorted by name. A dir that does not exist is empty.
//
// One bad skill hides no other: the good ones are returned even with an error,
// which joins one error for each that was skipped. If two have the same name,
// a folder of that name wins, or else the first in alphabetical order.
func Load(dir string) ([]Skill, error) {
	dir, err := userfile.Abs(dir)
	if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var found []Skill
	var skipped []error
	for _, entry := range entries {
		folder := filepath.Join(dir, entry.Name())
		if _, err := os.Stat(folder); err != nil {
			skipped = append(skipped, fmt.Errorf("%s: the link cannot be followed: %w", folder, errors.Unwrap(err)))
			continue
		}
		path := filepath.Join(folder, fileName)
		if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
			if other := inOtherCase(folder); other != "" {
				skipped = append(skipped, userfile.Errorf(other, 1, "the file must be called %s; rename it", fileName))
			}
			continue // a README, or .git
		}
		if s, err := Read(path); err != nil {
			skipped = append(skipped, err)
		} else {
			found = append(found, s)
		}
	}

	slices.SortStableFunc(found, func(a, b Skill) int { return cmp.Or(cmp.Compare(a.Name, b.Name), a.rank()-b.rank()) })
	var skills []Skill
	for _, s := range found {
		if n := len(skills); n > 0 && skills[n-1].Name == s.Name {
			skipped = append(skipped, userfile.Errorf(s.Path, 1, "the name %q is taken by %s", s.Name, skills[n-1].Path))
			continue
		}
		skills = append(skills, s)
	}
	return skills, errors.Join(skipped...)
}

// inOtherCase finds a file such as skill.md, which works only where the file system ignores case.
func inOtherCase(folder string) string {
	entries, _ := os.ReadDir(folder) // it need not be a folder
	for _, entry := range entries {
		if strings.EqualFold(entry.Name(), fileName) {
			return filepath.Join(folder, entry.Name())
		}
	}
	return ""
}

// rank orders skills of the same name, so that a copy made as a backup loses.
func (s Skill) rank() int {
	if filepath.Base(s.Dir) == s.Name {
		return 0
	}
	return 1
}

// oneWord is a name that can be typed after "/", and used for a folder.
var oneWord = lazy.Regexp(`^[\pL\pN_][\pL\pN._-]*$`)

// Read reads a SKILL.md. It must have a description. The name defaults to that
// of its folder, which also replaces a name that is not one word.
func Read(path string) (Skill, error) {
	f, err := readFile(path)
	if err != nil {
		return Skill{}, err
	}
	if f.lines == nil {
		return Skill{}, userfile.Errorf(f.Path, 1, `there is no front matter; start with a "name:" and a "description:" between two lines of "---"`)
	}
	if f.Description == "" {
		return Skill{}, userfile.Errorf(f.Path, f.line("description"), `there is no description; add "description:" and say when to use the skill`)
	}
	if n := utf8.RuneCountInString(f.Description); n > maxDescription {
		f.warn("description", "the description has %d characters, and should have %d at most", n, maxDescription)
	}
	f.Dir = filepath.Dir(f.Path)
	switch folder := filepath.Base(f.Dir); {
	case f.Name == "" || f.Name == folder:
		f.Name = folder
	case !oneWord().MatchString(f.Name):
		f.warn("name", "the name %q is not one word, so the folder's name is used", f.Name)
		f.Name = folder
	default:
		f.warn("name", "the name %q differs from the folder's, %q", f.Name, folder)
	}
	return f.Skill, nil
}

// ReadCommand reads a command: a skill that is a single Markdown file, and is
// named after it. Front matter is optional, and the description defaults to
// the body's first line.
func ReadCommand(path string) (Skill, error) {
	f, err := readFile(path)
	if err != nil {
		return Skill{}, err
	}
	if f.Body == "" {
		return Skill{}, userfile.Errorf(f.Path, 1, "the command is empty")
	}
	f.Name = strings.TrimSuffix(filepath.Base(f.Path), filepath.Ext(f.Path))
	first, _, _ := strings.Cut(f.Body, "\n")
	f.Description = cmp.Or(f.Description, shorten(strings.TrimLeft(first, "# "), 200))
	return f.Skill, nil
}
