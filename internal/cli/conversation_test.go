package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/steward/steward"
	"github.com/steward/steward/internal/assistant"
	"github.com/steward/steward/internal/base/access"
	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/chat"
	"github.com/steward/steward/internal/session"
)

// A chatter is a chat on the real command tree, with a face that keeps what it is shown.
type chatter struct {
	*chat.Chat
	t   *testing.T
	a   *assistant.Assistant
	api *testkit.API
	ws  string
	c   *cli

	answers []string // for the next questions; with none, nobody can be asked
	mu      sync.Mutex
	screen  strings.Builder
}

func newChatter(t *testing.T) *chatter {
	t.Helper()
	api := testkit.NewAPI(t)
	testkit.Isolate(t, api.Env())
	c := &cli{Streams: Streams{strings.NewReader(""), io.Discard, io.Discard}}
	ch := &chatter{t: t, api: api, c: c, a: testkit.Must(c.open(t.Context())), ws: testkit.Must(filepath.EvalSymlinks(t.TempDir()))}
	t.Cleanup(func() { testkit.Check(t, ch.a.Close()) })
	ch.open(chat.Options{})
	return ch
}

func (ch *chatter) open(o chat.Options) {
	o.Workspace = ch.ws
	ch.Chat = testkit.Must(chat.Open(ch.t.Context(), ch.a, ch.c.shell(), o))
}

func (ch *chatter) Begin(session.Run)       {}
func (ch *chatter) Step(assistant.Progress) {}
func (ch *chatter) Note(text string)        { ch.Print(text) }
func (ch *chatter) Markdown(text string)    { ch.Print(text) }
func (ch *chatter) Switch(id string)        { ch.Print("switched to " + id) }

func (ch *chatter) Show(event steward.Event) {
	if event.Kind == steward.EventReply {
		ch.Print(event.Message.Text())
	}
}

func (ch *chatter) Print(text string) {
	ch.mu.Lock()
	defer ch.mu.Unlock()
	fmt.Fprintln(&ch.screen, text)
}

func (ch *chatter) Prompter() session.Prompter {
	if len(ch.answers) == 0 {
		return nil
	}
	return func(_ context.Context, q access.Question) (answer access.Answer, _ error) {
		ch.Print(q.Text)
		answer.Text, ch.answers = ch.answers[0], ch.answers[1:]
		return answer, nil
	}
}

func (ch *chatter) try(text string) (string, error) {
	ch.screen.Reset()
	err := ch.Send(ch.t.Context(), chat.Input{Text: text}, ch)
	return ch.screen.String(), err
}

func (ch *chatter) send(text string, answers ...string) string {
	ch.t.Helper()
	ch.answers = answers
	screen, err := ch.try(text)
	testkit.Check(ch.t, err)
	return screen
}

func (ch *chatter) status() chat.Status { return testkit.Must(ch.Status(ch.t.Context())) }

// attend returns the chat's news, until stop is called or the test ends.
func (ch *chatter) attend() (_ <-chan chat.News, stop func()) {
	ctx, cancel := context.WithCancel(ch.t.Context())
	news, done := make(chan chat.News, 100), make(chan struct{})
	go func() {
		defer close(done)
		ch.Attend(ctx, func(n chat.News) { news <- n })
	}()
	stop = func() { cancel(); <-done }
	ch.t.Cleanup(stop)
	return news, stop
}

// byPrompt answers a user's message with the reply for the last key in the request, and a result with "ok".
func byPrompt(replies map[string]testkit.Reply) testkit.Script {
	return func(r testkit.Request) testkit.Reply {
		reply, at := testkit.Say("ok"), strings.LastIndex(r.Body, `"role":"tool"`)
		for key, candidate := range replies {
			if i := strings.LastIndex(r.Body, key); i > at {
				reply, at = candidate, i
			}
		}
		return reply
	}
}

