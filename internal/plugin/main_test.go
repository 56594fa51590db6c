package plugin

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
)

// A bench is a home and a folder for sources, both with a space in their path.
// Git may reach only files: github.com is a folder there too.
type bench struct {
	Installer
	t      *testing.T
	dir    string
	answer error

	mu      sync.Mutex
	plans   []Plan
	notices []string
}

type files = map[string]string

func newBench(t *testing.T) *bench {
	t.Helper()
	b := &bench{t: t, dir: filepath.Join(testkit.Must(filepath.EvalSymlinks(t.TempDir())), "my plugins")}
	testkit.Isolate(t, nil)
	t.Setenv("STEWARD_HOME", filepath.Join(b.dir, "the home"))
	b.configureGit("")
	b.Installer = Installer{
		Home: testkit.Must(home.Open("")),
		Confirm: func(_ context.Context, p Plan) error {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.plans = append(b.plans, p)
			return b.answer
		},
		Notify: func(notice string) {
			b.mu.Lock()
			defer b.mu.Unlock()
			b.notices = append(b.notices, notice)
		},
	}
	return b
}

func (b *bench) configureGit(more string) {
	testkit.WriteFile(b.t, filepath.Join(os.Getenv("HOME"), ".gitconfig"),
		"[user]\nname = Test\nemail = test@example.com\n"+
			"[url \"file://"+b.dir+"/hub/\"]\ninsteadOf = https://github.com/\n"+more)
}

// write fills a folder. Content that starts with "-> " makes a link.
func (b *bench) write(name string, content files) string {
	b.t.Helper()
	dir := filepath.Join(b.dir, name)
	for file, text := range content {
		path := filepath.Join(dir, file)
		if target, ok := strings.CutPrefix(text, "-> "); ok {
			testkit.Check(b.t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.Symlink(target, path)))
		} else {
			testkit.WriteFile(b.t, path, text)
		}
	}
	return dir
}

func (b *bench) git(repo string, args ...string) string {
	b.t.Helper()
	out, err := exec.Command("git", append([]string{"-C", filepath.Join(b.dir, "hub", repo)}, args...)...).CombinedOutput()
	if err != nil {
		b.t.Fatalf("git %s: %v\n%s", args, err, out)
	}
	return strings.TrimSpace(string(out))
}

// commit adds files to the repository owner/name, whose default branch is not "main".
func (b *bench) commit(repo string, content files) string {
	b.t.Helper()
	if dir := b.write("hub/"+repo, content); !isDir(filepath.Join(dir, ".git")) {
		b.git(repo, "init", "--initial-branch=trunk")
	}
	b.git(repo, "add", ".")
	b.git(repo, "commit", "--message=change")
	return b.git(repo, "rev-parse", "HEAD")
}

func (b *bench) ok(o Outcome, err error) Outcome {
	b.t.Helper()
	testkit.Check(b.t, err)
	return o
}

func (b *bench) fails(want string) func(Outcome, error) {
	return func(_ Outcome, err error) {
		b.t.Helper()
		testkit.Fails(b.t, err, want)
	}
}

func (b *bench) bodies() files {
	bodies := files{}
	for _, s := range Installed(b.Home).Skills {
		bodies[s.Name] = strings.TrimSpace(s.Body)
	}
	return bodies
}

func (b *bench) noticed(want string) {
	b.t.Helper()
	testkit.Contains(b.t, strings.Join(b.notices, "\n"), want)
}

func (b *bench) lastPlan() Plan { return b.plans[len(b.plans)-1] }

// copies counts the folders on all shelves.
func (b *bench) copies() int {
	return len(testkit.Must(fs.Glob(os.DirFS(b.Home.Dir), "installed/*/*")))
}

func skillText(name, body string) string {
	return "---\nname: " + name + "\ndescription: About " + name + "\n---\n" + body + "\n"
}
