package toolbox_test

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf8"

	"go.uber.org/goleak"

	"github.com/steward/steward"
	"github.com/steward/steward/toolbox"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// args has the parameters of all the tools.
type args struct {
	Path    string  `json:"path,omitempty"`
	Offset  int     `json:"offset,omitempty"`
	Limit   int     `json:"limit,omitempty"`
	Pages   string  `json:"pages,omitempty"`
	Raw     bool    `json:"raw,omitempty"`
	Content string  `json:"content,omitempty"`
	Old     string  `json:"old_string,omitempty"`
	New     string  `json:"new_string,omitempty"`
	Pattern string  `json:"pattern,omitempty"`
	Command string  `json:"command,omitempty"`
	Timeout float64 `json:"timeout,omitempty"`
}

// files maps names to contents. A name that ends in "/" is a folder. A content
// of "-> target" is a link, in which "$ROOT" stands for the top of the tree.
type files map[string]string

// tree makes the files in a new folder, and returns its resolved path.
func tree(t *testing.T, fs files) string {
	t.Helper()
	root, err := filepath.EvalSymlinks(t.TempDir())
	check(t, err)
	for name, content := range fs {
		path := filepath.Join(root, name)
		check(t, os.MkdirAll(filepath.Dir(path), 0o755))
		switch target, isLink := strings.CutPrefix(content, "-> "); {
		case isLink:
			check(t, os.Symlink(strings.ReplaceAll(target, "$ROOT", root), path))
		case strings.HasSuffix(name, "/"):
			check(t, os.MkdirAll(path, 0o755))
		default:
			check(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
	return root
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// A kit calls tools as an agent would.
type kit struct {
	*testing.T
	config toolbox.Config
	tools  map[string]steward.Tool
}

func newKit(t *testing.T, c toolbox.Config) kit {
	t.Helper()
	tools, err := toolbox.New(c)
	check(t, err)
	k := kit{t, c, map[string]steward.Tool{}}
	for _, tool := range tools {
		k.tools[tool.Name] = tool
	}
	return k
}

func kitWith(t *testing.T, fs files) kit {
	t.Helper()
	return newKit(t, toolbox.Config{Dir: tree(t, fs)})
}

// run also checks what must hold for every result.
func (k kit) run(ctx context.Context, tool string, a args) (steward.Result, error) {
	k.Helper()
	data, err := json.Marshal(a)
	check(k.T, err)
	result, err := k.tools[tool].Run(ctx, data)
	limit := k.config.MaxOutputBytes
	if limit == 0 {
		limit = 50_000
	}
	if len(result.Text) > limit || !utf8.ValidString(result.Text) {
		k.Errorf("%s %+v: the result is invalid or, at %d bytes, too long", tool, a, len(result.Text))
	}
	return result, err
}

func (k kit) text(tool string, a args) string {
	k.Helper()
	result, err := k.run(k.Context(), tool, a)
	if err != nil {
		k.Errorf("%s %+v: %v", tool, a, err)
	}
	return result.Text
}

func (k kit) want(tool string, a args, want string) {
	k.Helper()
	if got := k.text(tool, a); got != want {
		k.Errorf("%s %+v:\n got %q\nwant %q", tool, a, got, want)
	}
}

func (k kit) wantParts(tool string, a args, parts ...string) {
	k.Helper()
	got := k.text(tool, a)
	for _, part := range parts {
		if !strings.Contains(got, part) {
			k.Errorf("%s %+v: no %q in %.1000q", tool, a, part, got)
		}
	}
}

func (k kit) wantError(tool string, a args, part string) {
	k.Helper()
	if result, err := k.run(k.Context(), tool, a); err == nil || !strings.Contains(err.Error(), part) {
		k.Errorf("%s %+v: got %.200q, %v; want an error with %q", tool, a, result.Text, err, part)
	}
}

func (k kit) path(name string) string { return filepath.Join(k.config.Dir, name) }

func (k kit) wantFile(name, want string) {
	k.Helper()
	if got, err := os.ReadFile(k.path(name)); err != nil || string(got) != want {
		k.Errorf("%s holds %q, %v; want %q", name, got, err, want)
	}
}

func (k kit) wantNoFile(name string) {
	k.Helper()
	if _, err := os.Lstat(k.path(name)); err == nil {
		k.Errorf("%s exists", name)
	}
}