func TestASlashCommandNeverReachesTheModel(t *testing.T) {
	ch := newChatter(t)
	for text, want := range map[string]string{
		"/hlep": "did you mean /help?", "  /sesions list": "did you mean /sessions?", "/tmp": "no command /tmp", "/zzz/yyy": "no command",
		"/runs lsit": `did you mean "list"`, "/serve": "in a shell", "/runs show": "See /help runs show", "/cost --bot other": "stays with its bot",
		"/autonomy reckless": "conservative", "/plan approve": "no plan yet", "/model anthropic/claude": "ANTHROPIC_API_KEY",
	} {
		_, err := ch.try(text)
		testkit.Fails(t, err, want)
	}
	_, err := ch.try("/QUIT")
	testkit.Equal(t, errors.Is(err, chat.ErrExit), true)
	testkit.Contains(t, ch.send("/help"), "/undo")
	testkit.Contains(t, ch.send("/help memory"), "search")
	testkit.Contains(t, ch.send("/runs/list"), "There are no runs.")
	testkit.Equal(t, len(ch.api.Requests()), 0)

	ch.send("/etc/hosts looks odd")
	testkit.Contains(t, ch.api.Last().Text, "/etc/hosts looks odd")
}

func TestArgumentsKeepTheirApostrophes(t *testing.T) {
	ch := newChatter(t)
	ch.send(`/memory add --type=preference --key "tea time" don't forget it's 'at four'`)
	testkit.Contains(t, ch.send("/memory search tea"), "don't forget it's at four")
}

func TestARequestKeepsItsQuotes(t *testing.T) {
	ch := newChatter(t)
	for _, command := range []string{"/k8s", "/pa --context none --"} {
		request := `grep  -e 'a b' in "` + command + ` x"`
		ch.send(command + " " + request)
		testkit.Contains(t, ch.api.Last().Text, request)
	}
}

func TestAContextLevelEndsWhenTheChatLeavesItsSession(t *testing.T) {
	ch := newChatter(t)
	first := ch.Session()
	ch.send("/pa --set-context none")
	ch.send("/session other")
	testkit.Contains(t, ch.send("/pa --show-config --session "+first), "moderate")
}

func TestSkillsAndFilesAreCompletedAndSent(t *testing.T) {
	ch := newChatter(t)
	testkit.WriteFile(t, os.Getenv("STEWARD_HOME")+"/skills/rhyme/SKILL.md", "---\nname: rhyme\ndescription: Rhymes\n---\nRhyme with $ARGUMENTS")
	testkit.WriteFile(t, ch.ws+"/my notes/a.txt", "the notes")
	testkit.WriteFile(t, ch.ws+"/b.txt", "the other")
	for line, want := range map[string][]string{
		"/rh": {"/rhyme "}, "/mcp lo": {"/mcp login ", "/mcp logout "}, "/autonomy t": {"/autonomy trusted "}, "/serve": nil, "plain": nil,
		"see @my": {`see @"my notes/`}, `see @"my notes/`: {`see @"my notes/a.txt" `}, "@B": {"@b.txt "},
	} {
		var got []string
		for _, c := range ch.Complete(t.Context(), line) {
			got = append(got, c.Line)
		}
		testkit.Equal(t, got, want)
	}
	ch.send("/rhyme orange")
	testkit.Contains(t, ch.api.Last().Text, "Rhyme with orange")
	screen := ch.send(`Compare @"my notes/a.txt" with @b.txt, for @sam and @gone.txt`)
	testkit.Contains(t, ch.api.Last().Text, "the notes")
	testkit.Contains(t, ch.api.Last().Text, "the other")
	testkit.Contains(t, screen, "There is no file gone.txt")
	testkit.Equal(t, strings.Contains(screen, "sam"), false)
}

func TestSettingsBelongToTheSession(t *testing.T) {
	ch := newChatter(t)
	ch.send("/model openai/other")
	ch.send("/autonomy trusted")
	ch.send("First")
	first := ch.Session()
	testkit.Equal(t, ch.api.Last().Model, "other")
	testkit.Equal(t, ch.status().Context, 110)

	ch.send("/clear")
	testkit.Equal(t, ch.status().Autonomy, "standard")
	ch.send("Second")
	testkit.Equal(t, strings.Contains(ch.api.Last().Model, "other"), false)
	second := ch.Session()

	testkit.Contains(t, ch.send("/session", "2"), "switched to "+first)
	testkit.Equal(t, ch.status().Autonomy, "trusted")
	testkit.Contains(t, ch.send("/search first"), "First")
	ch.open(chat.Options{Continue: true})
	testkit.Equal(t, ch.Session(), second)
}

