// Package userfile reads and writes the files that people edit, as their
// editors save them.
package userfile

import (
	"errors"
	"fmt"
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
func Resolve(path string) (string, error) {
	const maxLinks = 40 // as on Linux
	done, todo := splitAbs(path)
	for links := 0; len(todo) > 0; {
		next := filepath.Join(done, todo[0])
		todo = todo[1:]
		link, err := os.Readlink(next)
		if err != nil {
			done = next // not a link; any other trouble shows when it is opened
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
