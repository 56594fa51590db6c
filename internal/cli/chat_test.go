package cli_test

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"charm.land/cvt"
	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/steward/steward/internal/base/testkit"
)

const (
	idle   = "❯ Ask anything"
	escape = "\x1b[27u" // which, unlike a bare ESC, cannot run into the next key
)

// An emulated is a program on an emulated terminal, which shows what a person
// would see once all the redrawing is done.
type emulated struct {
	t      testing.TB
	cmd    *exec.Cmd
	tty    *os.File
	cooked term.State
	began  time.Time
	closed chan struct{}

	mu       sync.Mutex
	terminal *cvt.Emulator
	raw      strings.Builder
}

func emulate(t testing.TB, dir string, env []string, args ...string) *emulated {
	t.Helper()
	master, slave, err := pty.Open()
	testkit.Check(t, err)
	defer slave.Close()
	testkit.Check(t, pty.Setsize(master, &pty.Winsize{Rows: 24, Cols: 80}))
	e := &emulated{
		t: t, cmd: exec.CommandContext(t.Context(), args[0], args[1:]...), tty: master,
		cooked: *testkit.Must(term.GetState(int(slave.Fd()))), closed: make(chan struct{}), terminal: cvt.NewEmulator(80, 24),
	}
	e.cmd.Dir, e.cmd.Env = dir, append(append(os.Environ(), "TERM=xterm-256color", "NO_COLOR="), env...)
	e.cmd.Stdin, e.cmd.Stdout, e.cmd.Stderr = slave, slave, slave
	e.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	e.began = time.Now()
	testkit.Check(t, e.cmd.Start())
	t.Cleanup(func() { master.Close() })
	go func() { // the answers to queries
		_, _ = io.Copy(master, e.terminal)
		_, _ = io.Copy(io.Discard, e.terminal)
	}()
	go func() {
		defer close(e.closed)
		defer e.terminal.InputPipe().(io.Closer).Close()
		_, _ = io.Copy(e, master) // it ends with an error when the program does
	}()
	return e
}

func (e *emulated) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.raw.Write(p)
	return e.terminal.Write(p)
}

func (e *emulated) output() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.raw.String()
}

// text is the scrollback and the screen.
func (e *emulated) text() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	var text strings.Builder
	for _, line := range e.terminal.Scrollback().Lines() {
		text.WriteString(strings.TrimRight(line.String(), " ") + "\n")
	}
	for line := range strings.Lines(e.terminal.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return text.String()
}

// sees waits until the texts are all there, in this order.
func (e *emulated) sees(texts ...string) *emulated {
	e.t.Helper()
	if !eventually(func() (found bool) {
		rest := e.text()
		for _, text := range texts {
			if _, rest, found = strings.Cut(rest, text); !found {
				break
			}
		}
		return found
	}) {
		e.t.Fatalf("no %q on the terminal:\n%s", texts, e.text())
	}
	return e
}

func (e *emulated) types(keys string) {
	e.t.Helper()
	testkit.Must(e.tty.WriteString(keys))
}

// restored checks that a shell would find the terminal as it had left it.
func (e *emulated) restored() {
	e.t.Helper()
	if *testkit.Must(term.GetState(int(e.tty.Fd()))) != e.cooked {
		e.t.Error("the terminal is left raw")
	}
	output := e.output()
	for on, off := range map[string]string{
		ansi.SetModeBracketedPaste: ansi.ResetModeBracketedPaste, ansi.HideCursor: ansi.ShowCursor,
		ansi.SetModifyOtherKeys2: ansi.ResetModifyOtherKeys, ansi.PushKittyKeyboard(1): ansi.PopKittyKeyboard(1),
	} {
		if strings.LastIndex(output, on) > strings.LastIndex(output, off) {
			e.t.Errorf("%q is left on", on)
		}
	}
	if text := e.text(); strings.Contains(text, "─────") {
		e.t.Errorf("the editor is left on the terminal:\n%s", text)
	}
}

func (e *emulated) exits(status int) {
	e.t.Helper()
	select {
	case <-e.closed:
	case <-time.After(30 * time.Second):
		e.t.Fatalf("it has not ended:\n%s", e.text())
	}
	if err := e.cmd.Wait(); e.cmd.ProcessState.ExitCode() != status {
		e.t.Fatalf("got %v, want status %d:\n%s", err, status, e.text())
	}
	e.restored()
}

// byLatest gives the reply whose key comes last in the request, or its next step after a call.
func byLatest(steps map[string][]testkit.Reply) testkit.Script {
	var mu sync.Mutex
	taken := map[string]int{}
	return func(r testkit.Request) testkit.Reply {
		mu.Lock()
		defer mu.Unlock()
		latest, at := "", -1
		for key := range steps {
			if i := strings.LastIndex(r.Text, key); i > at {
				latest, at = key, i
			}
		}
		if at < 0 || len(r.Tools) == 0 { // the check of the model, or the search for facts
			return testkit.Say(`{"facts": []}`)
		}
		taken[latest]++
		return steps[latest][min(taken[latest], len(steps[latest]))-1]
	}
}