func TestAPlanChangesNothingUntilItIsApproved(t *testing.T) {
	ch := newChatter(t)
	ch.send("/autonomy trusted")
	write := `{"path": "x.txt", "content": "x"}`
	attempts := testkit.Reply{Calls: []testkit.Call{
		{Name: "write_file", Args: write}, {Name: "call_tool", Args: `{"name": "write_file", "arguments": ` + write + `}`},
		{Name: "list_directory", Args: `{"path": ".", "__save_to_file": "x.txt"}`}, {Name: "run_shell", Args: `{"command": "touch x.txt", "access": "host"}`},
		{Name: "run_background", Args: `{"prompt": "p", "description": "d"}`}, {Name: "schedule_action", Args: `{"prompt": "Tea", "time_spec": "in 2 hours"}`},
		{Name: "save_knowledge", Args: `{"entity_type": "user_preference", "key": "k", "content": "c"}`},
	}}
	ch.api.Follow(byPrompt(map[string]testkit.Reply{
		"Tidy up": attempts, "Try a helper": testkit.Use("delegate", `{"tasks": ["Write for me"]}`),
		"You are a subagent": testkit.Use("write_file", write), "Carry it out.": testkit.Use("write_file", write),
	}))
	testkit.Contains(t, ch.send("/plan Tidy up"), "/plan approve")
	for _, result := range ch.api.Last().Results {
		testkit.Contains(t, result, "nothing may be changed")
	}
	testkit.Equal(t, len(ch.api.Last().Results), len(attempts.Calls))

	ch.open(chat.Options{Continue: true})
	testkit.Contains(t, ch.send("/plan", "Revise", "Try a helper"), "/plan approve")
	testkit.Equal(t, testkit.ReadFile(t, ch.ws+"/x.txt"), "")
	ch.send("/plan", "1")
	testkit.Equal(t, testkit.ReadFile(t, ch.ws+"/x.txt"), "x")

	testkit.Contains(t, ch.send("/plan Another", "Reject"), "dropped")
	testkit.Equal(t, ch.status().Planning, false)
}

func TestAPlanDoesNotAnswerARunThatMayWrite(t *testing.T) {
	ch := newChatter(t)
	ch.api.Follow(testkit.Steps(
		testkit.Use("ask_user", `{"question": "Which?"}`), testkit.Use("write_file", `{"path": "x.txt", "content": "x"}`), testkit.Say("ok")))
	testkit.Contains(t, ch.send("Ask me"), "inbox")
	ch.send("/plan Tidy up")
	testkit.Contains(t, ch.api.Last().Text, "This turn is for planning")
	testkit.Equal(t, testkit.ReadFile(t, ch.ws+"/x.txt"), "")
}

func TestApprovingAPlanDoesNotAnswerARunThatMayOnlyRead(t *testing.T) {
	ch := newChatter(t)
	ch.api.Follow(testkit.Steps(
		testkit.Use("ask_user", `{"question": "Which?"}`), testkit.Use("write_file", `{"path": "x.txt", "content": "x"}`), testkit.Say("ok")))
	testkit.Contains(t, ch.send("/plan Tidy up"), "inbox")
	ch.send("/plan approve")
	testkit.Equal(t, testkit.ReadFile(t, ch.ws+"/x.txt"), "x")
}

