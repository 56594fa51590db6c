package event

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/steward/steward/internal/base/userfile"
)

// A place is a trigger's path, split where its first wildcard is.
type place struct {
	base string // absolute, with links as the user wrote them
	glob string // below base; if empty, base is a file or a folder
}

func placeOf(sub Subscription) (place, error) {
	p, rest := place{base: sub.Dir}, sub.Trigger.Path
	if filepath.IsAbs(rest) {
		p.base = "/"
	} else if rest == "~" || strings.HasPrefix(rest, "~/") {
		home, err := userfile.ExpandHome("~")
		if err != nil {
			return place{}, err
		}
		p.base, rest = home, rest[1:]
	}
	for rest != "" {
		name, after, _ := strings.Cut(rest, "/")
		next := filepath.Join(p.base, name)
		if strings.ContainsAny(name, `*?[{\`) && !exists(next) { // "Photos [2024]" is a name
			p.glob = filepath.Clean(rest)
			break
		}
		p.base, rest = next, after
	}
	if !doublestar.ValidatePattern(p.glob) {
		return place{}, fmt.Errorf(`the path %q of %s is no valid glob: close each [ and {, or put \ before it`, sub.Trigger.Path, sub.Name)
	}
	var err error
	p.base, err = filepath.Abs(p.base)
	return p, err
}

// A target is a place that is watched. Its methods take paths without links.
type target struct {
	place
	subscriptions []Subscription
	root          string   // base with its links resolved
	anchors       []string // the folders in which root, or a link to it, can come and go
	err           error    // why it is not watched, or not all of it
}

// matches reports whether a change to the file concerns t.
func (t *target) matches(file string) bool {
	rel, ok := below(file, t.root)
	switch {
	case !ok:
		return file == t.root && t.glob == ""
	case isScratch(rel) && !isScratch(t.glob):
		return false
	case t.glob == "":
		return !strings.Contains(rel, "/")
	default:
		return doublestar.MatchUnvalidated(t.glob, rel) && !t.skips(rel)
	}
}

// reaches reports whether a file that matches could be in or below dir.
func (t *target) reaches(dir string) bool {
	rel, ok := below(dir, t.root)
	if !ok || t.skips(rel) {
		return dir == t.root
	}
	levels := strings.Split(t.glob, "/")
	for i, name := range strings.Split(rel, "/") {
		if strings.Contains(levels[i], "**") || !doublestar.ValidatePattern(levels[i]) { // as in {a,b/c}
			return true
		}
		if i == len(levels)-1 || !doublestar.MatchUnvalidated(levels[i], name) {
			return false
		}
	}
	return true
}

// skips keeps wildcards out of .git, which even "git status" writes to.
func (t *target) skips(rel string) bool {
	return strings.Contains("/"+rel+"/", "/.git/") && !strings.Contains(t.glob, ".git/")
}

// dependsOn reports whether path is t's root or on the way to it.
func (t *target) dependsOn(path string) bool {
	return userfile.Within(t.root, path) || userfile.Within(t.base, path)
}

// spell returns a file's path as the trigger spells it.
func (t *target) spell(file string) string {
	return filepath.Join(t.base, strings.TrimPrefix(file, t.root))
}

// below returns the rest of a path that lies under dir. Both must be clean.
func below(path, dir string) (rel string, ok bool) {
	if rel, ok = strings.CutPrefix(path, strings.TrimSuffix(dir, "/")); !ok || len(rel) < 2 {
		return "", false
	}
	return strings.CutPrefix(rel, "/")
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

// nearestFolder returns the closest folder above path that exists.
func nearestFolder(path string) string {
	for {
		path = filepath.Dir(path)
		if info, err := os.Stat(path); err == nil && info.IsDir() || path == "/" {
			return path
		}
	}
}

// The names of files on their way to becoming another, and of editors' own.
var (
	partialSuffixes = []string{".part", ".partial", ".crdownload", ".opdownload", ".download", ".tmp"}
	scratchSuffixes = []string{"~", ".swp", ".swo", ".swx", ".kate-swp", ".crswap", "___jb_tmp___", "___jb_old___"}
	scratchPrefixes = []string{".#", ".~lock.", "~$", ".goutputstream-", ".com.google.Chrome.", ".org.chromium.", ".DS_Store"}
)

func isPartial(path string) bool {
	return slices.Contains(partialSuffixes, strings.ToLower(filepath.Ext(path)))
}

func isScratch(path string) bool {
	name := filepath.Base(path)
	return isPartial(name) ||
		name == "4913" || // Vim's test of whether it may write
		strings.HasPrefix(name, "#") && strings.HasSuffix(name, "#") ||
		slices.ContainsFunc(scratchSuffixes, func(s string) bool { return strings.HasSuffix(name, s) }) ||
		slices.ContainsFunc(scratchPrefixes, func(s string) bool { return strings.HasPrefix(name, s) })
}