func TestAFirstChatFromSetUpToContinue(t *testing.T) {
	api := testkit.NewAPI(t)
	testkit.Isolate(t, map[string]string{"OLLAMA_HOST": api.URL, "LLAMACPP_BASE_URL": api.URL + "/absent", "STEWARD_CONTEXT": "none"})
	dir := t.TempDir()
	note := testkit.WriteFile(t, dir+"/note", "old\n")
	var long strings.Builder
	for i := range 60 {
		fmt.Fprintf(&long, "x%d := \"text\"\n", i)
	}
	write := func(text string) testkit.Reply {
		return testkit.Use("write_file", `{"path": "note", "content": "`+text+`\n"}`)
	}
	api.Follow(byLatest(map[string][]testkit.Reply{
		"Show code":        {testkit.Say("Some **bold** \x1b]0;title\a code:\n\n```go\n" + long.String() + "```\n\nThat is all.")},
		"Edit it":          {write("rude"), write("kind"), testkit.Say("Edited.")},
		"Take ages":        {{Hang: true}},
		"tidy up":          {testkit.Say("First plan.")},
		"Shorter":          {testkit.Say("Second plan.")},
		"plan is approved": {testkit.Say("Carried out.")},
		"Do it later":      {testkit.Use("run_background", `{"prompt": "Count sheep", "description": "Counting"}`), testkit.Say("Started.")},
		"Count sheep":      {testkit.Say("Twelve sheep.")},
		"Still there":      {testkit.Say("Still here.")},
	}))

	e := emulate(t, dir, nil, "steward", "--autonomy", "conservative")
	e.sees("ollama/tiny (running locally)").types("\r")
	e.sees("It works", idle, "ollama/tiny").types("Show code\r")
	e.sees("Some bold �]0;title� code:\n\n╭── go\n" + long.String() + "╰──\n\nThat is all.\n\n" + idle).types("Edit it\r")
	testkit.Contains(t, e.output(), "\x1b[32m\"text\"")

	e.sees("-old", "+rude", "Allow it?").types("be kind\r")
	e.sees("✗ write_file note", "+kind", "Allow it?").types("y\r")
	e.sees("✓ write_file note", "Edited.", idle).types("Take ages\r")
	testkit.Equal(t, testkit.ReadFile(t, note), "kind\n")

	eventually(func() bool { return strings.Contains(api.Last().Text, "Take ages") })
	testkit.Contains(t, api.Last().Results[0], "They said: be kind")
	e.sees("Esc stops").types("/plan tidy up\r")
	e.sees("queued: /plan tidy up").types(escape)
	e.sees("Cancelled.", "❯ /plan tidy up\n─").types("\r")

	e.sees("First plan.", "2  Revise").types("2\r")
	e.sees("What should change?", "Type your answer").types("Shorter\r")
	e.sees("Second plan.", "▸ 1  Approve").types("\r")
	e.sees("Carried out.", idle).types("/autonomy standard\rDo it later\r")

	e.sees("✓ run_background Counting", "Started.")
	e.sees("Finished: Counting", "Twelve sheep.", idle).types("/ex\t")
	e.sees("❯ /exit").types("\r")
	e.exits(0)
	e.sees("To go on: steward --session ")

	e = emulate(t, dir, nil, "steward", "--continue")
	e.sees("❯ Edit it", "✓ write_file note", "Started.", idle).types("\x12later")
	e.sees("▸ Do it later").types("\r\x15Still there?\r")
	e.sees("Still here.", idle)
	testkit.Contains(t, api.Last().Text, "Second plan.")
	e.types("\x04")
	e.exits(0)

	e = emulate(t, dir, nil, "steward", "--resume")
	e.sees("Which session?", "▸ 1", "Show code").types("\r")
	e.sees("Still here.", idle).types("\x04")
	e.exits(0)
}