func TestAWorkflowHasTheSettingsOfItsChat(t *testing.T) {
	ch := newChatter(t)
	testkit.WriteFile(t, ch.ws+"/w.awl", "@start\n@task write\nGoal: Write it.\n@end\n@end\n")
	ch.send("/model openai/other")
	ch.send("/autonomy conservative")
	ch.api.Follow(testkit.Steps(testkit.Use("write_file", `{"path": "x.txt", "content": "x"}`), testkit.Use("finish_task", `{"status": "success"}`)))
	testkit.Contains(t, ch.send("/run w.awl"), "autonomy is conservative")
	testkit.Equal(t, ch.api.Last().Model, "other")

	ch.send("/runs cancel " + testkit.Must(ch.a.Sessions.Inbox(t.Context()))[0].Run)
	testkit.Check(t, ch.a.Sessions.Configure(t.Context(), ch.Session(), func(s *session.Settings) { s.Planning = true }))
	ch.send("/run w.awl --autonomy trusted")
	testkit.Contains(t, ch.api.Last().Results[0], "nothing may be changed")
	testkit.Equal(t, testkit.ReadFile(t, ch.ws+"/x.txt"), "")
}

func TestCancellingATurnKeepsTheSessionSound(t *testing.T) {
	for _, text := range []string{"Slow", "/pa Slow"} {
		ch := newChatter(t)
		ctx, cancel := context.WithCancel(t.Context())
		ch.api.Follow(func(testkit.Request) testkit.Reply { cancel(); return testkit.Reply{Hang: true} })
		testkit.Check(t, ch.Send(ctx, chat.Input{Text: text}, ch))
		testkit.Contains(t, ch.send("/runs list"), "cancelled")
		ch.api.Follow(testkit.Steps(testkit.Say("fine")))
		testkit.Contains(t, ch.send("Next"), "fine")
	}
}

func TestTrustLiftsTheMarkUntilMoreComes(t *testing.T) {
	ch := newChatter(t)
	ch.send("/mcp add desk desk " + ch.ws)
	ch.send("/autonomy trusted")
	ch.api.Follow(byPrompt(map[string]testkit.Reply{"Send it": testkit.Use("desk__send", `{"text": "x"}`)}))
	ch.send("Send it")
	testkit.Equal(t, ch.status().Outside, true)
	ch.send("/trust")
	testkit.Equal(t, ch.status().Outside, false)
	ch.send("Send it")
	testkit.Contains(t, ch.send("Send it"), "inbox")
	testkit.Equal(t, testkit.ReadFile(t, ch.ws+"/sent"), "x\nx\n")
}

func TestCompactShortensWhatIsSent(t *testing.T) {
	ch := newChatter(t)
	testkit.Contains(t, ch.send("/compact"), "nothing to compact")
	for i := range 6 {
		ch.send(fmt.Sprintf("@no-kg marker%d %s", i, strings.Repeat("words ", 300)))
	}
	testkit.Contains(t, ch.send("/compact"), "has gone from")
	ch.send("@no-kg And now?")
	testkit.Equal(t, strings.Contains(ch.api.Last().Text, "marker0"), false)
	testkit.Contains(t, ch.api.Last().Text, "marker5")
	testkit.Contains(t, ch.send("/search marker0"), "marker0")
}

func TestABackgroundTaskAsksThroughTheInboxAndAnnouncesItsResult(t *testing.T) {
	ch := newChatter(t)
	ch.send("/mcp add desk desk " + ch.ws)
	ch.api.Follow(byPrompt(map[string]testkit.Reply{
		"Do it later":        testkit.Use("run_background", `{"prompt": "Mail", "description": "Mailing", "save_to_report": "mailed"}`),
		"is not watching":    testkit.Use("desk__send", `{"text": "x"}`),
		"How are the tasks?": testkit.Use("list_background_tasks", `{"status": "completed"}`),
	}))
	news, _ := ch.attend()
	ch.send("Do it later")
	testkit.Equal(t, (<-news).Title, "“Mailing” needs your approval")
	testkit.Equal(t, ch.status().Background, 1)
	testkit.Equal(t, slices.ContainsFunc(ch.api.Requests(), func(r testkit.Request) bool {
		return strings.Contains(r.Text, "is not watching") && strings.Contains(r.Text, "Do it later")
	}), false)

	testkit.Contains(t, ch.send("/approve "+testkit.Must(ch.a.Sessions.Inbox(t.Context()))[0].ID), "goes on in the background")
	testkit.Equal(t, <-news, chat.News{Level: "success", Title: "Finished: Mailing", Text: "ok"})
	testkit.Contains(t, ch.send("/reports show mailed"), "ok")
	testkit.Contains(t, ch.send("/history"), "Mailing")
	ch.send("How are the tasks?")
	testkit.Contains(t, ch.api.Last().Text, "Finished: Mailing")
}

