package toolbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"slices"

	"github.com/steward/steward/internal/base/userfile"
)

// clutter names the folders that searches stay out of unless asked.
var clutter = []string{".git", "node_modules"}

// A walk visits everything below a folder in order of name. It follows no
// links, so it sees nothing twice and nothing that lies elsewhere.
type walk struct {
	banned bans
	skip   []string // names of folders not to enter
	// visit gets an entry of dir and its slash-separated path from the start.
	// It may return [fs.SkipDir] or [fs.SkipAll]; any other error is counted.
	visit func(dir folder, entry fs.FileInfo, rel string) error

	unreadable int
	stopped    bool
}

// run fails only if dir itself cannot be read, or ctx is done.
func (w *walk) run(ctx context.Context, dir folder, rel string) error {
	entries, err := dir.entries(w.banned)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if w.stopped || ctx.Err() != nil {
			break
		}
		switch err := w.step(ctx, dir, entry, path.Join(rel, entry.Name())); {
		case errors.Is(err, fs.SkipAll):
			w.stopped = true
		case err != nil && !errors.Is(err, fs.SkipDir):
			w.unreadable++
		}
	}
	return ctx.Err()
}

func (w *walk) step(ctx context.Context, dir folder, entry fs.FileInfo, rel string) error {
	if err := w.visit(dir, entry, rel); err != nil || !entry.IsDir() || slices.Contains(w.skip, entry.Name()) {
		return err
	}
	sub, err := dir.enter(entry)
	if err != nil {
		return err
	}
	defer sub.Close()
	return w.run(ctx, sub, rel)
}

func (w *walk) notice() string {
	if w.unreadable == 0 {
		return ""
	}
	return fmt.Sprintf("Files or folders that could not be read: %d.", w.unreadable)
}

// labeller returns a function that names an entry in a way that the model can
// pass to another tool: from Dir if it lies there, or else in full.
func (b *box) labeller() func(dir folder, entry fs.FileInfo) string {
	base, err := userfile.Resolve(b.Dir)
	return func(dir folder, entry fs.FileInfo) string {
		name := filepath.Join(dir.path, entry.Name())
		if err == nil && userfile.Within(name, base) {
			name, _ = filepath.Rel(base, name) // cannot fail for a path within base
		}
		return printable(name)
	}
}
