package action

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/trigger"
)

// ErrNotFound says that no action has a name.
var ErrNotFound = errors.New("there is no action")

// errUnchanged ends an edit without writing the file, and is not a failure.
var errUnchanged = errors.New("nothing to change")

// edit changes the file under the home's lock.
func (b *Book) edit(ctx context.Context, change func(*document) error) error {
	err := b.Home.Edit(ctx, BookFile, func(text string) (string, error) {
		d, err := b.parse(text)
		if err != nil {
			return "", err
		}
		if err := change(d); err != nil {
			return "", err
		}
		before := len(text)
		if text = d.text(); len(text) > userfile.MaxSize {
			return "", fmt.Errorf("%s would grow from %d to %d bytes, and may hold %d MB; delete some actions, or move long prompts to workflows",
				b.Path(), before, len(text), userfile.MaxSize>>20)
		}
		// A key that a change repeats would make the whole file unreadable.
		if fault, ok := errors.AsType[*userfile.Error](userfile.DecodeJSON(b.Path(), text, new(json.RawMessage))); ok {
			return "", fault.Err
		}
		return text, nil
	})
	if errors.Is(err, errUnchanged) {
		return nil
	}
	return err
}

// locate returns the entry with a key or a name, and its index. That is past
// the end of d.entries for a built-in action that the file does not have.
func (d *document) locate(name string) (entry, int, error) {
	entries := d.withBuiltin()
	index, keys := -1, []string(nil)
	for i, e := range entries {
		switch valid := e.err == nil; {
		case valid && e.action.Key() == name:
			return e, i, nil
		case valid && e.action.Name == name:
			index, keys = i, append(keys, fmt.Sprintf("%q", e.action.Key()))
		case index < 0 && name != "" && e.name() == name:
			index = i
		}
	}
	switch {
	case index < 0:
		return entry{}, 0, fmt.Errorf("%w called %q; list the actions to see their names", ErrNotFound, name)
	case len(keys) > 1:
		return entry{}, 0, fmt.Errorf("%d one-time actions are called %q; name one of %s", len(keys), name, strings.Join(keys, ", "))
	}
	return entries[index], index, nil
}

// Get returns the action with a key, or with a name that no other has. If it
// is in the file but not valid, the error is a [*userfile.Error].
func (b *Book) Get(name string) (Action, error) {
	e, err := b.entry(name)
	if err == nil && e.err != nil {
		err = b.problem(e).err()
	}
	return e.action, err
}

func (b *Book) entry(name string) (entry, error) {
	d, err := b.read()
	if err != nil {
		return entry{}, err
	}
	e, _, err := d.locate(name)
	return e, err
}

// Add saves an action, unless the same job is there under any name: one with
// that trigger, prompt, arguments and watch. It returns the one that the file has.
func (b *Book) Add(ctx context.Context, a Action) (saved Action, added bool, err error) {
	e := newEntry(a.written(), 0)
	if e.err != nil {
		return Action{}, false, e.err
	}
	err = b.edit(ctx, func(d *document) error {
		twin, err := d.admit(e.action)
		switch {
		case err != nil:
			return err
		case twin != nil:
			saved = *twin
			return errUnchanged
		}
		d.entries, saved, added = append(d.entries, e), e.action, true
		return nil
	})
	return saved, added && err == nil, err
}

// written returns an action as it goes into the file, without what goes without saying.
func (a Action) written() json.RawMessage {
	if slices.Equal(a.Channels, []string{"console"}) {
		a.Channels = nil
	}
	o, _ := parseObject(encode(a)) // a struct is an object
	if a.Enabled {
		o.set("enabled", nil)
	}
	return encode(o)
}

// admit returns the action that already does a's job, or says why a cannot be added.
func (d *document) admit(a Action) (twin *Action, err error) {
	job := a.job()
	for _, e := range d.withBuiltin() {
		switch {
		case e.err == nil && e.action.Prompt == a.Prompt && e.action.job() == job:
			return &e.action, nil
		case e.line == 0 && a.Kind() == Synthesis: // the built-in one gives way
		case e.err == nil && e.action.Key() == a.Key(), e.err != nil && e.name() == a.Name && !a.once():
			err = fmt.Errorf("a different action is already called %q; choose another name, or change or delete that one", a.Name)
		}
	}
	return nil, err
}