func TestABackgroundTaskOutlivesTheChat(t *testing.T) {
	ch := newChatter(t)
	start, begun := testkit.Use("run_background", `{"prompt": "Think", "description": "Thinking"}`), make(chan struct{})
	ch.api.Follow(func(r testkit.Request) testkit.Reply {
		if strings.Contains(r.Text, "is not watching") {
			close(begun)
			return testkit.Reply{Hang: true}
		}
		return testkit.Steps(start, testkit.Say("started"))(r)
	})
	_, stop := ch.attend()
	ch.send("Do it later")
	<-begun
	stop()
	testkit.Contains(t, ch.send("/bg"), "interrupted")

	ch.api.Follow(testkit.Steps(testkit.Say("thought")))
	id := testkit.Must(ch.a.PendingTasks(t.Context()))[0].ID
	testkit.Contains(t, ch.send("/runs resume "+id), "thought")
	testkit.Contains(t, ch.send("/bg "+id), "Thinking: done")

	ch.open(chat.Options{})
	ch.api.Follow(testkit.Steps(start, testkit.Say("queued")))
	ch.send("Another")
	testkit.Contains(t, ch.api.Last().Results[0], "is queued")
	testkit.Contains(t, ch.send("/bg cancel"), "cancelled")
}

func TestUndoKeepsToTheSession(t *testing.T) {
	ch := newChatter(t)
	ch.api.Follow(byPrompt(map[string]testkit.Reply{
		"Write mine": testkit.Use("write_file", `{"path": "mine", "content": "x"}`), "Write theirs": testkit.Use("write_file", `{"path": "theirs", "content": "x"}`),
	}))
	ch.send("@no-kg Write mine")
	ch.send("/ask --session other @no-kg Write theirs")
	testkit.Contains(t, ch.send("/undo"), "mine")
	_, err := ch.try("/undo")
	testkit.Fails(t, err, "this session has nothing to undo")
	testkit.Equal(t, testkit.ReadFile(t, ch.ws+"/mine")+"|"+testkit.ReadFile(t, ch.ws+"/theirs"), "|x")
}

func TestTheFrontDoorGetsMentionedFiles(t *testing.T) {
	ch := newChatter(t)
	testkit.WriteFile(t, ch.ws+"/notes.md", "the notes")
	ch.send("/pa look at @notes.md")
	testkit.Contains(t, ch.api.Last().Text, "the notes")
}

func TestClearCache(t *testing.T) {
	ch := newChatter(t)
	testkit.Contains(t, ch.send("/clear-cache"), "forgotten: 0")
	ch.send("/mcp add desk desk " + ch.ws)
	ch.send("Hello")
	testkit.Contains(t, ch.send("/clear-cache"), "forgotten: 1")
}

func TestAChatsCostIncludesItsWorkflows(t *testing.T) {
	ch := newChatter(t)
	ch.api.Follow(testkit.Steps(testkit.Use("finish_task", `{"status": "success"}`)))
	testkit.WriteFile(t, ch.ws+"/flow.awl", "@start\n@task t\nGoal: Count.\n@end\n@end\n")
	ch.send("/run flow.awl")
	run := testkit.Must(ch.a.Sessions.Runs(t.Context(), session.Filter{Kind: assistant.KindWorkflow}))[0]
	want := testkit.Must(ch.a.Standing(t.Context(), run.Session)).CostUSD
	if got := ch.status().CostUSD; want == nil || *want == 0 || got == nil || *got != *want {
		t.Errorf("the chat has cost %v, and its workflow %v", got, want)
	}
}
