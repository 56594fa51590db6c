package web_test

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"mime/multipart"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"github.com/steward/steward/internal/base/testkit"
	"github.com/steward/steward/internal/cli"
	"github.com/steward/steward/internal/daemon"
	"github.com/steward/steward/internal/session"
)

// serveCommands replaces the daemon with that of steward serve, which has the shell's commands.
func (s *site) serveCommands() *site {
	s.stop()
	ctx, cancel := context.WithCancel(s.t.Context())
	ended := make(chan int, 1)
	go func() {
		ended <- cli.Run(ctx, []string{"serve"}, cli.Streams{In: strings.NewReader(""), Out: io.Discard, Err: io.Discard})
	}()
	s.until("steward serve", func() bool {
		info, _ := daemon.Running(s.t.Context(), s.Assistant)
		if info != nil {
			s.Info = *info // another process may have taken the old port meanwhile
		}
		return info != nil
	})
	s.stop = func() {
		s.stop = func() {}
		cancel()
		testkit.Equal(s.t, <-ended, 0)
	}
	return s
}

type sent struct {
	Session, Run, HTML, Error string
	Asks, Failed              bool
}

// say sends a message as the Chat page does. More fields are a name, a value and so on; a name with a dot is a file's.
func (s *site) say(session, text string, more ...string) (reply sent) {
	s.t.Helper()
	var body strings.Builder
	form := multipart.NewWriter(&body)
	for fields := append([]string{"session", session, "text", text}, more...); len(fields) > 0; fields = fields[2:] {
		if strings.Contains(fields[0], ".") {
			testkit.Must(io.WriteString(testkit.Must(form.CreateFormFile("file", fields[0])), fields[1]))
		} else {
			testkit.Check(s.t, form.WriteField(fields[0], fields[1]))
		}
	}
	testkit.Check(s.t, form.Close())
	_, answer := s.fetch("POST", "/chat/send", body.String(), "Content-Type", form.FormDataContentType())
	testkit.Check(s.t, json.Unmarshal([]byte(answer), &reply))
	return reply
}

// conversation returns all the HTML of the first event of a session's stream.
func (s *site) conversation(session string) string {
	s.t.Helper()
	response := s.send("GET", "/chat/events?session="+session, "")
	defer response.Body.Close()
	for lines := bufio.NewReader(response.Body); ; {
		if data, ok := strings.CutPrefix(testkit.Must(lines.ReadString('\n')), "data: "); ok {
			var update struct {
				Entries string
				Regions map[string]string
			}
			testkit.Check(s.t, json.Unmarshal([]byte(data), &update))
			return update.Entries + update.Regions["partial"] + update.Regions["pending"] + update.Regions["standing"]
		}
	}
}

func TestAChatsMessageOutlivesTheDaemon(t *testing.T) {
	s := newSite(t)
	s.api.Follow(testkit.Steps(testkit.Reply{Hang: true}))
	reply := s.say("", "Hello")
	s.until("the request", func() bool { return len(s.api.Requests()) == 1 })
	s.stop()
	s.reaches(reply.Run, session.Interrupted)
	s.api.Follow(testkit.Steps(testkit.Say("Here **again**")))
	s.start()
	s.reaches(reply.Run, session.Done)
	testkit.Contains(t, s.conversation(reply.Session), "Here <strong>again</strong>")
}

func TestWorkingIsShownUntilThereIsText(t *testing.T) {
	s := newSite(t)
	working := func() bool { return strings.Contains(s.conversation("a"), `role="status">Working<`) }
	pieces := make(chan string, 1)
	finish := sync.OnceFunc(func() { close(pieces) })
	defer finish()
	s.api.Follow(testkit.Steps(testkit.Reply{Pieces: pieces}))
	run := s.say("a", "Hello").Run
	s.until("the sign", working)

	pieces <- "So far, and so good. "
	s.until("the first words", func() bool { return strings.Contains(s.conversation("a"), "So far") })
	testkit.Equal(t, working(), false)
	finish()
	s.reaches(run, session.Done)
	testkit.Equal(t, working(), false)
}

func TestStopCancelsWhatRunsAndWhatIsQueued(t *testing.T) {
	s := newSite(t)
	s.api.Follow(testkit.Steps(testkit.Reply{Hang: true}))
	first, second := s.say("a", "First"), s.say("a", "Second")
	s.until("the request", func() bool { return len(s.api.Requests()) == 1 })
	testkit.Contains(t, s.conversation("a"), "Queued")
	status, _ := s.post("/chat/stop", "session", "a")
	testkit.Equal(t, status, http.StatusOK)
	s.reaches(first.Run, session.Cancelled)
	s.reaches(second.Run, session.Cancelled)
	testkit.Equal(t, len(s.api.Requests()), 1)
	testkit.Contains(t, s.conversation("a"), "Stopped.")
}

