package crew

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

// State is the files in the home's state folder. They are read afresh each
// time. Writes are atomic and take turns, and keep the keys that they do not know.
type State struct{ Home *home.Home }

// A file is a state file as it was read.
type file struct{ path, text string }

func (f file) decode(into any) error { return userfile.DecodeJSON(f.path, f.text, into) }

// errorAt places a fault on the first line that has the given string.
func (f file) errorAt(word string, err error) error {
	before, _, found := strings.Cut(f.text, string(encode(word)))
	if !found {
		before = ""
	}
	return &userfile.Error{Path: f.path, Line: 1 + strings.Count(before, "\n"), Err: err}
}

func (s State) read(name string, into any) (f file, err error) {
	f.path = s.Home.Path(name)
	if f.text, err = userfile.Read(f.path); err != nil {
		return f, err
	}
	return f, f.decode(into)
}

// edit changes a file, and gives a new one its version and description.
func (s State) edit(ctx context.Context, name, description string, change func(f file, root object) error) error {
	return s.Home.Edit(ctx, name, func(text string) (string, error) {
		f := file{s.Home.Path(name), text}
		var root object
		if err := f.decode(&root); err != nil {
			return "", err
		}
		if root == nil {
			root = object{"version": encode(1), "description": encode(description)}
		}
		if err := change(f, root); err != nil {
			return "", err
		}
		var out bytes.Buffer
		err := json.Indent(&out, encode(root), "", "  ")
		return out.String() + "\n", err
	})
}

// A list is a state file that holds items.
type list[T ~[]E, E any] struct {
	name, description string
	// check finds the faults in what has been decoded, and fills in its defaults.
	check func(f file, items T) error
}

func (l list[T, E]) read(s State) (T, error) {
	var document struct{ Items T }
	f, err := s.read(l.name, &document)
	if err != nil {
		return nil, err
	}
	return document.Items, l.check(f, document.Items)
}

// edit gives change the same items twice: as they are meant, and as they are written.
func (l list[T, E]) edit(ctx context.Context, s State, change func(T, []object) ([]object, error)) error {
	return s.edit(ctx, l.name, l.description, func(f file, root object) (err error) {
		var meant struct{ Items T }
		var written struct {
			Items []object `json:"items"`
		}
		if err := cmp.Or(f.decode(&meant), f.decode(&written)); err != nil {
			return err
		}
		if err := l.check(f, meant.Items); err != nil {
			return err
		}
		written.Items, err = change(meant.Items, written.Items)
		root.merge(written)
		return err
	})
}

// An object is one level of a file, whose values stay as they were written.
type object map[string]json.RawMessage

// merge sets the keys of a struct.
func (o object) merge(value any) object {
	_ = json.Unmarshal(encode(value), &o) // a struct is encoded as an object
	return o
}

// encode leaves "<" and "&" readable. It is for values that cannot fail to encode.
func encode(value any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return bytes.TrimSpace(out.Bytes())
}

// PreferencesFile holds the default context level.
const PreferencesFile = "state/personal-assistant-preferences.json"

// DefaultContext returns the saved context level, or "".
func (s State) DefaultContext(levels home.Kind[string]) (string, error) {
	var preferences struct {
		Gathering struct {
			Level string `json:"default_level"`
		} `json:"context_gathering"`
	}
	f, err := s.read(PreferencesFile, &preferences)
	if err != nil || preferences.Gathering.Level == "" {
		return "", err
	}
	level, ok := levels.Parse(preferences.Gathering.Level)
	if !ok {
		return "", f.errorAt("default_level", fmt.Errorf("default_level is %q, but must be %s", preferences.Gathering.Level, levels.Want))
	}
	return level, nil
}

// SetDefaultContext saves a context level.
func (s State) SetDefaultContext(ctx context.Context, level string) error {
	return s.edit(ctx, PreferencesFile, "Lasting preferences of the personal assistant", func(f file, root object) error {
		preferences := struct {
			Gathering object `json:"context_gathering"`
		}{}
		if err := f.decode(&preferences); err != nil {
			return err
		}
		if preferences.Gathering == nil {
			preferences.Gathering = object{}
		}
		preferences.Gathering["default_level"] = encode(level)
		root.merge(preferences)
		return nil
	})
}
