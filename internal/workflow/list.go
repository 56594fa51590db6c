package workflow

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/internal/home"
)

// List describes the scripts in the workspace, the home, and their folders
// "workflows" and "goals", under the names by which [Locate] finds them. Links
// are left out, since they may lead to files that need approval.
func List(h *home.Home, workspace string) ([]Summary, error) {
	list := []Summary{}
	for _, root := range []string{workspace, h.Dir} {
		for _, folder := range []string{"", "workflows", "goals"} {
			names, err := scriptsIn(root, folder)
			if err != nil {
				return nil, err
			}
			for _, name := range names {
				if slices.ContainsFunc(list, func(s Summary) bool { return s.File == name }) {
					continue
				}
				program, err := Load(filepath.Join(root, name))
				summary, err := Summarize(name, program, err)
				if err != nil {
					return nil, err
				}
				list = append(list, summary)
			}
		}
	}
	return list, nil
}

func scriptsIn(root, folder string) (names []string, err error) {
	if root, err = userfile.Resolve(root); err != nil {
		return nil, err
	}
	dir := filepath.Join(root, folder)
	if info, err := os.Lstat(dir); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
		return nil, nil
	}
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if entry.Type().IsRegular() && userfile.HasExt(entry.Name(), ".awl") {
			names = append(names, filepath.Join(folder, entry.Name()))
		}
	}
	return names, err
}
