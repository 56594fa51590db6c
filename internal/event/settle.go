package event

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// abandonedAfter is how long a partial file that does not grow holds back a
// sibling that has content. Some program may have left it behind for good.
const abandonedAfter = time.Minute

// A stamp tells one version of a file from another.
type stamp struct{ size, modified int64 }

// stampOf returns false for anything but a regular file.
func stampOf(path string) (stamp, bool) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return stamp{}, false
	}
	return stamp{info.Size(), info.ModTime().UnixNano()}, true
}

// A change is a file that has been written, and has then been left alone.
type change struct {
	path    string
	size    int64
	created bool
}

// A settler turns the many steps of saving a file into one change.
type settler struct {
	quiet time.Duration
	alarm <-chan time.Time // rings when settled should be called; nil while nothing is due

	known    map[string]stamp // as first seen or last reported
	pending  map[string]pendingFile
	held     map[string][]string // empty files that wait for a download, by family
	partials map[string][]string // by family
}

type pendingFile struct {
	stamp stamp
	due   time.Time
}

func newSettler(quiet time.Duration) *settler {
	return &settler{
		quiet: quiet, known: map[string]stamp{}, pending: map[string]pendingFile{},
		held: map[string][]string{}, partials: map[string][]string{},
	}
}

// touch notes that a file was written, replaced or removed just now.
func (s *settler) touch(path string) {
	now, _ := stampOf(path)
	s.pending[path] = pendingFile{now, time.Now().Add(s.quiet)}
	if s.alarm == nil {
		s.alarm = time.After(s.quiet)
	}
}

// compare touches a file if it is not as it was.
func (s *settler) compare(path string) {
	if now, _ := stampOf(path); now != s.known[path] {
		s.touch(path)
	}
}

// remember notes a file that was there before anyone listened.
func (s *settler) remember(path string) {
	_, known := s.known[path]
	_, pending := s.pending[path]
	if now, ok := stampOf(path); ok && !known && !pending {
		s.known[path] = now
	}
}

// notePartial notes that a partial file has come or gone.
func (s *settler) notePartial(path string) {
	key := family(path)
	s.partials[key] = slices.DeleteFunc(s.partials[key], func(p string) bool { return p == path })
	if exists(path) {
		s.partials[key] = append(s.partials[key], path)
		return
	}
	if len(s.partials[key]) == 0 {
		delete(s.partials, key)
	}
	for _, waiting := range s.held[key] {
		s.touch(waiting)
	}
	delete(s.held, key)
}

// family is a path up to the first dot in its name, which a file shares with
// its partial siblings.
func family(path string) string {
	dir, name := filepath.Split(path)
	stem, _, _ := strings.Cut(name, ".")
	return dir + stem
}

// downloading reports whether a partial sibling is about to replace the file.
func (s *settler) downloading(path string, empty bool) bool {
	return slices.ContainsFunc(s.partials[family(path)], func(partial string) bool {
		final := strings.TrimSuffix(partial, filepath.Ext(partial))
		now, ok := stampOf(partial)
		if empty { // a.pdf may also hold the place of a.Xy3z.pdf.part
			return ok && partial != path && filepath.Ext(final) == filepath.Ext(path)
		}
		return ok && final == path && time.Since(time.Unix(0, now.modified)).Abs() < abandonedAfter
	})
}

// settled returns the files that have come to rest, oldest first.
func (s *settler) settled() []change {
	var due []string
	now := time.Now()
	for path, p := range s.pending {
		if !p.due.After(now) {
			due = append(due, path)
		}
	}
	slices.SortFunc(due, func(a, b string) int { return cmp.Or(s.pending[a].due.Compare(s.pending[b].due), cmp.Compare(a, b)) })

	var changes []change
	for _, path := range due {
		if c, ok := s.settle(path); ok {
			changes = append(changes, c)
		}
	}

	s.alarm = nil
	if len(s.pending) > 0 {
		wait := s.quiet
		for _, p := range s.pending {
			wait = min(wait, time.Until(p.due))
		}
		s.alarm = time.After(max(wait, s.quiet/20)) // a flood is settled in batches
	}
	return changes
}

func (s *settler) settle(path string) (change, bool) {
	before := s.pending[path].stamp
	delete(s.pending, path)
	now, ok := stampOf(path)
	switch waits := ok && s.downloading(path, now.size == 0); {
	case !ok:
		delete(s.known, path)
	case waits && now.size == 0:
		if key := family(path); !slices.Contains(s.held[key], path) {
			s.held[key] = append(s.held[key], path)
		}
	case waits || now != before:
		s.touch(path)
	default:
		key := family(path)
		if s.held[key] = slices.DeleteFunc(s.held[key], func(p string) bool { return p == path }); len(s.held[key]) == 0 {
			delete(s.held, key)
		}
		_, existed := s.known[path]
		s.known[path] = now
		return change{path, now.size, !existed}, true
	}
	return change{}, false
}
