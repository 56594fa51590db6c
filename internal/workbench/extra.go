package workbench

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/clip"
	"github.com/steward/steward/internal/base/userfile"
	"github.com/steward/steward/toolbox"
)

// maxLine is how many bytes of a line search_in_file shows.
const maxLine = 500

type pathArgs struct {
	Path string `json:"path"`
}

type searchArgs struct {
	Path       string `json:"path"`
	Pattern    string `json:"pattern"`
	MaxResults uint16 `json:"max_results,omitempty"`
	LineStart  int    `json:"line_start,omitempty" jsonschema:"negative counts from the end"`
	LineEnd    int    `json:"line_end,omitempty"`
}

type thought struct {
	Thought string `json:"thought"`
}

// Extras returns the tools that are too rarely needed to be declared.
func (b *Bench) Extras() []access.Tool {
	makeDir := steward.Func("create_directory", "Create a folder, with its parents.", b.createDirectory)
	makeDir.Effect = steward.EffectUndoable
	return []access.Tool{
		{Tool: makeDir, Need: access.NeedOf(func(in pathArgs) (access.Need, error) {
			return b.pathNeed(steward.EffectUndoable, "Create the folder", in.Path)
		})},
		{
			Tool: b.Marking(steward.Func("search_in_file", "Search a range of lines of one file, such as the end of a log, for a regular expression.", b.searchInFile).ReadOnly()),
			Need: access.NeedOf(func(in searchArgs) (access.Need, error) { return b.pathNeed(steward.EffectRead, "Search", in.Path) }),
		},
		{Tool: steward.Func("think", "A scratchpad, to reason or plan step by step. It has no effect.",
			func(context.Context, thought) (string, error) { return "Noted.", nil }).ReadOnly()},
	}
}

func (b *Bench) pathNeed(effect steward.Effect, verb, name string) (access.Need, error) {
	need, err := b.Bounds.Locate(name)
	need.Effect, need.Show = effect, func() string { return verb + " " + need.Path }
	return need, err
}

// granted returns the path that the gate has seen, unless a link has appeared on it since.
func granted(ctx context.Context) (string, error) {
	path := access.DeskOf(ctx).Granted().Path
	if now, err := userfile.Resolve(path); err != nil || now != path {
		return "", fmt.Errorf("%s has just changed; try again", path)
	}
	return path, nil
}

func (b *Bench) createDirectory(ctx context.Context, in pathArgs) (string, error) {
	path, err := granted(ctx)
	if err != nil {
		return "", err
	}
	var missing []string
	for dir := path; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
			break
		}
		missing = slices.Insert(missing, 0, dir)
	}
	if len(missing) > 0 {
		if err := b.record(ctx, toolbox.Change{Path: path + "/", NewDirs: missing}); err != nil {
			return "", err
		}
	}
	return "The folder " + in.Path + " exists now.", os.MkdirAll(path, 0o755)
}

func (b *Bench) searchInFile(ctx context.Context, in searchArgs) (string, error) {
	pattern, err := regexp.Compile(in.Pattern)
	if err != nil {
		return "", err
	}
	path, err := granted(ctx)
	if err != nil {
		return "", err
	}
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NOFOLLOW|syscall.O_NONBLOCK, 0)
	if err != nil {
		return "", err
	}
	defer f.Close()
	if info, err := f.Stat(); err != nil || !info.Mode().IsRegular() {
		return "", errors.Join(err, fmt.Errorf("%s is not a regular file; for a folder, use grep", in.Path))
	}
	if in.LineStart < 0 || in.LineEnd < 0 {
		total := 0
		if err := eachLine(ctx, f, func(n int, _ string) bool { total = n; return true }); err != nil {
			return "", err
		}
		for _, line := range []*int{&in.LineStart, &in.LineEnd} {
			if *line < 0 {
				*line = max(1, total+1+*line)
			}
		}
	}

	var found []string
	err = eachLine(ctx, f, func(n int, line string) bool {
		switch {
		case in.LineEnd > 0 && n > in.LineEnd:
			return false
		case n < in.LineStart || !pattern.MatchString(line):
			return true
		case len(found) == cmp.Or(int(in.MaxResults), 100):
			found = append(found, fmt.Sprintf("[There are more; continue with line_start=%d.]", n))
			return false
		}
		found = append(found, fmt.Sprintf("%d:%s", n, strings.ToValidUTF8(clip.To(b.Secrets.Mask(line), maxLine), "")))
		return true
	})
	return cmp.Or(strings.Join(found, "\n"), "No matches."), err
}

func eachLine(ctx context.Context, f *os.File, visit func(n int, line string) bool) error {
	lines := bufio.NewScanner(io.NewSectionReader(f, 0, 1<<62))
	lines.Buffer(nil, maxChanged)
	for n := 1; ctx.Err() == nil && lines.Scan() && visit(n, lines.Text()); n++ {
	}
	return cmp.Or(lines.Err(), ctx.Err())
}
