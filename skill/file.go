package skill

import (
	"cmp"
	"strings"

	"github.com/steward/steward/internal/base/frontmatter"
	"github.com/steward/steward/internal/base/userfile"
)

// A file is a skill as it is written, before any default is filled in.
type file struct {
	Skill
	lines map[string]int // where each key stands; nil if there is no front matter
}

func (f *file) line(key string) int { return cmp.Or(f.lines[strings.ToLower(key)], 1) }

func (f *file) warn(key, format string, args ...any) {
	f.Warnings = append(f.Warnings, userfile.Errorf(f.Path, f.line(key), format, args...).Error())
}

func readFile(path string) (*file, error) {
	path, err := userfile.Abs(path)
	if err != nil {
		return nil, err
	}
	text, err := userfile.ReadExisting(path)
	if err != nil {
		return nil, err
	}
	document, err := frontmatter.Parse(path, text)
	if err != nil {
		return nil, err
	}
	f := &file{Skill: Skill{Path: path, Body: document.Body}}
	if document.Fields != nil {
		f.lines = map[string]int{}
	}
	for _, field := range document.Fields {
		f.lines[strings.ToLower(field.Key)] = field.Line
		if err := f.set(field); err != nil {
			return nil, userfile.Errorf(path, field.Line, "%s %w", field.Key, err)
		}
	}
	return f, nil
}

func (f *file) set(field frontmatter.Field) (err error) {
	switch strings.ToLower(field.Key) {
	case "name":
		f.Name = field.Text()
	case "description":
		f.Description = field.Text()
	case "argument-hint":
		f.ArgumentHint = field.Text()
	case "allowed-tools":
		f.AllowedTools = field.List()
	case "user-invocable":
		var invocable bool
		invocable, err = field.Bool()
		f.ModelOnly = !invocable
	case "disable-model-invocation":
		f.UserOnly, err = field.Bool()
	case "license", "compatibility", "metadata": // part of the format, and meant for people
	default:
		f.warn(field.Key, "the key %q is ignored", field.Key)
	}
	return err
}