// job is the same for two actions if running both would do the work twice.
func (a Action) job() string {
	var inputs any // decoded, so that the order of keys does not count
	if len(a.Arguments) == 0 {
		a.Arguments = nil
	}
	_ = json.Unmarshal(encode([]any{a.Arguments, a.Watch}), &inputs)
	t := a.Trigger
	when := []string{t.Fingerprint(), t.PayloadContains, t.PayloadRegex}
	if t.Type == trigger.Webhook { // each name is an address of its own
		when = append(when, a.Name)
	}
	return string(encode([]any{when, a.Prompt, a.Reminder, a.Workspace, inputs}))
}

// with returns the entry with some members replaced, and those that are null removed.
func (e entry) with(changes object) entry {
	o := e.members()
	for _, m := range changes {
		o.set(m.key, m.value)
	}
	return newEntry(encode(o), e.line)
}

func (e entry) without(key string) entry { return e.with(object{{key: key}}) }

// index is [document.locate] for an entry that was read earlier. It is -1 if that has changed.
func (d *document) index(e entry) int {
	return slices.IndexFunc(d.withBuiltin(), func(other entry) bool { return sameJSON(other.raw, e.raw) })
}

// put replaces the entry at an index from [document.locate].
func (d *document) put(index int, e entry) error {
	for i, other := range d.entries {
		if i != index && other.err == nil && e.err == nil && other.action.Key() == e.action.Key() {
			return fmt.Errorf("another action is already called %q; choose another name or time", e.action.Key())
		}
	}
	if index == len(d.entries) {
		d.entries = append(d.entries, e)
	} else {
		d.entries[index] = e
	}
	return nil
}

// Update changes the action that [Book.Get] would find, or mends an invalid
// one. Each member of the object changes replaces the action's, and null removes it.
func (b *Book) Update(ctx context.Context, name string, changes json.RawMessage) (Action, error) {
	patch, err := parseObject(changes)
	if err != nil {
		return Action{}, fmt.Errorf("the changes to %q: %w", name, err)
	}
	var saved Action
	err = b.edit(ctx, func(d *document) error {
		old, i, err := d.locate(name)
		if err != nil {
			return err
		}
		e := old.with(patch)
		switch saved = e.action; {
		case e.err != nil && old.err != nil:
			return b.problem(e).err()
		case e.err != nil:
			return e.err
		case sameJSON(e.raw, old.raw):
			return errUnchanged
		}
		return d.put(i, e)
	})
	return saved, err
}

func sameJSON(a, b json.RawMessage) bool { return string(encode(a)) == string(encode(b)) }

// SetEnabled turns an action on or off.
func (b *Book) SetEnabled(ctx context.Context, name string, enabled bool) (Action, error) {
	return b.Update(ctx, name, encode(map[string]bool{"enabled": enabled}))
}

// SetScriptHash records that the user has approved the version of a workflow that has a hash.
func (b *Book) SetScriptHash(ctx context.Context, name, hash string) (Action, error) {
	return b.Update(ctx, name, encode(map[string]string{"script_sha256": hash}))
}

// Delete removes an action, valid or not.
func (b *Book) Delete(ctx context.Context, name string) error {
	return b.edit(ctx, func(d *document) error { return d.remove(name) })
}

func (d *document) remove(name string) error {
	e, i, err := d.locate(name)
	if err != nil {
		return err
	}
	if i < len(d.entries) {
		d.entries = slices.Delete(d.entries, i, i+1)
	}
	if e.action.Kind() == Synthesis && len(d.withBuiltin()) > len(d.entries) {
		return fmt.Errorf("%q is built in, and would come back; disable it instead", name)
	}
	return nil
}
