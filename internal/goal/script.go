package goal

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"github.com/steward/steward/internal/awl"
	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/store"
	"github.com/steward/steward/toolbox"
)

const (
	folder        = "goals"
	maxSlugLength = 50 // characters, which at four bytes each still fit a file name
)

// scripts returns the goals in the home's folder, as they are before their first cycle.
// A file that is no sound goal script is left out, so that it hides none of the others.
func (s *Store) scripts() ([]Goal, error) {
	files, err := os.ReadDir(s.Home.Path(folder))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var goals []Goal
	for _, file := range files {
		path := s.Home.Path(folder, file.Name())
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || !userfile.HasExt(path, ".awl") {
			continue
		}
		text, err := userfile.Read(path)
		if err != nil {
			continue
		}
		if script, err := awl.Parse(path, text); err == nil && script.Goal() != nil {
			goals = append(goals, Goal{
				ID: script.Goal().Name, Script: path, Status: Active, Vars: awl.Vars{}, Created: store.Time{Time: info.ModTime().UTC()},
			})
		}
	}
	return goals, nil
}

// slug makes of a title a name that suits both @goal and a file.
func slug(title string) string {
	// A name cannot hold a combining mark, but the mark does not end its word.
	title = strings.Map(func(r rune) rune {
		if unicode.IsMark(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, title)
	words := strings.FieldsFunc(title, func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
	name := []rune(strings.Join(words, "_"))
	return strings.TrimRight(string(name[:min(len(name), maxSlugLength)]), "_")
}

// A "#" before a digit is text, as in "bug #12".
var commentStart = lazy.Regexp(`(^| )#([^0-9]|$)`)

// inert returns text as one line that means nothing to the language. After a
// label, it can start no directive or field. Backticks would grant commands,
// and a placeholder would read a variable.
func inert(text string) string {
	text = strings.Map(func(r rune) rune {
		switch {
		case r == '`':
			return '\''
		case unicode.In(r, unicode.Cc, unicode.Bidi_Control), r == '\ufeff':
			return ' '
		}
		return r
	}, text)
	text = strings.ReplaceAll(strings.Join(strings.Fields(text), " "), "${", "$ {")
	for commentStart().MatchString(text) { // matches overlap in "# #"
		text = commentStart().ReplaceAllString(text, "${1}＃${2}")
	}
	return text
}

// The task exposes what it found, since the verdict rests on variables alone.
const template = `# Goal: %s
@start
@goal %s max_actions=%d
  Success: %s

  @task pursue
    Goal: %s
    Context: This is one cycle of a lasting goal, which is met when: %[4]s
    Constraints: Report as progress what you found and did, with the evidence for whether the goal is met.
    Expose: progress
  @end
@end
@end
`

// A draft is a goal's script before it is saved.
type draft struct {
	id string
	toolbox.Change
}

// draft works out the script for a new goal, and changes nothing.
func (s *Store) draft(ctx context.Context, in createArgs) (draft, error) {
	clean := func(text string) string { return inert(s.Home.Secrets.Mask(text)) }
	title, description, criteria := clean(in.Title), clean(in.Description), clean(in.SuccessCriteria)
	id, maxActions := slug(title), uint16(5)
	if in.MaxActions != nil {
		maxActions = *in.MaxActions
	}
	switch {
	case id == "":
		return draft{}, errors.New("the title needs a letter or a digit")
	case description == "" || criteria == "":
		return draft{}, errors.New("neither description nor success_criteria may be empty")
	case maxActions == 0:
		return draft{}, errors.New("max_actions must be 1 or more")
	}

	dir, err := userfile.Resolve(s.Home.Path(folder)) // undo follows no link
	if err != nil {
		return draft{}, err
	}
	d := draft{id, toolbox.Change{
		Path: filepath.Join(dir, id+".awl"), Mode: 0o600,
		After: fmt.Appendf(nil, template, title, id, maxActions, criteria, description),
	}}
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		d.NewDirs = []string{dir}
	}
	if _, err := awl.Parse(d.Path, string(d.After)); err != nil {
		return draft{}, fmt.Errorf("these texts make no sound script: %w", err)
	}

	// A script elsewhere may have the name, and the two would share their state.
	_, err = s.find(ctx, id)
	if err != nil && !errors.Is(err, errNotFound) {
		return draft{}, err
	}
	if _, absent := os.Lstat(d.Path); err == nil || absent == nil {
		return draft{}, d.taken()
	}
	return d, nil
}

func (d draft) taken() error {
	return fmt.Errorf("there is already a goal named %s; choose another title", d.id)
}

// save writes the file whole or not at all, and never over another.
func (d draft) save() error {
	dir := filepath.Dir(d.Path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(dir, ".draft-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(d.After)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	// Unlike a rename, a link fails if the name was taken meanwhile.
	if err = os.Link(file.Name(), d.Path); errors.Is(err, fs.ErrExist) {
		return d.taken()
	}
	return err
}
