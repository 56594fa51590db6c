// Package userfile reads and writes the files that people edit, as their
// editors save them.
package userfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// ExpandHome replaces a leading "~" in path with the user's home folder.
func ExpandHome(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", fmt.Errorf("expanding %s: %w", path, err)
	}
	return home + path[1:], nil
}

// Abs expands a leading "~" and makes path absolute.
func Abs(path string) (string, error) {
	path, err := ExpandHome(path)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

const separator = string(filepath.Separator)

// Resolve follows every link in an absolute path. Unlike
// [filepath.EvalSymlinks], it takes a path that does not exist yet, and tells
// where a dangling link would put a file.
func Resolve(path string) (string, error) { return Survey{}.Resolve(path) }

// A Survey is one look at many paths, which asks the system about each name
// only once. It sees no later change, so it must not be kept.
type Survey map[string]fs.FileInfo

// Lstat describes what is at a clean, absolute path. It returns nil if nothing can be seen there.
func (s Survey) Lstat(path string) fs.FileInfo {
	info, seen := s[path]
	if !seen {
		if parent, seen := s[filepath.Dir(path)]; !seen || parent != nil {
			info, _ = os.Lstat(path) // any trouble shows when it is opened
		}
		s[path] = info
	}
	return info
}

// Resolve is the package's [Resolve].
func (s Survey) Resolve(path string) (string, error) {
	const maxLinks = 40 // as on Linux
	done, todo := splitAbs(path)
	for links := 0; len(todo) > 0; {
		next := filepath.Join(done, todo[0])
		todo = todo[1:]
		link := ""
		if info := s.Lstat(next); info != nil && info.Mode()&fs.ModeSymlink != 0 {
			link, _ = os.Readlink(next) // it may have been replaced by now
		}
		if link == "" {
			done = next
			continue
		}
		if links++; links > maxLinks {
			return "", errors.New("its symbolic links form a loop")
		}
		if !filepath.IsAbs(link) {
			link = done + separator + link
		}
		var names []string
		done, names = splitAbs(link)
		todo = append(names, todo...)
	}
	return done, nil
}

func splitAbs(path string) (root string, names []string) {
	volume := filepath.VolumeName(path)
	return volume + separator, strings.Split(filepath.ToSlash(path[len(volume):]), "/")
}

// Within reports whether path is dir or lies below it.
func Within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, separator)+separator)
}

// HasExt reports whether path has an extension such as ".md", in any letter case.
func HasExt(path, ext string) bool { return strings.EqualFold(filepath.Ext(path), ext) }
