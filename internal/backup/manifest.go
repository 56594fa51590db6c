package backup

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"strings"
	"time"
)

// format changes only when an older program would misread an archive.
const format = 1

// Limits on what an archive may unpack to.
const (
	maxManifest = 64 << 20
	maxEntries  = 200_000
	freeBytes   = 256 << 20
	maxRatio    = 100 // to its own size, beyond freeBytes
)

func allowance(archiveSize int64) int64 { return freeBytes + maxRatio*archiveSize }

// An Origin says where and when an archive was made.
type Origin struct {
	Created    time.Time `json:"created"`
	Version    string    `json:"version"`
	Bot        string    `json:"bot"`
	Home       string    `json:"home"`
	ReportsDir string    `json:"reports_dir"`
	Secrets    bool      `json:"with_secrets"`
}

// A manifest is an archive's first file, and lists the others in their order.
type manifest struct {
	Format int `json:"format"`
	Origin
	Missing []Secret `json:"missing_secrets"`
	Entries []entry  `json:"files"`
	Links   []link   `json:"links,omitempty"`
}

type entry struct {
	Name     string      `json:"name"`
	Size     int64       `json:"size"`
	Mode     fs.FileMode `json:"mode"`
	Modified time.Time   `json:"modified"`
	SHA256   string      `json:"sha256"`
}

// A link leads from one file of an installed plugin to another, as in node_modules/.bin.
// It is no entry of the tar file, so nothing can be unpacked through it.
type link struct {
	Name   string `json:"name"`
	Target string `json:"target"`
}

// staysInside relies on the target being clean: with every ".." at its start, none can follow another link.
func (l link) staysInside() bool {
	dir := copyOf(l.Name)
	return dir != "" && !path.IsAbs(l.Target) && l.Target == path.Clean(l.Target) && !strings.ContainsAny(l.Target, "\\\x00") &&
		strings.HasPrefix(path.Join(path.Dir(l.Name), l.Target)+"/", dir)
}

func newerError(m manifest) error {
	return fmt.Errorf("the backup was made by a newer Steward (%s); upgrade Steward", cmp.Or(m.Version, "of unknown version"))
}

// check refuses a manifest that could write outside a home and its reports, or more than so many bytes.
func (m manifest) check(allowed int64) error {
	if m.Format < 1 {
		return fmt.Errorf("its %s has no format", manifestName)
	} else if len(m.Entries)+len(m.Links) > maxEntries {
		return fmt.Errorf("it has more than %d files", maxEntries)
	}
	names := map[string]bool{}
	admit := func(name string) error {
		if !permitted(name) || names[name] {
			return fmt.Errorf("it may not hold a file named %q", name)
		}
		names[name] = true
		return nil
	}
	for _, e := range m.Entries {
		if err := admit(e.Name); err != nil {
			return err
		}
		if e.Size < 0 || e.Size > allowed {
			return fmt.Errorf("it would unpack to more than %d MB plus %d times its size", freeBytes>>20, maxRatio)
		} else if e.Name == databaseName && e.Size == 0 {
			return fmt.Errorf("its %s is empty", databaseName)
		}
		allowed -= e.Size
	}
	for _, l := range m.Links {
		if err := admit(l.Name); err != nil {
			return err
		} else if !l.staysInside() {
			return fmt.Errorf("the link %q leads to %q", l.Name, l.Target)
		}
	}
	folded := map[string]bool{} // as some disks would have them
	for _, l := range m.Links {
		folded[strings.ToLower(l.Name)] = true
	}
	for name := range names {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if names[dir] || folded[strings.ToLower(dir)] {
				return fmt.Errorf("%q is in %q, which is no folder", name, dir)
			}
		}
	}
	if !names[databaseName] {
		return fmt.Errorf("it has no %s", databaseName)
	}
	return nil
}

func permitted(name string) bool {
	const longest = 4096
	if !fs.ValidPath(name) || len(name) > longest || strings.Contains(name, "\x00") {
		return false
	}
	if rest, ok := strings.CutPrefix(name, homePrefix); ok {
		return classOf(rest) != local
	}
	return name == databaseName || strings.HasPrefix(name, reportsPrefix)
}

func (m manifest) summary(file string, size int64) Summary {
	s := Summary{Path: file, Bytes: size, Origin: m.Origin, Missing: append([]Secret{}, m.Missing...), Notes: []string{}}
	for _, e := range m.Entries {
		if strings.HasPrefix(e.Name, homePrefix) {
			s.Files++
		} else if strings.HasPrefix(e.Name, reportsPrefix) {
			s.Reports++
		}
	}
	return s
}
