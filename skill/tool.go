package skill

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"strings"

	"github.com/steward/steward"
)

// maxListed limits a list of names or files in a result.
const maxListed = 50

type useArgs struct {
	Name string `json:"name"`
}

// Tool returns use_skill, which gives the model a skill's body, its folder and
// the names of the files bundled there. To read those, the model needs another
// tool. The definition is the same whatever the skills are.
func Tool(skills []Skill) steward.Tool {
	skills = forModel(skills)
	return steward.Func("use_skill", "Get a skill's instructions.", func(_ context.Context, in useArgs) (string, error) {
		var names []string
		for _, s := range skills {
			if s.Name == in.Name {
				return s.instructions(), nil
			}
			names = append(names, s.Name)
		}
		if len(names) == 0 {
			return "", fmt.Errorf("there is no skill %q, nor any other", in.Name)
		}
		return "", fmt.Errorf("there is no skill %q; choose from %s", in.Name, listed(names, ", "))
	}).ReadOnly()
}

// instructions is the skill as a model gets it.
func (s Skill) instructions() string {
	text := fmt.Sprintf("<skill name=%q>\n%s\n</skill>", s.Name, s.Body)
	if s.Dir == "" {
		return text
	}
	text += "\nThe skill's paths are relative to its folder, " + s.Dir
	if files := s.bundled(); len(files) > 0 {
		text += "\nFiles there:\n" + listed(files, "\n")
	}
	return text
}

// bundled returns the skill's other files. It stops at one more than can be listed.
func (s Skill) bundled() (files []string) {
	// A folder that cannot be read is passed over: the body is of use without it.
	_ = fs.WalkDir(os.DirFS(s.Dir), ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == "." || path == fileName {
			return nil
		}
		name := entry.Name()
		clutter := strings.HasPrefix(name, ".") || name == "node_modules" || name == "__pycache__"
		switch {
		case clutter && entry.IsDir():
			return fs.SkipDir
		case !clutter && !entry.IsDir():
			files = append(files, path)
		}
		if len(files) > maxListed {
			return fs.SkipAll
		}
		return nil
	})
	return files
}

func listed(items []string, separator string) string {
	if len(items) > maxListed {
		return strings.Join(items[:maxListed], separator) + separator + "and more"
	}
	return strings.Join(items, separator)
}
