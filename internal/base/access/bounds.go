package access

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
)

// Bounds are the places that matter to a run. All have their links resolved.
type Bounds struct {
	Workspace string
	Scratch   string   // "", or a temporary folder that counts as part of the workspace
	Never     []string // out of reach, whatever is granted
	Exposed   []string // may be read wherever they are, even inside Never: skills' folders
	Sensitive []string // credentials: never part of the workspace, or of a wider grant
}

// Own returns the folders in which a run works.
func (b Bounds) Own() []string {
	if b.Scratch == "" {
		return []string{b.Workspace}
	}
	return []string{b.Scratch, b.Workspace}
}

// Locate returns where a path that a model wrote leads, as a [Need]'s Path and Named.
func (b Bounds) Locate(name string) (Need, error) {
	named, err := userfile.ExpandHome(name)
	if err != nil {
		return Need{}, err
	}
	if !filepath.IsAbs(named) {
		named = b.Workspace + "/" + named // not cleaned yet, since what ".." means depends on the links before it
	}
	path, err := userfile.Resolve(named)
	return Need{Path: path, Named: filepath.Clean(named)}, err
}

// Covering returns the entry of places that path is in, or "". It ignores
// letter case, as some file systems do.
func Covering(places []string, path string) string {
	path = strings.ToLower(path)
	if i := slices.IndexFunc(places, func(place string) bool { return userfile.Within(path, strings.ToLower(place)) }); i >= 0 {
		return places[i]
	}
	return ""
}

// An OutOfBoundsError is a file tool's refusal of a path that is not allowed to it.
type OutOfBoundsError struct {
	Path, Named string // as in Need
	Advice      string
}

func (e *OutOfBoundsError) Error() string { return e.Advice }
