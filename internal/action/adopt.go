package action

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/steward/steward/internal/base/userfile"
)

// A Written is a valid action with all its keys, also those that [Parse] ignores.
type Written struct {
	Action
	raw json.RawMessage
}

// ParseWritten is [Parse] for an action that is to be passed on whole.
func ParseWritten(raw json.RawMessage) (Written, error) {
	a, err := Parse(raw)
	if err != nil {
		return Written{}, err
	}
	return Written{a, encode(raw)}, nil
}

// A Survey is all that a folder says about actions.
type Survey struct {
	Actions  []Written
	Sources  map[string]json.RawMessage // event_sources
	Problems []error
}

// Survey reads what the file would hold after [Book.Migrate], and writes
// nothing. One-time actions that are in the archive are left out.
func (b *Book) Survey() Survey {
	var s Survey
	var known []Action
	if _, err := b.readArchive(func(a Action) { known = append(known, a) }); err != nil {
		s.Problems = append(s.Problems, err)
	}
	archived := slices.Clone(known)
	take := func(e entry) {
		if !slices.ContainsFunc(archived, e.action.sameErrand) {
			s.Actions, known = append(s.Actions, Written{e.action, e.raw}), append(known, e.action)
		}
	}
	takeSources := func(path string, top object) {
		if raw := top.get("event_sources"); len(s.Sources) == 0 && raw != nil && json.Unmarshal(raw, &s.Sources) != nil {
			s.Problems = append(s.Problems, userfile.Errorf(path, 1, `"event_sources" must be an object`))
		}
	}

	d, err := b.read()
	if err != nil {
		d, s.Problems = new(document), append(s.Problems, err)
	}
	for _, e := range d.entries {
		if e.err != nil {
			s.Problems = append(s.Problems, b.problem(e).err())
		} else {
			take(e)
		}
	}
	takeSources(b.Path(), d.top)
	for _, older := range olderFiles {
		path := b.Home.Path(older.name)
		top, entries, err := older.read(path)
		if err != nil {
			s.Problems = append(s.Problems, err)
		}
		for _, old := range entries {
			if e, err := older.carry(old, known); err != nil {
				s.Problems = append(s.Problems, &userfile.Error{Path: path, Line: old.line, Err: err})
			} else if e.raw != nil {
				take(e)
			}
		}
		takeSources(path, top)
	}
	return s
}

func (a Action) sameErrand(other Action) bool {
	return a.once() && a.Prompt == other.Prompt && a.Key() == other.Key()
}

// Adopt is [Book.Add] for an action of another folder, with its prompt and its
// switch as they are now. Prepare is called just before it is written.
func (b *Book) Adopt(ctx context.Context, w Written, prepare func() error) (added bool, err error) {
	changes := object{{key: "prompt", value: encode(w.Prompt)}}
	if !w.Enabled {
		changes.set("enabled", false)
	}
	e := entry{raw: w.raw}.with(changes)
	err = b.edit(ctx, func(d *document) error {
		twin, err := d.admit(e.action)
		// The built-in action is no twin of one that turns it off, or tells it where to report.
		builtIn := e.action.Kind() == Synthesis && len(d.withBuiltin()) > len(d.entries)
		switch {
		case err != nil:
			return errors.New("a different action has that name here; add this one by hand under another")
		case twin != nil && !builtIn:
			return errUnchanged
		}
		d.entries, added = append(d.entries, e), true
		return prepare()
	})
	return added && err == nil, err
}

// AdoptSource adds one member of event_sources, unless the file has its own.
func (b *Book) AdoptSource(ctx context.Context, name string, settings json.RawMessage) (added bool, err error) {
	err = b.edit(ctx, func(d *document) error {
		sources, _ := parseObject(d.top.get("event_sources")) // there may be none
		switch own := sources.get(name); {
		case own == nil:
		case sameJSON(own, settings):
			return errUnchanged
		default:
			return fmt.Errorf("%s has other settings for it, which stand", b.Path())
		}
		sources.set(name, settings)
		d.top.set("event_sources", sources)
		added = true
		return nil
	})
	return added && err == nil, err
}

// AdoptArchive adds to the archive the lines of another that it lacks, and returns how many those were.
func (b *Book) AdoptArchive(ctx context.Context, over []Written) (added int, err error) {
	err = b.Home.Edit(ctx, BookFile, func(string) (string, error) { // for its lock
		added, err = b.extendArchive(over)
		return "", cmp.Or(err, errUnchanged)
	})
	if errors.Is(err, errUnchanged) {
		return added, nil
	}
	return 0, err
}
