package cli_test

import (
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"

	"github.com/steward/steward/internal/base/testkit"
)

// A screen is steward running on a pseudo-terminal.
type screen struct {
	t   *testing.T
	cmd *exec.Cmd
	tty *os.File

	mu     sync.Mutex
	output strings.Builder
	seen   int
}

func onTerminal(t *testing.T, dir string, args ...string) *screen {
	t.Helper()
	s := &screen{t: t, cmd: exec.CommandContext(t.Context(), "steward", args...)}
	s.cmd.Dir, s.cmd.Env = dir, append(os.Environ(), "TERM=xterm-256color", "NO_COLOR=")
	var err error
	if s.tty, err = pty.StartWithSize(s.cmd, &pty.Winsize{Rows: 30, Cols: 120}); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { s.tty.Close() })
	go io.Copy(s, s.tty) //nolint:errcheck // it ends with an error when the terminal closes
	return s
}

func (s *screen) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.Write(p)
}

func (s *screen) raw() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.output.String()
}

// expect waits for text to appear after what was last expected, and then types keys.
func (s *screen) expect(text, keys string) {
	s.t.Helper()
	if !eventually(func() bool {
		at := strings.Index(ansi.Strip(s.raw())[s.seen:], text)
		if at >= 0 {
			s.seen += at + len(text)
		}
		return at >= 0
	}) {
		s.t.Fatalf("no %q on the screen:\n%s", text, ansi.Strip(s.raw()))
	}
	if keys != "" {
		if _, err := s.tty.WriteString(keys); err != nil {
			s.t.Fatal(err)
		}
	}
}

func (s *screen) exits(status int) {
	s.t.Helper()
	if err := s.cmd.Wait(); s.cmd.ProcessState.ExitCode() != status {
		s.t.Fatalf("got %v, want status %d:\n%s", err, status, ansi.Strip(s.raw()))
	}
}

func TestATerminalGetsProgressAndRenderedMarkdown(t *testing.T) {
	api := testkit.NewAPI(t)
	testkit.Isolate(t, api.Env())
	api.Follow(testkit.Steps(testkit.Use("read_file", `{"path":"absent \u0026 \"gone\""}`), testkit.Say("- **bold** move")))

	s := onTerminal(t, t.TempDir(), "ask", "Go")
	s.expect(`→ read_file absent & "gone"`, "")
	s.expect("✗ read_file", "")
	s.expect("• bold move", "")
	s.exits(0)
	if !strings.Contains(s.raw(), "\x1b[1mbold") {
		t.Errorf("nothing is bold in %q", s.raw())
	}
}

func TestATerminalIsToldThatASlowModelIsWorking(t *testing.T) {
	api := testkit.NewAPI(t)
	testkit.Isolate(t, api.Env())
	seen := make(chan struct{})
	api.Follow(func(testkit.Request) testkit.Reply {
		select {
		case <-seen:
		case <-t.Context().Done():
		}
		return testkit.Say("At last.")
	})

	s := onTerminal(t, t.TempDir(), "ask", "Go")
	s.expect(" working ", "")
	close(seen)
	s.expect("At last.", "")
	s.exits(0)
	if shown := ansi.Strip(s.raw()); strings.LastIndex(shown, "working") > strings.Index(shown, "At last.") {
		t.Errorf("the status line outlived the wait: %q", shown)
	}
}

func TestSetUpSavesOnlyAKeyThatWorks(t *testing.T) {
	api := testkit.NewAPI(t)
	testkit.Isolate(t, map[string]string{"OLLAMA_HOST": api.URL + "/absent", "LLAMACPP_BASE_URL": api.URL + "/absent", "OPENAI_BASE_URL": api.URL})
	api.Follow(func(r testkit.Request) testkit.Reply {
		if r.Key != "the-right-key" {
			return testkit.Reply{Status: 401, Text: "bad key"}
		}
		return testkit.Say("OK")
	})

	s := onTerminal(t, t.TempDir(), "setup")
	for _, key := range []string{"a-wrong-key", "the-right-key"} {
		s.expect("DeepSeek, with an API key", "j\r")
		s.expect("saved as OPENAI_API_KEY", key+"\r")
		s.expect("Checking openai/", "")
	}
	s.expect("It works", "")
	s.exits(0)

	path := filepath.Join(os.Getenv("STEWARD_HOME"), ".env")
	saved, _ := os.ReadFile(path)
	info, err := os.Stat(path)
	if err != nil || info.Mode().Perm() != 0o600 || !strings.HasPrefix(string(saved), "OPENAI_API_KEY=the-right-key\nSTEWARD_MODEL=openai/") {
		t.Errorf("saved %q as %v, %v", saved, info, err)
	}
	if strings.Contains(s.raw(), "-key") || !strings.Contains(s.raw(), "nothing was saved") {
		t.Errorf("the screen shows:\n%s", ansi.Strip(s.raw()))
	}
}

