package toolbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/userfile"
)

const separator = string(filepath.Separator)

var errDenied = errors.New("this path is off limits to the file tools; do without it")

// abs makes name absolute without cleaning it, since the meaning of ".."
// depends on the links before it.
func (b *box) abs(name string) (string, error) {
	path, err := userfile.ExpandHome(name)
	if err != nil || filepath.IsAbs(path) {
		return path, err
	}
	return b.Dir + separator + path, nil
}

// resolve follows every link in an absolute path. Unlike
// [filepath.EvalSymlinks], it takes a path that does not exist yet, and tells
// where a dangling link would put a file.
func resolve(path string) (string, error) {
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

// within reports whether path is dir or lies below it.
func within(path, dir string) bool {
	return path == dir || strings.HasPrefix(path, strings.TrimSuffix(dir, separator)+separator)
}

// A zone is an entry of Allowed or Denied as it stands now. Zones are made anew
// for each call, since the path may have appeared or been linked elsewhere.
type zone struct {
	given, path string      // before and after resolving links
	info        fs.FileInfo // nil if nothing is there
}

func zones(paths []string) []zone {
	var zs []zone
	for _, given := range paths {
		path, err := resolve(given)
		if err != nil {
			continue // a loop leads to nothing that could be allowed or denied
		}
		info, _ := os.Lstat(path)
		zs = append(zs, zone{given, path, info})
	}
	return zs
}

// overrides reports whether the allowed zone z is an exception to a denied one.
// It must be written that way too, or a link could pass for an exception.
func (z zone) overrides(denied zone) bool {
	return z.path != denied.path && within(z.path, denied.path) &&
		(within(z.given, denied.given) || within(z.given, denied.path))
}

// bans are the denied zones that apply inside some allowed one.
type bans []zone

// hit reports whether path, described by info, is itself one of the zones.
// Names alone would not do: some file systems ignore case, or show one folder
// in two places.
func (bs bans) hit(path string, info fs.FileInfo) bool {
	return slices.ContainsFunc(bs, func(z zone) bool {
		if z.info == nil {
			return strings.EqualFold(path, z.path)
		}
		return path == z.path || os.SameFile(info, z.info)
	})
}

// cover reports whether path is in or below one of the zones.
func (bs bans) cover(path string) bool {
	for len(bs) > 0 {
		if info, _ := os.Lstat(path); bs.hit(path, info) {
			return true
		}
		if path == filepath.Dir(path) {
			break
		}
		path = filepath.Dir(path)
	}
	return false
}

// admit finds the allowed path that lets a tool use the resolved path, and the
// bans that a search from there must keep to.
func (b *box) admit(path string) (allowed string, _ bans, _ error) {
	denied := bans(zones(b.Denied))
	for _, z := range zones(b.Allowed) {
		if !within(path, z.path) {
			continue
		}
		if bs := slices.DeleteFunc(slices.Clone(denied), z.overrides); !bs.cover(path) {
			return z.path, bs, nil
		}
	}
	if len(b.Allowed) == 0 || denied.cover(path) {
		return "", nil, errDenied
	}
	return "", nil, fmt.Errorf("this leads outside the allowed paths; keep to %s", strings.Join(b.Allowed, ", "))
}
