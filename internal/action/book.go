package action

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

// BookFile is the name of a [Book] in its home.
const BookFile = "event-schedules.json"

const (
	blankBook = `{"version": "2.0", "actions": []}`

	synthesisName  = "kg-synthesis"
	synthesisEntry = `{"name": "` + synthesisName + `", "description": "Learn from the day's conversations and reports",
		"prompt": "` + synthesisPrompt + `", "trigger": {"type": "schedule", "at": "night", "days": "weekdays"}}`
)

// A Book is a home's file of actions.
type Book struct{ Home *home.Home }

// A File is what a [Book] holds at one moment.
type File struct {
	Actions  []Action        // the valid ones, enabled or not
	Sources  json.RawMessage // event_sources, or nil
	Problems []Problem
}

// A Problem is an action that is skipped because it is not valid.
type Problem struct {
	Name  string `json:"name"` // "" if it has none
	Path  string `json:"file"`
	Line  int    `json:"line"`
	Cause string `json:"error"`

	outside bool
}

func (p Problem) String() string { return p.err().Error() }

func (p Problem) err() error {
	if p.Name == "" {
		return userfile.Errorf(p.Path, p.Line, "an action is skipped: %s", p.Cause)
	}
	return userfile.Errorf(p.Path, p.Line, "action %q is skipped: %s", p.Name, p.Cause)
}

type duplicateError struct {
	key  string
	line int
}

func (e *duplicateError) Error() string {
	return fmt.Sprintf("the action on line %d is already called %q; rename one of them", e.line, e.key)
}

// Path returns where the file is, or would be.
func (b *Book) Path() string { return b.Home.Path(BookFile) }

// Load reads the file, and adds the built-in action unless the file has it. If
// the file as a whole makes no sense, the error is a [*userfile.Error]. That
// includes an empty one, which is how a file looks while an editor saves it.
func (b *Book) Load() (File, error) {
	d, err := b.read()
	if err != nil {
		return File{}, err
	}
	var f File
	if sources := d.top.get("event_sources"); !isNull(sources) {
		f.Sources = sources
	}
	for _, e := range d.withBuiltin() {
		if e.err != nil {
			f.Problems = append(f.Problems, b.problem(e))
		} else {
			f.Actions = append(f.Actions, e.action)
		}
	}
	return f, nil
}

func (b *Book) problem(e entry) Problem {
	return Problem{Name: e.name(), Path: b.Path(), Line: e.line, Cause: e.err.Error(), outside: e.outside()}
}

func (b *Book) read() (*document, error) {
	text, err := userfile.Read(b.Path())
	if err != nil {
		return nil, err
	}
	return b.parse(text)
}

func (b *Book) parse(text string) (*document, error) {
	if text == "" {
		if _, err := os.Stat(b.Path()); errors.Is(err, fs.ErrNotExist) {
			text = blankBook
		}
	}
	return parseDocument(b.Path(), text)
}

// withBuiltin returns the entries and, unless one has its prompt or its name, the built-in action.
func (d *document) withBuiltin() []entry {
	if slices.ContainsFunc(d.entries, func(e entry) bool {
		if e.err == nil {
			return e.action.Kind() == Synthesis || e.action.Key() == synthesisName
		}
		o := e.members() // a mistake in the user's version must not bring back ours
		return o.text("prompt") == synthesisPrompt || o.text("name") == synthesisName
	}) {
		return d.entries
	}
	return append(slices.Clip(d.entries), newEntry(json.RawMessage(synthesisEntry), 0))
}