func TestFirstRunOffersALocalModelAndThenAnswers(t *testing.T) {
	api := testkit.NewAPI(t)
	testkit.Isolate(t, map[string]string{"OLLAMA_HOST": api.URL, "LLAMACPP_BASE_URL": api.URL + "/absent"})
	t.Setenv("STEWARD_EMBEDDING_MODEL", "")
	api.Follow(testkit.Steps(testkit.Say("Forty-two.")))

	s := onTerminal(t, t.TempDir(), "ask", "How many?")
	s.expect("ollama/tiny (running locally)", "\x03")
	s.exits(130)

	s = onTerminal(t, t.TempDir(), "ask", "How many?")
	s.expect("ollama/tiny (running locally)", "\r")
	s.expect("Download it", "n\n")
	s.expect("Forty-two.", "")
	s.exits(0)
	if last := api.Last(); last.Model != "tiny" || !strings.Contains(last.Text, "How many?") {
		t.Errorf("the last request was %+v", last)
	}
}

func TestATerminalIsPromptedWithTheDiff(t *testing.T) {
	api := testkit.NewAPI(t)
	testkit.Isolate(t, api.Env())
	dir := t.TempDir()
	note := testkit.WriteFile(t, dir+"/note", "old\n")
	write := func(text string) testkit.Reply {
		return testkit.Use("write_file", `{"path": "note", "content": "`+text+`\n"}`)
	}
	steps := testkit.Steps(write("one"), write("two"), write("three"), write("four"),
		testkit.Use("ask_user", `{"question": "Which?", "choices": ["red", "blue"]}`), testkit.Use("run_shell", `{"command": "true", "access": "host"}`))
	typed := make(chan struct{})
	api.Follow(func(r testkit.Request) testkit.Reply { <-typed; return steps(r) })

	s := onTerminal(t, dir, "ask", "--autonomy", "conservative", "Go")
	s.expect("", "y\n") // typed ahead, and so no answer
	s.expect("y", "")
	close(typed)
	s.expect("+one", "")
	s.expect("[y/N/a]", "what?\n")
	s.expect("[y/N/a]", "\n")
	s.expect("-old", "")
	s.expect("[y/N/a]", "y\n")
	s.expect("-two", "")
	s.expect("[y/N/a]", "a\n")
	s.expect("2. blue", "")
	s.expect("> ", "2\n")
	s.expect("[y/N/a]", "\x04")
	s.expect("steward approve", "")
	s.exits(3)
	testkit.Equal(t, testkit.ReadFile(t, note), "four\n")
	testkit.Contains(t, api.Last().Results[0], "denied")
	testkit.Equal(t, api.Last().Results[4], "blue")
	testkit.Contains(t, s.raw(), "\x1b[32m+one")
}

func TestAReadOnlyHomeIsExplainedAndNothingRuns(t *testing.T) {
	api := testkit.NewAPI(t)
	testkit.Isolate(t, api.Env())
	cmd := exec.CommandContext(t.Context(), "steward", "ask", "Go")
	home := os.Getenv("STEWARD_HOME")
	testkit.Check(t, os.Chmod(home, 0o500))
	if os.Getuid() == 0 { // no mode stops root
		const nobody = 65534
		cmd.Path = filepath.Join(t.TempDir(), "steward")
		testkit.Check(t, os.WriteFile(cmd.Path, testkit.Must(os.ReadFile(testkit.Must(os.Executable()))), 0o755))
		testkit.Check(t, errors.Join(os.Chmod(filepath.Dir(home), 0o755), os.Chown(home, nobody, nobody)))
		cmd.Dir, cmd.SysProcAttr = "/", &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	out, err := cmd.CombinedOutput()
	testkit.Fails(t, err, "exit status 1")
	testkit.Contains(t, string(out), "the bot's home is read-only")
	testkit.Equal(t, len(api.Requests()), 0)
}