func TestTheTerminalIsRestoredHoweverTheChatEnds(t *testing.T) {
	api := testkit.NewAPI(t)
	testkit.Isolate(t, api.Env())
	// Under nohup SIGHUP is ignored, and the chat would inherit that unless this process catches it.
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP)
	defer signal.Stop(hangUps)
	send := func(s os.Signal) func(*emulated) {
		return func(e *emulated) { testkit.Check(e.t, e.cmd.Process.Signal(s)) }
	}
	for name, c := range map[string]struct {
		end    func(*emulated)
		status int
	}{
		"exit":    {func(e *emulated) { e.types("/exit\r" + escape + "\r") }, 0},
		"Ctrl-D":  {func(e *emulated) { e.types("\x04") }, 0},
		"Ctrl-C":  {func(e *emulated) { e.types("\x03\x03") }, 0},
		"SIGTERM": {send(syscall.SIGTERM), 130},
		"SIGHUP":  {send(syscall.SIGHUP), 130},
	} {
		t.Run(name, func(t *testing.T) {
			api.Follow(byLatest(map[string][]testkit.Reply{"Take ages": {{Hang: true}}}))
			e := emulate(t, t.TempDir(), nil, "steward")
			e.sees(idle).types("Take ages\r")
			eventually(func() bool { return len(api.Requests()) > 0 })
			c.end(e)
			e.exits(c.status)
			runs := string(testkit.Must(exec.Command("steward", "runs", "list", "--json").Output()))
			if strings.Contains(runs, `"interrupted",`) || strings.Contains(runs, `"running",`) {
				t.Errorf("a run is left open: %s", runs)
			}
		})
	}
}

func TestCtrlZGivesTheShellItsTerminal(t *testing.T) {
	testkit.Isolate(t, testkit.NewAPI(t).Env())
	e := emulate(t, t.TempDir(), nil, "sh", "-mc", "steward; echo shell; read line; fg")
	e.sees(idle).types("a draft\x1a")
	e.sees("shell\n").restored()
	e.types("\n")
	e.sees("shell", "❯ a draft").types("\x15\x04")
	e.exits(0)

	e = emulate(t, t.TempDir(), nil, "steward")
	e.sees(idle).types("\x1a")
	e.sees("no shell to go back to").types("\x04")
	e.exits(0)
}

func TestAChatWithoutColour(t *testing.T) {
	api := testkit.NewAPI(t)
	testkit.Isolate(t, api.Env())
	testkit.WriteFile(t, filepath.Join(os.Getenv("STEWARD_HOME"), "mcp_servers.yaml"), "servers:\n  gone: {command: /absent}\n")
	api.Follow(testkit.Steps(testkit.Say("# Title\n\n`code`")))

	e := emulate(t, t.TempDir(), []string{"NO_COLOR=1"}, "steward")
	e.sees(idle).types("\x1b[200~one\rtwo\x1b[201~\r")
	e.sees("❯ one\n  two\n", "# Title\n\ncode\n", idle).sees("\n· warning: ")
	if !eventually(func() bool {
		e.mu.Lock()
		defer e.mu.Unlock()
		return e.terminal.CursorPosition().X == 2
	}) {
		t.Error("after printing, the cursor is not back in the editor")
	}
	testkit.Contains(t, api.Last().Text, "one\ntwo")
	e.types("\x04")
	e.exits(0)
	if colour := regexp.MustCompile(`\x1b\[(\d+;)*3[0-8][;m]`).FindString(e.output()); colour != "" {
		t.Errorf("the terminal got %q", colour)
	}
}

func TestADumbTerminalGetsLines(t *testing.T) {
	api := testkit.NewAPI(t)
	testkit.Isolate(t, api.Env())
	api.Follow(testkit.Steps(testkit.Use("write_file", `{"path": "note", "content": "new"}`), testkit.Say("**Done.**")))

	e := emulate(t, t.TempDir(), []string{"TERM=dumb"}, "steward", "--autonomy", "conservative")
	e.sees(">").types("Write\n")
	e.sees("+new", "Allow it?").types("y\n")
	e.sees("**Done.**\n>").types("\x04")
	e.exits(0)
	if strings.Contains(e.output(), "\x1b") {
		t.Errorf("the terminal got %q", e.output())
	}
}

// BenchmarkChatPrompt reports the time from starting the program to its prompt.
func BenchmarkChatPrompt(b *testing.B) {
	home, servers := b.TempDir(), "servers:\n"
	for i := range 5 {
		servers += fmt.Sprintf("  desk%d: {command: desk, args: [%q]}\n", i, b.TempDir())
	}
	testkit.WriteFile(b, home+"/mcp_servers.yaml", servers)
	name, value := testkit.NoDesktop(home)
	env := []string{"HOME=" + b.TempDir(), "STEWARD_HOME=" + home, name + "=" + value}
	for name, value := range testkit.NewAPI(b).Env() {
		env = append(env, name+"="+value)
	}
	start := func() time.Duration {
		e := emulate(b, home, env, "steward")
		e.sees(idle)
		ready := time.Since(e.began)
		e.types("\x04")
		e.exits(0)
		return ready
	}
	start() // makes the database
	var total time.Duration
	for b.Loop() {
		total += start()
	}
	b.ReportMetric(total.Seconds()*1000/float64(b.N), "ms-to-prompt")
}
