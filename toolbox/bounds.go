package toolbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/steward/steward/internal/base/access"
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

// A zone is an entry of Allowed or Denied as it stands now. Zones are made anew
// for each call, since the path may have appeared or been linked elsewhere.
type zone struct {
	given, path string      // before and after resolving links
	info        fs.FileInfo // nil if nothing is there
}

func zones(paths []string) []zone {
	zs, survey := make([]zone, 0, len(paths)), make(userfile.Survey, len(paths))
	for _, given := range paths {
		path, err := survey.Resolve(given)
		if err != nil {
			continue // a loop leads to nothing that could be allowed or denied
		}
		zs = append(zs, zone{given, path, survey.Lstat(path)})
	}
	return zs
}

// overrides reports whether the allowed zone z is an exception to a denied one.
// It must be written that way too, or a link could pass for an exception.
func (z zone) overrides(denied zone) bool {
	return z.path != denied.path && userfile.Within(z.path, denied.path) &&
		(userfile.Within(z.given, denied.given) || userfile.Within(z.given, denied.path))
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
func (b *box) admit(path, named string) (allowed string, _ bans, _ error) {
	denied := bans(zones(b.Denied))
	for _, z := range zones(b.Allowed) {
		if !userfile.Within(path, z.path) {
			continue
		}
		if bs := slices.DeleteFunc(slices.Clone(denied), z.overrides); !bs.cover(path) {
			return z.path, bs, nil
		}
	}
	if denied.cover(path) {
		return "", nil, errDenied
	}
	advice := "this leads outside the allowed paths; keep to " + strings.Join(b.Allowed, ", ")
	if len(b.Allowed) == 0 {
		advice = errDenied.Error()
	}
	return "", nil, &access.OutOfBoundsError{Path: path, Named: filepath.Clean(named), Advice: advice}
}
