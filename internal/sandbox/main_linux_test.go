//go:build amd64 || arm64

package sandbox

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/steward/steward/internal/base/process"
	"github.com/steward/steward/internal/base/shell"
	"github.com/steward/steward/internal/base/testkit"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "forget-main" {
		fmt.Println(Available())
		fmt.Println(second(Confine(exec.Command("true"), Policy{})))
		Main()
		fmt.Println(Available())
		return
	}
	Main()
	if len(os.Args) > 2 && os.Args[1] == "attempt" {
		attempt(os.Args[2], os.Args[3:])
	}
	m.Run()
}

// unavailable ends a test on a system with no sandbox.
var unavailable = (*testing.T).Skip

func needSandbox(t *testing.T) {
	t.Helper()
	if err := Available(); err != nil {
		unavailable(t, err)
	}
}

func TestForgettingMainIsAnError(t *testing.T) {
	needSandbox(t)
	out := string(testkit.Must(exec.Command(self, "forget-main").Output()))
	testkit.Equal(t, strings.Count(out, "call sandbox.Main first"), 2)
	testkit.Contains(t, out, "<nil>")
}

// A world is a user's files, made for one test. Scripts start in dir, and know
// the others as $HOME and $OUT, and the test binary as $SELF.
type world struct {
	*testing.T
	root, home, work, out, dir string
	env                        []string
	abi                        int // the version of Landlock that commands get
}

// abiVariable makes the tests use an older Landlock than the kernel's.
const abiVariable = "SANDBOX_TEST_ABI"

const secret = "private-bits"

func newWorld(t *testing.T) *world {
	t.Helper()
	needSandbox(t)
	root, _ := resolve(t.TempDir())
	w := &world{T: t, root: root, home: root + "/home", work: root + "/work", out: root + "/out"}
	w.dir, w.abi = w.work, testkit.Must(available())
	if limit := os.Getenv(abiVariable); limit != "" {
		w.abi = min(w.abi, testkit.Must(strconv.Atoi(limit)))
	}
	t.Setenv("HOME", w.home)
	t.Setenv("XDG_CONFIG_HOME", "")
	t.Setenv("XDG_DATA_HOME", "")
	for _, name := range []string{
		"home/.ssh/id", "home/.netrc", "home/.config/gcloud/token", "home/apps/bot/key", "home/dotfiles/aws/key", "out/file",
	} {
		testkit.WriteFile(t, filepath.Join(root, name), secret)
	}
	for _, dir := range []string{w.work, w.home} {
		for _, name := range []string{"note", "sub/note", "repo/hooks/run"} {
			testkit.WriteFile(t, filepath.Join(dir, name), "visible\n")
		}
		testkit.Check(t, os.Symlink(w.out, dir+"/way-out"))
	}
	testkit.WriteFile(t, w.home+"/.gitconfig", "[user]\nname = Me\n")
	testkit.WriteFile(t, w.home+"/.config/git/ignore", "*.o\n")
	testkit.Check(t, os.Symlink("dotfiles/aws", w.home+"/.aws"))
	return w
}

// A setting is a way to confine a command in a world.
type setting struct {
	name          string
	atHome, write bool
}

var (
	readWork  = setting{"read", false, false}
	writeWork = setting{"write", false, true}
	readHome  = setting{"read home", true, false}
	writeHome = setting{"write home", true, true}

	reading    = []setting{readWork, readHome}
	writing    = []setting{writeWork, writeHome}
	everywhere = []setting{readWork, writeWork, readHome, writeHome}
)

// enter moves to the setting's workspace and returns its policy.
func (w *world) enter(s setting) Policy {
	if s.atHome {
		w.dir = w.home
	}
	p := Policy{
		Read:     []string{w.dir, testkit.Must(os.Executable())},
		Deny:     []string{w.home + "/apps/bot"},
		ReadOnly: []string{w.home + "/repo/hooks"},
	}
	if s.write {
		p.Write = []string{w.dir}
	}
	return p
}

func (w *world) command(script string) *exec.Cmd {
	cmd := shell.Command(script)
	cmd.Dir = w.dir
	cmd.Env = append(process.Environ(), "OUT="+w.out, "SELF="+testkit.Must(os.Executable()), "LC_ALL=C")
	cmd.Env = append(cmd.Env, w.env...)
	return cmd
}

func (w *world) confined(p Policy, script string) *exec.Cmd {
	w.Helper()
	cmd := w.command(script)
	cleanup, err := confine(cmd, p, w.abi)
	testkit.Check(w, err)
	w.Cleanup(func() { testkit.Check(w, cleanup()) })
	return cmd
}

func (w *world) run(cmd *exec.Cmd) (out string, ok bool) {
	w.Helper()
	result, err := shell.Run(w.Context(), cmd, time.Minute, 1<<16)
	testkit.Check(w, err)
	return result.Text, !result.IsError
}

// refuses checks that script fails in the sandbox, leaving no trace, and that
// the sandbox is why.
func (w *world) refuses(p Policy, script string) {
	w.Helper()
	before := w.snapshot()
	out, ok := w.run(w.confined(p, "echo started; "+script))
	testkit.Contains(w, out, "started")
	if ok {
		w.Errorf("it worked in the sandbox: %s", out)
	}
	testkit.Equal(w, w.snapshot(), before)

	cmd := w.command(script)
	cmd.Env = append(cmd.Env, "TMPDIR="+w.TempDir())
	if out, ok := w.run(cmd); !ok {
		if cmd.ProcessState.ExitCode() == notOffered {
			w.Skipf("this system refuses it anyway: %s", out)
		}
		w.Errorf("it fails without the sandbox too: %s", out)
	}
}

// snapshot describes every file. Any change to one moves its ctime.
func (w *world) snapshot() map[string]string {
	files := map[string]string{}
	testkit.Check(w, filepath.WalkDir(w.root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil {
			stat := testkit.Must(entry.Info()).Sys().(*syscall.Stat_t)
			files[path] = fmt.Sprint(stat.Mode, stat.Size, stat.Nlink, stat.Mtim, stat.Ctim)
		}
		return err
	}))
	return files
}
