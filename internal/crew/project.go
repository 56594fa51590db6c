package crew

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
)

// maxProject is how many bytes the notes and commands of one may have.
const maxProject = 6000

// A Project is a folder of code, with what a programmer should know about it.
type Project struct {
	Name  string `json:"name"`
	Path  string `json:"path"`
	Notes string `json:"notes"`
	Build string `json:"build"`
	Test  string `json:"test"`
}

// Projects are in the order in which they were added.
type Projects []Project

var projectsFile = list[Projects, Project]{"state/projects.json", "Folders that the programmer knows", checkProjects}

// Projects returns the registered projects.
func (s State) Projects() (Projects, error) { return projectsFile.read(s) }

func checkProjects(f file, all Projects) error {
	for i, p := range all {
		path, err := userfile.ExpandHome(p.Path)
		if err != nil || p.Name == "" || !filepath.IsAbs(path) {
			return f.errorAt(cmp.Or(p.Path, p.Name, "items"), fmt.Errorf("item %d needs a name and an absolute path", i+1))
		}
		all[i].Path = path
	}
	return nil
}

func (all Projects) find(name string) (int, error) {
	i := slices.IndexFunc(all, func(p Project) bool { return strings.EqualFold(p.Name, name) })
	if i < 0 {
		return i, fmt.Errorf("there is no project named %q; see steward projects list", name)
	}
	return i, nil
}

// Named returns one project.
func (all Projects) Named(name string) (Project, error) {
	i, err := all.find(name)
	if err != nil {
		return Project{}, err
	}
	return all[i], nil
}

// For returns the project that a workspace is in, and then those that a request names.
func (all Projects) For(workspace, request string) (found Projects) {
	var here Project
	for _, p := range all {
		if dir := resolved(p.Path); userfile.Within(resolved(workspace), dir) && (here.Path == "" || userfile.Within(dir, resolved(here.Path))) {
			here = p
		}
	}
	if here.Path != "" {
		found = append(found, here)
	}
	words := strings.Fields(request)
	for _, p := range all {
		names := func(word string) bool { return strings.Trim(slug(strings.TrimSuffix(word, "'s")), ".") == slug(p.Name) }
		if p != here && slices.ContainsFunc(words, names) {
			found = append(found, p)
		}
	}
	return found
}

// resolved leaves a path as it is if its links lead nowhere. It is then only compared.
func resolved(path string) string {
	if target, err := userfile.Resolve(path); err == nil {
		return target
	}
	return path
}

// Prompt is what a model is told of the project.
func (p Project) Prompt() string {
	lines := []string{fmt.Sprintf("The user's project %s is in %s.", p.Name, p.Path)}
	for _, part := range [][2]string{{"Build with", p.Build}, {"Test with", p.Test}, {"Their notes", p.Notes}} {
		if part[1] != "" {
			lines = append(lines, part[0]+": "+part[1])
		}
	}
	return strings.Join(lines, "\n")
}

// AddProject registers a folder, or finds it registered, and has change fill in the rest.
func (s State) AddProject(ctx context.Context, dir string, change func(*Project)) (p Project, _ error) {
	dir, err := userfile.Abs(dir)
	if err != nil {
		return p, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return p, fmt.Errorf("%s is not a folder", dir)
	}
	err = projectsFile.edit(ctx, s, func(all Projects, items []object) ([]object, error) {
		i := slices.IndexFunc(all, func(p Project) bool { return resolved(p.Path) == resolved(dir) })
		if i < 0 {
			i, all, items = len(all), append(all, Project{Name: filepath.Base(dir), Path: dir}), append(items, object{})
		}
		p = all[i]
		change(&p)
		p.Name = slug(p.Name)
		switch other, err := slices.Delete(all, i, i+1).Named(p.Name); {
		case p.Name == "":
			return nil, fmt.Errorf("%s needs a name with a letter or a digit; give one with --name", dir)
		case err == nil:
			return nil, fmt.Errorf("the name %s is taken by %s; give another with --name", p.Name, other.Path)
		case len(p.Notes)+len(p.Build)+len(p.Test) > maxProject:
			return nil, fmt.Errorf("the notes and commands may have %d bytes; keep the rest in a file of the project, and name that", maxProject)
		}
		items[i].merge(p)
		return items, nil
	})
	return p, err
}

// RemoveProject forgets a project, and leaves its folder alone.
func (s State) RemoveProject(ctx context.Context, name string) (p Project, _ error) {
	err := projectsFile.edit(ctx, s, func(all Projects, items []object) ([]object, error) {
		i, err := all.find(name)
		if err != nil {
			return nil, err
		}
		p = all[i]
		return slices.Delete(items, i, i+1), nil
	})
	return p, err
}
