package action

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/userfile"
)

// A Migration is what [Book.Migrate] did.
type Migration struct {
	Added   []string // the names of the new actions
	Retired []string // the new paths of the older files
	Failed  []error  // what was not carried over, each as FILE:LINE and the cause
}

// An olderFile is one of the formats that came before event-schedules.json.
type olderFile struct {
	name  string
	lists []string
	// convert returns the action for an entry, or nil if it needs none.
	convert func(old object, known []Action) (json.RawMessage, error)
}

var olderFiles = []olderFile{
	{"schedules.json", []string{"monitors", "tasks"}, convertTask},
	{"scheduled-actions.json", []string{"actions"}, convertOneTime},
}

// Migrate carries the actions of the two older files over, and then adds
// ".migrated" to their names, so that a deleted action stays deleted. A file
// that cannot be read is left for the next time.
func (b *Book) Migrate(ctx context.Context) (Migration, error) {
	var m Migration
	for _, older := range olderFiles {
		if err := b.migrate(ctx, older, &m); err != nil {
			return m, fmt.Errorf("migrating %s: %w", older.name, err)
		}
	}
	return m, nil
}

func (b *Book) migrate(ctx context.Context, older olderFile, m *Migration) error {
	path := b.Home.Path(older.name)
	if _, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	top, entries, err := older.read(path)
	if err != nil {
		m.Failed = append(m.Failed, err)
		return nil
	}
	var added []string
	err = b.edit(ctx, func(d *document) error {
		var known []Action
		if _, err := b.readArchive(func(a Action) { known = append(known, a) }); err != nil {
			return err
		}
		for _, e := range d.entries {
			known = append(known, e.action)
		}
		for _, old := range entries {
			if e, err := older.carry(old, known); err != nil {
				m.Failed = append(m.Failed, userfile.Errorf(path, old.line, "this entry was not carried over, so add it by hand: %w", err))
			} else if e.raw != nil {
				d.entries, known, added = append(d.entries, e), append(known, e.action), append(added, e.action.Name)
			}
		}
		if have, _ := parseObject(d.top.get("event_sources")); len(have) == 0 && top.find("event_sources") != nil {
			d.top.set("event_sources", top.get("event_sources"))
		}
		return nil
	})
	if err != nil {
		return err
	}
	m.Added = append(m.Added, added...)
	return retire(path, m)
}

func (f olderFile) read(path string) (top object, entries []entry, err error) {
	text, err := userfile.Read(path)
	if err != nil || strings.TrimSpace(text) == "" {
		return nil, nil, err
	}
	if top, err = parseFile(path, text); err != nil {
		return nil, nil, err
	}
	for _, key := range f.lists {
		list, err := listOf(path, text, top, key)
		if err != nil {
			return nil, nil, err
		}
		entries = append(entries, list...)
	}
	return top, entries, nil
}

func (f olderFile) carry(old entry, known []Action) (entry, error) {
	o, err := parseObject(old.raw)
	if err != nil {
		return entry{}, err
	}
	raw, err := f.convert(o, known)
	if err != nil || raw == nil {
		return entry{}, err
	}
	e := newEntry(raw, old.line)
	return e, e.err
}

func retire(path string, m *Migration) error {
	target := path + ".migrated"
	for n := 2; ; n++ {
		if _, err := os.Lstat(target); err != nil {
			break
		}
		target = fmt.Sprintf("%s.migrated-%d", path, n)
	}
	err := os.Rename(path, target)
	if errors.Is(err, fs.ErrNotExist) { // another process was at it too
		return nil
	} else if err == nil {
		m.Retired = append(m.Retired, target)
	}
	return err
}

func convertTask(old object, known []Action) (json.RawMessage, error) {
	name := old.text("name")
	if name != "" && slices.ContainsFunc(known, func(a Action) bool { return a.Name == name }) {
		return nil, nil
	}
	if isNull(old.get("trigger")) {
		if old.text("interval") == "" {
			return nil, errors.New(`it has no "interval" such as "1h", and no "trigger"`)
		}
		old.set("trigger", triggerOf(old.text("interval")))
	}
	old.set("interval", nil)
	return encode(old), nil
}

var (
	windowSyntax = lazy.Regexp(`^(.+?) between (\S+) and (\S+)(?: (?:on )?(.+))?$`)
	dailySyntax  = lazy.Regexp(`^(\d{1,2}:\d\d|morning|afternoon|evening|night) (?:on )?(.+)$`)
)

func triggerOf(interval string) writtenTrigger {
	interval = strings.ToLower(oneLine(interval))
	if m := windowSyntax().FindStringSubmatch(interval); m != nil {
		return writtenTrigger{Type: "interval_range", Every: m[1], Between: m[2], And: m[3], Days: m[4]}
	}
	if m := dailySyntax().FindStringSubmatch(interval); m != nil {
		return writtenTrigger{Type: "schedule", At: m[1], Days: m[2]}
	}
	return writtenTrigger{Type: "interval", Every: interval}
}

func convertOneTime(o object, known []Action) (json.RawMessage, error) {
	old := struct {
		errand
		ScheduledAt string   `json:"scheduled_at"`
		CreatedAt   string   `json:"created_at"`
		CreatedBy   string   `json:"created_by"`
		Channels    []string `json:"notification_channels"`
		Status      string   `json:"status"`
	}{Channels: []string{"console", "desktop"}}
	if err := json.Unmarshal(encode(o), &old); err != nil {
		return nil, inPlainWords(err)
	}
	if status := strings.ToLower(old.Status); status == "completed" || status == "failed" {
		return nil, nil
	}
	a, err := old.at(old.ScheduledAt, old.Channels)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(known, func(k Action) bool {
		return k.once() && (k.Prompt == a.Prompt || k.Prompt == old.Prompt) && k.Trigger.Fingerprint() == a.Trigger.Fingerprint()
	}) {
		return nil, nil
	}
	for n, name := 2, a.Name; slices.ContainsFunc(known, func(k Action) bool { return k.Key() == a.Key() }); n++ {
		a.Name = fmt.Sprintf("%s (%d)", name, n)
	}
	a.CreatedAt, a.CreatedBy = old.CreatedAt, old.CreatedBy
	return a.written(), nil
}
