package plugin

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/steward/steward/skill"
)

const skillFile = "SKILL.md"

// InstallSkill installs a skill from a source. If that has several, name picks one.
func (in Installer) InstallSkill(ctx context.Context, from, name string) (Outcome, error) {
	s, err := parseSource(from)
	if err != nil {
		return Outcome{}, err
	}
	return in.change(ctx, skillShelf, func(c *change) (Outcome, error) {
		d, has, err := c.stageSkill(ctx, s, name)
		if err != nil {
			return Outcome{}, err
		}
		old, err := c.replaceable(d)
		if err != nil {
			return Outcome{}, fmt.Errorf("%w; uninstall it first", err)
		}
		return c.install(ctx, d, has, old)
	})
}

// UpdateSkill installs what a skill's source has now.
func (in Installer) UpdateSkill(ctx context.Context, name string) (Outcome, error) {
	return in.change(ctx, skillShelf, func(c *change) (Outcome, error) {
		old, err := skillShelf.get(in.Home, name)
		if err != nil {
			return Outcome{}, err
		}
		s, err := old.source()
		if err != nil {
			return Outcome{}, notUpdated(old, err)
		}
		d, has, err := c.stageSkill(ctx, s, name)
		if err != nil {
			return Outcome{}, notUpdated(old, err)
		}
		return c.install(ctx, d, has, old)
	})
}

// UninstallSkill removes a skill, and the copy that was made of it.
func (in Installer) UninstallSkill(ctx context.Context, name string) (Outcome, error) {
	return in.uninstall(ctx, skillShelf, name)
}

func notUpdated(r Record, err error) error {
	return fmt.Errorf("%s is left as it was: %w", r.Name, err)
}

func (c *change) stageSkill(ctx context.Context, s source, name string) (*draft, contents, error) {
	t, err := c.fetch(ctx, s)
	if err != nil {
		return nil, contents{}, err
	}
	// The record keeps the whole source, so an update finds a skill that has moved within it.
	if t.dir, name, err = findSkill(t, name); err != nil {
		return nil, contents{}, err
	}
	d, err := c.stage(ctx, t, name)
	if err != nil {
		return nil, contents{}, err
	}
	found, err := readSkill(d.Record)
	d.notices = append(d.notices, found.Warnings...)
	return d, contents{skills: []skill.Skill{found}}, err
}

func readSkill(r Record) (skill.Skill, error) {
	s, err := skill.Read(filepath.Join(r.Dir, skillFile))
	s.Name = r.Name
	return s, err
}

// findSkill returns the folder and name of the wanted skill, or else of the only one.
func findSkill(t tree, want string) (dir, name string, err error) {
	dirs, problems := skillsIn(t)
	names := sortedKeys(dirs)
	if want == "" && len(names) == 1 {
		want = names[0]
	}
	switch dir, ok := dirs[want]; {
	case ok:
		return dir, want, nil
	case len(names) == 0:
		err = fmt.Errorf("%s has no usable %s", t.source, skillFile)
	case want == "":
		err = fmt.Errorf("%s has several skills; put one of these after it: %s", t.source, strings.Join(names, ", "))
	default:
		err = fmt.Errorf("%s has no skill %q, only %s", t.source, want, strings.Join(names, ", "))
	}
	return "", "", errors.Join(err, problems)
}

// skillsIn returns the folders of a tree's skills, by name. Repositories often
// repeat a skill for each assistant, so the shortest path wins.
func skillsIn(t tree) (dirs map[string]string, problems error) {
	dirs = map[string]string{}
	err := filepath.WalkDir(t.dir, func(dir string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		if dir != t.dir && (entry.Name() == ".git" || entry.Name() == "node_modules") {
			return fs.SkipDir
		}
		path := filepath.Join(dir, skillFile)
		if _, err := t.resolve(path); err != nil {
			return nil // not a skill, but there may be some below
		}
		if s, err := skill.Read(path); err != nil {
			problems = errors.Join(problems, err)
		} else if other, ok := dirs[nameFrom(s.Name)]; !ok || len(dir) < len(other) {
			dirs[nameFrom(s.Name)] = dir
		}
		return fs.SkipDir
	})
	return dirs, errors.Join(problems, err)
}
