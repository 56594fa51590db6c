package plugin

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/steward/steward/internal/base/lazy"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

// A Record describes an installed skill, plugin or marketplace.
type Record struct {
	// The keys that ai-assist writes.
	Name        string     `json:"name"`
	Source      string     `json:"source"`
	SourceType  SourceType `json:"source_type"`
	Ref         string     `json:"branch"`
	InstalledAt string     `json:"installed_at"` // text, as ai-assist's have no zone
	Dir         string     `json:"cache_path"`
	SkillNames  []string   `json:"skill_keys,omitempty"`
	ServerNames []string   `json:"mcp_server_names,omitempty"`

	// Copy names the folder that Steward made. Without one, Dir is someone else's.
	Copy     string `json:"copy,omitempty"`
	Commit   string `json:"commit,omitempty"`
	Hash     string `json:"sha256,omitempty"`
	CodeHash string `json:"code_sha256,omitempty"` // of the files that a server might run

	Marketplace string   `json:"marketplace,omitempty"`
	Listing     *listing `json:"marketplace_entry,omitempty"`

	// What the user confirmed: servers by their full name, and tools by skill.
	Servers      map[string]Definition `json:"confirmed_servers,omitempty"`
	AllowedTools map[string][]string   `json:"confirmed_tools,omitempty"`
}

// safeName matches what can be a folder's name, and cannot pass for plugin:skill or name@marketplace.
// The length is checked apart, because a counted repeat of these classes takes milliseconds to compile.
func safeName(name string) bool {
	return utf8.RuneCountInString(name) <= 64 && nameLetters().MatchString(name)
}

var nameLetters = lazy.Regexp(`^[\pL\pN_][\pL\pN._-]*$`)

var notInName = lazy.Regexp(`[^\pL\pN._-]+`)

// nameFrom makes a name of a folder's, such as "my-notes" of "my notes".
func nameFrom(folder string) string {
	return strings.Trim(notInName().ReplaceAllString(folder, "-"), ".-")
}

// Pin is the start of the commit, or else of the content's hash.
func (r Record) Pin() string { return fmt.Sprintf("%.12s", cmp.Or(r.Commit, r.Hash)) }

// source returns where the next version comes from.
func (r Record) source() (source, error) {
	// ai-assist gives a marketplace no type, and anything the branch "main".
	if r.SourceType == Local || filepath.IsAbs(r.Source) || strings.HasPrefix(r.Source, "~") {
		dir, ok := folder(r.Source)
		if !ok {
			dir, ok = folder(strings.TrimSuffix(r.Source, "@"+r.Ref))
		}
		if !ok {
			return source{}, fmt.Errorf("there is no folder %s", r.Source)
		}
		return source{kind: Local, location: dir}, nil
	}
	s, err := parseRemote(r.Source)
	if err != nil {
		return s, err
	}
	if s.ref = cmp.Or(s.ref, r.Ref); s.kind == ClawHub && (s.ref == "main" || s.ref == "latest") {
		s.ref = ""
	}
	return s, s.check()
}

// A shelf holds one kind of thing: a file of records, and a folder of copies.
type shelf struct{ noun, file, listCommand string }

var (
	skillShelf  = shelf{"skill", "installed-skills.json", "steward skill list"}
	pluginShelf = shelf{"plugin", "installed-plugins.json", "steward plugin list"}
	marketShelf = shelf{"marketplace", "plugin-marketplaces.json", "steward plugin marketplace list"}
)

func (s shelf) key() string             { return s.noun + "s" }
func (s shelf) dir(h *home.Home) string { return h.Path("installed", s.key()) }

// An object is JSON whose keys are kept, whether or not they are understood.
type object = map[string]json.RawMessage

func (s shelf) decode(h *home.Home, text string) (file object, entries []json.RawMessage, err error) {
	if err := userfile.DecodeJSON(h.Path(s.file), text, &file); err != nil {
		return nil, nil, err
	}
	if file == nil {
		file = object{}
	}
	if list, ok := file[s.key()]; ok && json.Unmarshal(list, &entries) != nil {
		return nil, nil, userfile.Errorf(h.Path(s.file), 1, "%q must be a list", s.key())
	}
	return file, entries, nil
}

func (s shelf) entries(h *home.Home) ([]json.RawMessage, error) {
	text, err := userfile.Read(h.Path(s.file))
	if err != nil {
		return nil, err
	}
	_, entries, err := s.decode(h, text)
	return entries, err
}

// records reads the shelf. A bad record hides no other.
func (s shelf) records(h *home.Home) (records []Record, problems []error) {
	entries, err := s.entries(h)
	if err != nil {
		return nil, []error{err}
	}
	for i, entry := range entries {
		var r Record
		err := json.Unmarshal(entry, &r)
		if r.Copy != "" {
			r.Dir = filepath.Join(s.dir(h), r.Copy, r.Name) // the home may have moved
		}
		if err == nil && (r.Name == "" || !filepath.IsAbs(r.Dir)) {
			err = errors.New("it needs a name and an absolute cache_path")
		}
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %s %d: %w", h.Path(s.file), s.noun, i+1, err))
			continue
		}
		records = append(records, r)
	}
	return records, problems
}

// lookUp returns the zero Record if there is none of that name.
func (s shelf) lookUp(h *home.Home, name string) Record {
	records, _ := s.records(h) // a change begins by checking the file
	if i := slices.IndexFunc(records, func(r Record) bool { return r.Name == name }); i >= 0 {
		return records[i]
	}
	return Record{}
}

func (s shelf) get(h *home.Home, name string) (Record, error) {
	r := s.lookUp(h, name)
	if r.Name == "" {
		return r, fmt.Errorf("no %s %q is installed; see %s", s.noun, name, s.listCommand)
	}
	return r, nil
}

// put replaces or adds the record of that name. A nil r removes it.
func (s shelf) put(ctx context.Context, h *home.Home, name string, r *Record) error {
	return h.Edit(ctx, s.file, func(text string) (string, error) {
		file, entries, err := s.decode(h, text)
		if err != nil {
			return "", err
		}
		kept, old := []any{}, object{}
		for _, entry := range entries {
			var named struct{ Name string }
			if json.Unmarshal(entry, &named) != nil || named.Name != name {
				kept = append(kept, entry)
			} else if err := json.Unmarshal(entry, &old); err != nil {
				return "", err
			}
		}
		if r != nil {
			if err := r.overwrite(old); err != nil {
				return "", err
			}
			kept = append(kept, old)
		}
		if file[s.key()], err = json.Marshal(kept); err != nil {
			return "", err
		}
		data, err := json.MarshalIndent(file, "", "  ")
		return string(data) + "\n", err
	})
}

// overwrite sets the keys of a Record in entry, and leaves its others.
func (r Record) overwrite(entry object) error {
	for field := range reflect.TypeFor[Record]().Fields() {
		key, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		delete(entry, key)
	}
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, &entry)
}