func TestACommandsQuestionGoesToTheBrowserAndBack(t *testing.T) {
	s := newSite(t).serveCommands()
	s.reaches(s.say("trip", "Plan a trip").Run, session.Done)
	asked := s.say("other", "/session")
	testkit.Equal(t, asked.Asks, true)
	key := regexp.MustCompile(`data-key="(\w+)"`).FindStringSubmatch(asked.HTML)[1]
	testkit.Equal(t, s.say("other", "/session", "answer", "0123 1").Asks, true) // that answers some other question
	testkit.Equal(t, s.say("other", "/session", "answer", key+" 1").Session, "trip")
	testkit.Equal(t, s.say("other", "/session", "answer", key+" "), sent{Session: "other"})

	testkit.Contains(t, s.say("trip", "/sessions list").HTML, "Plan a trip")
	wrong := s.say("trip", "/hlep")
	testkit.Equal(t, wrong.Failed, true)
	testkit.Contains(t, wrong.HTML, "did you mean /help?")
}

func TestAMessageThatAnswersAQuestionIsNoPlan(t *testing.T) {
	s := newSite(t).serveCommands()
	s.api.Follow(testkit.Steps(testkit.Use("ask_user", `{"question": "Where?"}`), testkit.Say("1. Go"), testkit.Say("Gone.")))
	run := s.say("a", "/plan A trip").Run
	s.reaches(run, session.Waiting)
	testkit.Equal(t, s.say("a", "Lyon"), sent{Session: "a"})
	s.reaches(run, session.Done)
	testkit.Contains(t, s.conversation("a"), "/plan approve")
	s.reaches(s.say("a", "/plan approve").Run, session.Done)
	testkit.Equal(t, strings.Contains(s.conversation("a"), "/plan approve"), false)
}

func TestAttachmentsHaveLimits(t *testing.T) {
	s := newSite(t)
	s.reaches(s.say("a", "", "notes.txt", "Buy milk").Run, session.Done)
	testkit.Contains(t, s.api.Last().Text, "Buy milk")
	testkit.Contains(t, s.conversation("a"), `<span class="tag">notes.txt</span>`)

	var many []string
	for range 21 {
		many = append(many, "a.txt", "x")
	}
	testkit.Contains(t, s.say("a", "Read", many...).Error, "at most 20 files")
	testkit.Contains(t, s.say("a", "Read", "blob.bin", "\x00\x01\x02\x00\xff").Error, "blob.bin")
	testkit.Contains(t, s.say("a", strings.Repeat("x", 1<<20+1)).Error, "at most 1 MB")
	testkit.Equal(t, len(s.api.Requests()), 1)
}

func TestWhatACommandPrintsAfterItsRunHasBegunIsShown(t *testing.T) {
	s := newSite(t).serveCommands()
	script := filepath.Join(s.ws, "sum.awl")
	testkit.WriteFile(t, script, "@start\n@return \"the sum is ready\"\n@end\n")
	s.reaches(s.say("a", "/run "+script).Run, session.Done)
	s.until("the output", func() bool { return strings.Contains(s.conversation("a"), "the sum is ready") })
	s.say("a", "/help")
	testkit.Equal(t, strings.Contains(s.conversation("a"), "the sum is ready"), false)

	_, page := s.get("/runs")
	_, list, _ := s.command("runs", "list")
	for _, text := range []string{page, list} {
		testkit.Contains(t, text, "sum.awl")
		testkit.Equal(t, strings.Contains(text, s.ws[:10]), false)
	}
}

func TestAChatsHintsAreSlashCommands(t *testing.T) {
	s := newSite(t).serveCommands()
	s.ask("conservative", "Write", testkit.Use("write_file", `{"path": "a", "content": "b"}`))
	id := testkit.Must(s.Sessions.Inbox(t.Context()))[0].ID
	testkit.Contains(t, s.say("a", "/inbox").HTML, "/approve "+id)
	testkit.Contains(t, s.say("a", "/answer "+id+" yes").HTML, "/deny "+id)
}

func TestASecretInAnAnswerIsMaskedEverywhere(t *testing.T) {
	const secret = "hush-0451-hush"
	s := newSite(t, "WIKI_TOKEN="+secret)
	pieces := make(chan string, len(secret))
	for _, r := range secret {
		pieces <- string(r)
	}
	close(pieces)
	s.api.Follow(testkit.Steps(testkit.Reply{Pieces: pieces, Text: ", so hush"}))
	_, events, _ := s.command("ask", "--events", "Say it")
	streamed := ""
	for line := range strings.Lines(events) {
		var event struct{ Type, Text string }
		if testkit.Check(t, json.Unmarshal([]byte(line), &event)); event.Type == "text" {
			streamed += event.Text
		}
	}
	testkit.Equal(t, streamed, "[secret], so hush")

	run := testkit.Must(s.Sessions.Runs(t.Context(), session.Filter{Kind: "ask"}))[0]
	_, api := s.get("/api/runs/" + run.ID)
	_, shown, _ := s.command("runs", "show", run.ID)
	_, transcript, _ := s.command("sessions", "show", run.Session, "--json")
	for _, text := range []string{events, api, shown, transcript} {
		testkit.Contains(t, text, streamed)
		testkit.Equal(t, strings.Contains(text, secret), false)
	}
}
