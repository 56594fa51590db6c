package assistant_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/home"
	"github.com/steward/steward/internal/sandbox"
	"github.com/steward/steward/internal/session"
)

func TestMain(m *testing.M) {
	sandbox.Main()
	if len(os.Args) > 1 && os.Args[1] == "desk" {
		testkit.Desk()
		return
	}
	os.Exit(m.Run())
}

// A bot is an assistant with a scripted model, the MCP server desk, and folders
// of its own. In texts that are given to it, $WS, $OUT, $HOME and $BOT are the
// workspace, a folder elsewhere, the user's folder and the bot's home.
type bot struct {
	*assistant.Assistant
	t       *testing.T
	api     *testkit.API
	ws, out string
	prompt  session.Prompter
	onEvent func(steward.Event)

	mu    sync.Mutex
	notes []string
}

func newBot(t *testing.T) *bot {
	t.Helper()
	b := &bot{t: t, api: testkit.NewAPI(t), ws: testkit.Must(filepath.EvalSymlinks(t.TempDir())), out: testkit.Must(filepath.EvalSymlinks(t.TempDir()))}
	testkit.Isolate(t, b.api.Env())
	b.write("$BOT/mcp_servers.yaml", fmt.Sprintf("servers: {desk: {command: %q, args: [desk, $OUT]}}", testkit.Must(os.Executable())))
	b.open()
	t.Cleanup(func() { testkit.Check(t, b.Close()) })
	return b
}

func (b *bot) open() {
	h := testkit.Must(home.Open(""))
	b.Assistant = testkit.Must(assistant.Open(b.t.Context(), h, testkit.Must(h.Logger(b.Note))))
}

// restart stands for a new process.
func (b *bot) restart() {
	testkit.Check(b.t, b.Close())
	b.open()
}

func (b *bot) expand(text string) string {
	return strings.NewReplacer("$WS", b.ws, "$OUT", b.out, "$HOME", os.Getenv("HOME"), "$BOT", os.Getenv("STEWARD_HOME")).Replace(text)
}

func (b *bot) write(path, content string) { testkit.WriteFile(b.t, b.expand(path), b.expand(content)) }
func (b *bot) read(path string) string    { return testkit.ReadFile(b.t, b.expand(path)) }

func (b *bot) Begin(session.Run)          {}
func (b *bot) Step(assistant.Progress)    {}
func (b *bot) Prompter() session.Prompter { return b.prompt }

func (b *bot) Show(event steward.Event) {
	if b.onEvent != nil {
		b.onEvent(event)
	}
}

func (b *bot) Note(text string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.notes = append(b.notes, text)
}

// attempt has the model make calls, written as "tool JSON", one a turn, in a new session.
func (b *bot) attempt(autonomy string, calls ...string) assistant.Report {
	var replies []testkit.Reply
	for _, call := range calls {
		tool, args, _ := strings.Cut(b.expand(call), " ")
		replies = append(replies, testkit.Use(tool, args))
	}
	b.api.Follow(testkit.Steps(append(replies, testkit.Say("finished"))...))
	return b.ask("", autonomy)
}

func (b *bot) ask(inSession, autonomy string) assistant.Report {
	return b.report(b.Ask(b.t.Context(), assistant.Message{
		Session: inSession, Text: "Go", Options: session.Options{Workspace: b.ws, Autonomy: autonomy},
	}, b))
}

func (b *bot) report(outcome assistant.Outcome) assistant.Report {
	b.t.Helper()
	if outcome.Run == "" {
		b.t.Fatal(outcome.Err)
	}
	return testkit.Must(b.Report(b.t.Context(), outcome.Run))
}

func (b *bot) inbox() []session.Exchange { return testkit.Must(b.Sessions.Inbox(b.t.Context())) }

// settle answers the newest item of the inbox.
func (b *bot) settle(answer access.Answer) assistant.Report {
	b.t.Helper()
	inbox := b.inbox()
	if len(inbox) == 0 {
		b.t.Fatal("the inbox is empty")
	}
	return b.report(b.Answer(b.t.Context(), inbox[len(inbox)-1].ID, "", answer, b))
}

// result returns the last tool result that the model was sent.
func (b *bot) result() string {
	results := b.api.Last().Results
	return results[len(results)-1]
}

func answering(answers func(access.Question) access.Answer) session.Prompter {
	return func(_ context.Context, q access.Question) (access.Answer, error) { return answers(q), nil }
}
