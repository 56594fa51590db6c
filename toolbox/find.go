package toolbox

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/steward/steward"
)

type searchArgs struct {
	Pattern string `json:"pattern"`
	Path    string `json:"path,omitempty"`
}

func (b *box) findTool() steward.Tool {
	const description = "Find paths by glob: *.md (at any depth) or src/**/*.go. Skips .git and node_modules unless named."
	return steward.Func("find_files", description, b.findFiles).ReadOnly()
}

func (b *box) findFiles(ctx context.Context, in searchArgs) (string, error) {
	if in.Pattern == "" || !doublestar.ValidatePattern(in.Pattern) {
		return "", fmt.Errorf("%q is not a valid glob; write one like *.md or src/**/*.{go,mod}", in.Pattern)
	}
	start, glob := splitGlob(in.Path, in.Pattern)
	return use(ctx, b, start, func(t *target) (string, error) {
		if err := t.needFolder(); err != nil {
			return "", err
		}
		p, label := b.newPage(b.MaxFinds), b.labeller()
		anyDepth, depth := strings.Contains(glob, "**"), strings.Count(glob, "/")
		w := walk{
			banned: t.banned,
			skip:   slices.DeleteFunc(slices.Clone(clutter), func(name string) bool { return namesFolder(glob, name) }),
			visit: func(dir folder, entry fs.FileInfo, rel string) error {
				if doublestar.MatchUnvalidated(glob, rel) && !p.add(label(dir, entry)+slashFor(entry)+"\n") {
					return fs.SkipAll
				}
				if !anyDepth && strings.Count(rel, "/") >= depth {
					return fs.SkipDir
				}
				return nil
			},
		}
		if err := w.run(ctx, t.dir, ""); err != nil {
			return "", err
		}
		return p.with(searchNotice(p), w.notice()), nil
	})
}

// splitGlob moves the fixed start of pattern into the folder to search. That
// saves walking elsewhere, and puts a start such as "../" or "/etc/" through
// the same check as any other path.
func splitGlob(dir, pattern string) (start, glob string) {
	pattern = cmp.Or(strings.TrimRight(pattern, "/"), "/*")
	if !strings.Contains(pattern, "/") {
		return cmp.Or(dir, "."), "**/" + pattern
	}
	base, glob := doublestar.SplitPattern(pattern)
	if dir == "" || path.IsAbs(base) || strings.HasPrefix(pattern, "~/") {
		return base, glob
	}
	if base == "." {
		return dir, glob
	}
	return strings.TrimSuffix(dir, "/") + "/" + base, glob
}

// namesFolder reports whether glob asks for what is inside a folder called name.
func namesFolder(glob, name string) bool {
	folders, _ := path.Split(glob)
	return slices.Contains(strings.FieldsFunc(folders, func(r rune) bool { return strings.ContainsRune("/{,}", r) }), name)
}

func slashFor(entry fs.FileInfo) string {
	if entry.IsDir() {
		return "/"
	}
	return ""
}

func searchNotice(p *page) string {
	switch {
	case p.full:
		return fmt.Sprintf("Showing the first %d matches. For the others, narrow the pattern or the path.", p.lines)
	case p.lines == 0:
		return "No matches."
	}
	return ""
}
